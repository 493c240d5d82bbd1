"""An error's cause and fix, as the lab words them."""

from armlab.engine.core.errors import ArmlabError
from armlab.tui.drawing.sheet import Sheet


def advice(error: ArmlabError) -> str:
    """The error's fix, as it applies in the lab, which cannot see a variable set after it opened."""
    return f"{error.fix} Reopen the lab after an export." if "`export " in error.fix else error.fix


def draw_problem(sheet: Sheet, error: ArmlabError) -> None:
    for line in error.cause.strip().split("\n")[:50]:
        sheet.line((line, "bad"), bullet=("! ", "bad bold"))
    sheet.text(advice(error), indent=2)
