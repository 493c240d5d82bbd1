"""Searching a session: the folds that hide a text, and where it stands on the page."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate

from armlab.engine.core import events as ev
from armlab.engine.core.transcript import Call, Said, Transcript
from armlab.tui.drawing.rows import TextRow, plain
from armlab.tui.drawing.sheet import Sheet
from armlab.tui.drawing.transcript import Fold

_MARGIN = " ▏▌"  # what a row may start with before its text goes on


def _folded_texts(transcript: Transcript) -> Iterator[tuple[Fold, str]]:
    for index, entry in enumerate(transcript.entries):
        match entry:
            case ev.Prompted():
                yield (index, 0), entry.system
                yield (index, 1), " ".join(f"{tool.name} {tool.description}" for tool in entry.tools)
            case Said() | ev.Note():
                yield (index, 0), entry.text
            case Call():
                yield (index, 0), f"{entry.call.arguments} {entry.result.text if entry.result else ''}"
            case ev.Evaluated():
                yield from (((index, at), detail.output) for at, detail in enumerate(entry.details))
            case ev.Retrieved():
                if entry.stage != "result":
                    yield (index, -1), " ".join(f"{piece.path} {piece.text}" for piece in entry.pieces)
                yield from (((index, at), piece.text) for at, piece in enumerate(entry.pieces))


def _pattern(query: str) -> re.Pattern[str]:
    """Any case, and however the page has wrapped it."""
    words = (rf"(?:\n[{_MARGIN}]*)?".join(map(re.escape, word)) for word in query.split())
    return re.compile(rf"[\s{_MARGIN}]+".join(words), re.IGNORECASE)


def folds_with(transcript: Transcript, query: str) -> set[Fold]:
    pattern = _pattern(query)
    return {fold for fold, text in _folded_texts(transcript) if pattern.search(text)}


class Matches:
    def __init__(self, sheet: Sheet, query: str) -> None:
        self.rows: list[int] = []  # on which each match starts
        self._spans: dict[int, list[tuple[int, int, int]]] = defaultdict(list)  # start, end and which match
        lines = [plain(line) for line in sheet] if query.strip() else []
        starts = [0, *accumulate(len(line) + 1 for line in lines)]
        for number, match in enumerate(_pattern(query).finditer("\n".join(lines)) if lines else ()):
            first, last = (bisect_right(starts, at) - 1 for at in (match.start(), match.end() - 1))
            self.rows.append(first)
            for y in range(first, last + 1):
                self._spans[y].append((match.start() - starts[y], match.end() - starts[y], number))

    def highlighted(self, y: int, line: TextRow, current: int) -> TextRow:
        for start, end, number in self._spans.get(y, ()):
            mark = "cursor" if number == current else "chosen underline"
            parts: TextRow = []
            at = 0
            for text, role in line:
                left, right = max(start - at, 0), max(end - at, 0)
                parts += [(text[:left], role), (text[left:right], f"{role} {mark}"), (text[right:], role)]
                at += len(text)
            line = [part for part in parts if part[0]]
        return line
