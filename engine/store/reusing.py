"""Copying sessions into a newer run. The copies share no row with the originals, which may be deleted."""

import sqlite3
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from armlab.engine.core.metrics import Metrics
from armlab.engine.store.connection import RUN_KEY, Connection
from armlab.engine.store.encoding import clean, to_json

_NEW_ID = "lower(hex(randomblob(8)))"
_OF_SESSION = "join temp.copies c on c.old = t.session"
_OF_GRADED = f"{_OF_SESSION} and c.graded"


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


def finished_sessions(connection: Connection, run: str) -> list[Finished]:
    """Those with a result, failures included: nothing is replaced for its outcome."""
    query = f"""select {", ".join(Finished._fields)} from sessions
    where run = {RUN_KEY} and counts and (status = 'done' or failed) order by position"""
    return [Finished(*row) for row in connection.rows(query, (run,))]


def _copying(db: sqlite3.Connection, table: str, changed: Mapping[str, str], rest: str) -> str:
    """A statement that copies rows of `table t` whole, so that a column added later comes along too."""
    columns = [name for (name,) in db.execute("select name from pragma_table_info(?)", (table,))]
    values = ", ".join(changed.get(name, f"t.{name}") for name in columns)
    return f"insert into {table} ({', '.join(columns)}) select {values} from {table} t {rest}"


def copy_sessions(connection: Connection, source: str, target: str, moves: Sequence[Move]) -> None:
    with connection.write() as db:
        old_run, new_run = (connection.value(f"select {RUN_KEY}", (run,)) for run in (source, target))
        changed = {"key": "null", "id": _NEW_ID, "cancel": "0"}
        changed |= {name: f":{name}" for name in ("run", "position", "task", "arm", "reused_from")}
        insert = _copying(db, "sessions", changed, "where t.key = :old")
        db.execute("create temp table copies (old integer primary key, new integer, id text, graded integer)")
        for move in moves:
            db.execute("delete from sessions where run = ? and position = ?", (new_run, move.position))
            place = {"run": new_run, "position": move.position, "task": clean(move.task), "arm": move.arm}
            # Attempts that were cut off come too: the checks ask whether the arms lost sessions alike.
            attempts = "select key from sessions where run = ? and position = ? order by attempt"
            for (old,) in db.execute(attempts, (old_run, move.old.position)).fetchall():
                new = db.execute(insert, place | {"old": old, "reused_from": source}).lastrowid
                noting = "insert into temp.copies select ?, key, id, ? from sessions where key = ?"
                db.execute(noting, (old, move.graded, new))
            if move.metrics is not None:
                measured = "update sessions set metrics = ? where run = ? and position = ? and counts"
                db.execute(measured, (to_json(move.metrics), new_run, move.position))
        _copy_evidence(db, new_run)
        db.execute("drop table temp.copies")


def _copy_evidence(db: sqlite3.Connection, run: int) -> None:
    own = {"key": "null", "id": _NEW_ID, "session": "c.new"}
    events = own | {"id": "null", "run": "?"}
    db.execute(_copying(db, "events", events, f"{_OF_SESSION} order by t.id"), (run,))
    db.execute(_copying(db, "exposures", own, _OF_SESSION))
    db.execute(_copying(db, "grades", own, f"{_OF_GRADED} order by t.key"))
    judgements = own | {"json": "json_set(t.json, '$.session', c.id)"}
    db.execute(_copying(db, "judgements", judgements, f"{_OF_GRADED} order by t.rowid"))
    db.execute(
        """update judgements set json = json_set(json, '$.id', id)
        where session in (select new from temp.copies)"""
    )
    both = """join temp.copies a on a.old = t.first and a.graded
    join temp.copies b on b.old = t.second and b.graded order by t.key"""
    db.execute(_copying(db, "preferences", own | {"first": "a.new", "second": "b.new"}, both))
    db.execute(
        """replace into session_search (rowid, answer, calls)
        select c.new, f.answer, f.calls from temp.copies c cross join session_search f on f.rowid = c.old"""
    )
