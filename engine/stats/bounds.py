"""The least that a mean could be, allowing for a harm too rare for any task to have met it."""

import math
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from armlab.engine.stats.signflip import ALPHA

WORST_DIFFERENCE = -1.0  # of a score, on one task
_HALVINGS = 30


def lower_bound(values: Sequence[float], worst: float = WORST_DIFFERENCE, alpha: float = ALPHA) -> float:
    """The `alpha` quantile of a Dirichlet-weighted mean of the values and one imagined value, `worst`.

    A saddlepoint approximation gives it without sampling. Its saddlepoints are the weightings in which
    a value counts inversely to its distance from a pivot below them all, so the search is over pivots.
    """
    distinct, counts = np.unique([*values, worst], return_counts=True)
    least, width = float(distinct[0]), float(distinct[-1] - distinct[0])
    if not width:
        return least
    scaled = (distinct - least) / width
    wanted = NormalDist().inv_cdf(1 - alpha)
    near, far, mean = -25.0, 8.0, 0.0  # logarithms of the pivot's distance
    for _ in range(_HALVINGS):
        middle = (near + far) / 2
        gap = math.exp(middle)
        weights = counts / (scaled + gap)
        mean = float(weights @ scaled / weights.sum())
        tilts = (scaled - mean) / (mean + gap)
        root = math.sqrt(max(1e-300, 2 * float(counts @ np.log1p(tilts))))
        curvature = math.sqrt(float(counts @ (tilts / (1 + tilts)) ** 2))
        # Close to the plain mean the correction is all rounding, and no quantile that we ask for lies there.
        if root > 0.1 and root + math.log(curvature / root) / root > wanted:
            near = middle
        else:
            far = middle
    return least + width * mean


def within_margin(arms: Sequence[Sequence[float]], margin: float, alpha: float = ALPHA) -> list[bool]:
    """For each arm's differences, whether a mean loss of `margin` is ruled out.

    Hochberg's steps keep the chance of any false claim at 5% for arms that share a baseline: each arm
    that falls short raises the level for the rest.
    """
    for short in range(len(arms)):
        shown = [lower_bound(values, alpha=alpha / (short + 1)) > -margin for values in arms]
        if shown.count(False) <= short:
            return shown
    return [False] * len(arms)
