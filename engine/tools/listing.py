"""Finding one's way in a snapshot: paths as models write them, globs, and output that fits."""

import bisect
import functools
import itertools
import posixpath
import re
import time
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence

from armlab.engine.core.errors import InvalidCall, ToolError
from armlab.engine.core.limits import MIB
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.corpus.patterns import Patterns
from armlab.engine.tools.needles import Needles
from armlab.engine.tools.text_blocks import TextBlock, plain_text, text_blocks

SECONDS = 10.0  # for one search
CACHED_BYTES = 8 * MIB  # A corpus with more text leaves it in the cache, so that it is decoded only once.
HELD_BYTES = 64 * MIB  # One with more than this reads it from there, and holds none in memory.
_HINT_BYTES = 90  # kept free for the line that says how to go on
_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")
_MOST_GLOBS = 256
_MOST_STARS = 7  # Each further star multiplies the time that a failing match takes.


class Listing:
    """The paths of a snapshot, and its text, decoded once for all sessions."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.files = snapshot.files
        self.paths = list(snapshot.files)
        self._texts: dict[str, str] = {}
        self._blocks: dict[str, TextBlock] = {}  # by path, for the files whose text is not in memory
        self._is_decoded = False
        self._snapshot = weakref.ref(snapshot)  # A strong one would keep it in `_listings` for ever.

    def under(self, path: str) -> list[str]:
        """The file itself, or every file below the folder."""
        if not path:
            return self.paths
        if path in self.files:
            return [path]
        return self.paths[
            bisect.bisect_left(self.paths, path + "/") : bisect.bisect_left(self.paths, path + "0")
        ]

    def text(self, path: str) -> str:
        """With plain line ends, and empty for a binary file."""
        if path not in self._texts:
            if block := self._blocks.get(path):
                return next(block.texts([path]))[1]
            self._texts[path] = plain_text(self.files[path])
        return self._texts[path]

    def texts(self, paths: Sequence[str], needles: Needles | None) -> Iterator[tuple[str, str]]:
        """Each of the sorted paths with its text. One that holds none of the needles may be left out."""
        if not self._blocks:
            return zip(paths, map(self.text, paths), strict=True)
        return itertools.chain.from_iterable(
            block.texts(list(group), needles) if block else ((path, self.text(path)) for path in group)
            for block, group in itertools.groupby(paths, self._blocks.get)
        )

    @property
    def is_on_disk(self) -> bool:
        return bool(self._blocks)

    def decode_all(self) -> None:
        snapshot = self._snapshot()
        if self._is_decoded or snapshot is None:
            return
        blocks, size = [], 0
        for block in text_blocks(snapshot):
            blocks.append(block)
            size += block.size
            if size > CACHED_BYTES:
                block.put_away()
        for block in blocks:
            if size > CACHED_BYTES:
                block.put_away()
            if size > HELD_BYTES:
                self._blocks.update(dict.fromkeys(block.paths, block))
            else:
                self._texts.update(block.texts(block.paths))
        self._is_decoded = True

    def resolve(self, given: str) -> str:
        """The file or folder that a model means; "" is the top. Raises ToolError."""
        if given in self.files:
            return given
        path = posixpath.normpath(given.strip().replace("\\", "/").lstrip("/") or ".")
        if path == ".." or path.startswith("../"):
            raise ToolError(f"{given} is outside the corpus. Paths are relative to its top folder.")
        path = "" if path == "." else path
        if not path or self.under(path):
            return path
        if given.startswith(("/", "~")):
            raise ToolError(f"{given} is not in the corpus. Paths are relative to its top folder.")
        ending = f"/{path}".lower()
        near = [known for known in self.paths if f"/{known}".lower().endswith(ending)][:3]
        hint = f"Did you mean {' or '.join(near)}?" if near else "Use ls or find to see what is there."
        raise ToolError(f"There is no {given}. {hint}")


_listings: weakref.WeakKeyDictionary[Snapshot, Listing] = weakref.WeakKeyDictionary()


def listing_of(snapshot: Snapshot) -> Listing:
    if snapshot not in _listings:
        _listings[snapshot] = Listing(snapshot)
    return _listings[snapshot]


def hand_on_texts(before: Snapshot, after: Snapshot) -> None:
    """So that a search after an edit decodes only what changed."""
    old, new = listing_of(before), listing_of(after)
    changed = {path for path, content in before.hashes.items() if after.hashes.get(path) != content}
    new._texts.update((path, text) for path, text in dict(old._texts).items() if path not in changed)
    new._blocks = {path: block for path, block in old._blocks.items() if path not in changed}


def _alternatives(glob: str) -> list[str]:
    globs = [glob]
    done: list[str] = []
    while globs:
        if len(globs) + len(done) > _MOST_GLOBS:
            raise InvalidCall(f"The glob has over {_MOST_GLOBS} alternatives.")
        one = globs.pop()
        if braces := _BRACES.search(one):
            globs += [one[: braces.start()] + choice + one[braces.end() :] for choice in braces[1].split(",")]
        else:
            done.append(one)
    return done


@functools.lru_cache(maxsize=64)
def _compiled(glob: str) -> tuple[Patterns, tuple[str, ...]]:
    """With the plain endings, of which a path that fits has one."""
    globs = [re.sub(r"^\./", "/", one) for one in _alternatives(re.sub(r"\\(?=[\w*])", "/", glob))]
    if any(len(re.findall(r"\*+", one)) > _MOST_STARS for one in globs):
        raise InvalidCall(f"The glob has over {_MOST_STARS} stars.")
    endings = tuple(re.split(r"[^\w.]", one)[-1] for one in globs)
    # "src/*.py" finds a `src` at any depth, as it does in Pi.
    return Patterns(one if one.startswith(("/", "**/")) else f"**/{one}" for one in globs), endings


def glob_filter(glob: str, folder: str) -> Callable[[str], bool]:
    """Whether a file fits a glob, written from the top or from `folder`. `!` reverses it."""
    reverse = glob.startswith("!")
    patterns, endings = _compiled(glob.strip().removeprefix("!"))
    skip = len(folder) + 1 if folder else 0
    deadline = time.monotonic() + SECONDS

    def fits(path: str) -> bool:
        if not reverse and not path.endswith(endings):
            return False
        if time.monotonic() > deadline:
            raise ToolError(f"The search took over {SECONDS:g} s. Simplify the glob.")
        if reverse:
            return not patterns.covers(path)
        return bool(patterns.decide(path, False) or (skip and patterns.decide(path[skip:], False)))

    return fits


def fit(lines: Iterable[str], budget: int) -> tuple[list[str], int]:
    """The first lines that leave room for a hint, and the bytes of the rest. At least part of one."""
    rows = list(lines)
    ends = list(itertools.accumulate(len(row.encode(errors="replace")) + 1 for row in rows))
    room = budget - _HINT_BYTES
    count = bisect.bisect_right(ends, room)
    if count == len(rows):
        return rows, 0
    if count == 0:
        return [rows[0].encode(errors="replace")[: room - 4].decode(errors="ignore") + "…"], ends[-1] - room
    return rows[:count], ends[-1] - ends[count - 1]
