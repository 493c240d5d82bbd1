"""The state of every session: a row for each task and repetition, a column for each arm."""

from textual import events
from textual.geometry import Size
from textual.message import Message

from armlab.engine.core.metrics import format_figure
from armlab.engine.store.records import SessionRecord
from armlab.tui.drawing.labels import Labels, letter
from armlab.tui.drawing.rows import TextRow, fit, row, styled, width_of, wrap
from armlab.tui.drawing.states import STATES, session_name
from armlab.tui.keys import MOVES, bind
from armlab.tui.widgets.lines import Lines

_WORDS = 10  # the least width of a cell that spells out its state
_GLYPHS = 3


class Grid(Lines, can_focus=True):
    BINDINGS = bind("move.select", *MOVES)

    class Moved(Message):
        pass

    class Selected(Message):
        pass

    def __init__(self, labels: Labels) -> None:
        super().__init__()
        self.labels = labels
        self.board = board = labels.board
        self.line = 0
        self.column = 0
        self.steered = False  # until the user moves the cursor, it stays with the wall
        self._arms = board.run.arms
        self._lines = board.run.planned // len(self._arms)
        repetitions = board.manifest.spec.repetitions
        longest = max((width_of(row(task.id)) for task in board.manifest.tasks[-200:]), default=0)
        self._label = max(min(longest, 14) + (len(f" #{repetitions}") if repetitions > 1 else 0), 4) + 1
        self._cell = _GLYPHS
        self._legend: list[TextRow] = []

    @property
    def position(self) -> int:
        return self.line * len(self._arms)

    @property
    def current(self) -> SessionRecord | None:
        records = self.labels.across(self.position)
        return records[self.column] if self.column < len(records) else None

    @property
    def caption(self) -> str:
        if self.labels.masked:
            return "masked, and shuffled"
        return self.labels.metric.label if self.labels.metric and self._cell != _GLYPHS else ""

    @property
    def lettered(self) -> bool:
        """Whether letters stand for the arms' names."""
        return self._cell == _GLYPHS

    def fit_into(self, most: int) -> int:
        """The width to take. States are spelled out if there is room, and else are glyphs with a legend."""
        room = (most - self._label - 3) // len(self._arms)
        wanted = min(max(max(width_of(row(arm)) for arm in self._arms) + 2, _WORDS + 2), 19)
        self._cell = min(room, wanted) if room >= _WORDS else _GLYPHS
        return min(self._label + self._cell * len(self._arms) + 3, most)

    def _line(self, line: int) -> TextRow:
        records = self.labels.across(line * len(self._arms))
        if not records:
            return []
        name = session_name(records[0], self.board.manifest)
        drawn = fit(row((name, "bold" if line == self.line else "muted")), self._label)
        for column, record in enumerate(records):
            state, metric = self.labels.state(record), self.labels.metric
            word = state.word
            if metric and word in ("done", "hit", "miss"):
                value = record.value(metric.name)
                word = word if value is None else format_figure(value, metric.unit)
            text = f" {state.glyph}" if self._cell == _GLYPHS else f" {state.glyph} {word}"
            cell = fit([(text, state.role)], self._cell)
            drawn += styled(cell, "cursor") if (line, column) == (self.line, self.column) else cell
        return drawn

    def _make_legend(self, lines: range) -> list[TextRow]:
        if self._cell != _GLYPHS:
            return []
        rows = (self.labels.across(line * len(self._arms)) for line in lines)
        seen = {self.labels.state(each) for records in rows for each in records}
        words = [
            part
            for state in STATES.values()
            if state in seen
            for part in ((state.glyph, state.role), (f"\N{NO-BREAK SPACE}{state.word} ", "muted"))
        ]
        legend = [[("─" * self.room, "rule")], *wrap(words, self.room)]
        return legend[: self.page // 2]

    def update(self) -> None:
        top = round(self.scroll_y)
        self._legend = self._make_legend(range(top, min(top + self.page, self._lines)))
        width = self._label + self._cell * len(self._arms)
        self.virtual_size = Size(width, self._lines + 1 + len(self._legend))
        head = fit([("task", "faint")], self._label)
        for column, (name, colour) in enumerate(self.labels.headings(self._cell - 1)):
            name = letter(column) if self.lettered else name
            head += fit(row((f" {name}", f"{colour} bold")), self._cell)
        body = range(top, top + self.page - 1 - len(self._legend))
        drawn = [head, *(self._line(line) if line < self._lines else [] for line in body), *self._legend]
        if drawn != self.rows:
            self.rows = drawn
            self.refresh()

    def on_resize(self) -> None:
        self.update()

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self.update()

    def reveal(self, record: SessionRecord) -> None:
        self.bring_into_view(record.position // len(self._arms), above=1 + len(self._legend))

    def point_at(self, record: SessionRecord, *, reveal: bool = True) -> None:
        self.line, self.column = record.position // len(self._arms), self.labels.column(record)
        self.update()
        if reveal:
            self.reveal(record)

    def _move(self, line: int, column: int) -> None:
        self.steered = True  # at once, or a frame that comes before the message takes the cursor back
        self.line = max(min(line, self._lines - 1), 0)
        self.column = max(min(column, len(self._arms) - 1), 0)
        self.bring_into_view(self.line, above=1 + len(self._legend))
        self.scroll_to(x=self._label + self._cell * (self.column + 1) - self.room, animate=False)
        self.update()
        self.post_message(self.Moved())

    def action_step(self, way: int) -> None:
        self._move(self.line + way, self.column)

    def action_sideways(self, way: int) -> None:
        self._move(self.line, self.column + way)

    def action_page(self, way: int) -> None:
        self.action_step(way * (self.page - 2))

    def action_top(self) -> None:
        self._move(0, self.column)

    def action_bottom(self) -> None:
        self._move(self._lines, self.column)

    def action_select(self) -> None:
        self.post_message(self.Selected())

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is not None and 0 < offset.y < self.page - len(self._legend):
            x, y = offset + self.scroll_offset
            if y <= self._lines:
                self._move(y - 1, (x - self._label) // self._cell)
                if event.chain > 1:
                    self.action_select()
