"""Rows of styled text. No text is ever parsed as markup, and all of it is made printable here."""

import functools
import re
from collections.abc import Callable, Iterable, Sequence
from typing import overload

from rich.cells import cell_len, chop_cells, set_cell_size

from armlab.engine.text.strings import printable

Fragment = tuple[str, str]  # text, and its roles such as "muted bold", which `Ink` turns into a style
TextRow = list[Fragment]
Highlight = tuple[re.Pattern[str], str]  # what to pick out in a text, and in which role

_LONG = 50_000  # characters from which a text is worth keeping wrapped
_cells = functools.lru_cache(maxsize=4096)(cell_len)
_SOFT_BREAK = re.compile(r"(?<=[^\n]{60})\n(?![\s>|#]|[-*+] |\d+[.)] )")


def safe(text: str) -> str:
    return printable(text).replace("\t", "    ")


def row(*parts: str | Fragment) -> TextRow:
    """One line, from any text."""
    pairs = ((part, "") if isinstance(part, str) else part for part in parts)
    return [(safe(text).replace("\n", " "), role) for text, role in pairs if text]


def width_of(parts: Iterable[Fragment]) -> int:
    width = 0
    for text, _ in parts:  # the wall's hottest loop
        width += len(text) if text.isascii() else _cells(text)
    return width


def plain(parts: Iterable[Fragment]) -> str:
    return "".join(text for text, _ in parts)


def clip(parts: TextRow, width: int) -> TextRow:
    """At most `width` cells, ending in … where something was cut."""
    if width_of(parts) <= width:
        return parts
    kept: TextRow = []
    for text, role in parts if width > 0 else ():
        if (size := cell_len(text)) >= width:
            return [*kept, (set_cell_size(text, width - 1) + "…", role)]
        kept.append((text, role))
        width -= size
    return kept


def fit(parts: TextRow, width: int, *, right: bool = False) -> TextRow:
    """Exactly `width` cells."""
    room = width - width_of(parts)
    if room < 0:
        parts = clip(parts, width)
        room = width - width_of(parts)
    if right:
        return [(" " * room, ""), *parts]
    if parts and not parts[-1][1]:  # each span costs an escape sequence
        return [*parts[:-1], (parts[-1][0] + " " * room, "")]
    return [*parts, (" " * room, "")]


def spread(left: TextRow, right: TextRow, width: int) -> TextRow:
    """One at each edge. `left` is cut first."""
    right = clip(right, width)
    return [*fit(left, width - width_of(right) - 1), (" ", ""), *right] if right else fit(left, width)


def joined(rows: Iterable[TextRow], between: Fragment = (" · ", "faint")) -> TextRow:
    return [part for line in rows if line for part in (between, *line)][1:]


def styled(parts: TextRow, role: str) -> TextRow:
    return [(text, f"{own} {role}") for text, own in parts]


def break_line(line: str, width: int) -> list[str]:
    """Break at spaces where there are any. The pieces join to the line again."""
    simple = line.isascii()
    if (len(line) if simple else cell_len(line)) <= width:
        return [line]
    width = max(width, 2)
    pieces, start = [], 0
    while start < len(line):
        end = start + (width if simple else len(chop_cells(line[start : start + width], width)[0]) or 1)
        space = line.rfind(" ", start + 1, end + 1)
        if end < len(line) and space > start:
            end = space + 1  # a space may hang past the edge, where it is cropped unseen
        pieces.append(line[start:end])
        start = end
    return pieces


def wrap(
    parts: TextRow, width: int, first: Sequence[Fragment] = (), rest: Sequence[Fragment] | None = None
) -> list[TextRow]:
    """Wrap one styled line, starting its first row with `first` and the others with `rest`."""
    indent = width_of(first)
    rest = [(" " * indent, "")] if rest is None else rest
    pending = parts[::-1]
    rows: list[TextRow] = []
    for piece in break_line(plain(parts), width - indent):
        line, need = list(rest if rows else first), len(piece)
        while need:
            text, role = pending.pop()
            if len(text) > need:
                pending.append((text[need:], role))
                text = text[:need]
            line.append((text, role))
            need -= len(text)
        if piece.endswith(" "):
            line[-1] = (line[-1][0][:-1], line[-1][1])
        rows.append(line)
    return rows


def marked(text: str, role: str, marks: Sequence[Highlight]) -> TextRow:
    if not marks:
        return [(text, role)]
    (pattern, mark), parts, start = marks[0], [], 0
    for match in pattern.finditer(text):
        parts += [*marked(text[start : match.start()], role, marks[1:]), (match[0], mark)]
        start = match.end()
    return [*parts, *marked(text[start:], role, marks[1:])]


class LazyRows(Sequence[TextRow]):
    """Rows that are made only when they come into view."""

    def __init__(self, count: int, make: Callable[[int], TextRow]) -> None:
        self._count = count
        self._make = make

    def __len__(self) -> int:
        return self._count

    @overload
    def __getitem__(self, index: int) -> TextRow: ...
    @overload
    def __getitem__(self, index: slice) -> list[TextRow]: ...
    def __getitem__(self, index: int | slice) -> TextRow | list[TextRow]:
        at = range(self._count)[index]
        return self._make(at) if isinstance(at, int) else [self._make(each) for each in at]


class Flow:
    """Text that wraps as it arrives. Each addition costs its own length, however long the whole is."""

    def __init__(self, width: int, text: str = "") -> None:
        self.width = max(width, 2)
        self.lines = [""]
        self._return = ""  # held back, since its line feed may come with the next addition
        self.add(text)

    def add(self, text: str) -> None:
        text = self._return + text
        self._return = "\r" if text.endswith("\r") else ""
        lines, width = self.lines, self.width
        for line in (lines.pop() + safe(text.removesuffix("\r"))).split("\n"):
            if len(line) <= width and line.isascii():
                lines.append(line)
            else:
                lines += break_line(line, width)

    def rows(
        self, role: str = "", prefix: Sequence[Fragment] = (), marks: Sequence[Highlight] = ()
    ) -> LazyRows:
        lines = self.lines
        return LazyRows(
            len(lines) - (not lines[-1]),
            lambda at: [*prefix, *marked(lines[at].removesuffix(" "), role, marks)],
        )


_long_flow = functools.lru_cache(maxsize=4)(Flow)


def unwrapped(text: str) -> str:
    """Join the lines of a paragraph that its author wrapped by hand. Lists and code keep theirs."""
    return text if "```" in text else _SOFT_BREAK.sub(" ", text)


def prose(
    text: str, width: int, role: str = "", prefix: Sequence[Fragment] = (), marks: Sequence[Highlight] = ()
) -> LazyRows:
    """Any amount of text, exactly as it was written."""
    flow = _long_flow if len(text) > _LONG else Flow
    return flow(width - width_of(prefix), text).rows(role, prefix, marks)
