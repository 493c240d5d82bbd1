"""Whether an arm is no worse than the baseline by a margin. Only a bound can show that."""

import dataclasses
from collections.abc import Sequence

from msgspec.structs import replace

from armlab.engine.analysis.comparisons import Finding, shared_tasks
from armlab.engine.analysis.figures import GRADE, grouped, known, ruled_on
from armlab.engine.core.errors import InputError
from armlab.engine.core.spec import LEAST_MARGIN
from armlab.engine.stats.bounds import within_margin
from armlab.engine.stats.power import round_up, tasks_for_margin
from armlab.engine.stats.signflip import ALPHA
from armlab.engine.stats.thresholds import MIN_TASKS
from armlab.engine.store.records import CRITERIA_MET


def check_margin(points: float) -> None:
    if not LEAST_MARGIN <= points < 100:
        cause = f"A margin must be at least {LEAST_MARGIN} and under 100, not {points:g}."
        raise InputError(cause, "It is in points of a score: 10 means a loss of 0.10.")


def with_margin(findings: Sequence[Finding], points: float | None, *, finished: bool) -> list[Finding]:
    """Apply a margin to every score. An arm whose verdict is withheld is not shown to be within it."""
    if points is None:
        return list(findings)
    check_margin(points)
    scores = [finding for finding in findings if finding.comparison.worst_case is not None]
    judged = {}
    for arms in grouped(scores, lambda finding: finding.metric.name).values():
        dropped = arms[0].arm.dropped
        level = min(finding.level for finding in arms) / (1 + dropped)
        bounded = within_margin([finding.differences for finding in arms], points / 100, level)
        for finding, is_bounded in zip(arms, bounded, strict=True):
            comparison = replace(
                finding.comparison,
                margin=points,
                no_worse=is_bounded and finished and _is_settled(finding),
                margin_tasks=None
                if is_bounded
                else _tasks_needed(finding, points / 100, len(arms) + dropped),
            )
            judged[id(finding)] = dataclasses.replace(finding, comparison=comparison)
    return [judged.get(id(finding), finding) for finding in findings]


def missing_figures(finding: Finding) -> set[str]:
    """The sessions that should have a figure and have none."""
    metric = finding.metric
    missing: set[str] = set()
    for task in shared_tasks(finding.baseline, finding.arm):
        sessions = finding.baseline.by_task[task] + finding.arm.by_task[task]
        awaits_ruling = metric.name in (GRADE, CRITERIA_MET) and ruled_on(sessions, metric.name)
        # A score that no session of a task has, such as recall with no relevant files, does not apply.
        if known(sessions, metric.name) or awaits_ruling or metric.unit != "score":
            missing.update(session.id for session in sessions if session.value(metric.name) is None)
    return missing


def _is_settled(finding: Finding) -> bool:
    c = finding.comparison
    return c.tasks >= MIN_TASKS and not c.withheld and not missing_figures(finding)


def _tasks_needed(finding: Finding, margin: float, arms: int) -> tuple[int, int] | None:
    """None where more tasks are not what it lacks: the arm has lost too much to pass for an equal."""
    c = finding.comparison
    if c.tasks < 2 or c.withheld or c.verdict == "worse" or (c.effect or 0) <= -margin:
        return None
    fewest, most = tasks_for_margin(finding.differences, margin, alpha=ALPHA / arms)
    more = round_up(max(c.tasks + 1, MIN_TASKS))
    return (max(fewest, more), most) if most >= more else None
