"""Snapshots, kept as git keeps them: each distinct file once, and each distinct folder's listing once."""

import sqlite3
import threading
import zlib
from collections.abc import Container, Iterable, Mapping
from typing import Any

from armlab.engine.core import limits
from armlab.engine.core.errors import StoreError
from armlab.engine.core.manifest import digest
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.store.connection import Connection

_CACHED_BYTES = 256 * limits.MIB

# The limit ends the walk of an imported file whose folders hold themselves.
_ENTRIES = f"""
with recursive walk (path, type, hash) as (
    select '', 'folder', root from snapshots where id = ?
    union all
    select path || name || iif(e.type = 'folder', '/', ''), e.type, e.hash
    from walk join folder_entries e on walk.type = 'folder' and e.folder = walk.hash
    where length(path) < 4096 limit {4 * limits.CORPUS_FILES}
) select * from walk"""

_IN_USE = """
with recursive used (hash) as (
    select root from snapshots union select e.hash from used join folder_entries e on e.folder = used.hash
) select hash from used"""


def add_listing(
    db: sqlite3.Connection, id: str, hashes: Mapping[str, str], executable: Container[str]
) -> None:
    """Store which file lies where. A folder that the store already has adds nothing."""
    root: dict[str, Any] = {}
    for path, content in hashes.items():
        *parents, name = path.split("/")
        folder = root
        for parent in parents:
            folder = folder.setdefault(parent, {})
        folder[name] = ("executable" if path in executable else "file", content)
    db.execute("insert or ignore into snapshots values (?, ?)", (id, _add_folder(db, root)))


def _add_folder(db: sqlite3.Connection, folder: dict[str, Any]) -> str:
    entries = []
    for name, entry in sorted(folder.items()):
        if isinstance(entry, dict):
            entry = ("folder", _add_folder(db, entry))
        entries.append((name, *entry))
    key = digest(entries)
    if not db.execute("select 1 from folder_entries where folder = ?", (key,)).fetchone():
        db.executemany("insert into folder_entries values (?, ?, ?, ?)", [(key, *each) for each in entries])
    return key


def remove_unused(db: sqlite3.Connection) -> None:
    db.execute("delete from snapshots where id not in (select snapshot from run_snapshots)")
    db.execute(f"delete from folder_entries where folder not in ({_IN_USE})")
    db.execute("delete from blobs where hash not in (select hash from folder_entries)")


class Snapshots:
    def __init__(self, connection: Connection) -> None:
        self._db = connection
        self._cache: dict[str, bytes] = {}  # by hash, for every snapshot that is loaded
        self._cached_bytes = 0
        self._lock = threading.Lock()

    def pack(self, *snapshots: Snapshot) -> dict[str, bytes]:
        """Compress what the store lacks. Done before `add`, so that no other writer waits for it."""
        readers = {content: each.contents for each in snapshots for content in each.hashes.values()}
        return {content: zlib.compress(readers[content](content), 3) for content in self.lacking(readers)}

    def lacking(self, contents: Iterable[str]) -> list[str]:
        return [
            each for each in contents if not self._db.value("select 1 from blobs where hash = ?", (each,))
        ]

    def has(self, snapshot: str) -> bool:
        return bool(self._db.value("select 1 from snapshots where id = ?", (snapshot,)))

    def add(self, *snapshots: Snapshot, packed: dict[str, bytes] | None = None) -> None:
        with self._db.write() as db:
            db.executemany("insert or ignore into blobs values (?, ?)", (packed or {}).items())
            db.executemany("insert into blobs values (?, ?)", self.pack(*snapshots).items())
            for snapshot in snapshots:
                add_listing(db, snapshot.id, snapshot.hashes, snapshot.executable)

    def load(self, snapshot: str) -> Snapshot:
        """Its list of files. Each is read from the store when it is asked for."""
        files = [entry for entry in self._db.rows(_ENTRIES, (snapshot,)) if entry[1] != "folder"]
        executable = [path for path, type, _ in files if type == "executable"]
        return Snapshot({path: content for path, _, content in files}, self._cached, executable)

    def read(self, snapshot: str, path: str) -> bytes | None:
        """None if there is no such file, or an import came without it."""
        found = self._db.value("select root from snapshots where id = ?", (snapshot,))
        for name in path.split("/"):
            found = self._db.value(
                "select hash from folder_entries where folder = ? and name = ?", (found, name)
            )
        return self._blob(found)

    def _blob(self, content: str | None) -> bytes | None:
        data = self._db.value("select zlib from blobs where hash = ?", (content,))
        return None if data is None else zlib.decompress(data)

    def _cached(self, content: str) -> bytes:
        data = self._cache.get(content)
        if data is not None:
            return data
        data = self._blob(content)
        if data is None:
            raise StoreError("The store lacks a corpus file: an imported run has only those that it used.")
        with self._lock:
            if self._cached_bytes > _CACHED_BYTES:
                self._cache.clear()
                self._cached_bytes = 0
            self._cache[content] = data
            self._cached_bytes += len(data)
        return data
