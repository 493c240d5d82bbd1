"""A corpus's decoded text as files of the cache, for one that is too large to hold in memory.

A block has the text of some neighbouring files, and is named by their hashes. A file's path decides
whether a block starts there, so a snapshot with one file changed shares all but one with the last.
After the text comes each word in it once: a far shorter read, which rules out most blocks of a search.
"""

import bisect
import contextlib
import io
import itertools
import os
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import msgspec

from armlab.engine.core.limits import MIB
from armlab.engine.core.manifest import digest
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.system.cache_entries import entry_size, read_entry, write_entry
from armlab.engine.system.paths import cache_dir
from armlab.engine.text.decoding import decode_source, edition
from armlab.engine.tools.needles import Needles, words_in

_USUAL_FILES = 64
_FULL_BYTES = MIB
# Where each file's text ends; then the text and its words. They come last, so that a part can be read alone.
_DECODER = msgspec.msgpack.Decoder(tuple[list[int], memoryview])


def plain_text(data: bytes) -> str:
    """With plain line ends, and empty for a binary file."""
    return (decode_source(data) or "").replace("\r\n", "\n")


class TextBlock:
    def __init__(self, snapshot: Snapshot, paths: Sequence[str], entry: str) -> None:
        """It takes the first of `paths`, until it is full."""
        self._read = snapshot.uncached
        self._hashes = [snapshot.hashes[path] for path in paths]
        self._entry = entry
        self._held: bytes | None = None  # until the cache has it
        if found := read_entry(entry, _DECODER):
            ends, data = found
        else:
            ends, self._held = self._decode()
            data = memoryview(self._held)
        self._offset = entry_size((ends, data)) - len(data)  # of the text in the entry
        self._end = len(data)  # of the words
        self.paths = paths[: len(ends)]
        self.size = ends[-1]
        self._starts = [0, *ends]

    def _decode(self) -> tuple[list[int], bytes]:
        ends, data = [], bytearray()
        for content in self._hashes:
            data += plain_text(self._read(content)).encode(errors="surrogatepass")
            ends.append(len(data))
            if len(data) >= _FULL_BYTES:
                break
        text = bytes(data)
        return ends, text + b" ".join(words_in(text))

    def put_away(self) -> None:
        if self._held is not None and write_entry(self._entry, (self._starts[1:], self._held)):
            self._held = None

    def _bytes(self, start: int, end: int) -> bytes:
        if (held := self._held) is not None:
            return held[start:end]
        with contextlib.suppress(OSError), io.FileIO(self._entry) as file:
            data = os.pread(file.fileno(), end - start, self._offset + start)
            if len(data) == end - start:
                return data
        _, held = self._decode()  # The cache was pruned meanwhile.
        write_entry(self._entry, (self._starts[1:], held))
        return held[start:end]

    def texts(self, paths: Sequence[str], needles: Needles | None = None) -> Iterator[tuple[str, str]]:
        """Some of its files, in order, each with its text. With `needles`, only those that hold one."""
        if needles:
            words = self._bytes(self.size, self._end)
            needles = [needle for needle in needles if all(word in words for word in needle.words)]
            if not needles:
                return
        first, last = bisect.bisect_left(self.paths, paths[0]), bisect.bisect_right(self.paths, paths[-1])
        starts, skip = self._starts, self._starts[first]
        data = self._bytes(skip, starts[last])
        numbers: Iterable[int] = range(first, last)
        if needles:
            numbers = sorted(self._holding(data, skip, needles))
        wanted, view = set(paths), memoryview(data)
        for number in numbers:
            if self.paths[number] in wanted:
                part = view[starts[number] - skip : starts[number + 1] - skip]
                yield self.paths[number], str(part, "utf-8", "surrogatepass")

    def _holding(self, data: bytes, skip: int, needles: Needles) -> set[int]:
        numbers = set()
        for needle in needles:
            found = needle.pattern.search(data)
            while found:
                following = bisect.bisect_right(self._starts, skip + found.start())
                numbers.add(following - 1)
                found = needle.pattern.search(data, self._starts[following] - skip)
        return numbers


def text_blocks(snapshot: Snapshot) -> Iterator[TextBlock]:
    """All of its files. A block that the cache lacks is decoded, and is in memory until it is put away."""
    paths, hashes = list(snapshot.hashes), list(snapshot.hashes.values())
    code = [Path(__file__).with_name(name).read_bytes() for name in ("text_blocks.py", "needles.py")]
    folder = str(cache_dir() / "texts" / digest([edition(), code])[:12])
    cuts = [at for at, path in enumerate(paths) if zlib.crc32(os.fsencode(path)) % _USUAL_FILES == 0]
    for start, end in itertools.pairwise([0, *cuts, len(paths)]):
        while start < end:
            block = TextBlock(snapshot, paths[start:end], f"{folder}/{digest(hashes[start:end])[:40]}")
            yield block
            start += len(block.paths)
