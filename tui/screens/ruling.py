"""What grading and comparing pairs share: a pinned task, a note, progress, and moving through a queue."""

from collections.abc import Iterator
from typing import Generic, TypeVar

from textual.widgets import Input

from armlab.engine.core.task import Task
from armlab.engine.grading.pair_queue import PairQueue
from armlab.engine.grading.queue import GradingQueue
from armlab.engine.text.strings import plural
from armlab.tui.drawing.rows import TextRow, clip, joined, row, unwrapped, width_of
from armlab.tui.drawing.sheet import Sheet
from armlab.tui.drawing.states import meter
from armlab.tui.screens.base import LabScreen
from armlab.tui.widgets.document import Document, Fitted
from armlab.tui.widgets.lines import StatusLine

Queue = TypeVar("Queue", bound=GradingQueue | PairQueue)


class RulingScreen(LabScreen, Generic[Queue]):
    noun = "answer"
    verb = "graded"

    def __init__(self, queue: Queue, run: str) -> None:
        super().__init__()
        self.queue: Queue = queue
        self.run = run
        self.status = StatusLine(id="status")
        self.prompt = Fitted(id="prompt")
        self.answer = Document(id="answer")
        self.note = Input(placeholder="A note, saved with your ruling", compact=True, id="note")
        self.nothing = Document(self._draw_nothing, id="nothing")
        self.raw = False
        self.last: TextRow = []  # the ruling just given
        self._pinned: Task | None = None
        self._progress = self.lab.store.runs.get(run)

    def show(self) -> None:
        """The queue's current card."""
        raise NotImplementedError

    def show_status(self) -> None:
        raise NotImplementedError

    def why_nothing(self) -> str:
        """Why this run can never have a card, if it cannot."""
        raise NotImplementedError

    def hints(self) -> Iterator[tuple[str, str]]:
        yield "go.results", "See the results"
        if self.queue.total:
            yield "grade.next", f"Go through the {self.noun}s again"
            yield "grade.judge", "Have a model judge them too"
        if self.queue.can_undo:
            yield "rule.undo", "Take back the last ruling"

    def on_resize(self) -> None:
        self.call_after_refresh(self.show_status)

    def look(self) -> None:
        card = self.queue.current
        self.queue.refresh()
        if not card:
            self.show()
        self.show_status()

    def pin(self, task: Task | None) -> None:
        """A task that stays is not drawn again, and so keeps its scroll."""
        self.set_class(task is None, "-nothing")
        if task is None:
            self._progress = self.lab.store.runs.get(self.run)
            self.nothing.redraw()
            self.set_focus(None)
        elif task is not self._pinned:
            self.prompt.name_panel(" · ".join(filter(None, (f"Task {task.id}", task.title))), task.category)
            self.prompt.show(lambda sheet: sheet.text(unwrapped(task.prompt), "bold"))
        self._pinned = task
        self.note.display = bool(self.note.value) or self.note.has_focus

    def _draw_nothing(self, sheet: Sheet) -> None:
        run = self._progress
        if reason := self.why_nothing():
            sheet.line((reason, "bold"))
        elif run.live:
            sheet.line((f"Waiting for the next {self.noun}.", "bold"))
            sheet.line((f"{run.finished:,} of {plural(run.planned, 'session')} have finished.", "muted"))
        elif self.queue.total:
            sheet.line((f"✓ Every {self.noun} is {self.verb}.", "good bold"))
        else:
            sheet.line((f"This run has no {self.noun} to be {self.verb}.", "bold"))
        sheet.gap()
        for action, text in self.hints():
            sheet.line(text, bullet=(f"{self.lab.key(action)}  ", "accent bold"))

    def show_progress(self, *remarks: TextRow) -> None:
        queue, card = self.queue, self.queue.current
        head: TextRow = [(f"{queue.done:,} of {queue.total:,} {self.verb} ", "bold")]
        parts = [[("last: ", "muted"), *self.last] if self.last else [], *remarks]
        if card:
            parts.append([("◌ blind", "good")] if card.blind else [("◉ not blind", "warn")])
        tail = [(" ", ""), *joined([*parts, row((queue.grader, "muted"))])]
        bar = meter(queue.done / (queue.total or 1), max(self.status.room - width_of(head + tail), 4), "good")
        self.status.show(clip([*head, *bar, *tail], self.status.room))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action in ("rule", "prefer", "skip", "citations", "note", "raw", "reveal"):
            return self.queue.current is not None
        if action == "undo":
            return self.queue.can_undo
        return action not in ("turn", "judge") or self.queue.total > 0

    def action_skip(self) -> None:
        before = self.queue.current
        self.queue.skip()
        self.show()
        if self.queue.current == before:
            self.lab.tell(f"This is the only {self.noun} left.")

    def action_turn(self, way: int) -> None:
        self.queue.step(way)
        self.show()

    def action_raw(self) -> None:
        self.raw = not self.raw
        for document in self.query(Document):
            document.redraw()
        self.refresh_bindings()

    def action_note(self) -> None:
        self.note.display = True
        self.set_focus(self.note)

    def on_input_submitted(self) -> None:
        self.action_back()

    def action_back(self) -> None:
        if self.focused is self.note:
            self.set_focus(self.answer)
            self.note.display = bool(self.note.value)
        else:
            super().action_back()
