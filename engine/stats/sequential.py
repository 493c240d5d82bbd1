"""The sign-flip test for a run with several looks.

One seeded matrix of sign patterns serves every look. A look's threshold is the lowest that stops no more
patterns, with those stopped before, than the share of the error rate spent so far allows.
"""

import functools
import math
from collections.abc import Callable, Sequence

import numpy as np

from armlab.engine.stats.looks import Schedule
from armlab.engine.stats.signflip import ALPHA, SignFlip
from armlab.engine.stats.subsets import Floats

PATTERNS = 10_000
_SEED = 20_261_225
_BLOCK = 256  # tasks whose signs are drawn at once
_HALVINGS = 14


@functools.lru_cache(maxsize=4)
def _signs(block: int) -> np.ndarray:
    """A row for each task, and a column for each pattern. The first pattern flips nothing."""
    # A bit generator's raw stream, unlike the methods of `Generator`, is the same in every NumPy release.
    raw = np.random.PCG64([_SEED, block]).random_raw(_BLOCK * PATTERNS // 64).astype("<u8")
    signs = np.unpackbits(raw.view(np.uint8)).reshape(_BLOCK, PATTERNS).astype(np.int8) * 2 - 1
    signs[:, 0] = 1
    return signs


def _flipped_sums(values: Floats, schedule: Schedule) -> Floats:
    """A row for each look, and a column for each pattern."""
    sums, running, done = [], np.zeros(PATTERNS), 0
    for count, _ in schedule:
        while done < count:
            block, start = divmod(done, _BLOCK)
            size = min(count - done, _BLOCK - start)
            running = running + np.einsum(
                "i,ij->j", values[done : done + size], _signs(block)[start : start + size]
            )
            done += size
        sums.append(running)
    return np.array(sums)


def _threshold(sizes: Floats, schedule: Schedule, alpha: float) -> float:
    """What the size of a sum must exceed at the last look."""
    going, threshold = np.ones(PATTERNS, bool), math.inf
    for at_look, (_, share) in zip(sizes, schedule, strict=True):
        left = at_look[going]
        may_stop = int(alpha * share * PATTERNS + 1e-9) - (PATTERNS - len(left))
        rank = max(len(left) - 1 - may_stop, 0)
        threshold = float(np.partition(left, rank)[rank]) + 1e-9 * float(left.max())  # Ties stay.
        going &= at_look <= threshold
    return threshold


def _boundary(holds: Callable[[float], bool], inside: float, outside: float) -> float:
    """Where a condition that holds `outside` starts to."""
    for _ in range(_HALVINGS):
        middle = (inside + outside) / 2
        inside, outside = (inside, middle) if holds(middle) else (middle, outside)
    return outside


class SequentialTest:
    """Of the differences in the order in which their tasks ran, at the last look of the schedule."""

    def __init__(self, differences: Sequence[float], schedule: Schedule, alpha: float = ALPHA) -> None:
        self._alpha = alpha
        self._values = np.asarray(differences, np.float64)
        self._schedule = schedule
        self._sums = _flipped_sums(self._values, schedule)

    def rejects(self, mean: float = 0.0, alpha: float | None = None) -> bool:
        sums = self._sums - mean * _sums_of_signs(self._schedule) if mean else self._sums
        sizes = np.abs(sums)
        return bool(sizes[-1, 0] > _threshold(sizes, self._schedule, alpha or self._alpha))

    def p(self) -> float:
        """The lowest overall error rate at which this look would reject."""
        # Searching on one side of alpha keeps p and the interval in agreement.
        inside, outside = (1 / PATTERNS, self._alpha) if self.rejects() else (self._alpha * 1.001, 0.999)
        found = _boundary(lambda log: self.rejects(alpha=math.exp(log)), math.log(inside), math.log(outside))
        return min(math.exp(found), outside) if self.rejects(alpha=outside) else 1.0

    def bound(self, side: int) -> float | None:
        """The end of the 95% interval below the mean (-1) or above it (1), widened for the looks."""
        mean = float(self._values.mean())
        inside, outside = mean, float(side * np.max(side * self._values)) + side * 1e-6
        if mean * side < 0 < outside * side:  # Zero lies on the way, and must fall as it does in the test.
            inside, outside = (mean, 0.0) if self.rejects() else (0.0, outside)
        if not self.rejects(outside):
            return None
        found = _boundary(self.rejects, inside, outside)
        return round(found, 5) or math.copysign(1e-5, mean if self.rejects() else side)

    def result(self) -> SignFlip:
        return SignFlip(self.p(), self.bound(-1), self.bound(1), exact=False)


@functools.lru_cache(maxsize=32)
def _sums_of_signs(schedule: Schedule) -> Floats:
    return _flipped_sums(np.ones(schedule[-1][0]), schedule)


@functools.lru_cache(maxsize=256)
def one_sided_level(schedule: Schedule, alpha: float = ALPHA) -> float:
    """The level for a one-sided bound at the last look, such that all the looks together err at `alpha`."""
    if len(schedule) < 2:
        return alpha * (schedule[0][1] if schedule else 1)
    values = 1 + np.arange(schedule[-1][0]) * 0.618034 % 1 / 4  # Nearly equal, and with no ties.
    sizes = np.abs(_flipped_sums(values, schedule))
    beyond = np.count_nonzero(sizes[-1] > _threshold(sizes, schedule, 2 * alpha))
    return max(int(beyond), 1) / PATTERNS / 2
