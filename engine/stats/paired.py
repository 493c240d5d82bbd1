"""One arm against the baseline, from one figure a task: the effect, its interval and the guards."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from armlab.engine.stats.looks import Schedule
from armlab.engine.stats.sequential import SequentialTest
from armlab.engine.stats.signflip import ALPHA, sign_flip
from armlab.engine.stats.thresholds import MIN_TASKS

Scale = Literal["difference", "ratio"]
Verdict = Literal["better", "worse", "unclear", "too_few_tasks"]


@dataclass(frozen=True)
class Estimate:
    """On the ratio scale, `differences` are logarithms and the effect and its bounds are ratios."""

    scale: Scale
    differences: tuple[float, ...]
    effect: float | None = None
    low: float | None = None
    high: float | None = None
    p: float | None = None
    exact: bool = True

    @property
    def differing(self) -> int:
        return sum(1 for value in self.differences if value)

    def verdict(self, better: Literal["higher", "lower"], p_adjusted: float | None) -> Verdict:
        if len(self.differences) < MIN_TASKS:
            return "too_few_tasks"
        if self.differing < MIN_TASKS or p_adjusted is None or p_adjusted > ALPHA:
            return "unclear"
        return "better" if (math.fsum(self.differences) > 0) == (better == "higher") else "worse"


def difference(baseline: float, arm: float, scale: Scale = "difference") -> float:
    """Means that differ only by rounding are a tie."""
    if math.isclose(baseline, arm, rel_tol=1e-12):
        return 0.0
    return math.log(arm / baseline) if scale == "ratio" else arm - baseline


def estimate(
    baseline: Sequence[float],
    arm: Sequence[float],
    scale: Scale = "difference",
    schedule: Schedule = (),
    alpha: float = ALPHA,
) -> Estimate:
    """The two sequences hold each task's mean over its repetitions, in the order in which the tasks ran."""
    if scale == "ratio" and min((*baseline, *arm), default=1) <= 0:
        scale = "difference"
    differences = tuple(difference(b, a, scale) for b, a in zip(baseline, arm, strict=True))
    if not differences:
        return Estimate(scale, differences)
    shown = math.exp if scale == "ratio" else float
    effect = shown(round(fmean(differences), 14) + 0.0)
    test = (
        SequentialTest(differences, schedule, alpha).result() if schedule else sign_flip(differences, alpha)
    )
    bare = Estimate(scale, differences, effect, p=test.p, exact=test.exact)
    if test.low is None or test.high is None or bare.differing < MIN_TASKS:
        return bare
    if math.isclose(test.low, test.high, rel_tol=1e-9):  # No width would claim perfect knowledge.
        return bare
    return Estimate(scale, differences, effect, shown(test.low), shown(test.high), test.p, test.exact)
