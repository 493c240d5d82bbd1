"""Grade: a task stays on screen while its answers come, blind, beside what is expected of them."""

from collections.abc import Iterator
from functools import partial

from textual import events, work
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical

from armlab.engine.core.transcript import Transcript
from armlab.engine.grading.cards import Card, Reveal
from armlab.engine.grading.gradable import has_pairs
from armlab.engine.grading.marks import marks_of
from armlab.engine.grading.queue import GradingQueue
from armlab.engine.grading.unsaved import UnsavedGrade
from armlab.engine.store.records import Ruling
from armlab.tui.drawing import card as drawn
from armlab.tui.drawing.grading_progress import answer_title, mark_rows, task_dots, task_row
from armlab.tui.drawing.rows import plain, row
from armlab.tui.drawing.sheet import Sheet
from armlab.tui.drawing.states import STATES
from armlab.tui.drawing.transcript import TranscriptPage
from armlab.tui.keys import bind, group
from armlab.tui.screens.base import TALL, WIDE
from armlab.tui.screens.judge_dialogs import judge
from armlab.tui.screens.ruling import RulingScreen
from armlab.tui.widgets.dialogs import Option, confirm
from armlab.tui.widgets.document import Document
from armlab.tui.widgets.lines import StatusLine
from armlab.tui.widgets.lists import RowList


class GradeScreen(RulingScreen[GradingQueue]):
    BINDINGS = bind(*group("rule"), *group("grade"))
    AUTO_FOCUS = "#answer"
    view = "grade"

    def __init__(self, queue: GradingQueue, run: str) -> None:
        super().__init__(queue, run)
        self.tasks = RowList[str](partial(task_row, queue), id="task-list")
        self.canonical = Document(self._draw_expected, id="canonical")
        self.cited = Document(id="cited")
        self.marks_line = StatusLine(id="marks")
        self.marks = marks_of(queue.manifest.spec)
        self.unsaved = UnsavedGrade()
        self._mark_places: dict[str, tuple[int, range]] = {}
        self._waiting: dict[str, UnsavedGrade] = {}  # by session, while another is shown
        self._card: Card | None = None
        self._reveal: Reveal | None = None
        self._page: TranscriptPage | None = None

    @property
    def key_labels(self) -> dict[str, str]:
        can_close = self._reveal or self._cited_is_on_top
        return {
            "grade.judge": "" if self._card and self.size.width < WIDE else "Judge",
            "grade.reveal": "Answer" if self._reveal else "Reveal",
            "grade.citations": "Tests" if self._card and self._card.patch is not None else "Cited",
            "grade.raw": "Markdown" if self.raw else "Raw",
            "move.select": "",
            "lab.back": "Done" if self.note.has_focus else "Close" if can_close else "",
        }

    @property
    def _has_room_for_cited(self) -> bool:
        return self.app.size.width >= WIDE and self.app.size.height >= TALL

    @property
    def _cited_is_on_top(self) -> bool:
        return self.has_class("-cited") and (self.cited.has_focus or not self._has_room_for_cited)

    def compose_body(self) -> ComposeResult:
        yield self.status
        with Horizontal(id="card"):
            yield self.tasks
            with Vertical():
                yield self.prompt
                with Horizontal():
                    with Vertical():
                        yield self.canonical
                        yield self.cited
                    yield self.answer
                yield self.marks_line
                yield self.note
        yield self.nothing

    def on_mount(self) -> None:
        self.tasks.name_panel("Tasks")
        self.marks_line.display = bool(self.marks)
        self.set_class(self._has_room_for_cited, "-cited")
        self.revisit()
        self.every(1, self.look)

    def on_resize(self) -> None:
        """In a small terminal, only cited lines that were asked for cover the canonical answer."""
        if not self._has_room_for_cited and not self.cited.has_focus:
            self.remove_class("-cited")

    def revisit(self) -> None:
        """Since the queue chose its card, a judge may have disputed another, or this one been watched."""
        self.queue.refresh()
        self.queue.advance()
        self.show()

    def why_nothing(self) -> str:
        reason = "This run has nothing to grade: code measures it, or it measures cost alone."
        return "" if self.queue.graded_kind else reason

    def hints(self) -> Iterator[tuple[str, str]]:
        yield from super().hints()
        if has_pairs(self.queue.manifest):
            yield "go.pairs", "Compare the answers in pairs"

    def show(self) -> None:
        card, before = self.queue.current, self._card
        self._card = card
        if before:
            self.unsaved.note = self.note.value
            if self.unsaved != UnsavedGrade.like(before.mine, before.task):
                self._waiting[before.session] = self.unsaved
        if card:
            self.unsaved = self._waiting.pop(card.session, UnsavedGrade.like(card.mine, card.task))
            self.note.value = plain(row(self.unsaved.note))
            if not before or before.session != card.session:
                self._reveal = None
            if not before or self.note.has_focus:
                self.answer.focus()
            self._show_card(card, is_new_task=not before or before.task is not card.task)
        self.pin(card.task if card else None)
        self.show_status()
        if card is not before:
            self.refresh_bindings()

    def _show_card(self, card: Card, *, is_new_task: bool) -> None:
        if is_new_task or card.task.criteria:
            self.canonical.show(self._draw_expected)
        else:
            self.canonical.redraw()
        if is_new_task:
            self._list_tasks()
        self.tasks.refresh()
        self._page = TranscriptPage(card.task, card.files.lines)
        self.answer.show(lambda sheet: self._draw_answer(sheet, card))
        self.cited.name_panel("Cited lines" if card.patch is None else "Tests")
        self.cited.show(lambda sheet: drawn.draw_cited_lines(sheet, card, self._reveal))

    def _list_tasks(self) -> None:
        tasks, task = list(self.queue.answers), self._card and self._card.task.id
        self.tasks.show(tasks, tasks.index(task) if task and task in tasks else 0)

    def on_row_list_moved(self) -> None:
        if self.tasks.current is not None:
            self.queue.open_task(self.tasks.current)
            self.show()

    def on_row_list_selected(self) -> None:
        self.answer.focus()

    def _draw_expected(self, sheet: Sheet) -> None:
        if self._card:
            drawn.draw_expected(sheet, self._card, self.unsaved.ticks, self.unsaved.cursor, raw=self.raw)

    def _draw_answer(self, sheet: Sheet, card: Card) -> None:
        if self._reveal and self._page:
            drawn.draw_readings(sheet, self._reveal)
            sheet.heading("Transcript")
            self._page.draw(sheet, Transcript(self._reveal.events))
        else:
            drawn.draw_rulings(sheet, card)
            drawn.draw_answer(sheet, card, raw=self.raw)

    def on_document_selected(self, selected: Document.Selected) -> None:
        if isinstance(selected.value, int):
            self.unsaved.flip(selected.value)
            self._show_ticks()
        elif self._page and isinstance(selected.value, tuple):
            self._page.flipped ^= {selected.value}
            self.answer.redraw()

    def show_status(self) -> None:
        card = self._card
        if not card:
            self.show_progress()
            return
        self.show_progress(task_dots(self.queue, card), [("≠ disputed", "warn")] if card.disputed else [])
        if len(self.tasks.items) != len(self.queue.answers):
            self._list_tasks()
        ticks = self.unsaved.ticks
        self.canonical.name_panel(
            "Criteria" if ticks else "Canonical answer", drawn.expected_summary(card, ticks)
        )
        name = f"Revealed: {self._reveal.record.arm}" if self._reveal else answer_title(self.queue, card)
        self.answer.name_panel(name, drawn.citations_summary(card))
        keys = [self.lab.key(f"grade.mark_{number + 1}") for number in range(len(self.marks))]
        room = self.marks_line.room or self.app.size.width - 2
        rows, self._mark_places = mark_rows(self.marks, keys, self.unsaved.marks, room)
        self.marks_line.show(*rows)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action in ("tick", "untick"):
            return bool(self._card and self._card.task.criteria) and not self.note.has_focus
        if action == "mark":
            return self._card is not None and parameters[0] in range(len(self.marks))
        return super().check_action(action, parameters)

    def action_rule(self, ruling: Ruling) -> None:
        criteria, chosen = self.unsaved.criteria_for(ruling), self.unsaved.marks
        if criteria is None:
            met, unmet = self.lab.key("grade.met"), self.lab.key("grade.unmet")
            self.lab.tell(f"First say which criteria it meets: {met} for met, {unmet} for not met.")
            return
        marks = tuple(mark for mark in dict.fromkeys((*self.marks, *sorted(chosen))) if mark in chosen)
        self.queue.rule(ruling, self.note.value.strip(), marks, criteria)
        self.last = STATES[ruling].row
        ruled = self._card
        self.show()
        if ruled:
            self._waiting.pop(ruled.session, None)

    def action_undo(self) -> None:
        undone = self.queue.undo()
        self.last = []
        card = self.queue.current
        if undone and card and not card.mine:  # to be corrected, rather than typed again
            self._waiting[card.session] = UnsavedGrade.like(undone, card.task)
        self.show()

    def action_tick(self, met: bool) -> None:
        self.unsaved.tick(met)
        self._show_ticks()

    def action_untick(self) -> None:
        self.unsaved.untick()
        self._show_ticks()

    def _show_ticks(self) -> None:
        if self._cited_is_on_top:
            self.action_back()
        self.canonical.cursor = self.unsaved.cursor
        self.canonical.redraw()
        if stop := self.canonical.stop:
            self.canonical.bring_into_view(stop.y, margin=3)
        self.show_status()

    def action_mark(self, index: int) -> None:
        self.unsaved.marks ^= {list(self.marks)[index]}
        self.show_status()

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self.marks_line) if event.widget is self.marks_line else None
        for index, (y, columns) in enumerate(self._mark_places.values()):
            if offset is not None and offset.y == y and offset.x in columns:
                self.action_mark(index)

    def action_citations(self) -> None:
        """They open on the side of what is expected, so that the answer stays where it is."""
        self.toggle_class("-cited")
        self.set_focus(self.cited if self.has_class("-cited") else self.answer)
        self.refresh_bindings()

    def action_back(self) -> None:
        if self.note.has_focus or not self._card:
            super().action_back()
        elif self._cited_is_on_top:
            self.set_class(self._has_room_for_cited, "-cited")
            self.set_focus(self.answer)
        elif self._reveal:
            self._reveal = None
            self.show()
        else:
            super().action_back()
        self.refresh_bindings()

    @work(exclusive=True)
    async def action_reveal(self) -> None:
        if self._card and self._card.blind:
            text = "This is recorded, and your grade of this answer will be marked not blind."
            if not await confirm("Reveal the arm?", text, Option("y", "Reveal"), Option("n", "Stay blind")):
                return
        with self.lab.explaining():
            self._reveal = None if self._reveal else self.queue.reveal()
            self.show()
            self.refresh_bindings()

    @work(exclusive=True)
    async def action_judge(self) -> None:
        with self.lab.explaining():
            await judge(self.lab, self.run)
            self.revisit()

    def to_copy(self) -> tuple[str, str]:
        if self._card and self.answer.has_focus:
            return "the answer", self._card.answer
        return super().to_copy()
