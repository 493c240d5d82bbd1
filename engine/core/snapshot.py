"""A corpus, frozen."""

import hashlib
from collections.abc import Iterable, Mapping
from functools import cached_property

from armlab.engine.text.decoding import decode_source
from armlab.engine.text.strings import split_lines


class Snapshot:
    """Files by relative POSIX path, in sorted order. It lives in memory, so no tool can leave it."""

    def __init__(self, files: Mapping[str, bytes], executable: Iterable[str] = ()) -> None:
        self.files: Mapping[str, bytes] = dict(sorted(files.items()))
        self.executable = frozenset(executable).intersection(self.files)

    @cached_property
    def hashes(self) -> dict[str, str]:
        """The SHA-256 of each file."""
        return {path: hashlib.sha256(data).hexdigest() for path, data in self.files.items()}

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
        kept = {path: data for path, data in self.files.items() if path not in gone}
        return Snapshot({**kept, **added.files}, self.executable | added.executable)
