"""Results: the report of a run, or of two, with the sessions behind each figure."""

import asyncio
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from textual import work
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical

from armlab.engine.core.errors import ArmlabError, InputError
from armlab.engine.grading.gradable import graded, has_pairs
from armlab.engine.system.paths import write_atomically
from armlab.tui.drawing.blocks import ALERT, BLOCKED, draw_blocks
from armlab.tui.drawing.problems import draw_problem
from armlab.tui.drawing.rows import prose, row
from armlab.tui.drawing.sheet import Sheet
from armlab.tui.keys import bind, group
from armlab.tui.screens.base import WIDE, LabScreen
from armlab.tui.screens.judge_dialogs import judge
from armlab.tui.screens.session_list import SessionListScreen
from armlab.tui.widgets.dialogs import Field, Form, Option, Paths, confirm
from armlab.tui.widgets.document import Document
from armlab.tui.widgets.lists import RowList

if TYPE_CHECKING:
    from armlab.engine.reports.report import Report

_FORMATS = {".html": "html", ".md": "markdown", ".json": "json", ".csv": "csv", ".txt": "text"}


def draw_report(sheet: Sheet, report: "Report", *, labels: bool) -> None:
    sheet.headings.append((0, "Verdict"))
    for message in report.blocking:
        sheet.line((f"Blocked: {message}", "bad"), bullet=BLOCKED)
    if report.blocking:
        sheet.gap()
    for line in report.headline.split("\n"):
        sheet.add(prose(line, sheet.width, "bold", [("▌ ", "accent")]))
    sheet.text(report.subtitle, "muted", 2)
    sheet.gap()
    for alert in report.other_alerts:
        sheet.line((alert, "warn"), bullet=ALERT)
    if labels:
        sheet.text(" ".join(report.labels), "muted")
    draw_blocks(sheet, report.blocks)


def draw_labels(sheet: Sheet, report: "Report") -> None:
    for label in report.labels:
        sheet.bullet(label, "muted")


class ResultsScreen(LabScreen):
    BINDINGS = bind(*group("results"), "grade.judge")
    AUTO_FOCUS = "#report"
    view = "results"

    def __init__(self, run: str, baseline: str | None = None) -> None:
        super().__init__()
        self.run = run
        self.baseline = baseline
        self.page = Document(lambda sheet: sheet.line(("Working out the figures…", "muted")), id="report")
        self.contents = RowList[tuple[int, str]](lambda part, _: row(part[1]), id="contents")
        self.labels = Document(id="labels")
        self.report: Report | None = None
        self._building = False

    @property
    def key_labels(self) -> dict[str, str]:
        return {"move.select": "Sessions", "go.pairs": "Pairs" if self._has_pairs else ""}

    @property
    def _has_pairs(self) -> bool:
        return bool(self.report and has_pairs(self.report.results.manifest))

    def compose_body(self) -> ComposeResult:
        with Horizontal():
            with Vertical(id="beside"):
                yield self.contents
                yield self.labels
            yield self.page

    def on_mount(self) -> None:
        self.contents.name_panel("Contents")
        self.labels.name_panel("What these figures are")
        self.watch(self.page, "scroll_y", self._scrolled)
        self.every(2, self._look)

    def on_screen_resume(self) -> None:
        self._rebuild()

    def _look(self) -> None:
        if self.report and self.lab.store.runs.get(self.run) != self.report.results.run:
            self._rebuild()

    def _build(self) -> "Report":
        from armlab.engine.reports.build import build_report
        from armlab.engine.reports.two_runs import compare_runs

        store = self.lab.store
        report = (
            compare_runs(store, self.baseline, self.run) if self.baseline else build_report(store, self.run)
        )
        _ = report.blocks  # they are made on first use, which must be off the screen's thread
        return report

    @work(group="report")
    async def _rebuild(self) -> None:
        if self._building:
            return
        self._building = True
        try:
            first, self.report = not self.report, await asyncio.to_thread(self._build)
        except ArmlabError as error:
            self.page.show(partial(draw_problem, error=error))
            return
        finally:
            self._building = False
        report = self.report
        self.page.name_panel(report.title)
        self.labels.show(lambda sheet: draw_labels(sheet, report))
        if first:
            self.page.show(self._draw)
        else:
            self.page.redraw()
        self.refresh_bindings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action == "judge":
            return bool(self.report and graded(self.report.results.manifest))
        return action != "save" or self.report is not None

    def on_document_selected(self, selected: Document.Selected) -> None:
        if self.report and isinstance(selected.value, tuple):
            wanted = set(selected.value)
            records = [each for results in self.report.runs for each in results.sessions if each.id in wanted]
            with self.lab.explaining():
                records = records or self.lab.store.sessions.many(selected.value)  # of another run
                if len(records) == 1:
                    self.lab.open_sessions(records)
                elif records:
                    self.app.push_screen(SessionListScreen(records))

    def _draw(self, sheet: Sheet) -> None:
        if self.report:
            draw_report(sheet, self.report, labels=self.size.width < WIDE)
            self.contents.show(sheet.headings)
            self.contents.styles.height = len(sheet.headings) + 2

    def _scrolled(self, y: float) -> None:
        """The contents follow the page, but for the last parts, which cannot reach its top."""
        part = self.contents.current
        if part and min(part[0], self.page.max_scroll_y) != y:
            self.contents.show(self.contents.items, sum(top <= y + 2 for top, _ in self.contents.items) - 1)

    def on_row_list_moved(self) -> None:
        if part := self.contents.current:
            self.page.scroll_to(y=part[0], animate=False)
            self.page.land_below(part[0])

    def on_row_list_selected(self) -> None:
        self.page.focus()

    def action_turn(self, way: int) -> None:
        self.contents.action_step(way)

    @work(exclusive=True)
    async def action_judge(self) -> None:
        with self.lab.explaining():
            await judge(self.lab, self.run)
        self._rebuild()

    @work(exclusive=True)
    async def action_save(self) -> None:
        endings = ", ".join(_FORMATS)
        field = Field("File", f"armlab-{self.run}.html", suggester=Paths())
        form = Form("Save the report", f"Its ending sets the format: {endings}.", field)
        typed = await self.app.push_screen_wait(form)
        if not typed or not typed[0]:
            return
        with self.lab.explaining():
            try:
                path = Path(typed[0]).expanduser()
                if path.suffix not in _FORMATS:
                    raise InputError(f"'{path.name}' names no format.", f"End it in one of: {endings}.")
                options = Option("n", "Keep it"), Option("y", "Replace")
                if not path.exists() or await confirm("It exists", f"Replace {path}?", *options):
                    text = await asyncio.to_thread(self._rendered, path.suffix)
                    await asyncio.to_thread(write_atomically, path, text.encode())
                    self.lab.tell(f"Saved {path}.")
            except (OSError, RuntimeError, ValueError) as error:
                raise InputError(f"Cannot write {typed[0]}: {error}.", "Choose another file.") from None

    def _rendered(self, ending: str) -> str:
        from armlab.engine.reports.render import render

        return render(self.report, _FORMATS[ending], self.lab.store) if self.report else ""

    def to_copy(self) -> tuple[str, str]:
        return "the report as Markdown", self._rendered(".md")
