"""Small files of the cache.

A checksum stands in for locks and renames: an entry that is torn, by a crash or by a rival, is a miss.
Paths are strings, since making a Path takes longer than reading an entry.
"""

import io
import zlib
from pathlib import Path
from typing import TypeVar

import msgspec

T = TypeVar("T")


def _checksum(data: bytes | memoryview) -> bytes:
    return zlib.crc32(data).to_bytes(4)


def read_entry(path: str, decoder: msgspec.msgpack.Decoder[T]) -> T | None:
    try:
        with io.FileIO(path) as file:
            data = memoryview(file.readall())
        return decoder.decode(data[4:]) if data[:4] == _checksum(data[4:]) else None
    except (OSError, msgspec.DecodeError):
        return None


def entry_size(value: object) -> int:
    return 4 + len(msgspec.msgpack.encode(value))


def write_entry(path: str, value: object) -> bool:
    """False if the cache is full or read-only: that only makes the next start slower."""
    data = msgspec.msgpack.encode(value)
    entry = _checksum(data) + data
    try:
        try:
            file = io.FileIO(path, "w")
        except FileNotFoundError:
            Path(path).parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            file = io.FileIO(path, "w")
        with file:
            return file.write(entry) == len(entry)
    except OSError:
        return False
