"""Comparisons and task classes as blocks."""

from collections.abc import Iterator, Sequence

from armlab.engine.analysis.comparisons import Comparison, Finding
from armlab.engine.analysis.figures import some_names
from armlab.engine.analysis.task_classes import Classes, tasks_by_class
from armlab.engine.core.blocks import Block, Cell, Interval, Intervals, Paragraph, Table
from armlab.engine.reports import wording
from armlab.engine.reports.headline import worst_case
from armlab.engine.stats.thresholds import MIN_TASKS


def verdict_blocks(findings: Sequence[Finding], classes: Classes) -> Iterator[Block]:
    """`findings` are those of one arm, the primary one first."""
    first = findings[0]
    known = [finding for finding in findings if finding.comparison.effect is not None]
    if not known:
        return
    title = f"{first.arm.name} against {first.baseline.name}"
    behind = first.baseline.ids + first.arm.ids
    ratios = any(finding.comparison.scale == "ratio" for finding in known)
    note = (
        "A percentage is the change on a typical task; other effects are mean differences. " if ratios else ""
    )
    if all(finding.comparison.verdict == "too_few_tasks" for finding in known):
        columns = ("metric", f"{first.baseline.name} total", f"{first.arm.name} total", "effect")
        note += (
            f"No verdicts: with fewer than {MIN_TASKS} tasks, even an arm that wins them all "
            "could have done so by chance."
        )
        yield Table(title, columns, tuple(_row(finding, behind) for finding in known), note=note)
    else:
        note += "Bars are 95% intervals, and the upright line is no effect. Totals read baseline → arm."
        looks = first.comparison.looks
        if looks > 1:
            note += f" p is multiplied by {looks} looks, and the intervals are widened to match."
        tested = (finding.comparison for finding in known)
        if any(c.p is not None and min(1.0, c.p * looks) != c.p_adjusted for c in tested):
            note += " p is corrected for the number of arms (Holm), and the intervals are not."
        most = max(finding.comparison.tasks for finding in known)
        yield Intervals(title, tuple(_interval(finding, behind, most) for finding in known), note)
    if outlook := _outlook(first):
        yield Paragraph(outlook)
    if classes:
        yield _classes(first, classes)


def _outlook(finding: Finding) -> str:
    """The primary metric's worst case, and what a verdict would take."""
    c, sentences = finding.comparison, []
    if c.withheld:
        return ""
    if c.worst_case is not None:
        sentences.append(f"In {finding.metric.label} with {finding.arm.name}, {worst_case(c)}.")
    if c.tasks_needed_range and c.detectable is not None:
        tasks = wording.task_range(c.tasks_needed_range).capitalize()
        sentences.append(f"{tasks} would detect {wording.amount(c.detectable, c)}.")
    return " ".join(sentences)


def _label(finding: Finding) -> str:
    return finding.metric.label + (" (primary)" if finding.comparison.primary else "")


def _effect(c: Comparison) -> str:
    return "unknown" if c.effect is None else wording.amount(c.effect, c, signed=True)


def _row(finding: Finding, behind: tuple[str, ...]) -> tuple[Cell | str, ...]:
    before, after = wording.totals(finding)
    return (
        _label(finding),
        Cell(before, finding.baseline.ids),
        Cell(after, finding.arm.ids),
        Cell(_effect(finding.comparison), behind),
    )


def _interval(finding: Finding, behind: tuple[str, ...], most_tasks: int) -> Interval:
    c = finding.comparison
    caption = f"{c.verdict.replace('_', ' ')}: {_effect(c)}"
    if bounds := wording.interval(c):
        caption += f" ({bounds})"
    details = [" → ".join(wording.totals(finding))]
    if c.differing >= MIN_TASKS and c.p_adjusted is not None:
        details.append(wording.p_text(c.p_adjusted))
    if MIN_TASKS <= c.tasks < most_tasks:
        details.append(f"{c.tasks:,} tasks")
    if why := wording.reason(finding):
        details.append(why)
    return Interval(_label(finding), c.effect, c.low, c.high, c.scale, "; ".join([caption, *details]), behind)


def _classes(finding: Finding, classes: Classes) -> Paragraph:
    helped, same, hurt = tasks_by_class(classes).values()
    text = (
        f"Tasks by {finding.metric.label} with {finding.arm.name}: (a) {len(helped):,} helped, "
        f"(b) {len(same):,} no difference, (c) {len(hurt):,} hurt."
    )
    return Paragraph(text + (f" Hurt: {some_names(hurt, None)}." if hurt else ""))
