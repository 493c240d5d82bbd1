"""A report's verdicts in a word each: what the lab's scoreboard and its list of runs lead with."""

from collections import Counter
from dataclasses import dataclass

from armlab.engine.analysis.comparisons import Finding, shared_tasks
from armlab.engine.analysis.figures import GRADE, GRADE_METRICS
from armlab.engine.core.blocks import Badge
from armlab.engine.reports import caveats, wording
from armlab.engine.reports.build import qualify
from armlab.engine.reports.headline import headline
from armlab.engine.reports.report import Report
from armlab.engine.store.records import PREFERENCE

BLOCKED = Badge("blocked", "bad")
_VERDICTS = {
    "better": Badge("better", "good"),
    "worse": Badge("worse", "bad"),
    "unclear": Badge("unclear", "open"),
    "too_few_tasks": Badge("too few tasks", "open"),
}
_WORST_FIRST = ("bad", "good", "open", "none")


@dataclass(frozen=True)
class Standing:
    """One arm against its baseline, on the primary metric."""

    badge: Badge
    arm: str
    baseline: str
    effect: str  # empty if it has no figure, or one that must not be quoted
    sentences: str  # its part of the headline


def standings(report: Report) -> list[Standing]:
    return [
        Standing(
            _badge(finding),
            finding.arm.name,
            finding.baseline.name,
            _effect(finding),
            headline([each for each in report.findings if each.arm is finding.arm]),
        )
        for finding in report.findings
        if finding.comparison.primary and (finding.baseline.sessions or finding.arm.sessions)
    ]


def _badge(finding: Finding) -> Badge:
    c = finding.comparison
    if finding.blocked_by:
        return BLOCKED
    if c.effect is None and shared_tasks(finding.baseline, finding.arm):
        return Badge("not graded" if c.metric in (*GRADE_METRICS, PREFERENCE) else "no figures", "none")
    if c.no_worse and c.verdict == "unclear" and not c.withheld:
        return Badge("no worse", "good")
    return _VERDICTS[c.verdict]


def _effect(finding: Finding) -> str:
    c = finding.comparison
    if c.effect is None or finding.blocked_by or c.withheld:
        return ""
    bounds = wording.interval(c)
    effect = f"{finding.metric.label} {wording.amount(c.effect, c, signed=True)}"
    return f"{effect} ({bounds})" if bounds else effect


def reservations(report: Report) -> str:
    """The caveats that could overturn a verdict, or that say whose it is. They are never folded away."""
    graded = any(metric.name == GRADE for metric in report.metrics)
    remarks = [qualify("", report.runs, report.sides, graded=graded).strip(" []")]
    if any(results.run.stopped_early for results in report.runs):
        remarks.append("stopped early, so the estimate runs high")
    if any(session.judged for side in report.sides for session in side.sessions):
        remarks.append("model-labelled")
    return "; ".join(filter(None, remarks))


def overall(report: Report) -> Badge:
    """The whole run's outcome."""
    badges, own = [standing.badge for standing in standings(report)], report.section.badge
    if BLOCKED in badges or (report.blocking and not badges):
        return BLOCKED
    if own and (not badges or report.section.headline or own.tone == "bad"):
        return own
    if not badges:
        return Badge("one arm" if any(side.sessions for side in report.sides) else "no result", "none")
    counts = Counter(sorted(badges, key=lambda badge: _WORST_FIRST.index(badge.tone)))
    first = next(iter(counts))
    text = first.text if len(counts) == 1 else ", ".join(f"{n} {badge.text}" for badge, n in counts.items())
    if first.tone in ("good", "bad") and _is_provisional(report):
        text += " so far"
    elif first.tone in ("good", "bad") and report.metrics[0].name != GRADE:
        text += f" in {report.metrics[0].label}"
    return Badge(text, first.tone)


def _is_provisional(report: Report) -> bool:
    return bool(caveats.unfinished(report.results)) or "provisional" in reservations(report)
