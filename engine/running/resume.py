"""Taking up a run, for the first time or again."""

from armlab.engine.arms.registry import check_arms
from armlab.engine.core.errors import InputError
from armlab.engine.core.events import CUT_OFF, Ended
from armlab.engine.core.manifest import Manifest
from armlab.engine.core.metrics import Metrics
from armlab.engine.models.providers import require_key
from armlab.engine.planning.pricing import check_cost_cap
from armlab.engine.running.recorder import measure
from armlab.engine.store.lease import Lease, take_lease
from armlab.engine.store.records import SessionRecord
from armlab.engine.store.store import Store


def _what_it_cost(store: Store, manifest: Manifest, record: SessionRecord) -> Metrics:
    """A killed runner measured nothing, but the events that it wrote still show what was spent."""
    stored = store.events.of_session(record.id)
    if record.metrics or not stored:
        return record.metrics
    events = [*(each.event for each in stored), Ended("interrupted")]
    return measure(manifest, record, events, stored[-1].at - (record.started_at or stored[0].at))


def begin_run(
    store: Store, run: str, max_cost: float | None = None, functions: tuple[str, ...] = ()
) -> Lease | None:
    """Take the lease and mark the run as running, or give None if it is done.

    Only sessions that were cut off get a new attempt. A cap that was reached is lifted.
    """
    state, manifest = store.runs.get(run), store.runs.manifest(run)
    if state.status == "done":
        return None
    if state.origin != "local":
        fix = "Resume it in the store that it came from."
        raise InputError(f"Run {run} was imported, and holds only the files that it had used.", fix)
    check_arms(manifest, functions)
    for endpoint in manifest.endpoints.values():
        require_key(endpoint)
    if max_cost is not None:
        check_cost_cap(manifest)
    lease = take_lease(store.path, run)
    try:
        cut_off = store.sessions.with_status(run, "running", *CUT_OFF)
        attempts = [(record, _what_it_cost(store, manifest, record)) for record in cut_off]
        with store.atomic():
            store.runs.end(run, "interrupted")
            store.sessions.retry(attempts)
            if max_cost is None and state.max_cost is not None and store.sessions.spent(run) < state.max_cost:
                max_cost = state.max_cost
            store.runs.begin(run, max_cost)
    except BaseException:
        lease.release()
        raise
    return lease
