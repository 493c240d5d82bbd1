"""The paired sign-flip test, and the interval that inverts it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from armlab.engine.stats.subsets import Floats, Subsets, subsets_of

ALPHA = 0.05
SMALLEST_P = 1e-15  # the exact method drops chances far below this

Alternative = Literal["two-sided", "greater", "less"]


@dataclass(frozen=True)
class SignFlip:
    p: float  # two-sided
    low: float | None  # None when so few tasks can exclude no shift at all
    high: float | None
    exact: bool


def p_value(differences: Sequence[float], alternative: Alternative = "two-sided") -> float:
    """The chance of a mean this extreme if each difference's sign were a coin toss.

    "greater" asks whether the mean is above zero. With no differences the answer is 1.
    """
    return _p(subsets_of([value for value in differences if value]), alternative)


def sign_flip(differences: Sequence[float], alpha: float = ALPHA) -> SignFlip:
    """The two-sided test with its interval, which excludes zero exactly when `p <= alpha`."""
    subsets = subsets_of(differences)
    tail = alpha / 2 - subsets.empty
    p = _p(subsets, "two-sided")
    if tail < 0:
        return SignFlip(p, None, None, subsets.exact)
    low = _first_beyond(subsets.means, subsets.weights, tail)
    high = 0.0 - _first_beyond(-subsets.means, subsets.weights, tail)
    return SignFlip(p, low, high, subsets.exact)


def _p(subsets: Subsets, alternative: Alternative) -> float:
    greater = subsets.empty + float(subsets.weights[subsets.means <= 0].sum())
    less = subsets.empty + float(subsets.weights[subsets.means >= 0].sum())
    p = {"greater": greater, "less": less, "two-sided": 2 * min(greater, less)}[alternative]
    # Rounding keeps a sampled p of exactly 0.05 on the same side as the interval.
    return min(1.0, max(SMALLEST_P, float(f"{p:.12g}")))


def _first_beyond(means: Floats, weights: Floats, tail: float) -> float:
    """The smallest mean at which the chance of that mean or a smaller one exceeds `tail`."""
    tail += 1e-13
    if weights.min() == weights.max():  # No ties: selecting is much quicker than sorting.
        rank = int(tail / weights[0])
        return float(np.partition(means, rank)[rank])
    order = np.argsort(means)
    return float(means[order[np.searchsorted(np.cumsum(weights[order]), tail, side="right")]])
