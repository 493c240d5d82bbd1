"""A list of any length."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from textual import events
from textual.geometry import Size
from textual.message import Message

from armlab.tui.drawing.rows import TextRow, fit, prose, styled
from armlab.tui.keys import MOVES, bind
from armlab.tui.widgets.lines import Lines

T = TypeVar("T")


class RowList(Lines, Generic[T], can_focus=True):
    BINDINGS = bind("move.select", *MOVES)

    @dataclass
    class Moved(Message):
        source: "RowList[Any]"

    @dataclass
    class Selected(Message):
        source: "RowList[Any]"

    def __init__(
        self, draw: Callable[[T, int], TextRow], head: Callable[[int], TextRow] | None = None, *, id: str
    ) -> None:
        super().__init__(id=id)
        self.items: Sequence[T] = ()
        self.cursor = 0
        self.empty = ""  # what to say when there is nothing to list
        self._draw = draw
        self._head = head
        self._above = 1 if head else 0

    @property
    def current(self) -> T | None:
        return self.items[self.cursor] if self.items else None

    def show(self, items: Sequence[T], cursor: int | None = None) -> None:
        self.items = items
        self.cursor = max(min(self.cursor if cursor is None else cursor, len(items) - 1), 0)
        self.virtual_size = Size(0, len(items) + self._above)
        if cursor is not None:
            self.call_after_refresh(self.bring_into_view, self.cursor, above=self._above)
        self.refresh()

    def row_at(self, y: int) -> TextRow:
        if not self.items:
            lines = prose(self.empty, self._room - 1, "muted", [(" ", "")])
            return lines[y] if y < len(lines) else []
        if self._head and y == 0:
            return [(" ", ""), *styled(self._head(self._room - 2), "muted")]
        index = y + round(self.scroll_y) - self._above
        if index >= len(self.items):
            return []
        line = fit(self._draw(self.items[index], self._room - 2), self._room - 1)
        if index != self.cursor:
            return [(" ", ""), *line]
        return styled([("▌", "primary"), *line], "chosen") if self.has_focus else [("▌", "faint"), *line]

    def move_to(self, index: int) -> None:
        index = max(min(index, len(self.items) - 1), 0)
        if index != self.cursor:
            self.cursor = index
            self.post_message(self.Moved(self))
            self.refresh()
        self.bring_into_view(index, above=self._above)

    def action_step(self, way: int) -> None:
        self.move_to(self.cursor + way)

    def action_sideways(self, way: int) -> None:
        """Focus the panel that lies beside this one."""
        x = self.region.right + 1 if way > 0 else self.region.x - 2
        for y in (self.region.y + 1, 3):
            if beside := self.screen.get_focusable_widget_at(x, y):
                self.screen.set_focus(beside)
                return

    def action_page(self, way: int) -> None:
        self.action_step(way * (self.page - 1))

    def action_top(self) -> None:
        self.move_to(0)

    def action_bottom(self) -> None:
        self.move_to(len(self.items) - 1)

    def action_select(self) -> None:
        if self.items:
            self.post_message(self.Selected(self))

    def clicked(self, x: int, *, twice: bool) -> None:
        if twice:
            self.action_select()

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is not None and offset.y >= self._above:
            index = offset.y + round(self.scroll_y) - self._above
            if index < len(self.items):
                self.move_to(index)
                self.clicked(offset.x, twice=event.chain > 1)


class TickList(RowList[T]):
    BINDINGS = bind("pick.tick", "pick.tick_all")

    class Ticked(Message):
        pass

    def __init__(self, key: Callable[[T], str], draw: Callable[[T, int], TextRow], *, id: str) -> None:
        def with_box(item: T, width: int) -> TextRow:
            if key(item) in self.off:
                return styled([("[ ] ", ""), *draw(item, width - 4)], "faint")
            return [("[", "faint"), ("x", "good bold"), ("] ", "faint"), *draw(item, width - 4)]

        super().__init__(with_box, id=id)
        self.off: set[str] = set()
        self._key = key

    @property
    def ticked(self) -> tuple[str, ...]:
        return tuple(key for key in map(self._key, self.items) if key not in self.off)

    def action_tick(self) -> None:
        if self.current is not None:
            self.off ^= {self._key(self.current)}
            self.post_message(self.Ticked())
            self.refresh()

    def action_tick_all(self) -> None:
        self.off = set(self.ticked) if len(self.ticked) == len(self.items) else set()
        self.post_message(self.Ticked())
        self.refresh()

    def clicked(self, x: int, *, twice: bool) -> None:
        if x <= 4:
            self.action_tick()
        elif twice:
            self.action_select()
