"""A verdict on cost must not rest on what earlier requests left in the provider's cache."""

import dataclasses
import math
from statistics import fmean

from msgspec.structs import replace

from armlab.engine.analysis.comparisons import Finding, Side, estimate_of, task_means
from armlab.engine.stats.paired import Estimate
from armlab.engine.stats.signflip import ALPHA

WARM_CACHE = "it does not hold with first-turn cache reads counted as uncached"
_COLD = {"cost_usd": "cold_cost_usd", "uncached_tokens": "cold_uncached_tokens"}


def cold_estimate(finding: Finding) -> Estimate:
    metric = finding.metric.name

    def cold(side: Side, task: str) -> float:
        values = (each.metrics.get(_COLD[metric], each.value(metric)) for each in side.by_task[task])
        return fmean(value for value in values if value is not None)

    tasks = task_means(finding.baseline, finding.arm, metric)
    paired = {task: (cold(finding.baseline, task), cold(finding.arm, task)) for task in tasks}
    return estimate_of(paired, finding.arm, finding.comparison.scale)


def unless_warm(finding: Finding) -> Finding:
    """The finding, less its verdict if that would not be reached from a cold cache."""
    c = finding.comparison
    if c.metric not in _COLD or c.verdict not in ("better", "worse") or not c.p or not c.p_adjusted:
        return finding
    if not any(_COLD[c.metric] in each.metrics for each in finding.baseline.sessions + finding.arm.sessions):
        return finding
    cold = cold_estimate(finding)
    same_way = math.fsum(cold.differences) * math.fsum(finding.differences) > 0
    if same_way and cold.p is not None and cold.p * c.p_adjusted / c.p <= ALPHA:
        return finding
    return dataclasses.replace(finding, comparison=replace(c, verdict="unclear", withheld=WARM_CACHE))
