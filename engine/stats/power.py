"""About how many tasks a verdict would take."""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean

from armlab.engine.stats.bounds import lower_bound
from armlab.engine.stats.signflip import ALPHA

POWER = 0.8
_RANGE_TAIL = 0.1  # the chance that the true spread lies beyond each end of a range
_Z = NormalDist().inv_cdf


def tasks_needed(
    differences: Sequence[float], shift: float, *, alpha: float = ALPHA, widest: float | None = None
) -> int:
    """Tasks that detect a mean difference of `shift` four times in five, if they vary as these do.

    It takes two differences or more. `widest` is the most that one task can differ, if there is a most.
    """
    return _to_detect(differences, fmean(_squares(differences)), shift, alpha, widest)


def tasks_needed_range(
    differences: Sequence[float], shift: float, *, alpha: float = ALPHA, widest: float | None = None
) -> tuple[int, int]:
    """`tasks_needed` at the least and the most that such tasks are likely to vary."""
    least, most = _variance_range(differences, widest)
    return (
        _to_detect(differences, least, shift, alpha, widest),
        _to_detect(differences, most, shift, alpha, widest),
    )


def tasks_for_margin(differences: Sequence[float], margin: float, *, alpha: float = ALPHA) -> tuple[int, int]:
    """The range of tasks that rule out a loss of `margin` in a score four times in five, if there is none."""

    def count(variance: float) -> int:
        tasks = 1
        while _reach(tasks, variance, alpha) > margin:
            tasks = round_up(tasks + 1)
        return tasks

    least, most = _variance_range(differences, 1.0)
    return count(least), count(most)


def _reach(tasks: int, variance: float, alpha: float) -> float:
    """About how far below the truth `lower_bound` may fall: by its imagined task, its spread, and luck."""
    error = math.sqrt(variance / tasks)
    imagined = (math.log(1 / alpha) - 1) / tasks
    return 1 / tasks + math.hypot(_Z(1 - alpha) * error, imagined) + _Z(POWER) * error


def _squares(differences: Sequence[float]) -> list[float]:
    """Their mean is the sample variance."""
    mean, count = fmean(differences), len(differences)
    return [(value - mean) ** 2 * count / (count - 1) for value in differences]


def _variance_range(differences: Sequence[float], widest: float | None) -> tuple[float, float]:
    squares = _squares(differences)
    largest = max(*squares, widest**2) if widest else 2 * max(squares)
    most = -lower_bound([-square for square in squares], -largest, _RANGE_TAIL)
    return lower_bound(squares, 0.0, _RANGE_TAIL), most


def _to_detect(
    differences: Sequence[float], variance: float, shift: float, alpha: float, widest: float | None
) -> int:
    z_alpha, z_power = _Z(1 - alpha / 2), _Z(POWER)
    by_spread = (z_alpha + z_power) ** 2 * variance / shift**2 + z_alpha**2 / 2

    # However small the spread, enough tasks must differ for their signs to be surprising.
    fewest = fewest_tasks(alpha)
    share = sum(1 for value in differences if value) / len(differences)
    if widest:
        share = max(share, min(1.0, shift / widest))
    share = share or 1.0
    by_ties = (fewest + z_power * math.sqrt(fewest * (1 - share))) / share
    return round_up(max(by_spread, by_ties))


def fewest_tasks(alpha: float) -> int:
    """How many tasks pass the test at this level if they all agree."""
    return math.ceil(math.log2(2 / alpha))


def round_up(count: float) -> int:
    """More digits would suggest a precision that the estimate lacks."""
    step = 1 if count <= 10 else 5 if count <= 50 else 10 ** max(1, int(math.log10(count)) - 1)
    return int(math.ceil(count / step) * step)
