"""The candidates of a ranked search: short passages that hold a literal term."""

import heapq
import math
import weakref
from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec import Struct

from armlab.engine.core.snapshot import Snapshot
from armlab.engine.core.task import Span
from armlab.engine.text.strings import split_lines
from armlab.engine.tools.listing import listing_of

_LINES = 16
_CHARACTERS = 800  # about 250 tokens: with its question, well inside a reranker's window
_OVERLAP = 100  # between the parts of one very long line, so that no term is cut in two
_K1, _B = 1.2, 0.75  # BM25's usual constants


class Passage(Struct, frozen=True, gc=False):
    path: str
    start: int
    text: str

    @property
    def span(self) -> Span:
        return Span(self.path, self.start, self.start + self.text.count("\n"))

    @property
    def snippet(self) -> str:
        """What a scorer reads. The path is part of it, since it tells an archive from a source."""
        return f"{self.path}\n{self.text}"


def split(path: str, text: str) -> Iterator[Passage]:
    """Passages end at a blank line where one is near enough."""
    lines = split_lines(text)
    start = 0
    while start < len(lines):
        if not lines[start].strip():
            start += 1
            continue
        end, size = start + 1, len(lines[start])
        while end < min(len(lines), start + _LINES) and (size := size + len(lines[end]) + 1) <= _CHARACTERS:
            end += 1
        if end < len(lines):
            end = next((line for line in range(end, start + 2, -1) if not lines[line].strip()), end)
        body = "\n".join(lines[start:end]).rstrip()
        for offset in range(0, max(len(body) - _OVERLAP, 1), _CHARACTERS - _OVERLAP):
            yield Passage(path, start + 1, body[offset : offset + _CHARACTERS])
        start = end


def bm25(terms: Sequence[str], folded: Sequence[str]) -> dict[int, float]:
    """The score of each casefolded text that holds a term, by its index. Terms match inside words too."""
    scores: dict[int, float] = defaultdict(float)
    usual = sum(map(len, folded)) / max(len(folded), 1)
    for term in dict.fromkeys(term.casefold() for term in terms):
        holding = [index for index, text in enumerate(folded) if term in text]
        rarity = math.log(1 + (len(folded) - len(holding) + 0.5) / (len(holding) + 0.5))
        for index in holding:
            count = folded[index].count(term)
            damping = _K1 * (1 - _B + _B * len(folded[index]) / usual)
            scores[index] += rarity * count * (_K1 + 1) / (count + damping)
    return scores


class Passages:
    def __init__(self, snapshot: Snapshot) -> None:
        listing = listing_of(snapshot)
        self._passages = [passage for path in listing.paths for passage in split(path, listing.text(path))]
        self._folded = [passage.snippet.casefold() for passage in self._passages]

    def candidates(self, terms: Sequence[str], most: int) -> list[tuple[Passage, float]]:
        """Those that hold any term, in any case, with their BM25. Best first; ties in the corpus's order."""
        scores = bm25(terms, self._folded)
        best = heapq.nsmallest(most, scores, key=lambda index: (-scores[index], index))
        return [(self._passages[index], scores[index]) for index in best]


_made: weakref.WeakKeyDictionary[Snapshot, Passages] = weakref.WeakKeyDictionary()


def passages_of(snapshot: Snapshot) -> Passages:
    if snapshot not in _made:
        _made[snapshot] = Passages(snapshot)
    return _made[snapshot]
