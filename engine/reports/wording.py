"""Comparisons in plain words."""

from armlab.engine.analysis.comparisons import Comparison, Finding, Side
from armlab.engine.analysis.figures import figure, known
from armlab.engine.core.metrics import format_figure
from armlab.engine.stats.thresholds import MIN_TASKS
from armlab.engine.store.records import PREFERENCE
from armlab.engine.text.strings import plural

TOKENS = "total_tokens"


def amount(value: float, comparison: Comparison, *, signed: bool = False, unit: bool = True) -> str:
    """The size of an effect: a percentage, points of a score, or the metric's own unit."""
    change = value - 1 if comparison.scale == "ratio" else value
    sign = ("+" if change > 0 else "-" if change < 0 else "") if signed else ""
    size = abs(change)
    if comparison.scale == "ratio":
        return f"{sign}{hundredths(size)}%"
    if comparison.unit == "score":
        points = hundredths(size)
        return sign + points + ((" point" if points == "1" else " points") if unit else "")
    if 0 < size < 1 and comparison.unit in ("count", "tokens", "bytes"):
        return f"{sign}{size:.2g}"
    return sign + format_figure(size, comparison.unit)


def hundredths(size: float) -> str:
    """A bound just clear of zero must not be written as zero."""
    return f"{size * 100:,.0f}" if size >= 0.0095 or size == 0 else f"{max(size * 100, 0.1):.1g}"


def interval(comparison: Comparison, *, signed: bool = True) -> str:
    """Empty when there is none. Without signs, the smaller size comes first."""
    if comparison.low is None or comparison.high is None:
        return ""
    bounds = [comparison.low, comparison.high]
    if not signed and comparison.high < (comparison.scale == "ratio"):
        bounds.reverse()
    return " to ".join(amount(bound, comparison, signed=signed, unit=False) for bound in bounds)


def p_text(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}" if p < 0.1 else f"p = {p:.2f}"


def totals(finding: Finding) -> tuple[str, str]:
    """The baseline's and the arm's, with their sessions where the two add up different numbers."""
    c = finding.comparison
    if c.metric == PREFERENCE:
        scores = known(finding.arm.sessions, PREFERENCE)
        return f"{scores.count(-1):,} won", f"{scores.count(1):,} won"
    uneven = c.baseline_sessions != c.arm_sessions

    def one(value: float | None, side: Side, count: int) -> str:
        if value is not None and c.unit == "score":
            return f"{value:,.1f}/{count:,}"
        text = figure(value, finding.metric, side.sessions)
        return f"{text} in {plural(count, 'session')}" if uneven else text

    return (
        one(c.baseline_total, finding.baseline, c.baseline_sessions),
        one(c.arm_total, finding.arm, c.arm_sessions),
    )


def reason(finding: Finding) -> str:
    """Why a comparison has no verdict or no interval, where the figures do not say so themselves."""
    c = finding.comparison
    if finding.blocked_by:
        return f"the check {finding.blocked_by.id} blocks it"
    if c.withheld:
        return c.withheld
    if c.verdict == "too_few_tasks":
        return f"{plural(c.tasks, 'task')} with figures"
    if c.differing < MIN_TASKS:
        return f"only {c.differing} of {c.tasks:,} tasks differ" if c.differing else "no task differs"
    return "" if c.low is not None else "the same on every task"


def points(margin: float) -> str:
    return f"{margin:g} point" if margin == 1 else f"{margin:g} points"


def task_range(counts: tuple[int, int]) -> str:
    fewest, most = counts
    return f"about {fewest:,} tasks" if fewest >= most else f"about {fewest:,} to {most:,} tasks"
