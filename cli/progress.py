"""Creating and executing a run from the command line, with progress on standard error."""

import dataclasses
import shlex
import shutil
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import click
import msgspec

from armlab.cli.common import interactive, print_report, warn
from armlab.engine.analysis.planned_looks import looks_taken
from armlab.engine.core.events import CUT_OFF
from armlab.engine.core.metrics import format_figure
from armlab.engine.core.protocols import Progress
from armlab.engine.planning.draft import Draft
from armlab.engine.planning.forecast import forecast_of_run
from armlab.engine.planning.going_on import how_to_go_on
from armlab.engine.planning.pricing import price_notices
from armlab.engine.reports.looks import look_line, next_look_line
from armlab.engine.running.live_checks import LiveChecks
from armlab.engine.running.runner import execute
from armlab.engine.running.starting import store_run
from armlab.engine.store.records import CODE, Run, SessionRecord
from armlab.engine.store.store import Store, store_path
from armlab.engine.system.signals import run_interruptibly
from armlab.engine.text.strings import one_line, plural

_QUIET_S = 0.5  # between lines about sessions that went well; every failure gets its own


@contextmanager
def activity_line() -> Iterator[Progress]:
    """One line that is rewritten on a terminal and cleared at the end, or an occasional line elsewhere."""
    last, said_at = "", 0.0

    def show(text: str) -> None:
        nonlocal last, said_at
        if sys.stderr.isatty():
            with suppress(OSError):
                line = one_line(text, shutil.get_terminal_size().columns - 1)
                click.echo(f"\r\x1b[K{line}", err=True, nl=False)
        elif text and (text[:12] != last[:12] or time.monotonic() - said_at > 5):
            warn(text)
            last, said_at = text, time.monotonic()

    try:
        yield show
    finally:
        show("")


class Tally:
    def __init__(self, store: Store, run: Run, skipped: int = 0) -> None:
        self._checks = LiveChecks(store, run.id)
        self._told: set[tuple[str, str | None, str]] = set()
        self._planned = run.planned
        self._ended = run.finished + skipped
        self._said_at = 0.0
        self._store, self._run, self._manifest = store, run.id, store.runs.manifest(run.id)
        self._looks_told = len(looks_taken(store.runs.notes(run.id)))

    def __call__(self, session: SessionRecord) -> None:
        if self._manifest.looks:
            self._tell_looks()
        self._ended += 1
        self._count(session)
        if self._ended < self._planned and self._checks.due(self._ended):
            self._check()

    def _tell_looks(self) -> None:
        for look in looks_taken(self._store.runs.notes(self._run))[self._looks_told :]:
            self._looks_told += 1
            warn(f"{look_line(look)} {next_look_line(self._manifest, [look])}")

    def _check(self) -> None:
        for check in self._checks.look(self._ended):
            if (check.id, check.arm, check.level) in self._told:
                continue
            self._told.add((check.id, check.arm, check.level))
            if check.blocking:
                warn(f"Blocked: {check.message}\nAs it stands, that leaves no verdict. Press Ctrl-C to stop.")
            else:
                warn(f"Warning: {check.message}")

    def _count(self, session: SessionRecord) -> None:
        too_soon = time.monotonic() - self._said_at < _QUIET_S
        if session.status == "done" and too_soon and self._ended < self._planned:
            return
        self._said_at = time.monotonic()
        figures = [format_figure(session.metrics.get("wall_s"), "seconds")] if session.metrics else []
        if (tokens := session.metrics.get("total_tokens")) is not None:
            figures.append(f"{'~' if session.estimated else ''}{tokens:,.0f} tokens")
        if calls := session.metrics.get("tool_calls"):
            figures.append(plural(int(calls), "tool call"))
        count = f"[{self._ended:>{len(str(self._planned))}}/{self._planned}]"
        outcome = session.grade if session.graded_by == CODE and session.grade else session.status
        what = f"{one_line(session.task, 40)} {session.arm} #{session.repetition}"
        warn(f"{count} {what}: {', '.join([outcome, *figures])}")


def describe_draft(draft: Draft) -> list[str]:
    design = draft.design
    spec = design.spec
    size = f"{plural(len(design.arms), 'arm')} ({', '.join(design.arms)})"
    if draft.sessions:
        size = f"{plural(len(design.tasks), 'task')} × {size} × {plural(spec.repetitions, 'repetition')}"
        size += f" = {plural(draft.sessions, 'session')}"
    pace = "as many at a time as the cluster takes" if design.fills_cluster else f"{spec.parallel} at a time"
    lines = [f"{design.set_name}: {size}, {pace}."]
    if draft.kind.compared and draft.kind.calls_models:
        lines += [f"{each.arm} differs in {each.summary}" for each in draft.differences]
    if draft.trial:
        lines.append("This is a trial: only the first task runs, once on each arm.")
    if draft.hosts:
        lines.append(f"Corpus text goes to: {', '.join(draft.hosts)}.")
    return [*lines, *draft.notices, *price_notices(design)]


def _ask_trust(draft: Draft) -> Draft:
    if not draft.needs_trust or not interactive():
        return draft
    warn(f"The set '{draft.loaded.name}' would:" + "".join(f"\n  - {each}" for each in draft.commands))
    if not click.confirm("Trust it?", err=True):
        raise SystemExit(2)
    draft.grant_trust()
    return dataclasses.replace(draft, options=msgspec.structs.replace(draft.options, trust=True))


def _store_flag(store: Store) -> list[str]:
    return [] if store.path == store_path() else ["--store", str(store.path)]


def command_for(name: str, store: Store, run: str) -> str:
    """A command that the user can paste."""
    return shlex.join(["armlab", name, run, *_store_flag(store)])


def _next_step(store: Store, run: Run) -> str:
    return how_to_go_on(run, store.runs.manifest(run.id), store.runs.notes(run.id), _store_flag(store))


def start(store: Store, draft: Draft) -> Run:
    """Say what will run, ask for trust if need be, store the run and execute it."""
    for line in describe_draft(draft):
        warn(line)
    draft = _ask_trust(draft)
    with activity_line() as activity:
        run = run_interruptibly(store_run(store, draft, activity))
    for warning in store.runs.manifest(run).warnings:
        if warning not in draft.design.warnings:
            warn(f"Warning: {warning}")
    if not draft.trial:
        ahead = forecast_of_run(store, draft, run)
        for line in (*ahead.reuse_lines(), *ahead.estimate_lines()):
            warn(line)
    warn(f"Run {run}. To follow it in the lab: {command_for('watch', store, run)}")
    return proceed(store, run)


def proceed(
    store: Store,
    run: str,
    max_cost: float | None = None,
    parallel: int | None = None,
    skip: Sequence[str] = (),
    cluster: str | None = None,
) -> Run:
    """Execute a stored run. Ctrl-C leaves it resumable, and exits with 130."""
    to_run = store.sessions.with_status(run, "pending", "running", *CUT_OFF) if skip else []
    tally = Tally(store, store.runs.get(run), skipped=sum(record.task in skip for record in to_run))
    try:
        with activity_line() as activity:
            return run_interruptibly(
                execute(
                    store,
                    run,
                    max_cost=max_cost,
                    parallel=parallel,
                    skip=skip,
                    cluster=cluster,
                    progress=activity,
                    on_session=tally,
                )
            )
    except KeyboardInterrupt:
        warn(f"Interrupted; nothing is lost. {_next_step(store, store.runs.get(run))}")
        raise


def exit_as(store: Store, run: Run) -> None:
    """After the report is printed: say why a run is unfinished, and exit with its code."""
    if run.status != "done":
        warn(f"The run {'stopped' if run.status == 'stopped' else 'was cancelled'}. {run.reason}".rstrip())
        warn(f"Its evidence is kept. {_next_step(store, run)}")
        raise SystemExit(3 if run.status == "stopped" else 130)


def run_and_report(draft: Draft, path: Path | None, format_: str) -> None:
    with Store(path) as store:
        state = start(store, draft)
        print_report(store, state.id, format_)
        exit_as(store, state)
