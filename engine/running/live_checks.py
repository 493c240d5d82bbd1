"""Checks of a run while it is under way."""

from armlab.engine.core.checks import Check
from armlab.engine.kinds.registry import kind_named
from armlab.engine.store.records import Results
from armlab.engine.store.store import Store

_FIRST_TASKS = 3
_WINDOW = 600  # the latest sessions: a look must cost the same however long the run is
_GROWTH = 0.3


class LiveChecks:
    def __init__(self, store: Store, run: str) -> None:
        self._store = store
        self._run = run
        self._manifest = store.runs.manifest(run)
        self._next = min(_FIRST_TASKS * len(self._manifest.arms), store.runs.get(run).planned)

    def due(self, finished: int) -> bool:
        """Looks are frequent at first, when stopping saves the most."""
        return finished >= self._next

    def look(self) -> tuple[Check, ...]:
        store, manifest = self._store, self._manifest
        run = store.runs.get(self._run)
        self._next = run.finished + max(1, min(int(_GROWTH * run.finished), _WINDOW))
        start = max(0, run.finished - _WINDOW)
        sessions = store.sessions.of_run(
            run.id, start=start, limit=run.finished - start + manifest.spec.parallel
        )
        results = Results(run, manifest, sessions, store.runs.notes(run.id))
        return kind_named(run.kind).checked(store, results).checks
