"""Review: a task's prompt, what it expects and its evidence, and one key to keep, drop or edit it."""

from functools import partial
from pathlib import Path
from typing import Any

from textual import work
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical

from armlab.engine.core.task import Task
from armlab.engine.mining import review
from armlab.engine.text.strings import one_line
from armlab.tui.drawing.review import draw_evidence, draw_expected
from armlab.tui.drawing.rows import TextRow, joined, row, unwrapped
from armlab.tui.editor import edit_file
from armlab.tui.keys import bind, group
from armlab.tui.screens.base import LabScreen
from armlab.tui.screens.task_dialogs import task_form
from armlab.tui.widgets.document import Document, Fitted
from armlab.tui.widgets.lines import StatusLine
from armlab.tui.widgets.lists import RowList


class ReviewScreen(LabScreen):
    BINDINGS = bind(*group("review"))
    AUTO_FOCUS = "#queue"
    view = "sets"
    of_run = False

    def __init__(self, file: Path, leaving: str = "Back") -> None:
        """Raises ArmlabError if the file cannot be read."""
        super().__init__()
        self.file = file
        self.tasks = RowList(self._row, id="queue")
        self.tasks.items = review.list_tasks(file)
        self.prompt, self.expected = Fitted(), Fitted()
        self.prompt.share = 0.3
        self.evidence = Document()
        self._history = review.History(file)
        self._leaving = leaving
        self._news = ""

    @property
    def key_labels(self) -> dict[str, str]:
        return {"move.select": "", "lab.back": self._leaving}

    def compose_body(self) -> ComposeResult:
        yield StatusLine()
        with Horizontal():
            yield self.tasks
            with Vertical():
                yield self.prompt
                yield self.expected
                yield self.evidence

    def on_mount(self) -> None:
        self.tasks.name_panel("Tasks")
        self.tasks.empty = "None."
        self.tasks.show(self.tasks.items, self._next_unread(0))
        self._show()

    @staticmethod
    def _row(task: Task, width: int) -> TextRow:
        mark = ("✓ ", "good bold") if task.reviewed else ("· ", "faint")
        title = one_line(task.title or task.prompt, width) if width > 20 else ""
        return row(mark, (task.id, "primary"), title and f" {title}")

    def _next_unread(self, start: int) -> int:
        tasks = self.tasks.items
        return next(
            (at for at in (*range(start, len(tasks)), *range(start)) if not tasks[at].reviewed), start
        )

    def _show(self) -> None:
        tasks, task = self.tasks.items, self.tasks.current
        kept = sum(each.reviewed for each in tasks)
        count = (f"{kept:,} of {len(tasks):,} kept", "good bold" if kept == len(tasks) else "")
        name = (f"Review {self.file.parent.name}/{self.file.name}", "bold")
        self.query_one(StatusLine).show(joined([row(name), row(count), row((self._news, "accent"))]))
        self.prompt.name_panel(f"{task.id} Prompt" if task else "Prompt", task.category if task else "")
        self.expected.name_panel("Expected")
        self.evidence.name_panel("Evidence", task.mined_from if task else "")
        self.prompt.show(lambda sheet: sheet.text(unwrapped(task.prompt)) if task else None)
        self.expected.show(lambda sheet: draw_expected(sheet, task) if task else None)
        self.evidence.show(lambda sheet: draw_evidence(sheet, task) if task else None)
        self.refresh_bindings()

    def _read(self, news: str, at: str = "") -> None:
        """After a change. The cursor goes to the task `at`, or else on to one that is still to be read."""
        self._news = news
        tasks = self.tasks.items = review.list_tasks(self.file)
        ids = [task.id for task in tasks]
        self.tasks.show(
            tasks, ids.index(at) if at in ids else self._next_unread(min(self.tasks.cursor, len(ids)))
        )
        self._show()

    def on_row_list_moved(self) -> None:
        self._show()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action == "undo":
            return bool(self._history)
        if action == "add":
            return review.is_markdown(self.file)
        return action not in ("keep", "drop", "edit") or bool(self.tasks.items)

    def action_keep(self) -> None:
        if task := self.tasks.current:
            with self._history.changing(task.id):
                review.keep_task(self.file, task.id)
            self._read(f"Kept {task.id}.")

    def action_drop(self) -> None:
        if task := self.tasks.current:
            with self._history.changing(task.id):
                review.drop_task(self.file, task.id)
            self._read(f"Dropped {task.id}; {self.lab.key('review.undo')} undoes it.")

    def action_undo(self) -> None:
        task_id = self._history.undo()
        self._read("Took back the last change.", task_id)

    def _save(self, task: Task | None, **changes: Any) -> None:
        with self._history.changing(task.id if task else ""):
            if task:
                review.edit_task(self.file, task.id, **changes)
            else:
                review.add_task(self.file, **changes)

    @work(exclusive=True, group="form")
    async def action_edit(self) -> None:
        task = self.tasks.current
        if task is None:
            return
        if await self.lab.push_screen_wait(task_form(f"Edit {task.id}", "", task, partial(self._save, task))):
            with self.lab.explaining():
                self._read(f"Changed and kept {task.id}.", task.id)

    @work(exclusive=True, group="form")
    async def action_add(self) -> None:
        if await self.lab.push_screen_wait(task_form("Add a task", "", None, partial(self._save, None))):
            with self.lab.explaining():
                added = review.list_tasks(self.file)[-1].id
                self._read(f"Added {added}.", added)

    def action_editor(self) -> None:
        task = self.tasks.current
        with self._history.changing(task.id if task else ""):
            edit_file(self.app, self.file, task.line if task else 0)
        self._read("", task.id if task else "")

    def action_back(self) -> None:
        self.dismiss()
