"""Finding each `path:line` in an answer, and resolving it against the run's snapshot."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from pathlib import PurePosixPath
from typing import Literal

from msgspec import Struct

from armlab.engine.core.events import Event, ToolReturned
from armlab.engine.core.task import Span
from armlab.engine.store.store import Store
from armlab.engine.text.decoding import decode_source
from armlab.engine.text.strings import plural, split_lines

MOST_CITATIONS = 500  # of one answer
_CITATION = re.compile(
    r"""(?<![\w./\\@+:-])(?P<path>[\w./\\@+-]{1,400}+)`?
    (?: :L? | \#L | ,?\ \(?(?:at\ |on\ )?lines?\ )
    (?P<start>\d{1,9})(?:(?:\ ?[-–]\ ?|\ to\ )L?(?P<end>\d{1,9}))?(?!\.?\d)""",
    re.VERBOSE,
)
_USUAL_SUFFIXES = frozenset(
    f".{suffix}"
    for suffix in re.findall(r"\w+", "py js jsx ts tsx go rs java c h cpp rb md txt toml yaml yml json")
)

Reading = Literal["read", "shown by a search", "other lines read", "not read"]


class Citation(Struct, frozen=True):
    text: str  # as the answer wrote it
    offset: int  # where
    span: Span  # with the corpus's own path, if the file was found
    problem: str = ""  # empty if the lines exist
    found: bool = True  # whether the file does


class CorpusFiles:
    """A stored snapshot, read a file at a time."""

    def __init__(self, store: Store, snapshot: str) -> None:
        self._store = store
        self._snapshot = snapshot
        self._lines: dict[str, list[str] | None] = {}

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        by_name = defaultdict(list)
        for path in self._store.snapshots.load(self._snapshot).files:
            by_name[path.rpartition("/")[2]].append(path)
        return dict(by_name)

    @cached_property
    def _suffixes(self) -> frozenset[str]:
        return _USUAL_SUFFIXES.union(PurePosixPath(name).suffix for name in self._by_name) - {""}

    def lines(self, path: str) -> list[str] | None:
        if path not in self._lines:
            data = self._store.snapshots.read(self._snapshot, path)
            self._lines[path] = None if data is None else split_lines(decode_source(data) or "")
        return self._lines[path]

    def matches(self, written: str) -> list[str]:
        """The files that a path may mean: itself, its end, or for an absolute path what it ends in."""
        named = self._by_name.get(written.rpartition("/")[2], [])
        if written in named:
            return [written]
        if written.startswith("/"):
            return sorted((path for path in named if written.endswith(f"/{path}")), key=len)[-1:]
        return [path for path in named if path.endswith(f"/{written}")]

    def _resolve(self, match: re.Match[str]) -> Citation | None:
        written = match["path"].replace("\\", "/").removeprefix("./")
        start = int(match["start"])
        end = max(start, int(match["end"] or start))
        paths = self.matches(written)
        if len(paths) != 1:
            if not paths and PurePosixPath(written).suffix not in self._suffixes:
                return None  # a host and port, a time, a ratio
            problem = f"could be any of {len(paths)} files" if paths else "no such file"
            return Citation(match[0], match.start(), Span(written, start, end), problem, found=False)
        lines = self.lines(paths[0])
        problem = ""
        if lines is not None and not 1 <= start <= end <= len(lines):
            problem = f"no such line: the file has {plural(len(lines), 'line')}"
        return Citation(match[0], match.start(), Span(paths[0], start, end), problem)

    def citations(self, answer: str) -> list[Citation]:
        """Each distinct citation, in the answer's order."""
        first: dict[str, re.Match[str]] = {}
        for match in _CITATION.finditer(answer):
            first.setdefault(match[0], match)
            if len(first) >= MOST_CITATIONS:
                break
        return list(filter(None, map(self._resolve, first.values())))

    def around(self, span: Span) -> range:
        """The numbers of the cited lines, and of two on each side."""
        return range(max(1, span.start - 2), min(len(self.lines(span.path) or []), span.end + 2) + 1)


def reading_of(citation: Citation, events: Iterable[Event]) -> Reading:
    """Whether the session had seen what it cites."""
    results = [event for event in events if isinstance(event, ToolReturned)]
    opened = [span for result in results for span in result.opened]
    if any(span.overlaps(citation.span) for span in opened):
        return "read"
    if any(span.overlaps(citation.span) for result in results for span in result.shown):
        return "shown by a search"
    return "other lines read" if any(span.path == citation.span.path for span in opened) else "not read"
