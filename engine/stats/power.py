"""About how many tasks a verdict would take."""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean

from armlab.engine.stats.signflip import ALPHA

POWER = 0.8


def tasks_needed(
    differences: Sequence[float], shift: float, *, alpha: float = ALPHA, widest: float | None = None
) -> int:
    """Tasks that detect a mean difference of `shift` four times in five, if they vary as these do.

    It takes two differences or more. `widest` is the most that one task can differ, if there is a most.
    """
    mean = fmean(differences)
    variance = math.fsum((value - mean) ** 2 for value in differences) / (len(differences) - 1)
    normal = NormalDist()
    z_alpha, z_power = normal.inv_cdf(1 - alpha / 2), normal.inv_cdf(POWER)
    by_spread = (z_alpha + z_power) ** 2 * variance / shift**2 + z_alpha**2 / 2

    # However small the spread, enough tasks must differ for their signs to be surprising.
    fewest = math.ceil(math.log2(2 / alpha))
    share = sum(1 for value in differences if value) / len(differences)
    if widest:
        share = max(share, min(1.0, shift / widest))
    share = share or 1.0
    by_ties = (fewest + z_power * math.sqrt(fewest * (1 - share))) / share
    return _round_up(max(by_spread, by_ties))


def _round_up(count: float) -> int:
    """More digits would suggest a precision that the estimate lacks."""
    step = 1 if count <= 10 else 5 if count <= 50 else 10 ** max(1, int(math.log10(count)) - 1)
    return int(math.ceil(count / step) * step)
