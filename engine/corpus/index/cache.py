"""Outlines on disk, one for each content and language, so an edit costs only the edited file."""

import contextlib
import functools
import hashlib
import io
import zlib
from importlib.metadata import version
from pathlib import Path

import msgspec

from armlab.engine.corpus.index.grammars import GRAMMARS
from armlab.engine.corpus.index.outline import Outline
from armlab.engine.system.paths import cache_dir

_MAKERS = ("bodies", "grammars", "outline", "syntax", "terms", "words")
_DECODER = msgspec.msgpack.Decoder(Outline)


@functools.cache
def _edition() -> str:
    """Changes with any code or grammar that shapes an outline, so a stale one is never read."""
    packages = sorted({"tree_sitter", "pystemmer", *(grammar.module for grammar in GRAMMARS.values())})
    digest = hashlib.sha256(" ".join(map(version, packages)).encode())
    for name in _MAKERS:
        digest.update(Path(__file__).with_name(f"{name}.py").read_bytes())
    return digest.hexdigest()[:12]


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(4)


class OutlineCache:
    """A checksum stands in for locks and renames: a torn entry is a miss, and rivals write equal bytes."""

    def __init__(self) -> None:
        self._folder = str(cache_dir() / "symbols" / _edition())

    def _path(self, content: str, language: str) -> str:
        """A string, since making a Path takes longer than reading the entry."""
        return f"{self._folder}/{content[0]}/{content[1:40]}.{language}"

    def get(self, content: str, language: str) -> Outline | None:
        try:
            with io.FileIO(self._path(content, language)) as file:
                data = file.readall()
            return _DECODER.decode(data[4:]) if data[:4] == _checksum(data[4:]) else None
        except (OSError, msgspec.DecodeError):
            return None

    def put(self, content: str, language: str, outline: Outline) -> None:
        path, data = self._path(content, language), msgspec.msgpack.encode(outline)
        with contextlib.suppress(OSError):  # A full or read-only cache only makes the next start slower.
            try:
                file = io.FileIO(path, "w")
            except FileNotFoundError:
                Path(path).parent.mkdir(parents=True, exist_ok=True)
                file = io.FileIO(path, "w")
            with file:
                file.write(_checksum(data) + data)
