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

    def look(self, finished: int) -> tuple[Check, ...]:
        store, run = self._store, self._store.runs.get(self._run)
        self._next = finished + max(1, min(int(_GROWTH * finished), _WINDOW))
        # Twice the window, since sessions that the provider failed hold places too.
        sessions = store.sessions.of_run(run.id, start=max(0, finished - _WINDOW), limit=2 * _WINDOW)
        notes, discarded = store.runs.notes(run.id), store.sessions.discarded(run.id)
        results = Results(run, self._manifest, sessions, notes, discarded=discarded)
        return kind_named(run.kind).checked(store, results).checks
