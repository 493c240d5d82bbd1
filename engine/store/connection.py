"""Opening the store safely, and its transactions."""

import fcntl
import json
import os
import sqlite3
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from armlab.engine.core.errors import StoreError
from armlab.engine.system.secrets import redact
from armlab.engine.text.strings import storable

APPLICATION_ID = 0x41524D4C  # "ARML"
STORE_VERSION = 2  # the number of migrations in schema.py

R = TypeVar("R", bound=msgspec.Struct)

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


def clean(text: str) -> str:
    """Text as it may be stored: valid Unicode, with no key in it."""
    return redact(storable(text))


def to_json(value: object) -> str:
    try:
        return redact(msgspec.json.encode(value).decode())
    except UnicodeEncodeError:  # a lone surrogate, which the standard encoder lets through
        return clean(json.dumps(msgspec.to_builtins(value), ensure_ascii=False, separators=(",", ":")))


def from_row(record: type[R], row: Sequence[Any], *json_fields: str) -> R:
    """The columns are the record's fields, in order."""
    fields = dict(zip(record.__struct_fields__, row, strict=True))
    fields |= {name: msgspec.json.decode(fields[name]) for name in json_fields}
    return msgspec.convert(fields, record, strict=False)


class Connection:
    """Each thread that uses it gets its own SQLite connection."""

    def __init__(self, path: Path) -> None:
        self.path = self._file = path
        self._copy: tempfile.TemporaryDirectory[str] | None = None
        self._local = threading.local()
        self._open: list[sqlite3.Connection] = []
        self._query = ""
        if path.is_dir():
            raise StoreError(f"The store {path} is a folder.", _ELSEWHERE)
        try:
            with self._explained(), self._folder_lock():
                self._prepare()
        except BaseException:
            self.close()
            raise

    @property
    def _sqlite(self) -> sqlite3.Connection:
        connection: sqlite3.Connection | None = getattr(self._local, "connection", None)
        if connection is None:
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
        folder = tempfile.TemporaryDirectory(prefix="armlab-store-")
        file = Path(folder.name, "store")
        with closing(sqlite3.connect(file, isolation_level=None)) as copy:
            self._sqlite.backup(copy)
            migrate(copy)
        self.close()
        self._copy, self._file, self._query = folder, file, "immutable=1"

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
                raise StoreError(cause, _FIXES.get(code, _ELSEWHERE)) from error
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
        with self._transaction("begin immediate") as connection:
            yield connection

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
        while self._open:
            self._open.pop().close()
        if self._copy:
            self._copy.cleanup()
        self._local = threading.local()


RUN_KEY = "(select key from runs where id = ?)"
SESSION_KEY = "(select key from sessions where id = ?)"
