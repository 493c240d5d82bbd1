"""Waiting for a trial, and reading it."""

import asyncio
from functools import partial
from typing import TYPE_CHECKING

from armlab.engine.core.errors import ArmlabError
from armlab.engine.core.protocols import Progress
from armlab.engine.store.store import Store
from armlab.tui.context import LabContext
from armlab.tui.drawing.blocks import ALERT, draw_blocks
from armlab.tui.drawing.problems import in_lab_words
from armlab.tui.drawing.sheet import Sheet
from armlab.tui.widgets.dialogs import Busy, Option, Question

if TYPE_CHECKING:
    from armlab.engine.reports.report import Report


class TrialDialog(Question):
    AUTO_FOCUS = "Fitted"  # so that the arrows scroll it
    share = 0.6

    def key_enter(self) -> None:
        self.on_row_list_selected()


async def _wait(store: Store, run_id: str, progress: Progress) -> "Report":
    from armlab.engine.reports.build import build_report

    try:
        while (run := store.runs.get(run_id)).live:
            progress(run.activity or f"{run.finished} of {run.planned} sessions have ended")
            await asyncio.sleep(0.1)
    except asyncio.CancelledError:
        store.runs.ask(run_id, "cancel")
        raise
    report = build_report(store, run_id)
    _ = report.blocks  # they are made on first use, which must be off the screen's thread
    return report


def _draw(sheet: Sheet, report: "Report") -> None:
    is_sound = report.results.run.status == "done" and not report.checks
    sheet.line((report.headline, "bold"), bullet=("✓ ", "good bold") if is_sound else ALERT)
    for alert in report.alerts:
        sheet.line((in_lab_words(alert), "warn"), bullet=ALERT)
    draw_blocks(sheet, report.section.blocks)
    sheet.stops.clear()  # nothing opens from here


async def try_one_task(lab: LabContext, run: str) -> bool:
    """Of a trial that was just launched. True if the user then wants the whole run. Raises ArmlabError."""
    report = await lab.push_screen_wait(Busy("Trying one task", partial(_wait, lab.store, run)))
    if isinstance(report, ArmlabError):
        raise report
    if report is None:
        lab.tell("The trial was cancelled.")
        return False
    options = Option("s", "Go on to the whole run"), Option("n", "Go back, to change something")
    heading = f"Trial · {report.subtitle}"
    return await lab.push_screen_wait(TrialDialog(heading, partial(_draw, report=report), *options)) == "s"
