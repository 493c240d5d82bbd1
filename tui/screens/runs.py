"""Runs: browse and filter them, and search every answer and tool call."""

import asyncio
import functools
import re
import time
from collections.abc import Sequence
from typing import get_args

from textual import events, work
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.widgets import Input, Label

from armlab.engine.core.errors import ArmlabError
from armlab.engine.kinds.registry import KINDS
from armlab.engine.store.records import Run, RunStatus, SessionRecord
from armlab.engine.text.strings import one_line
from armlab.tui.drawing.rows import TextRow, fit, marked, row, safe
from armlab.tui.drawing.states import STATES
from armlab.tui.keys import bind, group
from armlab.tui.screens.base import LabScreen
from armlab.tui.widgets.lists import RowList

_PAGE = 60  # runs; more are read as the cursor nears the end
_HITS = 200
_STATUSES = (None, *get_args(RunStatus))
_KINDS = (None, *KINDS)


def _columns(width: int, *cells: TextRow) -> TextRow:
    """Run, set, status, sessions, started, arms, models."""
    wide = width >= 110
    widths = (14 if wide else 8, 24 if wide else 17, 14, 16 if wide else 10, 18 if wide else 13)
    line: TextRow = []
    for cell, column in zip(cells, widths, strict=False):
        line += [*fit(cell, column - 1), (" ", "")]
    rest = width - sum(widths)
    if wide:
        return line + fit(cells[5], rest // 2) + fit(cells[6], rest - rest // 2)
    return line + fit(cells[5], rest)


def _head(width: int) -> TextRow:
    return _columns(width, *map(row, ("run", "set", "status", "sessions", "started", "arms", "models")))


def _index(runs: Sequence[Run], wanted: Run | None) -> int:
    return next((at for at, run in enumerate(runs) if wanted and run.id == wanted.id), 0)


class RunsScreen(LabScreen):
    BINDINGS = bind(*group("runs"))
    AUTO_FOCUS = "#runs"
    view = "runs"
    of_run = False

    def __init__(self) -> None:
        super().__init__()
        self.search = Input(
            placeholder="set, arm or model; any words of an answer or a tool call", compact=True
        )
        self.runs = RowList(self._run_row, _head, id="runs")
        self.hits = RowList(self._hit_row, id="hits")
        self._status = self._kind = 0
        self._limit = _PAGE
        self._baseline: Run | None = None
        self._words = re.compile("$^")
        self._manifest = functools.lru_cache(maxsize=64)(self.lab.store.runs.manifest)

    @property
    def key_labels(self) -> dict[str, str]:
        return {
            "lab.back": "Clear" if self.search.value else "",
            "runs.search": "" if self.search.has_focus else "Search",
        }

    def compose_body(self) -> ComposeResult:
        with Horizontal(classes="field", id="search"):
            yield Label("Search:")
            yield self.search
        yield self.runs
        yield self.hits

    def on_mount(self) -> None:
        current = self.lab.current_run
        with self.lab.explaining():
            self._list()
        self.runs.show(self.runs.items, _index(self.runs.items, current))
        self.every(1, self._list)

    def revisit(self) -> None:
        """Another run may have been started or opened meanwhile."""
        current = self.lab.current_run
        self._list()
        if current and current != self.runs.current:
            self.runs.show(self.runs.items, _index(self.runs.items, current))
            self._chosen()

    def _run_row(self, run: Run, width: int) -> TextRow:
        wide = width >= 110
        name, role = run.id if wide else run.id[:7], "muted"
        if self._baseline and run.id == self._baseline.id:
            name, role = "baseline"[: len(name)], "warn bold"
        started = time.strftime("%Y-%m-%d %H:%M" if wide else "%m-%d %H:%M", time.localtime(run.created_at))
        origin = "" if run.origin == "local" else f" {run.origin}"
        return _columns(
            width,
            row((name, role)),
            row((run.set_name, "bold"), (origin, "accent")),
            STATES[run.status].row,
            row(f"{run.finished:,}", (f"/{run.planned:,}", "muted")),
            row((started, "muted")),
            row(", ".join(run.arms)),
            row((", ".join(run.models), "muted")),
        )

    def _hit_row(self, record: SessionRecord, width: int) -> TextRow:
        """The arm shows only where no blind grade is still to come."""
        known = not record.gradable or (record.grade and not record.judged)
        arm = (record.arm, "bold") if known else ("…", "faint")
        line = row((f"{record.run[:7]} ", "muted")) + fit(row(record.task), 9) + fit(row(arm), 13)
        found = self._words.search(record.answer)
        if not found:
            grades = reversed(self.lab.store.grades.history(record.id))
            notes = (" ".join((grade.note, *grade.marks)).strip() for grade in grades if grade.by_person)
            if note := next(filter(self._words.search, notes), ""):
                shown = marked(safe(one_line(note, width)), "", [(self._words, "warn bold")])
                return [*line, ("noted: ", "muted italic"), *shown]
            return [*line, ("in a tool call", "muted italic")]
        start = max(found.start() - 24, 0)
        if known:
            text = record.answer[start : start + 4 * width]
        else:  # masked with a margin, so that the cut leaves no part of a name
            before = self._masked(record, max(start - 200, 0), found.start())
            whole = self._masked(record, max(start - 200, 0), start + 4 * width)
            text = whole[max(len(before) - 24, 0) :]
        snippet = safe(("…" if start else "") + one_line(text, width))
        return line + marked(snippet, "", [(self._words, "warn bold")])

    def _masked(self, record: SessionRecord, start: int, end: int) -> str:
        from armlab.engine.grading.masking import blind_answer

        try:
            manifest = self._manifest(record.run)
        except ArmlabError:  # deleted since the search
            return ""
        return blind_answer(record, manifest, slice(start, end))

    def _list(self) -> None:
        status, kind, text = _STATUSES[self._status], _KINDS[self._kind], self.search.value.strip()
        before = self.runs.current
        runs = self.lab.store.runs.newest(limit=self._limit, status=status, kind=kind, text=text)
        key = self.lab.key
        self.runs.empty = (
            "No run matches by its id, set, arms or models."
            if status or kind or text
            else f"\nThis store has no runs yet.\n\nPress {key('go.sets')} to pick a set and start one, "
            f"or {key('runs.recording')} to add a recorded pilot run."
        )
        self.runs.cursor = _index(runs, before)
        self.runs.show(runs)
        self.runs.name_panel(" · ".join(filter(None, ["Runs", status, kind])))
        self._chosen()

    def _chosen(self) -> None:
        if run := self.runs.current:
            self.lab.current_run = run

    def on_row_list_moved(self, moved: RowList.Moved) -> None:
        if moved.source is self.runs:
            self._chosen()
            if self.runs.cursor > self._limit - _PAGE // 2:
                self._limit *= 2
                self._list()

    def on_row_list_selected(self, selected: RowList.Selected) -> None:
        if selected.source is self.hits and self.hits.current:
            self.lab.open_sessions([self.hits.current], among=self.hits.items)
        elif run := self.runs.current:
            with self.lab.explaining():
                self.lab.open_run(run.id, "results" if run.status == "done" else "watch")

    @work(exclusive=True)
    async def on_input_changed(self) -> None:
        text = self.search.value
        with self.lab.explaining():
            self._list()
            hits = await asyncio.to_thread(self.lab.store.sessions.search, text, limit=_HITS)
            self._words = re.compile("|".join(re.findall(r"\w+", text)) or "$^", re.IGNORECASE)
            self.set_class(bool(text.strip()), "-searching")
            self.hits.empty = "No answer or tool call has all these words."
            self.hits.name_panel(
                "Answers and tool calls", f"the newest {_HITS}" if len(hits) == _HITS else str(len(hits))
            )
            self.hits.show(hits, 0)
            self.refresh_bindings()

    def on_input_submitted(self) -> None:
        self.set_focus(self.runs if self.runs.items or not self.search.value else self.hits)

    def on_key(self, event: events.Key) -> None:
        if event.key == "down" and self.search.has_focus:
            self.on_input_submitted()

    def action_search(self) -> None:
        self.set_focus(self.search)

    def action_status(self) -> None:
        self._status = (self._status + 1) % len(_STATUSES)
        self._list()

    def action_kind(self) -> None:
        self._kind = (self._kind + 1) % len(_KINDS)
        self._list()

    def action_compare(self) -> None:
        from armlab.tui.screens.results import ResultsScreen

        run, baseline = self.runs.current, self._baseline
        if run and baseline and run.id != baseline.id:
            self.app.switch_screen(ResultsScreen(run.id, baseline.id))
        elif run:
            self._baseline = None if baseline else run
            self.runs.refresh()
            if self._baseline:
                key = self.lab.key("runs.compare")
                self.lab.tell(f"This run is the baseline. Press {key} on the other one.")

    def action_recording(self) -> None:
        from armlab.engine.exchange import add_recording

        if not add_recording(self.lab.store):
            self.lab.tell("This copy of armlab has no recording.")
        self._list()

    def action_back(self) -> None:
        if self.search.value or self.search.has_focus:
            self.search.value = ""
            self.set_focus(self.runs)
        else:
            self.lab.action_go("sets")

    def to_copy(self) -> tuple[str, str]:
        return "the run's id", self.runs.current.id if self.runs.current else ""
