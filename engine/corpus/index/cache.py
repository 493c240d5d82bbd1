"""Outlines on disk, one for each content and language, so an edit costs only the edited file."""

import functools
import hashlib
from importlib.metadata import version
from pathlib import Path

import msgspec

from armlab.engine.corpus.index.grammars import GRAMMARS
from armlab.engine.corpus.index.outline import Outline
from armlab.engine.system.cache_entries import read_entry, write_entry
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


class OutlineCache:
    def __init__(self) -> None:
        self._folder = str(cache_dir() / "symbols" / _edition())

    def _path(self, content: str, language: str) -> str:
        return f"{self._folder}/{content[0]}/{content[1:40]}.{language}"

    def get(self, content: str, language: str) -> Outline | None:
        return read_entry(self._path(content, language), _DECODER)

    def put(self, content: str, language: str, outline: Outline) -> None:
        write_entry(self._path(content, language), outline)
