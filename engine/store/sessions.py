"""Sessions and their events."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec

from armlab.engine.core.events import CUT_OFF, Event
from armlab.engine.core.metrics import Metrics
from armlab.engine.core.trace import Trace
from armlab.engine.store.connection import RUN_KEY, SESSION_KEY, Connection, new_id
from armlab.engine.store.encoding import clean, from_row, to_json
from armlab.engine.store.grades import Grades
from armlab.engine.store.records import Grade, SessionRecord, StoredEvent, Tally

_FIELDS = """id, run_id, position, task, arm, repetition, attempt, status, started_at, ended_at, {},
    reason, estimated, flags, metrics, grade, graded_by, judged, blind, {}, reused_from, trace, patch,
    worker"""
_WHOLE = _FIELDS.format("answer", "0")
_WITHOUT_ANSWERS = _FIELDS.format("iif(failed, answer, '')", "not failed and answer != ''")
_decode_event = msgspec.json.Decoder(Event).decode
_decode_metrics = msgspec.json.Decoder(dict[str, int | float | None]).decode
_decode_trace = msgspec.json.Decoder(Trace).decode
_TRACE = SessionRecord.__struct_fields__.index("trace")
_PAGE = 500
IS_CUT_OFF = f"status in ({', '.join(map(repr, sorted(CUT_OFF)))})"
SAME_ANSWER = "trim(a.answer, ' ' || char(10)) = trim(b.answer, ' ' || char(10)) and a.patch is b.patch"


def _record(row: Sequence[Any]) -> SessionRecord:
    record = SessionRecord(**dict(zip(SessionRecord.__struct_fields__, row, strict=True)))
    record.estimated, record.judged = bool(record.estimated), bool(record.judged)
    record.answer_left_out = bool(record.answer_left_out)
    record.blind = None if record.blind is None else bool(record.blind)
    record.flags = tuple(msgspec.json.decode(row[13]))
    record.metrics = _decode_metrics(row[14])
    record.trace = _decode_trace(row[_TRACE]) if row[_TRACE] else None
    # A report holds every session of a run; these repeat in all of them.
    record.run, record.task, record.arm = map(sys.intern, (record.run, record.task, record.arm))
    return record


@dataclass
class Batch:
    """What a runner has to write, in one transaction: a session's end never lands without its events."""

    started: list[tuple[str, float]] = field(default_factory=list)  # session, time
    events: list[tuple[str, float, Event]] = field(default_factory=list)  # session, time, event
    ended: list[tuple[SessionRecord, str]] = field(default_factory=list)  # and its tool calls, for search
    workers: list[tuple[str, str]] = field(default_factory=list)  # of sessions that start on one
    grades: list[Grade] = field(default_factory=list)  # by code, of sessions that end

    def clear(self) -> None:
        self.started, self.events, self.ended, self.workers, self.grades = [], [], [], [], []

    def __bool__(self) -> bool:
        return bool(self.started or self.events or self.ended)


class Sessions:
    def __init__(self, connection: Connection) -> None:
        self._db = connection

    def _select(self, where: str, parameters: Sequence[object], columns: str = _WHOLE) -> list[SessionRecord]:
        with self._db.read() as db:
            rows = db.execute(f"select {columns} from graded_sessions where {where}", parameters)
            return [_record(row) for row in rows]

    def get(self, session: str) -> SessionRecord | None:
        return next(iter(self._select("id = ?", (session,))), None)

    def of_run(
        self, run: str, *, every_attempt: bool = False, start: int = 0, limit: int | None = None
    ) -> list[SessionRecord]:
        """In plan order, from position `start`."""
        return self._select(
            f"run = {RUN_KEY} and position >= ? and (counts or ?) order by position, attempt limit ?",
            (run, start, every_attempt, -1 if limit is None else limit),
        )

    def without_answers(self, run: str) -> list[SessionRecord]:
        """As `of_run`, in a fraction of the memory."""
        return self._select(f"run = {RUN_KEY} and counts order by position", (run,), _WITHOUT_ANSWERS)

    def answer(self, session: str) -> str:
        return str(self._db.value("select answer from sessions where id = ?", (session,)) or "")

    def with_status(self, run: str, *statuses: str) -> list[SessionRecord]:
        where = f"run = {RUN_KEY} and status in (select value from json_each(?)) and counts"
        return self._select(f"{where} order by +position", (run, to_json(statuses)))

    def many(self, sessions: Sequence[str]) -> list[SessionRecord]:
        """In plan order."""
        return self._select("id in (select value from json_each(?)) order by position", (to_json(sessions),))

    def at_time(self, run: str, at: float, limit: int) -> list[SessionRecord]:
        """The attempts that were running at a moment, then the latest to have ended by it."""
        where = f"key in (select key from sessions where run = {RUN_KEY} and started_at <= ? and {{}})"
        found = self._select(where.format("ended_at > ?"), (run, at, at))
        found += self._select(where.format("ended_at is null"), (run, at))
        found.sort(key=lambda record: record.position)
        earlier = self._select(
            where.format("ended_at <= ? order by ended_at desc limit ?"), (run, at, at, limit)
        )
        return [*found, *sorted(earlier, key=lambda record: -(record.ended_at or 0))][:limit]

    def pace(self, run: str) -> float | None:
        """The mean length of the latest sessions, in seconds."""
        mean: float | None = self._db.value(
            f"""select avg(ended_at - started_at) from (
                select ended_at, started_at from sessions where run = {RUN_KEY} and ended_at is not null
                order by ended_at desc limit 50
            )""",
            (run,),
        )
        return mean

    def pending(self, run: str) -> Iterator[SessionRecord]:
        """A page at a time, so that a long plan is never all in memory."""
        where = f"run = {RUN_KEY} and position > ? and +status = 'pending' order by position limit {_PAGE}"
        position = -1
        while page := self._select(where, (run, position)):
            yield from page
            position = page[-1].position

    def answered(self, run: str) -> dict[str, str]:
        """The sessions that gave an answer to grade, each with its task."""
        query = f"select id, task from sessions where run = {RUN_KEY} and status = 'done' and not failed"
        return dict(self._db.rows(query, (run,)))

    def identical(self, session: str, among: Sequence[str]) -> list[str]:
        """Those that gave the same answer as this one, itself included if it is among them."""
        query = f"""select b.id from sessions a, sessions b
        where a.id = ? and b.id in (select value from json_each(?)) and {SAME_ANSWER}"""
        return [each for (each,) in self._db.rows(query, (session, to_json(among)))]

    def discarded(self, run: str) -> list[SessionRecord]:
        """The attempts that were cut off, whether or not they have run again."""
        where = f"run = {RUN_KEY} and {IS_CUT_OFF} order by position, attempt"
        return self._select(where, (run,), _WITHOUT_ANSWERS)

    def tasks_with_results(self, run: str) -> list[str]:
        query = f"select distinct task from sessions where run = {RUN_KEY} and (status = 'done' or failed)"
        return [task for (task,) in self._db.rows(query, (run,))]

    def answer_lengths(self, run: str) -> dict[str, float]:
        """The mean number of characters in an answer, by arm."""
        query = f"""select arm, avg(length(answer)) from sessions
        where run = {RUN_KEY} and status = 'done' and not failed group by arm order by min(position)"""
        return dict(self._db.rows(query, (run,)))

    def failed_tasks(self, run: str) -> set[str]:
        """Those that the provider failed on, in any attempt."""
        query = f"select distinct task from sessions where run = {RUN_KEY} and status = 'provider_error'"
        return {task for (task,) in self._db.rows(query, (run,))}

    def counts(self, run: str) -> dict[str, int]:
        """How many sessions have each status."""
        query = f"select status, count(*) from sessions where run = {RUN_KEY} and counts group by status"
        return dict(self._db.rows(query, (run,)))

    def spent(self, run: str) -> float:
        """The known cost in US dollars, attempts that were cut off included. Reused sessions are free."""
        query = f"""select total(
            coalesce(json_extract(metrics, '$.cost_usd'), json_extract(metrics, '$.model_cost_usd'))
        ) from sessions where run = {RUN_KEY} and reused_from is null"""
        return float(self._db.value(query, (run,)))

    def tally(self, run: str) -> Tally:
        (row,) = self._db.rows(
            f"""with own as (select key from sessions where run = {RUN_KEY})
            select count(*), iif((select graded from runs where id = ?1), count(grade), null),
                count(*) - count(json_extract(metrics, '$.cost_usd')), total(estimated) > 0,
                (select count(*) from grades where session in own)
                    + (select count(*) from preferences where first in own)
            from graded_sessions where key in own and counts and (status = 'done' or failed)""",
            (run,),
        )
        return from_row(Tally, row)

    def search(self, text: str, *, run: str | None = None, limit: int = 200) -> list[SessionRecord]:
        """Those whose answer and tool calls, or notes and marks, hold every word, newest first.

        The last word may be unfinished.
        """
        words = [word for word in clean(text).replace("\0", " ").split() if re.search(r"[^\W_]", word)]
        if not words:
            return []
        query = " ".join('"' + word.replace('"', '""') + '"' for word in words) + "*"
        return self._select(
            f"""key in (
                select f.rowid from session_search f join sessions s on s.key = f.rowid
                where session_search match ? and (? is null or s.run = {RUN_KEY})
                order by f.rowid desc limit ?
            ) or id in (select value from json_each(?)) order by key desc limit ?""",
            (query, run, run, limit, to_json(list(Grades(self._db).mentioning(words, run))), limit),
        )

    def write(self, run: str, batch: Batch) -> None:
        with self._db.write() as db:
            db.executemany(
                "update sessions set status = 'running', started_at = ? where id = ?",
                [(at, session) for session, at in batch.started],
            )
            db.executemany("update sessions set worker = ?2 where id = ?1", batch.workers)
            key = self._db.value(f"select {RUN_KEY}", (run,))
            db.executemany(
                f"insert into events (run, session, at, json) values (?, {SESSION_KEY}, ?, ?)",
                [(key, session, at, to_json(event)) for session, at, event in batch.events],
            )
            for record, calls in batch.ended:
                answer = clean(record.answer)
                db.execute(
                    """update sessions set status = ?, ended_at = ?, answer = ?, reason = ?, failed = ?,
                    estimated = ?, flags = ?, metrics = ?, trace = ?, patch = ?, cancel = 0 where id = ?""",
                    (
                        *(record.status, record.ended_at, answer, clean(record.reason), record.failed),
                        *(record.estimated, to_json(record.flags), to_json(record.metrics)),
                        *(
                            record.trace and to_json(record.trace),
                            record.patch and clean(record.patch),
                            record.id,
                        ),
                    ),
                )
                db.execute(
                    f"replace into session_search (rowid, answer, calls) values ({SESSION_KEY}, ?, ?)",
                    (record.id, answer, clean(calls)),
                )
            Grades(self._db).add(*batch.grades)

    def add_evaluation(self, record: SessionRecord, events: Iterable[Event], grade: Grade | None) -> None:
        """For a session that has ended, with its new metrics. A replay shows the events at its end."""
        with self._db.write() as db:
            db.executemany(
                """insert into events (run, session, at, json)
                select run, key, ended_at, ? from sessions where id = ?""",
                [(to_json(event), record.id) for event in events],
            )
            db.execute("update sessions set metrics = ? where id = ?", (to_json(record.metrics), record.id))
            if grade:
                Grades(self._db).add(grade)

    def retry(self, attempts: Iterable[tuple[SessionRecord, Metrics]]) -> None:
        """Give each a new attempt. The old one stays, with what it cost, and no longer counts."""
        with self._db.write() as db:
            for record, metrics in attempts:
                db.execute(
                    "update sessions set counts = 0, metrics = ? where id = ?", (to_json(metrics), record.id)
                )
                db.execute(
                    """insert into sessions
                    (id, run, position, task, arm, repetition, attempt, cancel, fingerprint)
                    select ?, run, position, task, arm, repetition, attempt + 1, cancel, fingerprint
                    from sessions where id = ?""",
                    (new_id(), record.id),
                )

    def cancel(self, session: str) -> bool:
        """Ask the runner to cancel a session. False if it has a result, which is never taken back."""
        unfinished = "status in ('pending', 'running', 'interrupted', 'provider_error')"
        return (
            self._db.change(f"update sessions set cancel = 1 where id = ? and {unfinished}", (session,)) > 0
        )

    def to_cancel(self, run: str) -> list[SessionRecord]:
        return self._select(f"run = {RUN_KEY} and cancel and counts", (run,))


class Events:
    def __init__(self, connection: Connection) -> None:
        self._db = connection

    def _select(self, where: str, parameters: Sequence[object]) -> list[StoredEvent]:
        rows = self._db.rows(
            f"select e.id, s.id, at, json from events e join sessions s on s.key = e.session where {where}",
            parameters,
        )
        return [StoredEvent(id, session, at, _decode_event(text)) for id, session, at, text in rows]

    def of_session(self, session: str, *, after: int = 0) -> list[StoredEvent]:
        return self._select("s.id = ? and e.id > ? order by e.id", (session, after))

    def of_run(self, run: str, *, after: int = 0, limit: int = 5000) -> list[StoredEvent]:
        """The next events past a cursor, in the order in which they were written."""
        return self._select(f"e.run = {RUN_KEY} and e.id > ? order by e.id limit ?", (run, after, limit))

    def cursor(self, run: str) -> int:
        """The id of the run's latest event, or 0."""
        return int(self._db.value(f"select max(id) from events where run = {RUN_KEY}", (run,)) or 0)
