"""BM25 over hashed terms, held in flat arrays."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from armlab.engine.corpus.index.terms import Terms

Scores = NDArray[np.float64]
Numbers = NDArray[np.int32]


def _starts(values: NDArray[np.uint32] | NDArray[np.uint64]) -> NDArray[np.intp]:
    """Where each run of equal values starts, and then where the last one ends."""
    changes = np.ones(len(values) + 1, bool)
    np.not_equal(values[1:], values[:-1], out=changes[1:-1])
    return np.flatnonzero(changes)


class Postings:
    """Which documents hold each term, with the term's weight in each worked out beforehand."""

    def __init__(
        self, terms: Terms, owners: Numbers, count: int, *, k1: float = 1.2, b: float = 0.75
    ) -> None:
        """`owners` says in which of `count` documents each term occurs. With k1=0 every weight is 1."""
        keys = terms.astype(np.uint64)
        keys <<= np.uint64(32)
        keys |= owners.view(np.uint32)
        keys.sort()
        starts = _starts(keys)
        frequencies = np.diff(starts).astype(np.float32)
        keys = keys[starts[:-1]]
        self.count = count
        self._documents = keys.astype(np.uint32).view(np.int32)
        keys >>= np.uint64(32)
        self._offsets = _starts(keys)
        self._terms = keys[self._offsets[:-1]].astype(np.uint32)
        lengths = np.bincount(self._documents, frequencies, count)
        damping = k1 * (1 - b + b * lengths * max(1, int(np.count_nonzero(lengths))) / max(1, len(terms)))
        self._weights = frequencies / (frequencies + damping.astype(np.float32)[self._documents])

    def _ranges(self, terms: Terms) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        first = self._offsets[np.searchsorted(self._terms, terms)]
        return first, self._offsets[np.searchsorted(self._terms, terms, "right")]

    def holders(self, terms: Terms) -> NDArray[np.intp]:
        """How many documents hold each term."""
        first, last = self._ranges(terms)
        return last - first

    def rarity(self, terms: Terms) -> Scores:
        """Each term's inverse document frequency."""
        holders = self.holders(terms)
        found: Scores = np.log1p((self.count - holders + 0.5) / (holders + 0.5))
        return found

    def totals(self, weigh: Callable[[Terms], Scores]) -> Scores:
        """What `scores` would give for a query that held every term."""
        held = self._weights * np.repeat(weigh(self._terms), np.diff(self._offsets))
        return np.bincount(self._documents, held, self.count).astype(np.float64, copy=False)

    def scores(self, terms: Terms, weights: Scores) -> Scores:
        """Each document's sum over `terms` of the weight given and the weight that it has there."""
        first, last = self._ranges(terms)
        if not (last > first).any():
            return np.zeros(self.count)
        runs = [slice(*run) for run in zip(first.tolist(), last.tolist(), strict=True)]
        documents = np.concatenate([self._documents[run] for run in runs])
        held = np.concatenate([self._weights[run] for run in runs]) * np.repeat(weights, last - first)
        return np.bincount(documents, held, self.count).astype(np.float64, copy=False)
