"""Copying sessions into a newer run. The copies share no row with the originals, which may be deleted."""

import json
import sqlite3
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from armlab.engine.core.metrics import Metrics
from armlab.engine.core.trace import Trace
from armlab.engine.store.connection import RUN_KEY, Connection
from armlab.engine.store.encoding import clean, to_json
from armlab.engine.store.sessions import IS_CUT_OFF

_NEW_ID = "lower(hex(randomblob(8)))"
_OF_SESSION = "join temp.copies c on c.old = t.session"
_COPIES = """create temp table copies (
    old integer primary key, old_id text unique, new integer, id text, graded integer, criteria text
)"""


class Finished(NamedTuple):
    id: str
    position: int
    task: str
    arm: str
    repetition: int
    fingerprint: str | None  # None if an older armlab stored it


class Move(NamedTuple):
    old: Finished
    position: int  # of the pending session that it replaces
    task: str
    arm: str
    graded: bool  # whether its grades come along
    metrics: Metrics | None  # in place of its own
    trace: Trace | None  # likewise
    criteria: Sequence[int]  # the place that each of the task's had before


def finished_sessions(connection: Connection, run: str) -> list[Finished]:
    """Those with a result, failures included: nothing is replaced for its outcome."""
    query = f"""select {", ".join(Finished._fields)} from sessions
    where run = {RUN_KEY} and counts and (status = 'done' or failed) order by position"""
    return [Finished(*row) for row in connection.rows(query, (run,))]


def cut_off_sessions(connection: Connection, run: str) -> list[Finished]:
    """The last attempt of each that was cut off and has no result since."""
    query = f"""select {", ".join(Finished._fields)}, max(attempt) from sessions
    where run = {RUN_KEY} and {IS_CUT_OFF} group by position"""
    finished = {each.position for each in finished_sessions(connection, run)}
    found = (Finished(*row[:-1]) for row in connection.rows(query, (run,)))
    return [each for each in found if each.position not in finished]


def _copying(db: sqlite3.Connection, table: str, changed: Mapping[str, str], rest: str) -> str:
    """A statement that copies rows of `table t` whole, so that a column added later comes along too."""
    columns = [name for (name,) in db.execute("select name from pragma_table_info(?)", (table,))]
    values = ", ".join(changed.get(name, f"t.{name}") for name in columns)
    return f"insert into {table} ({', '.join(columns)}) select {values} from {table} t {rest}"


def copy_sessions(
    connection: Connection, source: str, target: str, moves: Sequence[Move], retried: Sequence[Move] = ()
) -> None:
    """The sessions of `retried` stay pending, and get only the attempts that were cut off."""
    with connection.write() as db:
        old_run, new_run = (connection.value(f"select {RUN_KEY}", (run,)) for run in (source, target))
        changed = {"key": "null", "id": _NEW_ID, "cancel": "0"}
        changed |= {name: f":{name}" for name in ("run", "position", "task", "arm", "reused_from")}
        insert = _copying(db, "sessions", changed, "where t.key = :old")
        db.execute(_COPIES)

        def copy_attempts(move: Move, which: str) -> None:
            place = {"run": new_run, "position": move.position, "task": clean(move.task), "arm": move.arm}
            attempts = f"select key, id from sessions where run = ? and position = ? and {which}"
            for old, old_id in db.execute(
                f"{attempts} order by attempt", (old_run, move.old.position)
            ).fetchall():
                new = db.execute(insert, place | {"old": old, "reused_from": source}).lastrowid
                noting = "insert into temp.copies select ?, ?, key, id, ?, ? from sessions where key = ?"
                db.execute(noting, (old, old_id, move.graded, to_json(move.criteria), new))

        for move in retried:
            its_place = "where run = ? and position = ?"
            following = "(select attempt + 1 from sessions where id = ?)"
            db.execute(
                f"update sessions set attempt = {following} {its_place}",
                (move.old.id, new_run, move.position),
            )
            copy_attempts(move, IS_CUT_OFF)
            db.execute(
                f"update sessions set counts = 0 {its_place} and {IS_CUT_OFF}", (new_run, move.position)
            )
        for move in moves:
            db.execute("delete from sessions where run = ? and position = ?", (new_run, move.position))
            # Attempts that were cut off come too: the checks ask whether the arms lost sessions alike.
            copy_attempts(move, "true")
            for column, value in (("metrics", move.metrics), ("trace", move.trace)):
                if value is not None:
                    update = f"update sessions set {column} = ? where run = ? and position = ? and counts"
                    db.execute(update, (to_json(value), new_run, move.position))
        _copy_evidence(db, new_run)
        db.execute("drop table temp.copies")


def _in_new_order(ticks: str, places: str) -> str:
    """Both are JSON lists. A grade need not rule on the criteria."""
    met, before = json.loads(ticks), json.loads(places)
    return to_json([met[place] for place in before]) if len(met) == len(before) else ticks


def _copy_evidence(db: sqlite3.Connection, run: int) -> None:
    own = {"key": "null", "id": _NEW_ID, "session": "c.new"}
    events = own | {"id": "null", "run": "?"}
    db.execute(_copying(db, "events", events, f"{_OF_SESSION} order by t.id"), (run,))
    db.execute(_copying(db, "exposures", own, _OF_SESSION))
    db.create_function("in_new_order", 2, _in_new_order)
    grades = own | {"criteria": "in_new_order(t.criteria, c.criteria)"}
    db.execute(_copying(db, "grades", grades, f"{_OF_SESSION} and c.graded order by t.key"))
    # A preference rests on no expectation, so it holds wherever both of its answers are kept.
    both = "join temp.copies a on a.old = t.first join temp.copies b on b.old = t.second order by t.key"
    db.execute(_copying(db, "preferences", own | {"first": "a.new", "second": "b.new"}, both))
    rival = "coalesce(json_extract(t.json, '$.rival'), '')"
    kept = f"""{_OF_SESSION} left join temp.copies r on r.old_id = {rival}
    where iif({rival} = '', c.graded, r.id is not null) order by t.rowid"""
    judgements = own | {"json": "json_set(t.json, '$.session', c.id, '$.rival', coalesce(r.id, ''))"}
    db.execute(_copying(db, "judgements", judgements, kept))
    db.execute(
        """update judgements set json = json_set(json, '$.id', id)
        where session in (select new from temp.copies)"""
    )
    db.execute(
        """replace into session_search (rowid, answer, calls)
        select c.new, f.answer, f.calls from temp.copies c cross join session_search f on f.rowid = c.old"""
    )
