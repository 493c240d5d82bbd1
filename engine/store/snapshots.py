"""Snapshots, kept as git keeps them: each distinct file once, and each distinct folder's listing once."""

import json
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
from armlab.engine.system.content_pool import ContentPool

_CACHED_BYTES = 256 * limits.MIB

_Entry = tuple[str, str, str]  # a name, a type and a hash

# The limit ends the walk of an imported file whose folders hold themselves.
_ENTRIES = f"""
with recursive walk (path, type, hash) as (
    select '', 'folder', root from snapshots where id = ?
    union all
    select path || name || iif(e.type = 'folder', '/', ''), e.type, e.hash
    from walk join folder_entries e on walk.type = 'folder' and e.folder = walk.hash
    where length(path) < 4096 limit {4 * limits.CORPUS_FILES}
) select * from walk where type != 'folder'"""

_IN_USE = """
with recursive used (hash) as (
    select root from snapshots union select e.hash from used join folder_entries e on e.folder = used.hash
) select hash from used"""


def add_listing(
    db: sqlite3.Connection, id: str, hashes: Mapping[str, str], executable: Container[str]
) -> None:
    """Store which file lies where. A folder that the store already has adds nothing."""
    if db.execute("select 1 from snapshots where id = ?", (id,)).fetchone():
        return
    root: dict[str, Any] = {}
    folder, place = root, ""
    for path, content in hashes.items():
        parents, _, name = path.rpartition("/")
        if parents != place:
            folder, place = root, parents
            for parent in parents.split("/") if parents else ():
                folder = folder.setdefault(parent, {})
        folder[name] = ("executable" if path in executable else "file", content)
    folders: dict[str, list[_Entry]] = {}
    pending = [_hash_folder(root, folders)]
    db.execute("insert into snapshots values (?, ?)", (id, pending[0]))
    while pending:  # From the top, since the store has all that lies in a folder that it has.
        key = pending.pop()
        if not db.execute("select 1 from folder_entries where folder = ?", (key,)).fetchone():
            rows = [(key, *entry) for entry in folders[key]]
            db.executemany("insert into folder_entries values (?, ?, ?, ?)", rows)
            pending += [content for _, type, content in folders[key] if type == "folder"]


def _hash_folder(folder: dict[str, Any], folders: dict[str, list[_Entry]]) -> str:
    """Adds its entries, and those of each folder in it, to `folders`."""
    entries: list[_Entry] = []
    for name, entry in sorted(folder.items()):
        type, content = ("folder", _hash_folder(entry, folders)) if isinstance(entry, dict) else entry
        entries.append((name, type, content))
    key = digest(entries)
    folders[key] = entries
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
        self._just_added: dict[str, Snapshot] = {}  # which a run loads next

    def lacking(self, hashes: Iterable[str]) -> list[str]:
        query = "select value from json_each(?) where not exists (select 1 from blobs where hash = value)"
        given = list(hashes)
        # Sorted, they are looked up in one pass over the index.
        found = {content for (content,) in self._db.rows(query, (json.dumps(sorted(given)),))}
        return [content for content in given if content in found]

    def has(self, snapshot: str) -> bool:
        return bool(self._db.value("select 1 from snapshots where id = ?", (snapshot,)))

    def pack(self, *snapshots: Snapshot) -> Mapping[str, bytes]:
        """Compress what the store lacks. Done before `add`, so that no other writer waits for it."""
        readers = {content: each.uncached for each in snapshots for content in each.hashes.values()}
        packed = ContentPool()
        for content in self.lacking(readers):
            packed.add(content, zlib.compress(readers[content](content), 3))
        return packed

    def add(self, *snapshots: Snapshot, packed: Mapping[str, bytes] | None = None) -> None:
        with self._db.write() as db:
            db.executemany("insert or ignore into blobs values (?, ?)", (packed or {}).items())
            db.executemany("insert into blobs values (?, ?)", self.pack(*snapshots).items())
            for snapshot in snapshots:
                add_listing(db, snapshot.id, snapshot.hashes, snapshot.executable)
        self._just_added = {each.id: each.read_from(self._cached, self.content) for each in snapshots[:1]}

    def load(self, snapshot: str) -> Snapshot:
        """Its list of files. Each is read from the store when it is asked for."""
        if (added := self._just_added.pop(snapshot, None)) and self.has(snapshot):
            return added
        files = self._db.rows(_ENTRIES, (snapshot,))
        executable = [path for path, type, _ in files if type == "executable"]
        return Snapshot({path: content for path, _, content in files}, self._cached, executable, self.content)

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

    def content(self, content: str) -> bytes:
        """A file by its hash, which this leaves out of the cache."""
        data = self._cache.get(content) or self._blob(content)
        if data is None:
            raise StoreError("The store lacks a corpus file: an imported run has only those that it used.")
        return data

    def _cached(self, content: str) -> bytes:
        data = self._cache.get(content)
        if data is not None:
            return data
        data = self.content(content)
        with self._lock:
            if self._cached_bytes > _CACHED_BYTES:
                self._cache.clear()
                self._cached_bytes = 0
            self._cache[content] = data
            self._cached_bytes += len(data)
        return data
