"""A scrolling page with a cursor on the things that can be opened."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter

from textual import events
from textual.geometry import Size
from textual.message import Message
from textual.strip import Strip

from armlab.tui.drawing.rows import TextRow, plain
from armlab.tui.drawing.sheet import CursorStop, Sheet
from armlab.tui.keys import MOVES, bind
from armlab.tui.widgets.lines import Lines

_Y = attrgetter("y")
_SIDEWAYS = 8


class Document(Lines, can_focus=True):
    BINDINGS = bind("move.select", *MOVES)

    @dataclass
    class Selected(Message):
        value: object

    def __init__(self, draw: Callable[[Sheet], None] | None = None, *, id: str | None = None) -> None:
        super().__init__(id=id)
        self.sheet = Sheet(0)
        self.cursor = 0  # in the sheet's stops
        self.follows = False  # whether reaching the bottom means staying there
        self.following = False
        self._draw = draw

    @property
    def stop(self) -> CursorStop | None:
        stops = self.sheet.stops
        return stops[min(self.cursor, len(stops) - 1)] if stops else None

    @property
    def text(self) -> str:
        return "\n".join(plain(line).rstrip() for line in self.sheet)

    def show(self, draw: Callable[[Sheet], None]) -> None:
        """Another page, from its top."""
        self._draw = draw
        self.cursor = 0
        self.redraw()
        self.scroll_to(0, 0, animate=False)

    def redraw(self) -> None:
        if not self._draw or self.room <= 0:
            return
        had_stops = bool(self.sheet.stops)
        self.sheet = Sheet(self.room)
        self._draw(self.sheet)
        self.cursor = max(min(self.cursor, len(self.sheet.stops) - 1), 0)
        self.virtual_size = Size(self.sheet.widest, self.sheet.height)
        if self.following:
            self.scroll_to(y=self.max_scroll_y, animate=False, force=True)
            self.cursor = max(len(self.sheet.stops) - 1, 0)
        if had_stops != bool(self.sheet.stops):
            self.refresh_bindings()
        self.refresh()

    def on_resize(self) -> None:
        if self.room != self.sheet.width or self.following:
            self.redraw()

    def on_show(self) -> None:
        self.redraw()

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self.following = self.follows and new_value >= self.max_scroll_y

    def row_at(self, y: int) -> TextRow:
        return self.sheet[y + round(self.scroll_y)]

    def render_line(self, y: int) -> Strip:
        strip = super().render_line(y)
        stop = self.stop
        if not self.has_focus or not stop or stop.y != y + round(self.scroll_y):
            return strip
        left, right = (min(max(x - round(self.scroll_x), 0), self._room) for x in (stop.left, stop.right))
        role = "chosen" if stop.right - stop.left >= self.sheet.width - 2 else "cursor"
        lit = self.ink.strip([(strip.crop(left, right).text, role)], right - left)
        return Strip.join([strip.crop(0, left), lit, strip.crop(right, self._room)])

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return action != "select" or bool(self.sheet.stops)

    def _visible(self, stop: CursorStop) -> bool:
        return 0 <= stop.y - round(self.scroll_y) < self.page

    def _land(self, index: int) -> None:
        self.cursor = index
        stop = self.sheet.stops[index]
        first = index == 0 or self.sheet.stops[index - 1].y != stop.y
        left = 0 if first else min(self.scroll_x, stop.left)
        self.scroll_to(x=max(left, stop.right - self.room), animate=False)
        self.refresh()

    def action_step(self, way: int) -> None:
        """To the nearest stop on another row if that is in view; otherwise one line."""
        stops, here = self.sheet.stops, self.stop
        if here:
            top = round(self.scroll_y)
            if way > 0:
                edge = bisect_right(stops, max(here.y, top - 1), key=_Y)
            else:
                edge = bisect_left(stops, min(here.y, top + self.page), key=_Y) - 1
            if 0 <= edge < len(stops) and -1 <= stops[edge].y - top <= self.page:
                y = stops[edge].y
                beside = range(bisect_left(stops, y, key=_Y), bisect_right(stops, y, key=_Y))
                self._land(min(beside, key=lambda index: abs(stops[index].left - here.left)))
                self.bring_into_view(y, margin=2)
                self.following &= way > 0
                return
        self.scroll_to(y=self.scroll_y + way, animate=False)

    def jump(self, y: float) -> None:
        """Scroll, and take the cursor along."""
        self.scroll_to(y=y, animate=False)
        if self.stop and not self._visible(self.stop):
            self.land_below(round(self.scroll_y))

    def land_below(self, y: int) -> None:
        index = bisect_left(self.sheet.stops, y, key=_Y)
        if index < len(self.sheet.stops) and self._visible(self.sheet.stops[index]):
            self._land(index)

    def action_sideways(self, way: int) -> None:
        stops, here, index = self.sheet.stops, self.stop, self.cursor + way
        if here and self._visible(here) and 0 <= index < len(stops) and stops[index].y == here.y:
            self._land(index)
        else:
            self.scroll_to(x=self.scroll_x + way * _SIDEWAYS, animate=False)

    def action_page(self, way: int) -> None:
        self.jump(self.scroll_y + way * (self.page - 1))

    def action_top(self) -> None:
        self.cursor = 0
        self.following = False
        self.jump(0)
        self.refresh()

    def action_bottom(self) -> None:
        self.jump(self.max_scroll_y)
        self.following = self.follows

    def action_select(self) -> None:
        if stop := self.stop:
            if self._visible(stop):
                self.post_message(self.Selected(stop.value))
            else:
                self.bring_into_view(stop.y, margin=2)

    def on_click(self, event: events.Click) -> None:
        if offset := event.get_content_offset(self):
            x, y = offset + self.scroll_offset
            stops = self.sheet.stops
            for index in range(bisect_left(stops, y, key=_Y), bisect_right(stops, y, key=_Y)):
                if stops[index].left <= x < stops[index].right:
                    self._land(index)
                    self.action_select()


class Fitted(Document):
    """As tall as its text, up to a share of the terminal."""

    share = 0.25

    def redraw(self) -> None:
        super().redraw()
        most = int(self.app.size.height * self.share)
        self.styles.height = max(min(self.sheet.height, most), 1) + self.gutter.height
