"""Events in order, by cursor and by time: a whole run's, or a few sessions' on one clock."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Sequence

from armlab.engine.store.records import SessionRecord, StoredEvent
from armlab.engine.store.store import Store

Matcher = Callable[[StoredEvent], bool]
_AROUND = 64  # sessions to bring back after a seek; more than any wall has panes


class RunTape:
    """It reads the store as it goes, so a long run opens as quickly as a short one."""

    def __init__(self, store: Store, run: str) -> None:
        self._store = store
        self._run = run

    def after(self, cursor: int, limit: int) -> Sequence[StoredEvent]:
        return self._store.events.of_run(self._run, after=cursor, limit=limit)

    def last(self, matches: Matcher | None = None) -> StoredEvent | None:
        """The last event that matches. All before it must match too."""
        cursor = self._store.events.cursor(self._run)
        if matches:
            cursor = bisect_left(range(cursor), True, key=lambda at: not matches(self.after(at, 1)[0]))
        return self.after(cursor - 1, 1)[0] if cursor else None

    def of_session(self, session: str) -> Sequence[StoredEvent]:
        return self._store.events.of_session(session)

    def around(self, at: float) -> Sequence[SessionRecord]:
        """The sessions that were running at a moment, and then those that had just ended."""
        return self._store.sessions.at_time(self._run, at, _AROUND)

    def shift(self, record: SessionRecord) -> float:
        """What to add to a session's own times to get the tape's."""
        return 0.0


class SessionsTape:
    """Each session starts at 0, whenever it really ran."""

    def __init__(self, store: Store, records: Sequence[SessionRecord]) -> None:
        timed = [
            (each.at + self.shift(record), each)
            for record in records
            for each in store.events.of_session(record.id)
        ]
        timed.sort(key=lambda pair: (pair[0], pair[1].id))
        self._events = [StoredEvent(n, each.session, at, each.event) for n, (at, each) in enumerate(timed, 1)]
        self._by_session: dict[str, list[StoredEvent]] = defaultdict(list)
        for each in self._events:
            self._by_session[each.session].append(each)

    def after(self, cursor: int, limit: int) -> Sequence[StoredEvent]:
        return self._events[cursor : cursor + limit]

    def last(self, matches: Matcher | None = None) -> StoredEvent | None:
        count = bisect_left(self._events, True, key=lambda each: bool(matches and not matches(each)))
        return self._events[count - 1] if count else None

    def of_session(self, session: str) -> Sequence[StoredEvent]:
        return self._by_session[session]

    def around(self, at: float) -> Sequence[SessionRecord]:
        """None is brought back unasked, since all of them may be running."""
        return ()

    def shift(self, record: SessionRecord) -> float:
        return -(record.started_at or 0.0)
