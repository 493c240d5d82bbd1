"""The selected session: its question, its answer from the start, and what was expected."""

import time

from msgspec.structs import replace
from textual.app import ComposeResult
from textual.containers import Container, Vertical

from armlab.engine.core import events as ev
from armlab.engine.core.transcript import Call, Said
from armlab.engine.grading.masking import blind_text
from armlab.engine.kinds.registry import kind_named
from armlab.engine.store.records import SessionRecord
from armlab.tui.drawing.code import diff
from armlab.tui.drawing.labels import Labels
from armlab.tui.drawing.markdown import markdown
from armlab.tui.drawing.pane import figures
from armlab.tui.drawing.rows import TextRow, joined, plain, unwrapped
from armlab.tui.drawing.sheet import Sheet
from armlab.tui.drawing.steps import Steps
from armlab.tui.drawing.task import draw_expectations, draw_findings
from armlab.tui.playback.board import Followed
from armlab.tui.widgets.document import Document, Fitted
from armlab.tui.widgets.lines import styled_title, title

_PACE = 0.25  # seconds between two drawings of streaming text: this is for reading, and the wall for motion
_SIDE_BY_SIDE = 90  # columns


class LargePane(Vertical):
    def __init__(self, labels: Labels) -> None:
        super().__init__()
        self.labels = labels
        self.question = Fitted(id="question")
        self.question.share = 0.13
        self.answer = Document(id="reply")
        self.expected = Fitted(id="expected")
        self.followed: Followed | None = None
        self._steps: Steps | None = None
        self._reasoning = False
        self._latest = 0  # the row at which the last step starts
        self._shown: object = None
        self._events = self._entries = 0  # of the session, when it was last drawn
        self._behind = False  # the latest step has not yet reached the top
        self._due = 0.0
        self._titles: object = None

    def compose(self) -> ComposeResult:
        yield self.question
        with Container(id="beside-expected"):
            yield self.answer
            yield self.expected

    def on_resize(self) -> None:
        wide = self.size.width >= _SIDE_BY_SIDE
        self.set_class(wide, "-side-by-side")
        self.expected.share = 1 if wide else self.size.height / 3 / self.app.size.height
        self.expected.redraw()

    def update(self, current: SessionRecord | None, *, reasoning: bool) -> None:
        if not current or not self.size.height:
            self.followed = None
            return
        labels, board = self.labels, self.labels.board
        before, followed = self.followed, board.follow(current)
        self.followed, self._reasoning = followed, reasoning
        record = board.as_of_now(followed.record)
        shown = (followed, record.status, labels.masked, reasoning, board.run.live)
        if not before or before.record.task != record.task:
            task = board.manifest.task_by_id[record.task]
            self.question.show(lambda sheet: sheet.text(unwrapped(task.prompt), "bold"))
            self.expected.show(self._draw_expected)
        if shown != self._shown:
            self._shown, self._entries, self._behind = shown, 0, True
            self.answer.show(self._draw_answer)
            self.expected.redraw()
        elif time.monotonic() < self._due:
            self._set_titles(followed, record, with_figures=False)
            return
        self._due = time.monotonic() + _PACE
        entries = len(followed.transcript.entries)
        self._behind |= entries != self._entries
        if followed.events != self._events and (entries != self._entries or self._end_in_view):
            self.answer.redraw()
        self._entries = entries
        if record.status == "running" and self._behind:
            self._keep_up()
        self._set_titles(followed, record, with_figures=True)

    @property
    def _end_in_view(self) -> bool:
        """Text that grows out of sight can wait: a new height makes Textual lay out the whole screen."""
        return self.answer.has_focus or self.answer.scroll_y + 2 >= self.answer.max_scroll_y

    def _keep_up(self) -> None:
        """Bring the start of the latest step to the top, unless the user has come here to read."""
        if not self.answer.has_focus and not self.labels.masked:
            self.answer.scroll_to(y=self._latest, animate=False, force=True)
            self._behind = self.answer.max_scroll_y < self._latest

    def _set_titles(self, followed: Followed, record: SessionRecord, *, with_figures: bool) -> None:
        labels = self.labels
        name: TextRow = [*labels.name(record), (" · ", "faint"), *labels.state(followed.record).row]
        ink = self.answer.ink
        if (name, ink[""]) != self._titles:
            self._titles = name, ink[""]
            self.border_title = styled_title(name, ink)
        if with_figures:
            if not labels.masked:
                detail = plain(joined(figures(labels.board, followed)))
            elif labels.board.store.grades.exposed(record.id, labels.grader):
                detail = "not blind: you have seen its arm"
            else:
                detail = "blind"
            if detail != self.border_subtitle:
                self.border_subtitle = title(detail)

    def _draw_expected(self, sheet: Sheet) -> None:
        board = self.labels.board
        if not self.followed:
            return
        task = board.manifest.task_by_id[self.followed.record.task]
        if task.reference and not self.has_class("-side-by-side"):  # The few rows go to what grades need.
            task = replace(task, inputs=(), files=(), terms=(), fact_checks=())
        draw_expectations(sheet, task, plants=not board.run.live)
        if not sheet.height:
            sheet.text("Nothing was written down as expected.", "faint")

    def _draw_answer(self, sheet: Sheet) -> None:
        labels, board, followed = self.labels, self.labels.board, self.followed
        if not followed:
            return
        if not self._steps or self._steps.made_for != (followed, sheet.width, labels.masked, self._reasoning):
            self._steps = Steps(labels, followed, sheet.width, reasoning=self._reasoning)
        self._events = followed.events
        record = board.as_of_now(followed.record)
        steps = [each for each in followed.transcript.entries if not isinstance(each, ev.Prompted)]
        if labels.masked:
            sheet.add(self._steps.blind())
            self._draw_patch(sheet, record)
            return
        if record.gradable and any(isinstance(each, Said) for each in steps):
            sheet.add(markdown(record.answer, sheet.width))
            sheet.gap()
            steps = [each for each in steps if not isinstance(each, Said | Call | ev.Retried | ev.Note)]
        for entry in steps:
            self._latest = sheet.height
            sheet.add(self._steps.of(entry))
        self._draw_patch(sheet, record)
        if record.gradable and not board.run.live:
            task = board.manifest.task_by_id[record.task]
            draw_findings(sheet, kind_named(board.run.kind).findings(task, record.answer))
        if not sheet.height:
            sheet.add([labels.state(followed.record).row])

    def _draw_patch(self, sheet: Sheet, record: SessionRecord) -> None:
        if record.gradable and record.patch:
            sheet.gap()
            masked, manifest = self.labels.masked, self.labels.board.manifest
            sheet.add(
                diff(blind_text(record.patch, record, manifest) if masked else record.patch, sheet.width)
            )
