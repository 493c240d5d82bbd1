"""Runs: their manifests, their state, and what others ask of their runner."""

import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any, Literal

import msgspec

from armlab.engine.core.errors import InputError, StoreError
from armlab.engine.core.manifest import Manifest, digest, read_manifest, stored_form
from armlab.engine.core.reuse import REUSE_NOTE, Reuse
from armlab.engine.core.sample import SAMPLE_NOTE, Sample
from armlab.engine.store.connection import RUN_KEY, Connection, new_id
from armlab.engine.store.encoding import clean, from_row, to_json
from armlab.engine.store.lease import is_held
from armlab.engine.store.records import PARALLEL_NOTE, Run, RunStatus
from armlab.engine.store.snapshots import remove_unused

RunnerOrder = Literal["", "pause", "cancel"]

_NAME = """coalesce(
    (select json_extract(json, '$') from run_notes where run = runs.key and name = 'name'), ''
)"""
_COLUMNS = f"""id, set_name, kind, status, reason, activity, created_at, ended_at, manifest_hash, arms,
    models, planned, max_cost, origin, look, (
        select count(*) from sessions s where s.run = runs.key and counts
        and s.status in ('done', 'timeout', 'turn_limit', 'context_overflow', 'cancelled', 'skipped')
    ), trial, stopped_early, masked, {_NAME}"""


def new_run_id() -> str:
    return new_id()[:12]


class Runs:
    def __init__(self, connection: Connection) -> None:
        self._db = connection
        self._last_manifest: tuple[str, Manifest] | None = None

    def add(
        self,
        manifest: Manifest,
        plan: Iterable[tuple[str, str, int]],
        *,
        graded: bool,
        max_cost: float | None = None,
        run: str | None = None,
        fingerprint: Callable[[str, str], str | None] = lambda task, arm: None,
    ) -> str:
        """Store a manifest and its pending sessions, each a task, an arm and a repetition."""
        run = run or new_run_id()
        text = to_json(stored_form(manifest))
        models = dict.fromkeys(arm.model_label for arm in manifest.arms.values())
        with self._db.write() as db:
            key = db.execute(
                """insert into runs (id, set_name, kind, graded, status, created_at, manifest_hash, arms,
                models, planned) values (?, ?, ?, ?, 'interrupted', ?, ?, ?, ?, 0)""",
                (
                    *(run, clean(manifest.set_name), manifest.spec.kind, graded, time.time()),
                    *(digest(msgspec.Raw(text)), to_json(list(manifest.arms))),
                    to_json([model for model in models if model]),
                ),
            ).lastrowid
            db.execute("insert into manifests values (?, ?)", (key, text))
            db.executemany(
                "insert or ignore into run_snapshots values (?, ?)",
                [(key, snapshot) for snapshot in manifest.snapshots.values()],
            )
            planned = db.executemany(
                """insert into sessions (id, run, position, task, arm, repetition, attempt, fingerprint)
                values (?, ?, ?, ?, ?, ?, 1, ?)""",
                (
                    (new_id(), key, position, task, arm, repetition, fingerprint(task, arm))
                    for position, (task, arm, repetition) in enumerate(plan)
                ),
            ).rowcount
            db.execute("update runs set planned = ?, max_cost = ? where key = ?", (planned, max_cost, key))
        return run

    def mark_stopped_early(self, run: str) -> None:
        self._db.change("update runs set stopped_early = 1 where id = ?", (run,))

    def mark_trial(self, run: str) -> None:
        self._db.change("update runs set trial = 1 where id = ?", (run,))

    def set_masked(self, run: str, masked: bool) -> None:
        self._db.change("update runs set masked = ? where id = ?", (masked, run))

    def rename(self, run: str, name: str) -> None:
        """An empty name removes it."""
        self.note(run, "name", name)

    def find(self, reference: str, *, trials: bool = True) -> str:
        """The id of the run that `last`, an id or the start of an id names. `last` may pass over trials."""
        if reference == "last":
            query = """select id from runs where ? or not trial
            order by origin = 'recording', created_at desc limit 1"""
            if found := self._db.value(query, (trials,)):
                return str(found)
            if self.count():
                cause = f"The store {self._db.path} has only trials, which `last` passes over."
                raise InputError(cause, "Name one by its id, or start a run with: armlab run SET")
            raise InputError(
                f"The store {self._db.path} has no runs yet.", "Start one with: armlab run pilot"
            )
        start = clean(reference).lower()
        rows = self._db.rows("select id from runs where id >= ? and id < ? limit 2", (start, f"{start}~"))
        if len(rows) == 1 and start:
            return str(rows[0][0])
        cause = "More than one run starts with" if rows else f"The store {self._db.path} has no run"
        raise InputError(f"{cause} '{start}'.", "List the runs with: armlab runs")

    def get(self, run: str) -> Run:
        rows = self._db.rows(f"select {_COLUMNS} from runs where id = ?", (run,))
        if not rows:
            raise InputError(f"The store has no run '{run}'.", "List the runs with: armlab runs")
        return self._run(rows[0])

    def newest(
        self,
        *,
        limit: int | None = None,
        offset: int = 0,
        set_name: str | None = None,
        kind: str | None = None,
        status: str | None = None,
        text: str = "",
    ) -> list[Run]:
        """Runs, newest first. `text` is looked for in their id, name, set, arms and models."""
        if status:  # so that a dead run is not found as running
            for (run,) in self._db.rows("select id from runs where status in ('running', 'paused')"):
                self.get(run)
        rows = self._db.rows(
            f"""select {_COLUMNS} from runs
            where (?1 is null or set_name = ?1) and (?2 is null or kind = ?2) and (?3 is null or status = ?3)
                and instr(lower(id || ' ' || set_name || ' ' || arms || models || {_NAME}), lower(?4))
            order by created_at desc limit ?5 offset ?6""",
            (set_name, kind, status, clean(text), -1 if limit is None else limit, offset),
        )
        return [self._run(row) for row in rows]

    def looked_at(self, kind: str, limit: int) -> list[str]:
        """The ids of the newest runs of a kind whose results the user could have chosen by."""
        rows = self._db.rows(
            """select id from runs where kind = ? and not trial and origin != 'recording'
            order by created_at desc limit ?""",
            (kind, limit),
        )
        return [run for (run,) in rows]

    def set_sample(self, run: str, sample: Sample) -> None:
        self.note(run, SAMPLE_NOTE, sample)
        self._db.change("update runs set look = ? where id = ?", (sample.look, run))

    def sample(self, run: str) -> Sample:
        return msgspec.convert(self.notes(run).get(SAMPLE_NOTE, {}), Sample)

    def reuse(self, run: str) -> Reuse | None:
        noted = self.notes(run).get(REUSE_NOTE)
        return msgspec.convert(noted, Reuse) if noted else None

    def count(self) -> int:
        return int(self._db.value("select count(*) from runs"))

    def _run(self, row: Sequence[Any]) -> Run:
        run = from_row(Run, row, "arms", "models")
        if run.live and not is_held(self._db.path, run.id):
            return msgspec.structs.replace(run, status=self._bury(run.id), activity="")
        return run

    def _bury(self, run: str) -> RunStatus:
        """Record that a runner died, so that the views say so too. A read-only store stays as it is."""
        if self._db.has_moved():  # Its lease may have gone with it.
            return "interrupted"
        with suppress(StoreError), self._db.write():
            status: RunStatus = self._db.value("select status from runs where id = ?", (run,))
            if status not in ("running", "paused") or is_held(self._db.path, run):
                return status  # it ended or resumed since we looked
            self.end(run, "interrupted", "Its process ended before it did.")
        return "interrupted"

    def manifest_json(self, run: str) -> str:
        """As it was stored."""
        text: str | None = self._db.value(f"select json from manifests where run = {RUN_KEY}", (run,))
        if text is None:
            raise InputError(f"The store has no run '{run}'.", "List the runs with: armlab runs")
        return text

    def manifest(self, run: str) -> Manifest:
        cached = self._last_manifest
        if not cached or cached[0] != run:
            cached = self._last_manifest = run, read_manifest(self.manifest_json(run))
        return cached[1]

    def begin(self, run: str, max_cost: float | None) -> None:
        """For the holder of the lease."""
        self._db.change(
            """update runs set status = 'running', reason = '', request = '', ended_at = null,
            max_cost = ? where id = ?""",
            (max_cost, run),
        )

    def set_paused(self, run: str, paused: bool) -> None:
        self._db.change("update runs set status = ? where id = ?", ("paused" if paused else "running", run))

    def set_activity(self, run: str, activity: str) -> None:
        self._db.change("update runs set activity = ? where id = ?", (clean(activity), run))

    def end(self, run: str, status: RunStatus, reason: str = "") -> None:
        with self._db.write() as db:
            db.execute(
                """update runs set status = ?, reason = ?, activity = '', request = '', ended_at = ?
                where id = ?""",
                (status, clean(reason), time.time(), run),
            )
            db.execute(
                f"update sessions set status = 'interrupted' where run = {RUN_KEY} and status = 'running'",
                (run,),
            )

    def ask(self, run: str, request: RunnerOrder) -> None:
        """Ask the runner to pause (running sessions finish), to cancel, or with "" to go on."""
        self._db.change("update runs set request = ? where id = ? and request != 'cancel'", (request, run))

    def request(self, run: str) -> RunnerOrder:
        request: RunnerOrder = self._db.value("select request from runs where id = ?", (run,))
        return request

    def note(self, run: str, name: str, value: object) -> None:
        """Keep a fact about the whole run. See `Results.notes`."""
        self._db.change(
            f"insert or replace into run_notes values ({RUN_KEY}, ?, ?)", (run, name, to_json(value))
        )

    def notes(self, run: str) -> dict[str, Any]:
        rows = self._db.rows(f"select name, json from run_notes where run = {RUN_KEY}", (run,))
        return {name: msgspec.json.decode(text) for name, text in rows}

    def parallel(self, run: str) -> int:
        return int(self.notes(run).get(PARALLEL_NOTE) or self.manifest(run).spec.parallel)

    def delete(self, run: str) -> None:
        """Remove a run with its sessions and grades, and the files that no other run uses."""
        with self._db.write() as db:
            if is_held(self._db.path, run):
                raise InputError(f"Run {run} is still running.", f"Stop it first: armlab cancel {run}")
            db.execute(
                f"delete from session_search where rowid in (select key from sessions where run = {RUN_KEY})",
                (run,),
            )
            db.execute("delete from runs where id = ?", (run,))
            remove_unused(db)

    def add_expectations(self, run: str, rows: Iterable[tuple[str, str, str, str]]) -> None:
        """Each row is a task's id, its prompt's hash, its snapshot and its expectations' hash."""
        with self._db.write() as db:
            db.executemany(
                f"insert into expectations values ({RUN_KEY}, ?, ?, ?, ?)", ((run, *row) for row in rows)
            )

    def answered_expectations(self, set_name: str, prompt_hash: str, snapshot: str) -> str | None:
        """The expectations under which this prompt was last answered, in this set or on this snapshot."""
        found: str | None = self._db.value(
            """select e.hash from expectations e join runs r on r.key = e.run
            where e.prompt_hash = ? and (r.set_name = ? or e.snapshot = ?) and r.origin != 'recording'
                and exists (select 1 from sessions where run = e.run and task = e.task
                    and (answer != '' or patch != ''))
            order by r.created_at desc limit 1""",
            (prompt_hash, set_name, snapshot),
        )
        return found

    def last_answered(self, set_name: str, task: str) -> tuple[str, str] | None:
        """The run in which a set's task of this id was last answered, and its expectations there."""
        rows = self._db.rows(
            """select r.id, e.hash from runs r cross join expectations e on e.run = r.key and e.task = ?
            where r.set_name = ? and r.origin != 'recording'
                and exists (select 1 from sessions where run = e.run and task = e.task
                    and (answer != '' or patch != ''))
            order by r.created_at desc limit 1""",
            (task, set_name),
        )
        return (rows[0][0], rows[0][1]) if rows else None
