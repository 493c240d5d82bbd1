"""A task with its expectations, and a session's figures."""

from collections.abc import Sequence

from armlab.engine.analysis.figures import GRADE, figure
from armlab.engine.core.events import Detail
from armlab.engine.core.metrics import Metric, format_figure
from armlab.engine.core.task import Task
from armlab.engine.store.records import Grade, SessionRecord
from armlab.tui.drawing.code import diff, listing
from armlab.tui.drawing.markdown import markdown
from armlab.tui.drawing.rows import row, spread, unwrapped, wrap
from armlab.tui.drawing.sheet import Sheet
from armlab.tui.drawing.states import STATES


def draw_task(sheet: Sheet, task: Task) -> None:
    sheet.line((f"{task.id} {task.title}".strip(), "primary bold"), (f"  {task.category}", "muted"))
    sheet.text(unwrapped(task.prompt))
    draw_expectations(sheet, task)


def draw_expectations(sheet: Sheet, task: Task, *, plants: bool = False) -> None:
    if task.reference:
        sheet.label("Canonical answer")
        sheet.add(markdown(unwrapped(task.reference), sheet.width))
    draw_fix(sheet, task)
    for name, items in (
        ("Inputs", tuple(each.path for each in task.inputs)),
        ("Relevant files", task.files),
        ("Search terms", task.terms),
        ("Fact checks (screening only)", task.fact_checks),
        ("Shard", tuple(map(str, task.scope))),
    ):
        if items:
            sheet.label(name)
            for item in items:
                sheet.bullet(item, "accent")
    for plant in task.plants if plants else ():
        sheet.label(f"Plant: {plant.archetype} at {plant.span}")
        sheet.add(listing(plant.diff, "diff", sheet.width))


def draw_fix(sheet: Sheet, task: Task) -> None:
    if task.fix:
        sheet.label("The real fix")
        sheet.add(diff(task.fix, sheet.width))


def draw_findings(sheet: Sheet, findings: Sequence[Detail]) -> None:
    if findings:
        sheet.label("Findings, as scored")
    for finding in findings:
        state = STATES["hit" if finding.passed else "miss"]
        remark = (f"{finding.remark}  ", state.role)
        sheet.line(
            remark, (finding.name, "" if finding.passed else "muted"), bullet=(f"{state.glyph} ", state.role)
        )


def draw_grades(sheet: Sheet, grades: Sequence[Grade]) -> None:
    for grade in grades:
        ruling = STATES[grade.ruling].row if grade.ruling else [("↶ withdrawn", "muted")]
        who = f" judge {grade.grader}" if grade.judge else f" {grade.grader}"
        if grade.ruling and not grade.blind:
            who += ", not blind"
        sheet.add(wrap([*ruling, *row((who, "muted"))], sheet.width))
        ticks = (f"{number} {'✓' if met else '✗'}" for number, met in enumerate(grade.criteria, 1))
        sheet.text(f"criteria: {'  '.join(ticks)}" if grade.criteria else "", "muted", 2)
        sheet.text(", ".join(grade.marks), "warn", 2)
        sheet.text(grade.note, "italic", 2)


def draw_figures(sheet: Sheet, record: SessionRecord, metrics: Sequence[Metric]) -> None:
    """Only the kind's own metrics, whose labels carry their caveats."""
    lines = [
        (metric.label, figure(record.value(metric.name), metric, [record]))
        for metric in metrics
        if metric.name != GRADE and metric.name in record.metrics
    ]
    lines += [
        (f"calls of {name.removeprefix('calls.')}", format_figure(value, "count"))
        for name, value in record.metrics.items()
        if name.startswith("calls.")
    ]
    if lines:
        sheet.label("Figures (~ is a tiktoken estimate)" if record.estimated else "Figures")
    width = min(sheet.width, 52)
    for label, value in lines:
        *above, last = wrap(row((label, "muted")), width - len(value) - 1)
        sheet.add([*above, spread(last, row(value), width)])
