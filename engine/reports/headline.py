"""The headline: for each arm, what was seen and what is not ruled out, in two sentences at most."""

from collections.abc import Sequence

from armlab.engine.analysis.comparisons import (
    COUNTED_DIFFERENTLY,
    NOT_INTERLEAVED,
    Comparison,
    Finding,
    shared_tasks,
)
from armlab.engine.analysis.figures import GRADE, mean, total
from armlab.engine.core.metrics import format_figure
from armlab.engine.reports.wording import TOKENS, amount, hundredths, interval, points, task_range, totals
from armlab.engine.stats.thresholds import MIN_TASKS
from armlab.engine.store.records import ANSWER_LENGTH, CRITERIA_MET, PREFERENCE

_NOUNS = {GRADE: "grades", TOKENS: "tokens"}
_CHANGES = {  # with the size of the change: when it fell, when it rose
    "tokens": ("used {} fewer {noun}", "used {} more {noun}"),
    "usd": ("cost {} less", "cost {} more"),
    "seconds": ("took {} less time", "took {} more time"),
}


def headline(findings: Sequence[Finding]) -> str:
    return "\n".join(headlines(findings))


def headlines(findings: Sequence[Finding]) -> list[str]:
    """For each arm, the primary metric and then the other half of the question: cost, or quality."""
    primaries = [finding for finding in findings if finding.comparison.primary]
    lines = []
    for first in primaries:
        second = (TOKENS,) if first.metric.name != TOKENS else (GRADE, PREFERENCE)
        others = [f for f in findings if f.arm is first.arm and f.metric.name in second][:1]
        asides = [*(_aside(other, first) for other in others), _cache_split(first), _nested(first)]
        text = f"{sentence(first)} {_as_sentence('; '.join(filter(None, asides)))}".strip()
        lines.append(f"{first.arm.arm}: {text}" if len(primaries) > 1 else text)
    return lines


def sentence(finding: Finding) -> str:
    return _as_sentence(_statement(finding))


def _as_sentence(clauses: str) -> str:
    """No clause starts with an arm's name, whose letters must stay as they are."""
    return f"{clauses[0].upper()}{clauses[1:].rstrip('.')}." if clauses else ""


def _statement(finding: Finding) -> str:
    c = finding.comparison
    if finding.blocked_by:  # Only the totals: "38% fewer tokens" would be quoted as a result.
        seen = "" if c.effect is None else f" ({' to '.join(totals(finding))})"
        return f"no verdict on {_noun(finding)}{seen}: the check {finding.blocked_by.id} blocks it"
    if c.effect is None:
        return _no_figures(finding)
    change, worst = _change(finding, c.effect), worst_case(c)
    if c.withheld:
        is_saving = finding.metric.better == "lower" and c.effect < (c.scale == "ratio")
        claim = (
            "saving" if is_saving and c.withheld not in (COUNTED_DIFFERENTLY, NOT_INTERLEAVED) else "verdict"
        )
        return f"{change}, but that is no {claim}: {c.withheld}"
    if c.verdict == "too_few_tasks":
        statement = f"too few tasks for a verdict ({c.tasks}, and it takes {MIN_TASKS} or more): {change}"
    elif c.verdict == "unclear" and not _is_level(c):
        statement = f"{change}; that could be chance"
    else:
        statement = change
    return f"{statement}, and {worst}" if worst else statement


def _no_figures(finding: Finding) -> str:
    finished = len(shared_tasks(finding.baseline, finding.arm))
    if not finished:
        return f"no task has finished in both {finding.baseline.name} and {finding.arm.name}"
    if finished < MIN_TASKS:  # Grading would not help, so do not suggest that it would.
        return f"too few tasks for a verdict ({finished}, and it takes {MIN_TASKS} or more)"
    if finding.metric.name in (GRADE, CRITERIA_MET):
        return "no verdict yet: no task is graded in both arms"
    if finding.metric.name == PREFERENCE:
        return "no verdict yet: no pair is compared"
    return f"no verdict on {_noun(finding)}: the figures are unknown"


def worst_case(c: Comparison) -> str:
    """What is not ruled out, with what that means for the margin. Empty where nothing bounds it."""
    if c.worst_case is None:
        if c.primary and c.verdict == "unclear" and c.high is not None and c.high > (c.scale == "ratio"):
            return f"a rise of {amount(c.high, c)} is not ruled out"
        return ""
    size = amount(c.worst_case, c)
    # The bound is one-sided, so it can clear zero where the verdict does not. It must not claim a gain then.
    gains = c.worst_case > 0 and c.verdict == "better"
    if c.margin is not None and c.no_worse:
        bound = f"a gain of {size}" if gains else f"a loss of {size}" if c.worst_case < 0 else "no loss"
        return f"it is no worse by {points(c.margin)} (at worst {bound})"
    if c.worst_case < 0:
        text = f"a loss of {size} is not ruled out"
    else:
        text = f"at worst it gains {size}" if gains else "at worst it loses nothing"
    if c.margin is None:
        return text
    if c.margin_tasks:
        return f"{text} (a margin of {points(c.margin)} needs {task_range(c.margin_tasks)})"
    return f"{text} (the margin of {points(c.margin)} is not established)"


def _aside(finding: Finding, first: Finding) -> str:
    c = finding.comparison
    if c.effect is None:
        return ""
    if finding.blocked_by:
        return _statement(finding)
    if c.verdict == "too_few_tasks" and c.metric == TOKENS:
        before, after = totals(finding)
        return f"in total {finding.arm.name} used {after} tokens, and {finding.baseline.name} {before}"
    if c.withheld and c.withheld == first.comparison.withheld:
        return f"{_change(finding, c.effect)}, which is no verdict either"
    return _statement(finding)


def _noun(finding: Finding) -> str:
    return _NOUNS.get(finding.metric.name, finding.metric.label)


def _is_level(c: Comparison) -> bool:
    return c.effect == (c.scale == "ratio")


def _change(finding: Finding, effect: float) -> str:
    c, name, noun = finding.comparison, finding.arm.name, _noun(finding)
    rose, size = effect > (c.scale == "ratio"), amount(effect, c)
    has_verdict = c.verdict in ("better", "worse")
    remarks = [" to ".join(totals(finding)).replace(".0/", "/")] if c.metric == GRADE else []
    if c.metric == PREFERENCE:
        remarks = [finding.metric.label, *_lengths(finding)]
    if has_verdict:
        bounds = interval(c, signed=False)
        remarks.append(f"95%: {bounds}" if bounds else "the same on every task")
        if not c.primary:
            remarks.append("exploratory")
    ending = f" ({'; '.join(remarks)})" if remarks else ""
    if c.metric == PREFERENCE and _is_level(c):
        return f"neither {name} nor {finding.baseline.name} was preferred{ending}"
    if c.metric == PREFERENCE:
        ahead, behind = (name, finding.baseline.name) if rose else (finding.baseline.name, name)
        return f"on balance {ahead} was preferred to {behind} by {size}{ending}"
    if _is_level(c):
        return f"there was no change in {noun} with {name}{ending}"
    direction = "higher" if rose else "lower"
    if c.metric == GRADE and has_verdict:
        return f"grades were {size} {direction} with {name} than with {finding.baseline.name}{ending}"
    if c.metric == GRADE:
        return f"grades {'rose' if rose else 'fell'} {size} with {name}{ending}"
    opening = "on a typical task" if c.scale == "ratio" else "on average"
    if c.unit in _CHANGES:
        return f"{opening} {name} {_CHANGES[c.unit][rose].format(size, noun=noun)}{ending}"
    return f"{opening} {name} was {size} {direction} in {noun}{ending}"


def _lengths(finding: Finding) -> list[str]:
    before, after = (mean(side.sessions, ANSWER_LENGTH) for side in (finding.baseline, finding.arm))
    if before is None or after is None:
        return []
    return [f"{finding.arm.name} wrote {after:,.0f} characters an answer against {before:,.0f}"]


def _cache_split(finding: Finding) -> str:
    """Says both, when cached and uncached tokens point opposite ways. Cached ones cost far less."""
    tasks = shared_tasks(finding.baseline, finding.arm)
    before, after = finding.baseline.on(tasks), finding.arm.on(tasks)
    changes = []
    for metric in ("cache_read_tokens", "uncached_tokens"):
        was, now = mean(before, metric), mean(after, metric)
        if was is None or now is None or was == now:
            return ""
        size = f"{hundredths(abs(now / was - 1))}%" if was else format_figure(total(after, metric), "tokens")
        changes.append((now > was, f"{size} {'more' if now > was else 'fewer'}"))
    (cached_rose, cached), (uncached_rose, uncached) = changes
    if cached_rose == uncached_rose:
        return ""
    return f"in total {finding.arm.name} used {cached} cached tokens but {uncached} uncached tokens"


def _nested(finding: Finding) -> str:
    """An arm's token totals leave out any model inside its tools, which would flatter it."""
    tokens = total(finding.arm.sessions, "nested_tokens")
    if not tokens or total(finding.arm.sessions, TOKENS) is None:
        return ""
    return f"a model inside its tools used {tokens:,.0f} tokens besides"
