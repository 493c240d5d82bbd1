"""The sessions behind a figure."""

from collections.abc import Sequence

from textual.app import ComposeResult

from armlab.engine.analysis.figures import GRADE, figure
from armlab.engine.kinds.registry import kind_named
from armlab.engine.store.records import SessionRecord
from armlab.tui.drawing.rows import TextRow, fit, joined, row, width_of
from armlab.tui.drawing.states import session_name, state_of
from armlab.tui.keys import bind
from armlab.tui.playback.board import Board
from armlab.tui.screens.base import LabScreen
from armlab.tui.widgets.lists import RowList


class SessionListScreen(LabScreen):
    BINDINGS = bind("session.compare", "session.replay_this")
    view = "results"

    def __init__(self, records: Sequence[SessionRecord]) -> None:
        super().__init__()
        self.records = records
        self.sessions = RowList(self._row, self._head, id="sessions")
        manifest = self.lab.store.runs.manifest(records[0].run)
        known = {
            name for record in records[:200] for name, value in record.metrics.items() if value is not None
        }
        self._metrics = [
            m for m in kind_named(manifest.spec.kind).metrics if m.name != GRADE and m.name in known
        ]
        self._manifest = manifest
        self._task_width = min(max(len(record.task) for record in records), 24) + 4
        self._arm_width = min(max(len(record.arm) for record in records), 24) + 1
        self._state_width = max(12, *(width_of(state_of(record).row) for record in records))

    @property
    def key_labels(self) -> dict[str, str]:
        return {"lab.back": "Back"}

    def compose_body(self) -> ComposeResult:
        yield self.sessions

    def on_screen_resume(self) -> None:
        if len(self.records) <= 1000:  # one may have been graded meanwhile
            self.records = self.lab.store.sessions.many([record.id for record in self.records])
        self.sessions.show(self.records)
        self.sessions.name_panel("Sessions behind this figure", f"{len(self.records):,}")

    def _columns(
        self, task: TextRow, arm: TextRow, state: TextRow, figures: Sequence[str], width: int
    ) -> TextRow:
        cells = fit(task, self._task_width), fit(arm, self._arm_width), fit(state, self._state_width)
        line = joined(cells, ("  ", ""))
        width -= width_of(line)
        for metric, text in zip(self._metrics, figures, strict=True):
            column = max(len(metric.label), 9) + 2
            width -= column
            if width < 0:
                break
            line += fit(row(text), column, right=True)
        return line

    def _head(self, width: int) -> TextRow:
        return self._columns(row("task"), row("arm"), row("state"), [m.label for m in self._metrics], width)

    def _row(self, record: SessionRecord, width: int) -> TextRow:
        figures = [figure(record.value(metric.name), metric, [record]) for metric in self._metrics]
        name = row(session_name(record, self._manifest))
        return self._columns(name, row((record.arm, "bold")), state_of(record).row, figures, width)

    def on_row_list_selected(self) -> None:
        self.lab.open_sessions([self.records[self.sessions.cursor]], among=self.records)

    def action_compare(self) -> None:
        record = self.records[self.sessions.cursor]
        board = Board(self.lab.store, record.run, only=[record])
        self.lab.open_sessions(board.across(record.position), focus=record)

    def action_replay_this(self) -> None:
        self.lab.open_sessions([self.records[self.sessions.cursor]], replay=True, among=self.records)

    def action_back(self) -> None:
        self.app.pop_screen()
