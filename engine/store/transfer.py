"""Copying one run between stores. Copying it again adds only what is new."""

import sqlite3
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from armlab.engine.store.snapshots import Snapshots, add_listing
from armlab.engine.store.store import Store


def _rows(db: sqlite3.Connection, sql: str, *parameters: object) -> Iterable[dict[str, Any]]:
    cursor = db.execute(sql, parameters)
    names = [column[0] for column in cursor.description]
    return (dict(zip(names, row, strict=True)) for row in cursor)


class _Copy:
    def __init__(self, source: sqlite3.Connection, target: sqlite3.Connection, run: str) -> None:
        self.source, self.target, self.run = source, target, run
        self.old = self._key(source, "runs", run)
        self.changes = 0

    @staticmethod
    def _key(db: sqlite3.Connection, table: str, id: str) -> int | None:
        row = db.execute(f"select key from {table} where id = ?", (id,)).fetchone()
        return row[0] if row else None

    def add(self, table: str, row: Mapping[str, Any]) -> None:
        """The values go under the target's own column names: an imported file does not get to write SQL."""
        known = self.target.execute("select name from pragma_table_info(?)", (table,))
        columns = [name for (name,) in known if name in row]
        marks = ", ".join(f":{name}" for name in columns)
        insert = f"insert or ignore into {table} ({', '.join(columns)}) values ({marks})"
        self.changes += self.target.execute(insert, dict(row)).rowcount

    def state(self) -> None:
        """The run and its sessions. One imported unfinished catches up; a local one never changes."""
        (row,) = _rows(self.source, "select * from runs where key = ?", self.old)
        status = "interrupted" if row["status"] in ("running", "paused") else row["status"]
        origin = "recording" if row["origin"] == "recording" else "imported"
        self.add(
            "runs", row | {"key": None, "status": status, "activity": "", "request": "", "origin": origin}
        )
        (mine,) = _rows(self.target, "select * from runs where id = ?", self.run)
        if mine["origin"] == "local":
            return
        new = mine["key"]
        if mine["status"] != "done" and (row["ended_at"] or 0) > (mine["ended_at"] or 0):
            self.target.execute(
                "update runs set status = ?, reason = ?, ended_at = ?, stopped_early = ? where key = ?",
                (status, row["reason"], row["ended_at"], row["stopped_early"], new),
            )
            # The runner's notes have moved on too. The name is this user's own.
            for note in _rows(self.source, "select * from run_notes where run = ?", self.old):
                if note["name"] != "name":
                    self.target.execute(
                        "delete from run_notes where run = ? and name = ?", (new, note["name"])
                    )
        for table in ("manifests", "run_notes", "expectations", "run_snapshots"):
            for each in _rows(self.source, f"select * from {table} where run = ?", self.old):
                self.add(table, each | {"run": new})
        keys = {
            session["key"]: key
            for session in _rows(self.source, "select * from sessions where run = ? order by key", self.old)
            if (key := self._session(session, new))
        }
        events = self.source.execute(
            "select session, at, json from events where run = ? order by id", (self.old,)
        )
        self.target.executemany(
            "insert into events (run, session, at, json) values (?, ?, ?, ?)",
            ((new, keys[session], at, text) for session, at, text in events if session in keys),
        )

    def _session(self, row: dict[str, Any], run: int) -> int | None:
        """The session's new key, if it is new or has moved on."""
        row = row | {"status": "interrupted" if row["status"] == "running" else row["status"]}
        known = next(iter(_rows(self.target, "select * from sessions where id = ?", row["id"])), None)
        if known:
            if row["counts"] < known["counts"]:
                self.target.execute("update sessions set counts = 0 where key = ?", (known["key"],))
            if known["ended_at"] or row["status"] in ("pending", known["status"]):
                return None
            self.target.execute("delete from sessions where key = ?", (known["key"],))
        self.add("sessions", row | {"key": None, "run": run, "cancel": 0})
        key = self._key(self.target, "sessions", row["id"])
        for found in _rows(
            self.source, "select answer, calls from session_search where rowid = ?", row["key"]
        ):
            insert = "replace into session_search (rowid, answer, calls) values (?, ?, ?)"
            self.target.execute(insert, (key, found["answer"], found["calls"]))
        return key

    def rulings(self) -> None:
        for table in ("grades", "exposures", "judgements"):
            order = "order by t.key" if table == "grades" else ""
            for row in _rows(
                self.source,
                f"""select t.*, s.id as sid from sessions s join {table} t on t.session = s.key
                where s.run = ? {order}""",
                self.old,
            ):
                if key := self._key(self.target, "sessions", row["sid"]):
                    self.add(table, row | {"key": None, "session": key})

    def preferences(self) -> None:
        for row in _rows(
            self.source,
            """select p.*, a.id as first_id, b.id as second_id from sessions a
            join preferences p on p.first = a.key join sessions b on b.key = p.second
            where a.run = ? order by p.key""",
            self.old,
        ):
            keys = {
                side: self._key(self.target, "sessions", row[f"{side}_id"]) for side in ("first", "second")
            }
            if all(keys.values()):
                self.add("preferences", row | keys | {"key": None})

    def files(self, snapshots: Snapshots, paths: Collection[str] | None) -> None:
        for row in _rows(self.source, "select snapshot from run_snapshots where run = ?", self.old):
            snapshot = snapshots.load(row["snapshot"])
            add_listing(self.target, row["snapshot"], snapshot.hashes, snapshot.executable)
            for path, content in snapshot.hashes.items():
                if paths is None or path in paths:
                    for blob in _rows(self.source, "select * from blobs where hash = ?", content):
                        self.add("blobs", blob)


def copy_run(source: Store, target: Store, run: str, *, paths: Collection[str] | None = None) -> bool:
    """Whether anything was new. Every file's hash is copied, and the contents of those in `paths`."""
    with source.connection.read() as reading, target.connection.write() as writing:
        copy = _Copy(reading, writing, run)
        copy.state()
        copy.rulings()
        copy.preferences()
        copy.files(source.snapshots, paths)
    return copy.changes > 0


def seal(store: Store) -> None:
    """Leave a store as one small file, with no log beside it."""
    store.connection.rows("pragma journal_mode = delete")
    store.connection.rows("vacuum")
    store.close()
