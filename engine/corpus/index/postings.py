"""BM25 over hashed terms, held in flat arrays."""

from collections.abc import Callable, Iterable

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


def _offsets(sizes: Numbers) -> NDArray[np.intp]:
    offsets = np.zeros(len(sizes) + 1, np.intp)
    np.cumsum(sizes, out=offsets[1:])
    return offsets


class _Batch:
    """How often each term occurs in each document, by term and then by document."""

    def __init__(self, terms: Terms, owners: Numbers) -> None:
        keys = terms.astype(np.uint64)
        keys <<= np.uint64(32)
        keys |= owners.view(np.uint32)
        keys.sort()
        starts = _starts(keys)
        frequencies = np.diff(starts)
        self.frequencies = frequencies.astype(np.min_scalar_type(frequencies.max(initial=0)))
        keys = keys[starts[:-1]]
        self.documents = keys.astype(np.uint32).view(np.int32)
        keys >>= np.uint64(32)
        starts = _starts(keys)
        self.terms = keys[starts[:-1]].astype(np.uint32)
        self.holders = np.diff(starts).astype(np.int32)
        self.size = len(terms)


class Postings:
    """Which documents hold each term, with the term's weight in each worked out beforehand."""

    def __init__(
        self, parts: Iterable[tuple[Terms, Numbers]], count: int, *, k1: float = 1.2, b: float = 0.75
    ) -> None:
        """Each part has terms, and in which of `count` documents each occurs. With k1=0 every weight is 1.

        A part's documents all come after those of the part before. Sorting takes several times the memory
        of what is sorted, so a large corpus comes in many parts.
        """
        self.count = count
        batches = [_Batch(*part) for part in parts]
        lengths = np.zeros(count)
        for batch in batches:
            lengths += np.bincount(batch.documents, batch.frequencies, count)
        size = sum(batch.size for batch in batches)
        damping = k1 * (1 - b + b * lengths * max(1, int(np.count_nonzero(lengths))) / max(1, size))
        narrow = damping.astype(np.float32)

        def weigh(batch: _Batch) -> NDArray[np.float32]:
            frequencies = batch.frequencies.astype(np.float32)
            return frequencies / (frequencies + narrow[batch.documents])

        if len(batches) > 1:
            self._merge(batches, weigh)
        else:
            (batch,) = batches
            self._terms, self._offsets = batch.terms, _offsets(batch.holders)
            self._documents, self._weights = batch.documents, weigh(batch)

    def _merge(self, batches: list[_Batch], weigh: Callable[[_Batch], NDArray[np.float32]]) -> None:
        every = np.concatenate([batch.terms for batch in batches])
        every.sort()
        self._terms = every[_starts(every)[:-1]]
        del every
        holders = np.zeros(len(self._terms), np.int32)
        for batch in batches:
            holders[np.searchsorted(self._terms, batch.terms)] += batch.holders
        self._offsets = _offsets(holders)
        self._documents = np.empty(self._offsets[-1], np.int32)
        self._weights = np.empty(self._offsets[-1], np.float32)
        ends = self._offsets[1:].copy()  # of the room that each term has left, which fills from the back
        while batches:
            batch = batches.pop()
            numbers = np.searchsorted(self._terms, batch.terms)
            ends[numbers] -= batch.holders
            places = np.repeat(ends[numbers] - _offsets(batch.holders)[:-1], batch.holders)
            places += np.arange(len(places))
            self._documents[places], self._weights[places] = batch.documents, weigh(batch)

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
