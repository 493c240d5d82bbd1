"""The ranked search: a weighted sum of signals."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from armlab.engine.corpus.index import signals
from armlab.engine.corpus.index.index import Symbol, SymbolIndex
from armlab.engine.corpus.index.postings import Scores
from armlab.engine.corpus.index.query import read_query

# Log-odds that a file is wanted, as `bench/retrieval_fit.py` fits them.
WEIGHTS = {
    "text": 1.5,
    "pairs": 1.5,
    "name": 0.8,
    "whole_name": 0.4,
    "owner_name": 1.3,
    "defines": 0.6,
    "is_the_name": 5.0,
    "minor": -1.4,
    "file_text": 3.4,
    "file_matches": 1.7,
    "file_defines": 0.3,
    "stem": 0.8,
    "whole_stem": 0.9,
    "folder": 0.4,
    "path": 2.4,
    "central": 0.8,
    "test_in_question": -1.6,
    "test": -3.1,
    "not_source": -2.5,
    "used": 1.3,
    "twin": 0.4,
}
REPEAT = 1.5  # what a symbol loses for each better one in its file
_LEADERS = 5


class Hit(Struct, frozen=True):
    symbol: Symbol
    score: float


@dataclass(frozen=True)
class Scored:
    """The symbols that match at all, in the order of the index, and what is known of them."""

    numbers: NDArray[np.intp]
    scores: Scores
    of_symbols: signals.Signals
    of_files: signals.Signals


def _weighted(values: signals.Signals, weights: Mapping[str, float]) -> Scores:
    total = np.zeros_like(next(iter(values.values())))
    for name, value in values.items():
        total += weights[name] * value
    return total


def _best(scores: Scores, count: int) -> NDArray[np.intp]:
    """Positions of the highest scores, highest first, and in order of position where they tie."""
    least = np.partition(scores, -count)[-count] if count < len(scores) else -np.inf
    chosen = np.flatnonzero(scores >= least)
    return chosen[np.argsort(-scores[chosen], kind="stable")][:count]


def score(
    index: SymbolIndex, text: str, among: NDArray[np.bool_] | None, weights: Mapping[str, float] = WEIGHTS
) -> Scored:
    of_symbols, of_files = signals.direct(index, read_query(text))
    by_path = (of_files["stem"] > 0) | (of_files["path"] > 0)
    matches = (of_symbols["text"] > 0) | (of_symbols["defines"] > 0) | by_path[index.file_of]
    numbers = np.flatnonzero(matches if among is None else matches & among[index.file_of])
    files = index.file_of[numbers]
    scores = _weighted(of_symbols, weights)[numbers] + _weighted(of_files, weights)[files]
    if len(numbers):
        related = signals.related(index, numbers[_best(scores, _LEADERS)].tolist())
        scores += _weighted(related, weights)[files]
        of_files |= related
    return Scored(numbers, scores, of_symbols, of_files)


def search(
    index: SymbolIndex,
    text: str,
    limit: int,
    among: NDArray[np.bool_] | None = None,
    weights: Mapping[str, float] = WEIGHTS,
) -> list[Hit]:
    """The best symbols, best first, none inside another. `among` says which files may give one."""
    scored = score(index, text, among, weights)
    files = index.file_of[scored.numbers]
    if not len(files):
        return []
    # The best `limit` symbols lie in the best `limit` files, whatever is taken off for repeats.
    starts = np.flatnonzero(np.diff(files, prepend=-1))
    ends = np.append(starts[1:], len(files))
    hits: list[Hit] = []
    for file in _best(np.maximum.reduceat(scored.scores, starts), limit).tolist():
        run = slice(starts[file], ends[file])
        hits += _of_one_file(index, scored.numbers[run], scored.scores[run], limit)
    return sorted(hits, key=lambda hit: -hit.score)[:limit]


def _of_one_file(index: SymbolIndex, numbers: NDArray[np.intp], scores: Scores, limit: int) -> list[Hit]:
    hits: list[Hit] = []
    for place in _best(scores, limit + 5).tolist():
        symbol = index.symbol(int(numbers[place]))
        if not any(_repeats(symbol, hit.symbol) for hit in hits):
            hits.append(Hit(symbol, float(scores[place]) - REPEAT * len(hits)))
    return hits


def _repeats(one: Symbol, other: Symbol) -> bool:
    """Whether the source of one would show the other. That of a long class shows only its head."""
    return one.span.overlaps(other.span) and not (one.is_long or other.is_long)
