"""A long page of rows, with the places on it where a cursor can stop."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from armlab.tui.drawing.rows import Fragment, TextRow, prose, row, width_of, wrap


class CursorStop(NamedTuple):
    y: int
    left: int
    right: int
    value: object


class Sheet:
    def __init__(self, width: int) -> None:
        self.width = width
        self.widest = width  # a table may need more, and then the sheet scrolls sideways
        self.height = 0
        self.stops: list[CursorStop] = []  # in reading order
        self.headings: list[tuple[int, str]] = []
        self.plots: list[int] = []  # the row on which each starts
        self._starts: list[int] = []
        self._chunks: list[Sequence[TextRow]] = []

    def __getitem__(self, y: int) -> TextRow:
        if not 0 <= y < self.height:
            return []
        at = bisect_right(self._starts, y) - 1
        return self._chunks[at][y - self._starts[at]]

    def __iter__(self) -> Iterator[TextRow]:
        return (line for chunk in self._chunks for line in chunk)

    def add(self, rows: Sequence[TextRow]) -> None:
        if rows:
            self._starts.append(self.height)
            self._chunks.append(rows)
            self.height += len(rows)

    def line(self, *parts: str | Fragment, bullet: Fragment | None = None) -> None:
        self.add(wrap(row(*parts), self.width, [bullet] if bullet else ()))

    def bullet(self, text: str, role: str = "") -> None:
        self.line((text, role), bullet=("• ", "faint"))

    def text(self, text: str, role: str = "", indent: int = 0) -> None:
        self.add(prose(text, self.width, role, [(" " * indent, "")]))

    def gap(self) -> None:
        if self.height and self[self.height - 1]:
            self.add([[]])

    def label(self, text: str) -> None:
        self.gap()
        self.line((text, "muted bold"))

    def heading(self, text: str) -> None:
        self.gap()
        self.headings.append((self.height, text))
        rows = wrap(row((text, "primary bold")), self.width)
        rows[-1].append((" " + "─" * (self.width - width_of(rows[-1]) - 1), "rule"))
        self.add(rows)

    def stop(self, value: object, left: int = 0, right: int | None = None, below: int = 0) -> None:
        """Let the cursor stop on the row that comes next, or `below` rows after it."""
        right = self.width if right is None else right
        self.stops.append(CursorStop(self.height + below, left, right, value))
