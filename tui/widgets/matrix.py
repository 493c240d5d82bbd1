"""A row for each task and a column for each arm."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from armlab.engine.analysis.figures import GRADE, figure, mean
from armlab.engine.core.metrics import Metric
from armlab.engine.store.records import SessionRecord
from armlab.engine.text.strings import plural
from armlab.tui.drawing.rows import TextRow, fit, row, width_of
from armlab.tui.drawing.states import CLASSES, STATES, arm_colour, state_of
from armlab.tui.widgets.lists import RowList

if TYPE_CHECKING:
    from armlab.engine.analysis.comparisons import Side
    from armlab.engine.reports.report import Report
    from armlab.engine.reports.task_matrix import TaskResult

_CELL = 11  # room for "∅ no answer"
_LEAST_TITLE = 26
_MOST_GLYPHS = 5
_TOKENS = "total_tokens"


def _two_lines(name: str, width: int) -> tuple[str, str]:
    """Names often differ only at their ends, so a long one is broken and not cut."""
    if width_of(row(name)) <= width:
        return "", name
    breaks = [found.end() for found in re.finditer(r"[-_ /]", name[:width])]
    at = name[:width].find("+") + 1 or (breaks[-1] if breaks else width)  # as in ARM+MODEL
    rest = name[at:]
    return name[:at].rstrip(), rest if len(rest) <= width else "…" + rest[1 - width :]


def _cell(sessions: Sequence[SessionRecord], metric: Metric | None, role: str) -> TextRow:
    if not sessions:
        return [("–", "faint")]
    states = [state_of(session) for session in sessions]
    finished = [session for session in sessions if session.has_result]
    value = mean(finished, metric.name) if metric else None
    is_graded = metric is not None and metric.name == GRADE
    if is_graded and 1 < len(states) <= _MOST_GLYPHS:
        return [(f"{state.glyph} ", state.role) for state in states]
    if metric and value is not None and not (is_graded and len(states) == 1):
        failed = [(f" {state_of(each).glyph}", "bad") for each in finished if each.failed]
        return [(figure(value, metric, finished), role), *failed[:1]]
    if is_graded and states[0] is STATES["done"]:
        return [("● ungraded", "muted")]
    return states[0].row


class TaskMatrix(RowList["TaskResult"]):
    def __init__(self) -> None:
        super().__init__(self._row, id="matrix")
        self.empty = "No task has a result."
        self._sides: Sequence[Side] = ()
        self._arms: Sequence[str] = ()
        self._metric: Metric | None = None
        self._has_tokens = False
        self._skipped = 0  # arms after the first that are scrolled out of view
        self._ids = 0
        self._counts = ""

    def fill(self, report: "Report", results: Sequence["TaskResult"]) -> None:
        """The cursor stays on its task, wherever new grades have moved that."""
        self._sides = report.sides
        self._arms = [arm for results in report.runs[::-1] for arm in results.run.arms]
        self._metric = report.metrics[0] if report.metrics else None
        others = [metric.name for metric in report.metrics[1:]]
        is_known = all(mean(side.sessions, _TOKENS) is not None for side in report.sides)
        self._has_tokens = len(report.sides) == 2 and _TOKENS in others and is_known
        self._ids = min(max((width_of(row(each.task.id)) for each in results), default=0), 22)
        letters = Counter(each.letter for each in results)
        self._counts = " · ".join(f"{letters[x]:,} {CLASSES[x].word}" for x in ("c", "a", "b") if letters[x])
        before = self.current.task.id if self.current and self.cursor else None
        self.show(results, next((at for at, each in enumerate(results) if each.task.id == before), 0))
        self.on_resize()

    def _layout(self, width: int) -> tuple[list["Side"], int]:
        """The arms in view, and the width of each one's column."""
        room, sides = width - _LEAST_TITLE, self._sides
        count = max(min(room // (_CELL + 1), len(sides)), 2)
        longest = max((width_of(row(side.name)) for side in sides), default=0)
        cell = max(min(longest + 1, (room - 16) // count - 1), _CELL)
        skipped = max(min(self._skipped, len(sides) - count), 0)
        return [*sides[:1], *sides[1 + skipped : count + skipped]], cell

    def on_resize(self) -> None:
        shown, cell = self._layout(self.room - 2)
        self._above = 2 if any(_two_lines(side.name, cell)[0] for side in self._sides) else 1
        self.show(self.items)
        hidden = len(self._sides) - len(shown)
        name = f"Tasks by {self._metric.label}" if self._metric else "Tasks"
        more = f"← → {plural(hidden, 'more arm')}" if hidden else ""
        self.name_panel(
            name + (", losses first" if self._counts else ""), " · ".join(filter(None, [self._counts, more]))
        )

    def action_sideways(self, way: int) -> None:
        hidden = len(self._sides) - len(self._layout(self.room - 2)[0])
        if 0 <= self._skipped + way <= hidden:
            self._skipped += way
            self.refresh()
        else:
            super().action_sideways(way)

    def _columns(self, title: TextRow, cells: Sequence[TextRow], tokens: TextRow, width: int) -> TextRow:
        cell = self._layout(width)[1]
        line = [part for each in cells for part in ((" ", ""), *fit(each, cell))]
        if self._has_tokens:
            line += fit(tokens, 8, right=True)
        return [*fit(title, width - width_of(line) - 1), (" ", ""), *line]

    def row_at(self, y: int) -> TextRow:
        if not self.items or y >= self._above:
            return super().row_at(y)
        shown, cell = self._layout(self._room - 2)
        is_last = y == self._above - 1
        names = [
            row((_two_lines(side.name, cell)[is_last], f"{arm_colour(side.arm, self._arms)} bold"))
            for side in shown
        ]
        title, tokens = (row(("  task", "muted")), row(("tokens", "muted"))) if is_last else ([], [])
        return [(" ", ""), *self._columns(title, names, tokens, self._room - 2)]

    def _row(self, result: "TaskResult", width: int) -> TextRow:
        mark = CLASSES[result.letter] if result.letter else None
        title = [(f"{mark.glyph} ", mark.role) if mark else ("  ", "")]
        title += fit(row((result.task.id, "primary")), min(self._ids, width // 6)) + row(" ", result.title)
        cells = []
        for side in self._layout(width)[0]:
            change = result.changes.get(side)
            moved = CLASSES[change.letter] if change and change.letter != "b" else None
            cell = _cell(result.sessions[side], self._metric, moved.role if moved else "")
            if moved and len(self._sides) > 2:  # with more arms, the row's mark does not say which
                cell = [*cell, (f" {moved.glyph}", moved.role)] if width_of(cell) <= _CELL - 2 else cell
            cells.append(cell)
        return self._columns(title, cells, self._tokens(result), width)

    def _tokens(self, result: "TaskResult") -> TextRow:
        if not self._has_tokens:
            return []
        groups = [side.by_task.get(result.task.id, []) for side in self._sides]
        before, after = (mean(sessions, _TOKENS) for sessions in groups)
        if not before or after is None:
            return []
        about = "~" if any(session.estimated for sessions in groups for session in sessions) else ""
        change = round(100 * (after / before - 1))
        return [(f"{about}{change:+,}%" if change else f"{about}0%", "muted")]
