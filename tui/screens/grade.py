"""Grade: one blind answer at a time, beside the canonical one."""

from textual import events, work
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.widgets import Input

from armlab.engine.core.transcript import Transcript
from armlab.engine.grading.queue import MARKS, Card, GradingQueue, Reveal
from armlab.engine.store.records import Ruling
from armlab.engine.text.strings import plural
from armlab.tui.drawing import card as drawn
from armlab.tui.drawing.rows import TextRow, clip, joined, plain, row, unwrapped, width_of
from armlab.tui.drawing.sheet import Sheet
from armlab.tui.drawing.states import STATES, meter
from armlab.tui.drawing.transcript import TranscriptPage
from armlab.tui.keys import bind, group
from armlab.tui.screens.base import WIDE, LabScreen
from armlab.tui.screens.judge_dialogs import judge
from armlab.tui.widgets.dialogs import Option, confirm
from armlab.tui.widgets.document import Document, Fitted
from armlab.tui.widgets.lines import StatusLine


class GradeScreen(LabScreen):
    BINDINGS = bind(*group("rule"), *group("grade"))
    AUTO_FOCUS = "#answer"
    view = "grade"

    def __init__(self, queue: GradingQueue, run: str) -> None:
        super().__init__()
        self.queue = queue
        self.run = run
        self.status = StatusLine(id="status")
        self.prompt = Fitted(id="prompt")
        self.canonical = Document(id="canonical")
        self.answer = Document(id="answer")
        self.cited = Document(id="cited")
        self.marks_line = StatusLine(id="marks")
        self.note = Input(placeholder="A note, saved with your ruling", compact=True, id="note")
        self.nothing = Document(self._draw_nothing, id="nothing")
        self.marks: set[str] = set()
        self._mark_columns: dict[str, range] = {}
        self._drafts: dict[str, tuple[set[str], str]] = {}  # marks and notes that await a ruling
        self._card: Card | None = None
        self._reveal: Reveal | None = None
        self._page: TranscriptPage | None = None
        self._progress = self.lab.store.runs.get(run)
        self._last = ""  # the ruling just given

    @property
    def key_labels(self) -> dict[str, str]:
        return {
            "grade.judge": "" if self._card and self.size.width < WIDE else "Judge",
            "grade.reveal": "Answer" if self._reveal else "Reveal",
            "grade.citations": "Tests" if self._card and self._card.patch is not None else "Cited",
            "move.select": "",
            "lab.back": "Done" if self.note.has_focus else "",
        }

    def compose_body(self) -> ComposeResult:
        yield self.status
        with Vertical(id="card"):
            yield self.prompt
            with Horizontal(id="texts"):
                yield self.canonical
                yield self.answer
                yield self.cited
            yield self.marks_line
            yield self.note
        yield self.nothing

    def on_mount(self) -> None:
        self.cited.name_panel("Cited lines")
        self.set_class(self.app.size.width >= WIDE, "-cited")
        self._restart()
        self.every(1, self._look)

    def _restart(self) -> None:
        """Since the queue chose its card, a judge may have disputed another, or this one been watched."""
        self.queue.refresh()
        self.queue.advance()
        self._show()

    def revisit(self) -> None:
        self._restart()

    def on_resize(self) -> None:
        self.call_after_refresh(self._show_status)

    def _look(self) -> None:
        self.queue.refresh()
        if self.queue.current is not self._card or not self._card:
            self._show()
        self._show_status()

    def _show(self) -> None:
        card, before = self.queue.current, self._card
        self._card = card
        if before and (not card or before.session != card.session) and (self.marks or self.note.value):
            self._drafts[before.session] = self.marks, self.note.value
        self.set_class(card is None, "-nothing")
        if card and (not before or before.session != card.session):
            self._reveal = None
            saved = (set(card.mine.marks), plain(row(card.mine.note))) if card.mine else (set(), "")
            self.marks, self.note.value = self._drafts.pop(card.session, saved)
            self.answer.focus()
        if card:
            self.prompt.name_panel(f"Task {card.task.id}", card.task.category)
            self.prompt.show(lambda sheet: sheet.text(unwrapped(card.task.prompt), "bold"))
            self.canonical.name_panel("Canonical answer", drawn.facts_summary(card))
            self.canonical.show(lambda sheet: drawn.draw_canonical(sheet, card))
            name = f"Revealed: {self._reveal.record.arm}" if self._reveal else "Answer"
            self.answer.name_panel(name, drawn.citations_summary(card))
            self._page = TranscriptPage(card.task, lambda _: "")
            self.answer.show(lambda sheet: self._draw_answer(sheet, card))
            if card.patch is not None:
                self.cited.name_panel("Tests")
            self.cited.show(lambda sheet: drawn.draw_cited_lines(sheet, card, self._reveal))
        else:
            self._progress = self.lab.store.runs.get(self.run)
            self.nothing.redraw()
            self.set_focus(None)
        self.note.display = bool(self.note.value) or self.note.has_focus
        self._show_status()
        if card is not before:
            self.refresh_bindings()

    def _draw_answer(self, sheet: Sheet, card: Card) -> None:
        if self._reveal and self._page:
            drawn.draw_readings(sheet, self._reveal)
            sheet.heading("Transcript")
            self._page.draw(sheet, Transcript(self._reveal.events))
        else:
            drawn.draw_answer(sheet, card)

    def on_document_selected(self, selected: Document.Selected) -> None:
        if self._page and isinstance(selected.value, tuple):
            self._page.flipped ^= {selected.value}
            self.answer.redraw()

    def _draw_nothing(self, sheet: Sheet) -> None:
        queue, run = self.queue, self._progress
        hints = [("go.results", "See the results")]
        if not queue.graded_kind:
            text = "This run has nothing to grade: code measures it, or it measures cost alone."
            sheet.line((text, "bold"))
        elif run.live:
            sheet.line(("Waiting for the next answer.", "bold"))
            sheet.line((f"{run.finished:,} of {plural(run.planned, 'session')} have finished.", "muted"))
        elif queue.total:
            sheet.line(("✓ Every answer is graded.", "good bold"))
        else:
            sheet.line(("No session of this run gave an answer.", "bold"))
        if queue.total:
            hints.append(("grade.next", "Go through the answers again"))
            hints.append(("grade.judge", "Have a model judge them too"))
        if queue.can_undo:
            hints.append(("rule.undo", "Take back the last ruling"))
        sheet.gap()
        for action, text in hints:
            sheet.line(text, bullet=(f"{self.lab.key(action)}  ", "accent bold"))

    def _show_status(self) -> None:
        queue, card = self.queue, self._card
        head: TextRow = [(f"{queue.done:,} of {queue.total:,} graded ", "bold")]
        parts = [[("last: ", "muted"), *STATES[self._last].row]] if self._last else []
        if card:
            parts += [[("≠ disputed", "warn")]] if card.disputed else []
            parts.append([("◌ blind", "good")] if card.blind else [("◉ not blind", "warn")])
        tail = [(" ", ""), *joined([*parts, row((queue.grader, "muted"))])]
        bar = meter(queue.done / (queue.total or 1), max(self.status.room - width_of(head + tail), 4), "good")
        self.status.show(clip([*head, *bar, *tail], self.status.room))
        marks: TextRow = [("Wrong in:", "muted")]
        for mark, long in MARKS.items():
            label = long if self.size.width >= WIDE else mark
            box = (f"[x] {label}", "warn bold") if mark in self.marks else (f"[ ] {label}", "muted")
            start = width_of(marks)
            marks += row((f" {self.lab.key(f'grade.mark_{mark}')} ", "accent bold"), box, " ")
            self._mark_columns[mark] = range(start, width_of(marks))
        self.marks_line.show(marks)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action in ("rule", "skip", "citations", "note", "mark", "reveal"):
            return self._card is not None
        if action == "undo":
            return self.queue.can_undo
        return action not in ("turn", "judge") or self.queue.total > 0

    def action_rule(self, ruling: Ruling) -> None:
        self.queue.rule(ruling, self.note.value.strip(), tuple(mark for mark in MARKS if mark in self.marks))
        self._last = ruling
        self.marks, self.note.value = set(), ""
        self._show()

    def action_undo(self) -> None:
        undone = self.queue.undo()
        self._last = ""
        self._show()
        if undone and self._card and not self._card.mine:  # to be corrected, rather than typed again
            self.marks, self.note.value = set(undone.marks), undone.note
            self._show()

    def action_skip(self) -> None:
        before = self._card
        self.queue.skip()
        self._show()
        if before and self._card and before.session == self._card.session:
            self.lab.tell("This is the only answer left.")

    def action_turn(self, way: int) -> None:
        self.queue.step(way)
        self._show()

    def action_mark(self, mark: str) -> None:
        self.marks ^= {mark}
        self._show_status()

    def on_click(self, event: events.Click) -> None:
        for mark, columns in self._mark_columns.items():
            if event.widget is self.marks_line and event.screen_x - self.marks_line.gutter.left in columns:
                self.action_mark(mark)

    def action_citations(self) -> None:
        self.toggle_class("-cited")
        self.set_focus(self.cited if self.has_class("-cited") and self.size.width < WIDE else self.answer)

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

    @work(exclusive=True)
    async def action_reveal(self) -> None:
        if self._card and self._card.blind:
            text = "This is recorded, and your grade of this answer will be marked not blind."
            if not await confirm("Reveal the arm?", text, Option("y", "Reveal"), Option("n", "Stay blind")):
                return
        with self.lab.explaining():
            self._reveal = None if self._reveal else self.queue.reveal()
            self._show()
            self.refresh_bindings()

    @work(exclusive=True)
    async def action_judge(self) -> None:
        with self.lab.explaining():
            await judge(self.lab, self.run)
            self._restart()

    def to_copy(self) -> tuple[str, str]:
        if self._card and self.answer.has_focus:
            return "the answer", self._card.answer
        return super().to_copy()
