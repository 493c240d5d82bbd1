"""Comparisons in plain words."""

from collections.abc import Sequence

from armlab.engine.analysis.comparisons import COUNTED_DIFFERENTLY, Comparison, Finding, Side, shared_tasks
from armlab.engine.analysis.figures import GRADE, figure, mean, total
from armlab.engine.core.metrics import format_figure
from armlab.engine.stats.thresholds import MIN_TASKS
from armlab.engine.text.strings import plural

TOKENS = "total_tokens"
_NOUNS = {GRADE: "grades", TOKENS: "tokens"}
_CHANGES = {  # with the size of the change: when it fell, when it rose
    "tokens": ("used {} fewer {noun}", "used {} more {noun}"),
    "usd": ("cost {} less", "cost {} more"),
    "seconds": ("took {} less time", "took {} more time"),
}


def amount(value: float, comparison: Comparison, *, signed: bool = False, unit: bool = True) -> str:
    """The size of an effect: a percentage, points of a score, or the metric's own unit."""
    change = value - 1 if comparison.scale == "ratio" else value
    sign = ("+" if change > 0 else "-" if change < 0 else "") if signed else ""
    size = abs(change)
    if comparison.scale == "ratio":
        return f"{sign}{_hundredths(size)}%"
    if comparison.unit == "score":
        points = _hundredths(size)
        return sign + points + ((" point" if points == "1" else " points") if unit else "")
    if 0 < size < 1 and comparison.unit in ("count", "tokens", "bytes"):
        return f"{sign}{size:.2g}"
    return sign + format_figure(size, comparison.unit)


def _hundredths(size: float) -> str:
    """A bound just clear of zero must not be written as zero."""
    return f"{size * 100:,.0f}" if size >= 0.0095 or size == 0 else f"{max(size * 100, 0.001):.1g}"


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


def headline(findings: Sequence[Finding]) -> str:
    """For each arm, the primary metric and then the other half of the question: cost, or quality."""
    primaries = [finding for finding in findings if finding.comparison.primary]
    parts = []
    for first in primaries:
        second = TOKENS if first.metric.name != TOKENS else GRADE
        others = [f for f in findings if f.arm is first.arm and f.metric.name == second]
        text = " ".join(
            filter(None, [sentence(first), *map(_aside, others), cache_split(first), _nested(first)])
        )
        parts.append(f"{first.arm.arm}: {text}" if len(primaries) > 1 else text)
    return "\n".join(parts)


def sentence(finding: Finding) -> str:
    c, noun = finding.comparison, _noun(finding)
    if c.effect is None:
        finished = len(shared_tasks(finding.baseline, finding.arm))
        if not finished:
            return f"No task has finished in both {finding.baseline.name} and {finding.arm.name}."
        if finished < MIN_TASKS:  # Grading would not help, so do not suggest that it would.
            return f"Too few tasks for a verdict ({finished}, and it takes {MIN_TASKS} or more)."
        if c.metric == GRADE:
            return "No verdict yet: no task is graded in both arms."
        return f"No verdict on {noun}: the figures are unknown."
    if c.withheld and c.metric == GRADE:
        return f"No verdict on grades yet: {c.withheld}."
    if c.withheld:
        claim = "verdict" if c.withheld == COUNTED_DIFFERENTLY else "saving"
        return f"{_change(finding, c.effect)}, but that is no {claim}: {c.withheld}."
    if c.verdict in ("better", "worse"):
        return f"{_change(finding, c.effect)}."
    plan = ""
    if c.tasks_needed and c.detectable is not None:
        plan = f"; about {c.tasks_needed:,} tasks would detect {amount(c.detectable, c)}"
    if c.verdict == "too_few_tasks":
        return f"Too few tasks for a verdict on {noun} ({c.tasks}, and it takes {MIN_TASKS} or more){plan}."
    return f"No detectable difference in {noun}{plan}."


def _aside(finding: Finding) -> str:
    c = finding.comparison
    if c.effect is None:
        return ""
    if c.verdict == "too_few_tasks":
        before, after = totals(finding)
        did = f"scored {after}" if c.metric == GRADE else f"used {after} tokens"
        return f"In total {finding.arm.name} {did}, and {finding.baseline.name} {before}."
    if c.verdict == "unclear" and not c.withheld:
        return f"No detectable difference in {_noun(finding)}."
    return sentence(finding)


def _noun(finding: Finding) -> str:
    return _NOUNS.get(finding.metric.name, finding.metric.label)


def _change(finding: Finding, effect: float) -> str:
    c, name, noun = finding.comparison, finding.arm.name, _noun(finding)
    rose = effect > (c.scale == "ratio")
    bounds = interval(c, signed=False)
    remark = f"95%: {bounds}" if bounds else "the same on every task"
    size, ending = amount(effect, c), f"({remark})" if c.primary else f"({remark}; exploratory)"
    direction = "higher" if rose else "lower"
    if c.metric == GRADE:
        return f"Grades were {size} {direction} with {name} than with {finding.baseline.name} {ending}"
    opening = "On a typical task" if c.scale == "ratio" else "On average"
    if c.unit in _CHANGES:
        return f"{opening} {name} {_CHANGES[c.unit][rose].format(size, noun=noun)} {ending}"
    return f"{opening} {name} was {size} {direction} in {noun} {ending}"


def cache_split(finding: Finding) -> str:
    """Says both, when cached and uncached tokens point opposite ways. Cached ones cost far less."""
    tasks = shared_tasks(finding.baseline, finding.arm)
    before, after = finding.baseline.on(tasks), finding.arm.on(tasks)
    changes = []
    for metric in ("cache_read_tokens", "uncached_tokens"):
        was, now = mean(before, metric), mean(after, metric)
        if was is None or now is None or was == now:
            return ""
        size = f"{_hundredths(abs(now / was - 1))}%" if was else format_figure(total(after, metric), "tokens")
        changes.append((now > was, f"{size} {'more' if now > was else 'fewer'}"))
    (cached_rose, cached), (uncached_rose, uncached) = changes
    if cached_rose == uncached_rose:
        return ""
    return f"In total {finding.arm.name} used {cached} cached tokens but {uncached} uncached tokens."


def _nested(finding: Finding) -> str:
    """An arm's token totals leave out any model inside its tools, which would flatter it."""
    tokens = total(finding.arm.sessions, "nested_tokens")
    if not tokens or total(finding.arm.sessions, TOKENS) is None:
        return ""
    return f"A model inside its tools used {tokens:,.0f} tokens besides."


def reason(finding: Finding) -> str:
    """Why a comparison has no verdict or no interval, where the figures do not say so themselves."""
    c = finding.comparison
    if c.withheld:
        return c.withheld
    if c.verdict == "too_few_tasks":
        return f"{plural(c.tasks, 'task')} with figures"
    if c.differing < MIN_TASKS:
        return f"only {c.differing} of {c.tasks:,} tasks differ" if c.differing else "no task differs"
    return "" if c.low is not None else "the same on every task"
