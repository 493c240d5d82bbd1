"""Bytes by name, in memory while they are few and in a temporary file after that."""

import contextlib
import os
import tempfile
import weakref
from collections.abc import Iterator, Mapping
from typing import IO

from armlab.engine.core.limits import MIB
from armlab.engine.system.paths import cache_dir

HELD_BYTES = 64 * MIB


class ContentPool(Mapping[str, bytes]):
    """One thread adds; any may read. The file has no name, and goes with the pool or the process."""

    def __init__(self) -> None:
        self._entries: dict[str, bytes | tuple[int, int]] = {}  # or their size and place in the file
        self._held = self._written = 0
        self._file: IO[bytes] | None = None

    def add(self, name: str, data: bytes) -> None:
        if name in self._entries:
            return
        if self._held + len(data) > HELD_BYTES:
            with contextlib.suppress(OSError):  # With no room on the disk, memory must do.
                if os.pwrite(self._handle(), data, self._written) == len(data):
                    self._entries[name] = len(data), self._written
                    self._written += len(data)
                    return
        self._entries[name] = data
        self._held += len(data)

    def _handle(self) -> int:
        if self._file is None:  # In the cache, since the system's temporary folder is often in memory.
            cache_dir().mkdir(parents=True, exist_ok=True)
            self._file = tempfile.TemporaryFile(dir=cache_dir(), buffering=0)  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        return self._file.fileno()

    def __getitem__(self, name: str) -> bytes:
        entry = self._entries[name]
        return entry if isinstance(entry, bytes) else os.pread(self._handle(), *entry)

    def __contains__(self, name: object) -> bool:
        return name in self._entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)
