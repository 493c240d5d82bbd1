"""Results: the scoreboard of a run, or of two, and its report, with the sessions behind each figure."""

import asyncio
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from textual import work
from textual.app import ComposeResult
from textual.containers import Container, Vertical

from armlab.engine.core.errors import ArmlabError
from armlab.engine.grading.gradable import graded, has_pairs
from armlab.tui.drawing.blocks import draw_blocks
from armlab.tui.drawing.folds import Fold, Folds
from armlab.tui.drawing.problems import draw_problem
from armlab.tui.drawing.rows import row
from armlab.tui.drawing.scoreboard import Scoreboard, draw_headline, draw_labels
from armlab.tui.drawing.sheet import Sheet
from armlab.tui.keys import bind, group
from armlab.tui.screens.base import TALL, WIDE, LabScreen
from armlab.tui.screens.judge_dialogs import judge
from armlab.tui.screens.save_dialog import FORMATS, save_report
from armlab.tui.screens.session_list import SessionListScreen
from armlab.tui.widgets.document import Document, Fitted
from armlab.tui.widgets.lists import RowList
from armlab.tui.widgets.matrix import TaskMatrix

if TYPE_CHECKING:
    from armlab.engine.reports.report import Report
    from armlab.engine.reports.task_matrix import TaskResult


class ResultsScreen(LabScreen):
    BINDINGS = bind(*group("results"), "grade.judge")
    AUTO_FOCUS = "#matrix"
    view = "results"

    def __init__(self, run: str, baseline: str | None = None) -> None:
        super().__init__()
        self.run = run
        self.baseline = baseline
        self.verdict = Fitted(lambda sheet: sheet.line(("Working out the figures…", "muted")), id="verdict")
        self.matrix = TaskMatrix()
        self.page = Document(id="report")
        self.contents = RowList[tuple[int, str]](lambda part, _: row(part[1]), id="contents")
        self.labels = Document(id="labels")
        self.report: Report | None = None
        self._scoreboard: Scoreboard | None = None
        self._folds = Folds()
        self._awaits_plot = False  # a hidden page has none until it is drawn
        self._building = False
        self._state: object = None

    @property
    def _on_figures(self) -> bool:
        return self.has_class("-figures")

    @property
    def key_labels(self) -> dict[str, str]:
        selects: dict[object, str] = {self.matrix: "Why", self.verdict: "Fold", self.page: "Sessions"}
        labels = {"move.select": selects.get(self.focused, "")}
        if self.report and has_pairs(self.report.results.manifest):
            labels["go.pairs"] = "Pairs"
        if self._on_figures:
            return labels | {"results.figures": "Scoreboard"}
        return labels | {"results.previous_part": "", "results.next_part": ""}

    def compose_body(self) -> ComposeResult:
        with Container(id="results"):
            with Vertical(id="scoreboard"):
                yield self.verdict
                yield self.matrix
            with Vertical(id="beside"):
                yield self.contents
                yield self.labels
            yield self.page

    def on_mount(self) -> None:
        self.verdict.share = 0.55
        self.contents.name_panel("Contents")
        self.labels.name_panel("What these figures are")
        self.watch(self.page, "scroll_y", self._scrolled)
        self.every(2, self._look)

    def on_resize(self) -> None:
        self.verdict.redraw()
        self.set_class(0 < len(self.matrix.items) <= self.size.height - 21, "-few")

    def on_screen_resume(self) -> None:
        with suppress(ArmlabError):  # the timer explains it
            self._look()

    def _look(self) -> None:
        """A large run's report is slow to make, so it is made again only when something has changed."""
        store = self.lab.store
        state = store.runs.get(self.run), store.grades.revision()
        if state != self._state and not self._building:
            self._state = state
            self._rebuild()

    def _build(self) -> tuple["Report", Scoreboard, list["TaskResult"]]:
        from armlab.engine.reports.task_matrix import task_matrix
        from armlab.engine.reports.two_runs import compare_runs

        store = self.lab.store
        if self.baseline:
            report = compare_runs(store, self.baseline, self.run)
        else:
            report = self.lab.summaries.report(store.runs.get(self.run))
        _ = report.blocks  # they are made on first use, which must be off the screen's thread
        return report, Scoreboard(report), task_matrix(report)

    @work(group="report")
    async def _rebuild(self) -> None:
        if self._building:
            return
        self._building = True
        try:
            report, self._scoreboard, tasks = await asyncio.to_thread(self._build)
        except ArmlabError as error:
            self.verdict.show(partial(draw_problem, error=error))
            return
        finally:
            self._building = False
        first, self.report = not self.report, report
        name = "" if self.baseline else report.results.run.name
        self.verdict.name_panel(f"{name} · {report.title}" if name else report.title, report.subtitle)
        self.page.name_panel("Figures")
        self.labels.show(partial(draw_labels, report=report))
        self.matrix.fill(report, tasks)
        if first:
            self.verdict.show(self._draw_verdict)
            self.page.show(self._draw)
        else:
            self.page.redraw()
        self.on_resize()
        self.refresh_bindings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action == "judge":
            return bool(self.report and graded(self.report.results.manifest))
        if action == "caveats":
            return not self._on_figures
        return action not in ("save", "plots") or self.report is not None

    def on_document_selected(self, selected: Document.Selected) -> None:
        if isinstance(selected.value, Fold):
            self._folds.flipped ^= {selected.value}
            self.verdict.redraw()
        elif self.report and isinstance(selected.value, tuple):
            wanted = set(selected.value)
            records = [each for results in self.report.runs for each in results.sessions if each.id in wanted]
            with self.lab.explaining():
                records = records or self.lab.store.sessions.many(selected.value)  # of another run
                if len(records) == 1:
                    self.lab.open_sessions(records)
                elif records:
                    self.app.push_screen(SessionListScreen(records))

    def _draw_verdict(self, sheet: Sheet) -> None:
        if self._scoreboard:
            self._scoreboard.draw(sheet, self._folds, is_tall=self.size.height >= TALL)

    def _draw(self, sheet: Sheet) -> None:
        if self.report:
            if self._on_figures:
                draw_headline(sheet, self.report, labels=self.size.width < WIDE)
            draw_blocks(sheet, self.report.blocks)
            if self._awaits_plot:
                self._awaits_plot = False
                self.call_after_refresh(self._show_next_plot)
            self.contents.show(sheet.headings)
            self.contents.styles.height = len(sheet.headings) + 2

    def _scrolled(self, y: float) -> None:
        """The contents follow the page, but for the last parts, which cannot reach its top."""
        part = self.contents.current
        if part and min(part[0], self.page.max_scroll_y) != y:
            self.contents.show(self.contents.items, sum(top <= y + 2 for top, _ in self.contents.items) - 1)

    def on_row_list_moved(self, moved: RowList.Moved) -> None:
        part = self.contents.current
        if part and moved.source is self.contents:
            self._show_part(part[0])

    def _show_part(self, top: int) -> None:
        self.page.scroll_to(y=top, animate=False, force=True)
        self.page.land_below(top)

    def on_row_list_selected(self, selected: RowList.Selected) -> None:
        if selected.source is self.contents:
            self.page.focus()
        elif self.report:
            self._open_task(self.report)

    @work(exclusive=True)
    async def _open_task(self, report: "Report") -> None:
        from armlab.tui.screens.task import TaskScreen, may_unmask

        tasks, at = self.matrix.items, self.matrix.cursor
        if await may_unmask(report):
            self.app.push_screen(TaskScreen(report, tasks, at, self._point_at))

    def _point_at(self, result: "TaskResult") -> None:
        ids = [each.task.id for each in self.matrix.items]
        if result.task.id in ids:
            self.matrix.show(self.matrix.items, ids.index(result.task.id))

    def action_figures(self) -> None:
        self.toggle_class("-figures")
        self.set_focus(self.page if self._on_figures else self.matrix)
        self.page.redraw()
        self.refresh_bindings()

    def action_plots(self) -> None:
        if self._on_figures or self.size.width >= WIDE:
            self._show_next_plot()
        else:
            self._awaits_plot = True
            self.action_figures()

    def _show_next_plot(self) -> None:
        plots = self.page.sheet.plots
        if not plots:
            self.lab.tell("This report has no plots.")
            return
        later = [top for top in plots if min(top, self.page.max_scroll_y) > self.page.scroll_y]
        self._show_part((later or plots)[0])

    def action_caveats(self) -> None:
        self._folds.flip_all()
        self.verdict.redraw()

    def action_turn(self, way: int) -> None:
        if self.page.display:
            self.contents.action_step(way)
        else:
            self.action_figures()

    def action_back(self) -> None:
        if self._on_figures:
            self.action_figures()
        else:
            super().action_back()

    @work(exclusive=True)
    async def action_judge(self) -> None:
        with self.lab.explaining():
            await judge(self.lab, self.run)
        self._rebuild()

    @work(exclusive=True)
    async def action_save(self) -> None:
        await save_report(self.lab, self.run, self._rendered)

    def _rendered(self, ending: str) -> str:
        from armlab.engine.reports.render import render

        return render(self.report, FORMATS[ending], self.lab.store) if self.report else ""

    def to_copy(self) -> tuple[str, str]:
        return "the report as Markdown", self._rendered(".md")
