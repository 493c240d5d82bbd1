"""Runs: browse, filter, name and delete them, and search every answer and tool call."""

import asyncio
import functools
import re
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
from armlab.tui.drawing.sheet import Sheet
from armlab.tui.keys import bind, group
from armlab.tui.screens.base import LabScreen
from armlab.tui.screens.run_dialogs import delete_run, name_run, reuse_run
from armlab.tui.screens.run_rows import draw_summary, head_row, run_row
from armlab.tui.widgets.document import Document
from armlab.tui.widgets.lists import RowList

_PAGE = 60  # runs; more are read as the cursor nears the end
_HITS = 200
_STATUSES = (None, *get_args(RunStatus))
_KINDS = (None, *KINDS)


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
            placeholder="name, set, arm or model; words of an answer, tool call or note", compact=True
        )
        self.runs = RowList(self._run_row, head_row, id="runs")
        self.summary = Document(self._draw_summary, id="summary")
        self.summary.can_focus = False
        self._summarising = False
        self.hits = RowList(self._hit_row, id="hits")
        self._status = self._kind = 0
        self._limit = _PAGE
        self._baseline: Run | None = None
        self._words = re.compile("$^")
        self._notes: dict[str, str] = {}  # by session, those that hold the words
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
        yield self.summary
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
        is_baseline = self._baseline is not None and run.id == self._baseline.id
        return run_row(run, self.lab.summaries.known.get(run.id), width, is_baseline=is_baseline)

    def _draw_summary(self, sheet: Sheet) -> None:
        run = self.runs.current
        self.summary.name_panel(" · ".join(filter(None, [run.name, run.set_name, run.id])) if run else "")
        if run:
            draw_summary(sheet, run, self.lab.summaries.known.get(run.id))

    def _summarise_one(self, runs: Sequence[Run]) -> bool:
        """Every run's counts come before any verdict, which is slower. False if nothing was left to do."""
        summaries = self.lab.summaries
        counted = [run for run in runs if summaries.count(run)]
        return bool(counted) or any(map(summaries.weigh, runs))

    @work(group="summaries")
    async def _summarise(self) -> None:
        """Of the runs in view, nearest to the cursor first."""
        self._summarising = True
        try:
            while self.is_active:
                top, runs = round(self.runs.scroll_y), self.runs
                places = range(top, min(top + runs.page, len(runs.items)))
                shown = [runs.items[at] for at in sorted(places, key=lambda at: abs(at - runs.cursor))]
                if not await asyncio.to_thread(self._summarise_one, shown):
                    return
                self.runs.refresh()
                self.summary.redraw()
        except ArmlabError:  # listing the runs explains a store that fails
            return
        finally:
            self._summarising = False

    def _hit_row(self, record: SessionRecord, width: int) -> TextRow:
        """The arm shows only where no blind grade is still to come."""
        known = not record.gradable or (record.grade and not record.judged)
        arm = (record.arm, "bold") if known else ("…", "faint")
        cells = row((record.run[:7], "muted")), fit(row(record.task), width // 9), fit(row(arm), width // 7)
        line = [part for cell in cells for part in (*cell, ("  ", ""))]
        found = self._words.search(record.answer)
        if not found:
            if note := self._notes.get(record.id):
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
            "No run matches by its id, name, set, arms or models."
            if status or kind or text
            else f"\nThis store has no runs yet.\n\nPress {key('go.sets')} to pick a set and start one, "
            f"or {key('go.recording')} to replay a recorded one."
        )
        self.runs.cursor = _index(runs, before)
        self.runs.show(runs)
        self.runs.name_panel(" · ".join(filter(None, ["Runs", status, kind])))
        self._chosen()

    def _chosen(self) -> None:
        if run := self.runs.current:
            self.lab.current_run = run
        self.summary.redraw()
        if not self._summarising:
            self._summarise()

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
            words = re.findall(r"\w+", text)
            self._notes = await asyncio.to_thread(self.lab.store.grades.mentioning, words) if hits else {}
            self._words = re.compile("|".join(words) or "$^", re.IGNORECASE)
            self.set_class(bool(text.strip()), "-searching")
            self.hits.empty = "No answer, tool call or note has all these words."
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

    @work(exclusive=True, group="manage")
    async def action_name(self) -> None:
        if run := self.runs.current:
            await name_run(self.lab, run)
            self._list()

    @work(exclusive=True, group="manage")
    async def action_delete(self) -> None:
        if run := self.runs.current:
            at = self.runs.cursor
            if await delete_run(self.lab, run):
                self._baseline = None
                self.on_input_changed()
                self._list()
                self.runs.show(self.runs.items, at)
                self._chosen()

    def action_reuse(self) -> None:
        if run := self.runs.current:
            reuse_run(self.lab, run)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return action not in ("name", "delete", "reuse") or bool(self.runs.current and self.runs.has_focus)

    def action_back(self) -> None:
        if self.search.value or self.search.has_focus:
            self.search.value = ""
            self.set_focus(self.runs)
        else:
            self.lab.action_go("sets")

    def to_copy(self) -> tuple[str, str]:
        return "the run's id", self.runs.current.id if self.runs.current else ""
