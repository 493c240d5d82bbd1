"""Recording how a run ended, once its last session is stored."""

from armlab.engine.core.errors import ArmlabError
from armlab.engine.core.events import CUT_OFF
from armlab.engine.kinds.registry import kind_named
from armlab.engine.running.patch_grading import awaiting_tests
from armlab.engine.store.records import OBSTACLE_NOTE, Obstacle, RunStatus
from armlab.engine.store.store import Store
from armlab.engine.text.strings import plural

Outcome = tuple[RunStatus, str]  # and its reason


def _what_is_left(store: Store, run: str, failed_before: set[str]) -> str:
    """Why a run that worked through its whole plan is not done."""
    failed = store.sessions.with_status(run, "provider_error")
    if not failed:
        cut_off = store.sessions.with_status(run, "interrupted")
        return f"{plural(len(cut_off), 'session')} did not end. {cut_off[-1].reason}"
    tasks = tuple(dict.fromkeys(record.task for record in failed))
    if len(tasks) < len(store.runs.manifest(run).tasks):
        obstacle = Obstacle(failing_tasks=tasks, failed_before=failed_before.issuperset(tasks))
        store.runs.note(run, OBSTACLE_NOTE, obstacle)
    return f"{plural(len(failed), 'session')} failed at the provider: {failed[-1].reason}"


def end_run(
    store: Store, run: str, outcome: Outcome | None, failed_before: set[str], *, owes_rulings: bool
) -> None:
    """`outcome` is what stopped it, if anything did. Resuming gives the rulings that it still owes."""
    counts, manifest = store.sessions.counts(run), store.runs.manifest(run)
    owes_rulings = owes_rulings or bool(awaiting_tests(store, run, manifest))
    if (outcome and owes_rulings) or any(counts.get(status) for status in (*CUT_OFF, "pending", "running")):
        store.runs.end(run, *(outcome or ("stopped", _what_is_left(store, run, failed_before))))
        return
    kind = kind_named(manifest.spec.kind)
    try:
        if not store.runs.get(run).trial:
            kind.conclude(store, kind.checked(store, store.results(run, answers=not kind.graded)))
    except ArmlabError as error:
        store.runs.end(run, "stopped", str(error))
    else:
        store.runs.end(run, "done")
