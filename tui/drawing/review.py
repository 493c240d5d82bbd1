"""A task under review: what it expects, and where that came from. Whatever the task has is drawn."""

from armlab.engine.core.task import Task
from armlab.tui.drawing.code import diff
from armlab.tui.drawing.rows import unwrapped
from armlab.tui.drawing.sheet import Sheet

_DIFF_ROLES = {"+": "good", "-": "bad", "@": "faint"}


def draw_expected(sheet: Sheet, task: Task) -> None:
    for name in task.names or ():
        path, colons, function = name.rpartition("::")
        sheet.line((path + colons, "muted"), (function, "accent bold"), bullet=("• ", "faint"))
    if task.names == ():
        sheet.line(("none", "accent bold"), (": there is nothing to name", "muted"))
    for test in task.tests.fail_to_pass if task.tests else ():
        sheet.line((test, "accent"), (" passes", "muted"), bullet=("• ", "faint"))
    for criterion in task.criteria:
        sheet.bullet(criterion)
    if task.answer and not (task.mined_from and task.names is not None):  # which only says the names again
        sheet.text(unwrapped(task.answer))
    if not task.reference:
        sheet.text("Nothing says what a good answer is.", "warn")


def draw_evidence(sheet: Sheet, task: Task) -> None:
    is_diff = False
    for line in task.evidence.split("\n") if task.evidence else ():
        is_diff = is_diff or line.startswith("@@")
        sheet.text(line or " ", _DIFF_ROLES.get(line[:1], "") if is_diff else "")
    for label, patch in (("The real fix", task.fix), ("Its tests", task.tests.patch if task.tests else "")):
        if patch:
            sheet.label(label)
            sheet.add(diff(patch, sheet.width))
    if task.files and not task.evidence:
        sheet.label("Relevant files")
        for file in task.files:
            sheet.bullet(file, "accent")
    if not sheet.height:
        sheet.text("This task gives none.", "muted")
