"""Saving a store that was moved or deleted while it was open. SQLite itself would write on in silence."""

import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from armlab.engine.core.errors import DiskError
from armlab.engine.system.paths import data_dir


class OpenFiles:
    """Which files lay at the store's path, and at that of its log, when they were first seen."""

    def __init__(self, store: Path) -> None:
        self._paths = (store, Path(f"{store}-wal"))
        self._seen: dict[Path, os.stat_result] = {}

    def have_moved(self) -> bool:
        for path in self._paths:
            try:
                found = path.stat()
            except (FileNotFoundError, NotADirectoryError):
                if path in self._seen:
                    return True
            else:
                if not os.path.samestat(found, self._seen.setdefault(path, found)):
                    return True
        return False


def empty_log(connection: sqlite3.Connection) -> None:
    """Give a moved file what its log holds. A log that was left behind would damage the next store there."""
    with suppress(sqlite3.Error):
        connection.execute("pragma busy_timeout = 1000")
        connection.execute("pragma wal_checkpoint(truncate)")


def save_copy(connection: sqlite3.Connection, store: Path, earlier: Path | None) -> Path:
    """Copy all that the connection still reaches: over an `earlier` copy, or else beside the store's path."""
    name = f"{store.stem}-rescued-{os.urandom(3).hex()}.sqlite"
    for path in (earlier or store.with_name(name), data_dir() / name):
        try:
            if path.parent == data_dir():
                path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(path)) as copy:
                connection.backup(copy)
        except (OSError, sqlite3.Error) as error:
            failure = error
        else:
            return path
    raise DiskError(f"The store {store} was moved or deleted, and no copy of it could be saved: {failure}.")
