"""A corpus, frozen."""

import copy
import hashlib
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import Protocol

from armlab.engine.text.decoding import decode_source
from armlab.engine.text.strings import split_lines

Contents = Callable[[str], bytes]
"""Gives a file's bytes by their SHA-256."""


class Archive(Protocol):
    """Contents that were kept before, by their SHA-256."""

    def lacking(self, hashes: Iterable[str]) -> list[str]: ...

    def content(self, content: str) -> bytes: ...


class _Files(Mapping[str, bytes]):
    def __init__(self, hashes: Mapping[str, str], contents: Contents) -> None:
        self._hashes = hashes
        self._contents = contents

    def __getitem__(self, path: str) -> bytes:
        return self._contents(self._hashes[path])

    def __contains__(self, path: object) -> bool:
        return path in self._hashes

    def __iter__(self) -> Iterator[str]:
        return iter(self._hashes)

    def __len__(self) -> int:
        return len(self._hashes)


class Snapshot:
    """Files by relative POSIX path, in sorted order. Paths are only keys, so no tool can leave it.

    A file is read when it is asked for, from contents that any number of snapshots can share.
    """

    def __init__(
        self,
        hashes: Mapping[str, str],
        contents: Contents,
        executable: Iterable[str] = (),
        uncached: Contents | None = None,
    ) -> None:
        """`uncached` gives the same as `contents`, for a pass over all files that would flood its cache."""
        self.uncached = uncached or contents
        self.hashes = {sys.intern(path): sys.intern(hashes[path]) for path in sorted(hashes)}
        self.contents = contents
        self.files: Mapping[str, bytes] = _Files(self.hashes, contents)
        self.executable = frozenset(executable).intersection(self.hashes)

    @classmethod
    def of(cls, files: Mapping[str, bytes], executable: Iterable[str] = ()) -> "Snapshot":
        """One held in memory."""
        hashes = {path: hashlib.sha256(data).hexdigest() for path, data in files.items()}
        return cls(hashes, {hashes[path]: data for path, data in files.items()}.__getitem__, executable)

    def read_from(self, contents: Contents, uncached: Contents) -> "Snapshot":
        """The same files from another source. The two share their listing, which can be long."""
        other = copy.copy(self)
        other.contents, other.uncached, other.files = contents, uncached, _Files(self.hashes, contents)
        return other

    @cached_property
    def id(self) -> str:
        digest = hashlib.sha256()
        for path, content in self.hashes.items():
            digest.update(f"{path}\0{content}\0{path in self.executable:d}\n".encode())
        return digest.hexdigest()

    def text(self, path: str) -> str | None:
        """None for a binary file."""
        return decode_source(self.files[path])

    def lines(self, path: str) -> list[str]:
        return split_lines(self.text(path) or "")

    def changed(self, added: "Snapshot", removed: Iterable[str] = ()) -> "Snapshot":
        """A copy without the files `removed`, and with those of `added` laid over it."""
        gone = set(removed)
        kept = {path: content for path, content in self.hashes.items() if path not in gone}
        new = set(added.hashes.values())

        def contents(content: str) -> bytes:
            return added.contents(content) if content in new else self.contents(content)

        def uncached(content: str) -> bytes:
            return added.uncached(content) if content in new else self.uncached(content)

        return Snapshot(kept | added.hashes, contents, self.executable | added.executable, uncached)


EMPTY = Snapshot.of({})
