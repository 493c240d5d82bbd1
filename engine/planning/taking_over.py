"""Filling a new run with the sessions that it reuses."""

from msgspec.structs import replace

from armlab.engine.analysis.overlays import Overlays
from armlab.engine.analysis.session_metrics import measure_session
from armlab.engine.analysis.tracing import trace_session
from armlab.engine.core.events import Evaluated
from armlab.engine.core.manifest import Manifest
from armlab.engine.core.metrics import Metrics
from armlab.engine.core.reuse import REUSE_NOTE
from armlab.engine.core.trace import Trace
from armlab.engine.kinds.registry import kind_named
from armlab.engine.planning.amendments import criteria_places
from armlab.engine.planning.plan import plan
from armlab.engine.planning.reuse import Matching, keeps_grades, same_settings
from armlab.engine.store.records import GRADING_FAILED, GRADING_SECONDS
from armlab.engine.store.reusing import Finished, Move, copy_sessions
from armlab.engine.store.store import Store


def take_over(store: Store, run: str, manifest: Manifest, matching: Matching) -> None:
    """The run is stored, with every session pending."""
    earlier, moves, retried = matching.earlier, [], []
    watched, watching = (Overlays(each, store.snapshots.load) for each in (earlier, manifest))
    for position, (task, arm, repetition) in enumerate(plan(manifest)):
        if old := matching.taken.get((task, arm, repetition)):
            graded = keeps_grades(earlier, old.task, manifest, task)
            is_alike = _measured_alike(earlier, old, manifest, task)
            metrics = None if is_alike else _measure_again(store, old, manifest, task, arm, graded=graded)
            before, after = earlier.task_by_id[old.task], manifest.task_by_id[task]
            is_traced = watching.marks(after, arm).keys() <= watched.marks(before, old.arm).keys()
            trace = None if is_traced else _trace_again(store, old, manifest, watching, task, arm)
            criteria = criteria_places(before, after) if graded else []
            moves.append(Move(old, position, task, arm, graded, metrics, trace, criteria))
        elif old := matching.retried.get((task, arm, repetition)):
            # As on a resume: without what the lost attempts cost, the arm could show a saving.
            retried.append(Move(old, position, task, arm, False, None, None, ()))
    copy_sessions(store.connection, matching.summary.run, run, moves, retried)
    store.runs.note(run, REUSE_NOTE, matching.summary)


def _measured_alike(earlier: Manifest, old: Finished, manifest: Manifest, task: str) -> bool:
    before, after = earlier.task_by_id[old.task], manifest.task_by_id[task]
    return (
        replace(before, id=after.id, line=after.line) == after
        and earlier.cost_only == manifest.cost_only
        and earlier.prices == manifest.prices
        and same_settings(earlier, manifest)
    )


def _trace_again(
    store: Store, old: Finished, manifest: Manifest, overlays: Overlays, task: str, arm: str
) -> Trace:
    """A trace tells only of the files that an arm of its own run changed."""
    record = store.sessions.get(old.id)
    assert record
    events = [stored.event for stored in store.events.of_session(old.id)]
    return trace_session(manifest, overlays, replace(record, task=task, arm=arm), events)


def _measure_again(
    store: Store, old: Finished, manifest: Manifest, task: str, arm: str, *, graded: bool
) -> Metrics:
    """At this run's prices and by its expectations, or the arms would differ in those too."""
    record = store.sessions.get(old.id)
    assert record and record.started_at and record.ended_at
    events = [stored.event for stored in store.events.of_session(old.id)]
    own = kind_named(manifest.spec.kind).measure(manifest, manifest.task_by_id[task], arm, events)
    figures = (name for event in events if isinstance(event, Evaluated) for name in event.figures)
    of_grading = {GRADING_SECONDS, GRADING_FAILED, *figures}
    kept = {name: value for name, value in record.metrics.items() if graded or name not in of_grading}
    return kept | measure_session(manifest, arm, events, record.ended_at - record.started_at) | own
