"""Which lines of the corpus an agent's own tools showed it, worked out from their arguments and results."""

import posixpath
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from armlab.engine.arms.external.shell import commands
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.core.task import Span
from armlab.engine.corpus.named_files import lines_named
from armlab.engine.text.strings import split_lines

_VIEWERS = frozenset({"cat", "nl", "sed", "head", "bat"})
_LINE_NUMBER = re.compile(r"(?:^|[:-])(\d{1,9})(?=[:-])")
_TO_THE_END = 10**9


def _number(value: Any, default: int) -> int:
    return int(value) if isinstance(value, int | float) and 1 <= value < _TO_THE_END else default


class Seen:
    def __init__(self, snapshot: Snapshot, root: Path) -> None:
        self._snapshot = snapshot
        self._root = root.as_posix()

    def _path(self, given: Any) -> str:
        return posixpath.relpath(posixpath.join(self._root, str(given or ".").removeprefix("@")), self._root)

    def _span(self, given: Any, first: int, last: int) -> Iterator[Span]:
        if (path := self._path(given)) in self._snapshot.files:
            last = min(last, max(1, len(self._snapshot.lines(path))))
            if first <= last:
                yield Span(path, first, last)

    def opened(self, tool: str, arguments: dict[str, Any], text: str) -> tuple[Span, ...]:
        if tool == "read":
            first = _number(arguments.get("offset"), 1)
            count = len(split_lines(re.sub(r"\n\n\[[^\n]*offset=[^\n]*\]$", "", text)))
            count = max(1, min(count, _number(arguments.get("limit"), count)))
            return tuple(
                self._span(arguments.get("file_path") or arguments.get("path"), first, first + count - 1)
            )
        if tool == "bash":
            return tuple(self._viewed(list(commands(str(arguments.get("command", ""))))))
        return ()

    def _viewed(self, simple: list[list[str]]) -> Iterator[Span]:
        """Codex has no tool for reading: it runs `sed -n 1,80p FILE` or `nl FILE | sed -n 1,80p`."""
        for words, following in zip(simple, [*simple[1:], [""]], strict=False):
            if words[0] not in _VIEWERS or "-i" in words or any(word.startswith(">") for word in words):
                continue
            piped = following[0] in ("sed", "head") and not any(
                self._path(word) in self._snapshot.files for word in following[1:]
            )
            cutter = " ".join(following if piped else words)
            ranges = [(int(a), int(b or a)) for a, b in re.findall(r"\b(\d{1,9})(?:,(\d{1,9}))?p\b", cutter)]
            if cutter.startswith("head"):
                count = re.search(r" -(?:n ?)?(\d{1,9})", cutter)
                ranges = [(1, int(count[1]) if count else 10)]
            for first, last in ranges or [(1, _TO_THE_END)]:
                for word in words[1:]:
                    yield from self._span(word, max(first, 1), last)

    def shown(self, tool: str, arguments: dict[str, Any], text: str) -> tuple[Span, ...]:
        if tool != "grep":
            return () if tool == "read" else lines_named(text, self._snapshot.files)
        where = self._path(arguments.get("path"))
        return tuple(filter(None, (self._grepped(line, where) for line in split_lines(text))))

    def _grepped(self, line: str, where: str) -> Span | None:
        """Pi writes a path from the folder searched; Claude Code from the top, or none for one file."""
        for match in _LINE_NUMBER.finditer(line[:400]):  # A name may hold a number between dashes too.
            given = line[: match.start()]
            choices = (self._path(f"{where}/{given}"), self._path(given), where)
            if path := next(filter(self._snapshot.files.__contains__, choices), None):
                return Span(path, int(match[1]), int(match[1]))
        return None
