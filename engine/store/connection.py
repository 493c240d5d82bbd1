"""Opening the store safely, and its transactions."""

import fcntl
import os
import shlex
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from armlab.engine.core.errors import DiskError, StoreError, StoreMoved
from armlab.engine.store.rescue import OpenFiles, empty_log, save_copy
from armlab.engine.system.scratch import temporary_folder

APPLICATION_ID = 0x41524D4C  # "ARML"
STORE_VERSION = 2  # the number of migrations in schema.py


_BUSY_SECONDS = 60
_ELSEWHERE = "Choose another file with --store."
_FIXES = {
    "SQLITE_FULL": "Free some disk space and try again; what was stored before is safe.",
    "SQLITE_IOERR": "Check that the disk has room and try again; what was stored before is safe.",
    "SQLITE_READONLY": "Make the file and its folder writable, or copy it somewhere that is.",
    "SQLITE_BUSY": "Another program is holding it; close that program and try again.",
    "SQLITE_CORRUPT": "Restore a backup, or try sqlite3's .recover on a copy.",
}


def new_id() -> str:
    """Random, so that ids are unique across stores."""
    return os.urandom(8).hex()


class Connection:
    """Each thread that uses it gets its own SQLite connection."""

    def __init__(self, path: Path) -> None:
        self.path = self._file = path
        self._temporary = ExitStack()
        self._files = OpenFiles(path)
        self._rescued: Path | None = None
        self._is_rescuing = False
        self._local = threading.local()
        self._open: list[sqlite3.Connection] = []
        self._query = ""
        if path.is_dir():
            raise StoreError(f"The store {path} is a folder.", _ELSEWHERE)
        try:
            with self._explained(), self._folder_lock():
                self._prepare()
            self.check_in_place()
        except BaseException:
            self.close()
            raise

    @property
    def _sqlite(self) -> sqlite3.Connection:
        connection: sqlite3.Connection | None = getattr(self._local, "connection", None)
        if connection is None:
            if self.has_moved():  # Connecting would make an empty store there.
                raise StoreMoved(f"The store {self.path} was moved or deleted.")
            connection = self._local.connection = self._connect(self._query)
            self._open.append(connection)
            connection.execute("pragma foreign_keys = on")
            connection.execute("pragma synchronous = full")
        return connection

    def _connect(self, query: str) -> sqlite3.Connection:
        return sqlite3.connect(
            f"{self._file.as_uri()}?{query}",
            uri=True,
            timeout=_BUSY_SECONDS,
            isolation_level=None,
            check_same_thread=False,
        )

    @contextmanager
    def _folder_lock(self) -> Iterator[None]:
        """Two processes may meet a new or outdated store at once; one prepares it."""
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            folder = os.open(self.path.parent, os.O_RDONLY)
        except OSError as error:
            raise StoreError(f"Cannot open the store {self.path}: {error.strerror}.", _ELSEWHERE) from None
        try:
            fcntl.flock(folder, fcntl.LOCK_EX)
            yield
        finally:
            os.close(folder)

    def _prepare(self) -> None:
        if self.path.exists() and self.path.stat().st_size:
            # An immutable connection writes nothing, not even a -wal file beside someone else's database.
            with closing(self._connect("immutable=1")) as probe:
                probe.execute("pragma writable_schema = on")  # tolerate a checkpoint that is under way
                self._version(probe)
            if not os.access(self.path.parent, os.W_OK) and not Path(f"{self.path}-wal").exists():
                self._query = "immutable=1"  # WAL cannot be read without making files in the folder
        version = self._version(self._sqlite)
        is_writable = not self._query and os.access(self.path, os.W_OK)
        if version < STORE_VERSION:
            from armlab.engine.store.schema import migrate  # sqlite-utils is slow to import

            if version and not is_writable:
                self._read_a_copy(migrate)
                return
            if version:
                with closing(sqlite3.connect(f"{self.path}.v{version}.backup")) as backup:
                    self._sqlite.backup(backup)
            migrate(self._sqlite)
        if is_writable:
            self._sqlite.execute("pragma journal_mode = wal")

    def _read_a_copy(self, migrate: Callable[[sqlite3.Connection], None]) -> None:
        """An older store that cannot be written is read through a migrated copy."""
        with ExitStack() as stack:
            file = stack.enter_context(temporary_folder()) / "store"
            with closing(sqlite3.connect(file, isolation_level=None)) as copy:
                self._sqlite.backup(copy)
                migrate(copy)
            self.close()
            self._temporary, self._file, self._query = stack.pop_all(), file, "immutable=1"

    def _version(self, connection: sqlite3.Connection) -> int:
        application, version, pages = (
            int(connection.execute(f"pragma {name}").fetchone()[0])
            for name in ("application_id", "user_version", "schema_version")
        )
        if application != APPLICATION_ID and (pages or application or version):
            raise StoreError(f"{self.path} is not an armlab store, and was left untouched.", _ELSEWHERE)
        if version > STORE_VERSION:
            raise StoreError(
                f"{self.path} comes from a newer armlab (format {version}; this one reads up to "
                f"{STORE_VERSION}), and was left untouched.",
                "Upgrade armlab.",
            )
        return version

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            code = "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])
            if code == "SQLITE_NOTADB":
                cause = f"{self.path} is not an armlab store, and was left untouched."
                raise StoreError(cause, _ELSEWHERE) from None
            if code in _FIXES or code == "SQLITE_CANTOPEN":
                cause = f"Cannot use the store {self.path}: {error}."
                failure = DiskError if code in ("SQLITE_FULL", "SQLITE_IOERR") else StoreError
                raise failure(cause, _FIXES.get(code, _ELSEWHERE)) from error
            raise

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sqlite3.Connection]:
        with self._explained():
            connection = self._sqlite
            if connection.in_transaction:
                yield connection
                return
            connection.execute(begin)
            try:
                yield connection
                connection.execute("commit")
            except BaseException:
                connection.rollback()
                raise

    @contextmanager
    def write(self) -> Iterator[sqlite3.Connection]:
        """All or nothing. It takes the write lock at once: a deferred one fails if another wrote first."""
        if not self._is_rescuing and not self._sqlite.in_transaction:
            self.check_in_place()
        with self._transaction("begin immediate") as connection:
            yield connection

    def has_moved(self) -> bool:
        return not self._query and self._files.have_moved()

    def check_in_place(self) -> None:
        """Raises StoreMoved, once it has saved a copy."""
        if self._rescued or self.has_moved():
            self._rescued = self._rescued or save_copy(self._sqlite, self.path, None)
            raise StoreMoved(
                f"The store {self.path} was moved or deleted while in use. "
                f"Everything in it is kept in {self._rescued}.",
                f"To go on from there, add: --store {shlex.quote(str(self._rescued))}",
            )

    @contextmanager
    def rescuing(self) -> Iterator[None]:
        """Writes inside are taken although the store has moved, and are added to the saved copy."""
        self._is_rescuing = True
        try:
            yield
        finally:
            self._is_rescuing = False
            if self._rescued:
                self._rescued = save_copy(self._sqlite, self.path, self._rescued)
                empty_log(self._sqlite)

    @contextmanager
    def read(self) -> Iterator[sqlite3.Connection]:
        """Queries inside see the store at one moment."""
        with self._transaction("begin") as connection:
            yield connection

    def rows(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        with self._explained():
            return self._sqlite.execute(sql, parameters).fetchall()

    def value(self, sql: str, parameters: Sequence[object] = ()) -> Any:
        """The first column of the first row, or None."""
        rows = self.rows(sql, parameters)
        return rows[0][0] if rows else None

    def change(self, sql: str, parameters: Sequence[object] = ()) -> int:
        with self.write() as connection:
            return connection.execute(sql, parameters).rowcount

    def close(self) -> None:
        if self._open and self.has_moved():
            empty_log(self._open[0])
        while self._open:
            self._open.pop().close()
        self._temporary.close()
        self._files = OpenFiles(self.path)
        self._local = threading.local()


RUN_KEY = "(select key from runs where id = ?)"
SESSION_KEY = "(select key from sessions where id = ?)"
