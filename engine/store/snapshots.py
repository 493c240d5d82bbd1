"""Snapshots, as compressed blobs addressed by their content."""

import zlib

from armlab.engine.core.errors import StoreError
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.store.connection import Connection


class Snapshots:
    def __init__(self, connection: Connection) -> None:
        self._db = connection

    def pack(self, snapshot: Snapshot) -> dict[str, bytes]:
        """Compress what the store lacks. Done before `add`, so that no other writer waits for it."""
        return {
            content: zlib.compress(snapshot.files[path], 3)
            for path, content in snapshot.hashes.items()
            if not self._db.value("select 1 from blobs where hash = ?", (content,))
        }

    def add(self, snapshot: Snapshot, packed: dict[str, bytes] | None = None) -> None:
        with self._db.write() as db:
            db.executemany("insert or ignore into blobs values (?, ?)", (packed or {}).items())
            db.executemany("insert into blobs values (?, ?)", self.pack(snapshot).items())
            db.executemany(
                "insert or ignore into snapshot_files values (?, ?, ?, ?)",
                [
                    (snapshot.id, path, hash, path in snapshot.executable)
                    for path, hash in snapshot.hashes.items()
                ],
            )

    def load(self, snapshot: str) -> Snapshot:
        files, executable = {}, []
        with self._db.read() as db:
            for path, runs, data in db.execute(
                """select path, executable, zlib from snapshot_files left join blobs using (hash)
                where snapshot = ?""",
                (snapshot,),
            ):
                if data is None:
                    raise StoreError(
                        f"The store lacks {path}: an imported run has only the files that it used."
                    )
                files[path] = zlib.decompress(data)
                executable += [path] * runs
        return Snapshot(files, executable)

    def hashes(self, snapshot: str) -> dict[str, str]:
        """The SHA-256 of every file, by path."""
        query = "select path, hash from snapshot_files where snapshot = ? order by path"
        return dict(self._db.rows(query, (snapshot,)))

    def read(self, snapshot: str, path: str) -> bytes | None:
        """None if there is no such file, or an import came without it."""
        data = self._db.value(
            "select zlib from snapshot_files join blobs using (hash) where snapshot = ? and path = ?",
            (snapshot, path),
        )
        return None if data is None else zlib.decompress(data)
