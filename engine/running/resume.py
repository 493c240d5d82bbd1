"""Taking up a run, for the first time or again."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from armlab.engine.arms.registry import check_arms, python_functions
from armlab.engine.core import limits
from armlab.engine.core.errors import InputError
from armlab.engine.core.events import CUT_OFF, LEFT_OUT, Ended
from armlab.engine.core.manifest import Manifest
from armlab.engine.core.metrics import Metrics
from armlab.engine.models.providers import EMBEDDED, require_key
from armlab.engine.planning.clusters import checked_address
from armlab.engine.planning.going_on import after_regrading
from armlab.engine.planning.hidden_keys import keys_of, with_keys
from armlab.engine.planning.pricing import check_cost_cap
from armlab.engine.running.local_keys import judge_keys
from armlab.engine.running.recorder import Recorder, measure
from armlab.engine.store.lease import Lease, take_lease
from armlab.engine.store.records import (
    CLUSTER_NOTE,
    OBSTACLE_NOTE,
    PARALLEL_NOTE,
    Obstacle,
    Run,
    SessionRecord,
)
from armlab.engine.store.store import Store
from armlab.engine.text.strings import suggest


def _what_it_cost(store: Store, manifest: Manifest, record: SessionRecord) -> Metrics:
    """A killed runner measured nothing, but the events that it wrote still show what was spent."""
    stored = store.events.of_session(record.id)
    if record.metrics or not stored:
        return record.metrics
    events = [*(each.event for each in stored), Ended("interrupted")]
    return measure(manifest, record, events, stored[-1].at - (record.started_at or stored[0].at))


@dataclass(frozen=True, kw_only=True)
class Changes:
    """What a resume may change. All else is frozen in the manifest."""

    max_cost: float | None = None
    parallel: int | None = None
    skip: Sequence[str] = ()  # tasks, which are left out of every arm
    cluster: str | None = None  # its scheduler's new address


def _check_changes(store: Store, run: str, manifest: Manifest, changes: Changes) -> None:
    if changes.max_cost is not None:
        if not changes.max_cost > 0:
            raise InputError(f"--max-cost must be above 0, not {changes.max_cost}.")
        check_cost_cap(manifest)
    if changes.parallel is not None:
        if not 0 < changes.parallel <= limits.PARALLEL:
            raise InputError(
                f"--parallel must be above 0 and at most {limits.PARALLEL:,}, not {changes.parallel}."
            )
        if changes.parallel > 1 and any(each.provider == EMBEDDED for each in manifest.endpoints.values()):
            raise InputError("The embedded model serves one session at a time.", "Leave out --parallel.")
    if changes.cluster is not None and not manifest.cluster:
        raise InputError(f"Run {run} began on this machine, and goes on here.", "Leave out --cluster.")
    if not changes.skip:
        return
    unfinished = store.sessions.with_status(run, "pending", "running", *CUT_OFF, *LEFT_OUT)
    skippable = {record.task for record in unfinished}
    for task in changes.skip:
        if task not in manifest.task_by_id:
            raise InputError(f"Run {run} has no task '{task}'.", suggest(task, manifest.task_by_id))
        if task not in skippable:
            raise InputError(f"Task {task} has its result in every arm, and a result is never taken back.")


def _check_runnable(state: Run, manifest: Manifest, functions: Collection[str]) -> None:
    if state.origin != "local":
        fix = "Resume it in the store that it came from."
        raise InputError(f"Run {state.id} was imported, and holds only the files that it had used.", fix)
    needed = python_functions(manifest)
    if missing := [name for name in needed if name not in functions]:
        raise InputError(
            f"Run {state.id} uses the Python function '{missing[0]}', which no store holds.",
            f'Go on from Python: armlab.resume("{state.id}", functions=[{", ".join(needed)}])',
        )
    check_arms(with_keys(manifest, keys_of(manifest, state.id)), functions)
    judge_keys(manifest, state.id)
    for endpoint in manifest.endpoints_called_here:
        require_key(endpoint)


def begin_run(store: Store, run: str, changes: Changes, functions: Collection[str] = ()) -> Lease | None:
    """Take the lease and mark the run as running, or give None if it is done.

    Only sessions that were cut off get a new attempt. A cap that was reached is lifted.
    """
    state, manifest = store.runs.get(run), store.runs.manifest(run)
    _check_changes(store, run, manifest, changes)
    if state.status == "done":
        return None
    if instead := after_regrading(state, manifest, store.runs.notes(run)):
        raise InputError(f"Run {run} cannot be resumed.", instead)
    _check_runnable(state, manifest, functions)
    max_cost, skipped = changes.max_cost, set(changes.skip)
    cluster = None if changes.cluster is None else checked_address(changes.cluster)
    lease = take_lease(store.path, run)
    try:
        cut_off = store.sessions.with_status(run, "running", *CUT_OFF)
        attempts = [(record, _what_it_cost(store, manifest, record)) for record in cut_off]
        with store.atomic():
            store.runs.end(run, "interrupted")
            store.sessions.retry(attempts)
            if skipped:
                recorder = Recorder(store, run, manifest)
                for record in store.sessions.pending(run):
                    if record.task in skipped:
                        recorder.drop(record, Ended("skipped", reason="Its task was skipped on resume."))
                recorder.flush()
            if cluster:
                store.runs.note(run, CLUSTER_NOTE, cluster)
            if changes.parallel:
                store.runs.note(run, PARALLEL_NOTE, changes.parallel)
            if OBSTACLE_NOTE in store.runs.notes(run):
                store.runs.note(run, OBSTACLE_NOTE, Obstacle())
            spent = store.sessions.spent(run) + (store.grades.spent(run) if manifest.spec.judge else 0)
            if max_cost is None and state.max_cost is not None and spent < state.max_cost:
                max_cost = state.max_cost
            store.runs.begin(run, max_cost)
    except BaseException:
        lease.release()
        raise
    return lease
