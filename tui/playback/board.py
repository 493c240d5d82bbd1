"""A run as it stood at one event. It holds only the sessions that are running or in view."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from armlab.engine.core.errors import InputError
from armlab.engine.core.events import Ended, Evaluated, Paused
from armlab.engine.core.transcript import Transcript
from armlab.engine.store.records import SessionRecord, StoredEvent
from armlab.engine.store.store import Store
from armlab.tui.playback.tapes import RunTape, SessionsTape

BATCH = 2000  # events to take in between two paints; further behind than this, the board jumps
MOST_TOGETHER = 5000  # sessions, since all their events are held in memory
_KEPT = 64  # finished sessions that stay loaded
_PAGE = 64  # records read at once


@dataclass(eq=False)
class Followed:
    record: SessionRecord  # as stored now, which in a replay is how it will end
    transcript: Transcript = field(default_factory=Transcript)
    events: int = 0
    last: int = 0  # the id of its last event, as far as the tape went when it was loaded
    stopped_at: float = 0.0  # when its clock last stopped

    def add(self, stored: StoredEvent) -> None:
        self.transcript.add(stored.event)
        self.events += 1
        if isinstance(stored.event, Paused | Ended):
            self.stopped_at = stored.at


class Board:
    def __init__(
        self, store: Store, run: str, *, replay: bool = False, only: Sequence[SessionRecord] = ()
    ) -> None:
        self.store = store
        self.run = store.runs.get(run)
        self.manifest = store.runs.manifest(run)
        self.parallel = store.runs.parallel(run)
        self.replay = replay
        self.only = only
        self.together = replay and bool(only)  # whether every session starts at 0
        self.tape = SessionsTape(store, only) if self.together else RunTape(store, run)
        self.cursor = 0
        self.now = 0.0
        self.followed: dict[str, Followed] = {}  # in the order in which they started or ended
        self.changes = 0  # grows whenever a session starts, ends or is graded
        self._pages: dict[int, list[SessionRecord]] = {}
        if not replay:
            self.catch_up()

    def start_together(self, together: bool) -> None:
        """For the replay of a whole run. Its player must then rewind."""
        store, run = self.store, self.run.id
        if together and self.run.planned > MOST_TOGETHER:
            raise InputError(
                f"At most {MOST_TOGETHER:,} sessions can start together; this run has {self.run.planned:,}.",
                "Replay one task's arms together instead.",
            )
        self.together = together
        self.tape = (
            SessionsTape(store, store.sessions.without_answers(run)) if together else RunTape(store, run)
        )

    def catch_up(self) -> None:
        self.jump(self.store.events.cursor(self.run.id), time.time())

    def jump(self, cursor: int, now: float) -> None:
        self.cursor, self.now = cursor, now
        self.followed = {}
        if self.replay or self.run.live or self.only:
            records = self.only or self.tape.around(now)
            for record in sorted(records, key=lambda each: each.ended_at or each.started_at or 0):
                if not self.follow(record).events and not self.only:
                    del self.followed[record.id]
        self.forget()

    def forget(self) -> None:
        """Read the records again when they are next wanted."""
        self._pages.clear()
        self.changes += 1

    def reload(self) -> None:
        """Read what no event announces: grades, a cancelled session, a runner that died."""
        self.run = self.store.runs.get(self.run.id)
        for record in self.store.sessions.many(list(self.followed)):
            self.followed[record.id].record = record
        self.forget()

    def follow(self, record: SessionRecord) -> Followed:
        followed = self.followed.get(record.id)
        if not followed:
            followed = self.followed[record.id] = Followed(record)
            for stored in self.tape.of_session(record.id):
                followed.last = stored.id
                if stored.id <= self.cursor:
                    followed.add(stored)
            self._prune()
        return followed

    def _prune(self) -> None:
        if not self.only and len(self.followed) > _KEPT:
            idle = [each for each in self.followed.values() if self.together or not self.running(each)]
            for each in idle[:-_KEPT]:
                del self.followed[each.record.id]

    def poll(self) -> None:
        """Take in what a live run has added."""
        events = self.tape.after(self.cursor, BATCH)
        if len(events) == BATCH:
            self.catch_up()
        else:
            self.advance(events, time.time())

    def advance(self, events: Sequence[StoredEvent], now: float) -> None:
        self.now = now
        for stored in events:
            followed = self.followed.get(stored.session)
            if not followed and not self.only and not self.together:
                record = self.store.sessions.get(stored.session)
                followed = self.follow(record) if record else None
            self.cursor = stored.id
            if not followed:
                continue
            followed.add(stored)
            if isinstance(stored.event, Ended | Evaluated) or followed.events == 1:
                self.followed[stored.session] = self.followed.pop(stored.session)
                if not self.replay:
                    followed.record = self.store.sessions.get(stored.session) or followed.record
                self.forget()

    def running(self, followed: Followed) -> bool:
        return self.as_of_now(followed.record).status == "running"

    def as_of_now(self, record: SessionRecord) -> SessionRecord:
        if not self.replay:
            return record
        shift, followed = self.tape.shift(record), self.followed.get(record.id)
        has_ended = record.ended_at is not None and (self.together or record.ended_at <= self.now)
        if record.started_at is None and has_ended:  # skipped, or cancelled before its turn
            return record
        if record.started_at is None or record.started_at + shift > self.now:
            return replace(record, status="pending", grade=None)
        if record.ended_at is None:  # cut off, so its last event is all that marks its end
            last = followed.last if followed else 0
            if self.together:
                last = max((each.id for each in self.tape.of_session(record.id)[-1:]), default=0)
            over = record.status != "running" and self.cursor >= last
        else:
            over = bool(followed.transcript.ended) if followed else record.ended_at + shift <= self.now
        return record if over else replace(record, status="running", grade=None)

    def elapsed(self, followed: Followed) -> float:
        """The session's seconds so far, less its waits."""
        record, transcript = followed.record, followed.transcript
        if record.started_at is None:
            return 0.0
        until = followed.stopped_at if transcript.ended or transcript.paused else self.now
        return max(until - record.started_at - self.tape.shift(record) - transcript.waited, 0.0)

    def at(self, position: int) -> SessionRecord | None:
        """The attempt that counts at a place in the plan."""
        page, index = divmod(position, _PAGE)
        if page not in self._pages:
            if len(self._pages) > 16:
                self._pages.clear()
            self._pages[page] = self.store.sessions.of_run(self.run.id, start=page * _PAGE, limit=_PAGE)
        return self._pages[page][index] if position >= 0 and index < len(self._pages[page]) else None

    def across(self, position: int) -> list[SessionRecord]:
        """Every arm's session on the same task and repetition, the baseline first."""
        arms = self.run.arms
        start = position - position % len(arms)
        records = filter(None, map(self.at, range(start, start + len(arms))))
        return sorted(records, key=lambda record: arms.index(record.arm))
