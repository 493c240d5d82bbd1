"""Grading the patches of stored sessions: in a run, after a crash, or once more."""

import asyncio
import time
import traceback
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from armlab.engine.core.errors import ArmlabError, InputError, StoreError
from armlab.engine.core.events import Ended, Evaluated, Event, Note
from armlab.engine.core.loaded_set import LoadedSet
from armlab.engine.core.manifest import Manifest
from armlab.engine.core.protocols import Progress, no_progress
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.grading.gradable import require_graded
from armlab.engine.kinds.base import Evaluation
from armlab.engine.kinds.registry import kind_named
from armlab.engine.planning.hidden_keys import with_keys
from armlab.engine.planning.sandboxing import is_sandboxed, sandbox_for
from armlab.engine.planning.trust import is_trusted, kind_powers, untrusted
from armlab.engine.running.executor import first_cause
from armlab.engine.running.local_keys import grading_keys
from armlab.engine.running.recorder import grade_by_code, last_evaluation
from armlab.engine.store.lease import take_lease
from armlab.engine.store.records import GRADING_FAILED, GRADING_SECONDS, REGRADED_NOTE, Ruling, SessionRecord
from armlab.engine.store.store import Store
from armlab.engine.text.strings import plural
from armlab.engine.workspace.context import RunContext


def awaiting_tests(store: Store, run: str, manifest: Manifest) -> list[SessionRecord]:
    if not kind_named(manifest.spec.kind).edits or manifest.cost_only:
        return []
    return [record for record in store.sessions.with_status(run, "done") if record.awaits_tests]


def _ruling_by_code(store: Store, session: str) -> Ruling | None:
    return next((grade.ruling for grade in reversed(store.grades.history(session)) if grade.by_code), None)


async def evaluate_patch(
    manifest: Manifest, record: SessionRecord, load: Callable[[str], Snapshot], run: RunContext
) -> list[Event]:
    """Whatever goes wrong leaves the session ungraded, and says why."""
    task = manifest.task_by_id[record.task]
    events: list[Event] = []
    ended, given = Ended(record.status, record.answer), partial(load, manifest.snapshot_id(task, record.arm))
    evaluation = Evaluation(manifest, task, ended, None, events.append, given, load, run, record.patch or "")
    try:
        await kind_named(manifest.spec.kind).evaluate(evaluation)
    except StoreError:
        raise
    except ArmlabError as error:
        events.append(Evaluated(None, error.cause))
    except Exception as error:
        events.append(Note("stderr", "".join(traceback.format_exception(error))))
        events.append(Evaluated(None, f"Grading met an unexpected {type(error).__name__}: {error}."))
    return events


async def grade_stored(
    store: Store, record: SessionRecord, evaluating: Awaitable[list[Event]]
) -> Evaluated | None:
    """An earlier ruling stands if this time there is none."""
    started = time.monotonic()
    events = await evaluating
    evaluated = last_evaluation(events)
    if evaluated and (evaluated.ruling or not _ruling_by_code(store, record.id)):
        seconds = round(time.monotonic() - started, 4)
        own = {GRADING_SECONDS: seconds, GRADING_FAILED: int(evaluated.ruling is None)}
        record.metrics = record.metrics | evaluated.figures | own
        grade = grade_by_code(record.id, evaluated) if evaluated.ruling else None
        store.sessions.add_evaluation(record, events, grade)
    return evaluated


@dataclass(frozen=True)
class Regraded:
    graded: int
    changed: int  # rulings that differ from the one before
    faults: Counter[str]  # why the others got none

    def __str__(self) -> str:
        text = f"Graded {plural(self.graded, 'patch', 'patches')}; {plural(self.changed, 'ruling')} changed."
        if self.faults:
            text += f" {self.faults.total():,} could not be graded. {next(iter(self.faults))}"
        return text


def _to_grade_with(store: Store, run: str, loaded: LoadedSet | None, trust: bool) -> Manifest:
    stored = store.runs.manifest(run)
    kind = kind_named(stored.spec.kind)
    if not kind.edits:
        raise InputError(f"Run {run} is of the kind '{kind.name}', which has no patches to test.")
    require_graded(run, stored)
    if loaded is None:
        # Whoever made a run here has trusted its commands.
        if not trust and store.runs.get(run).origin != "local":
            raise untrusted(stored.set_name, kind.powers(stored.spec))
        return with_keys(stored, grading_keys(stored, run))
    if loaded.spec.kind != kind.name:
        raise InputError(f"The set '{loaded.name}' is of the kind '{loaded.spec.kind}', not '{kind.name}'.")
    if not trust and not is_trusted(loaded, kind_powers(loaded.spec)):
        raise untrusted(loaded.name, kind_powers(loaded.spec))
    mended = replace(
        stored, folder=str(loaded.folder), spec=replace(stored.spec, settings=loaded.spec.settings)
    )
    own_files = (*stored.own_files, *map(str, loaded.own_files))
    mended = replace(mended, sandboxed=is_sandboxed(loaded.spec), own_files=own_files)
    return with_keys(mended, grading_keys(mended, run))


async def regrade(
    store: Store,
    run: str,
    loaded: LoadedSet | None = None,
    *,
    trust: bool = False,
    progress: Progress = no_progress,
) -> Regraded:
    """Test every patch of a run again. `loaded` gives the kind's table anew; the tasks stay the run's."""
    manifest = _to_grade_with(store, run, loaded, trust)
    context = RunContext(sandbox=await asyncio.to_thread(sandbox_for, manifest, store.path))
    faults: Counter[str] = Counter()
    changed: list[bool] = []

    async def work() -> None:
        for number, record in numbered:
            progress(f"Testing patch {number:,} of {len(records):,}")
            before = _ruling_by_code(store, record.id)
            evaluated = await grade_stored(
                store, record, evaluate_patch(manifest, record, store.snapshots.load, context)
            )
            if evaluated and evaluated.ruling:
                changed.append(before not in (None, evaluated.ruling))
            elif evaluated:
                faults[evaluated.summary] += 1

    with take_lease(store.path, run):
        records = [record for record in store.sessions.with_status(run, "done") if record.gradable]
        numbered = enumerate(records, 1)
        try:
            async with context.stack, asyncio.TaskGroup() as slots:
                for _ in range(manifest.spec.parallel):
                    slots.create_task(work())
        except ExceptionGroup as group:
            raise first_cause(group) from None
        finally:
            if changed:
                earlier = store.runs.notes(run).get(REGRADED_NOTE, [])
                entry = {"changed": sum(changed), "settings": manifest.spec.settings}
                store.runs.note(run, REGRADED_NOTE, [*earlier, entry])
    return Regraded(len(changed), sum(changed), faults)
