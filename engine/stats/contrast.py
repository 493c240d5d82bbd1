"""How surprising the gap between two groups' means is."""

import math
from collections.abc import Sequence
from statistics import fmean


def _spread(values: Sequence[float]) -> float:
    mean = fmean(values)
    return math.fsum((value - mean) ** 2 for value in values)


def shuffled_z(first: Sequence[float], second: Sequence[float]) -> float:
    """The first mean less the second, in standard deviations of what dealing them at random gives."""
    variance = _spread([*first, *second]) / (len(first) + len(second) - 1)
    return _z(first, second, variance) if variance > 1e-18 else 0.0


def pooled_z(first: Sequence[float], second: Sequence[float], least_variance: float) -> float:
    """The same gap against the spread within the groups. A few values that agree prove no lack of spread."""
    variance = (_spread(first) + _spread(second)) / (len(first) + len(second) - 2)
    return _z(first, second, max(variance, least_variance))


def _z(first: Sequence[float], second: Sequence[float], variance: float) -> float:
    return (fmean(first) - fmean(second)) / math.sqrt(variance * (1 / len(first) + 1 / len(second)))
