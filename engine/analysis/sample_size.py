"""What it would take to reach a verdict that a comparison has not reached."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from armlab.engine.core.metrics import Metric
from armlab.engine.stats.paired import Estimate
from armlab.engine.stats.power import round_up, tasks_needed, tasks_needed_range

WORTH_DETECTING = 0.1  # ten points of a score, or a tenth of anything else


class SampleSize(NamedTuple):
    tasks: int
    range: tuple[int, int]
    detectable: float


def sample_size(
    metric: Metric, baselines: Sequence[float], result: Estimate, alpha: float
) -> SampleSize | None:
    """About how many tasks would detect what effect: the one seen, or else the least worth detecting."""
    if len(baselines) < 2:
        return None
    seen = fmean(result.differences)
    if result.scale == "ratio":
        least = math.log1p(WORTH_DETECTING) if seen > 0 else -math.log1p(-WORTH_DETECTING)
    elif metric.unit == "score":
        least = WORTH_DETECTING
    else:
        least = WORTH_DETECTING * fmean(map(abs, baselines))
    widest = 1.0 if metric.unit == "score" else None
    # A large run could already detect that much: name an effect that it could not.
    for share in (1, 0.5, 0.2, 0.1, 0.05, 0.02, 0.01):
        shift = max(abs(seen), least * share)
        if not shift:
            break
        needed = tasks_needed(result.differences, shift, alpha=alpha, widest=widest)
        if needed > len(baselines):
            fewest, most = tasks_needed_range(result.differences, shift, alpha=alpha, widest=widest)
            fewest = max(fewest, round_up(len(baselines) + 1))
            signed = shift if seen > 0 or (seen == 0 and metric.better == "higher") else -shift
            return SampleSize(needed, (fewest, most), math.exp(signed) if result.scale == "ratio" else signed)
    return None
