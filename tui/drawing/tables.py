"""Tables that fit the screen, and whose rows are drawn only when they are in view."""

from collections.abc import Sequence
from itertools import accumulate
from typing import TypeVar

from rich.cells import cell_len

from armlab.engine.core.blocks import Cell, Table
from armlab.tui.drawing.rows import LazyRows, TextRow, break_line, fit, joined, plain, row
from armlab.tui.drawing.sheet import Sheet

T = TypeVar("T")

_GAP = ("  ", "")
_NARROWEST = 20  # a column wraps no tighter; the table is split instead
_TONES = {
    "better": "good bold",
    "helped": "good",
    "(a) helped": "good",
    "worse": "bad bold",
    "hurt": "bad",
    "(c) hurt": "bad",
    "unknown": "faint",
    "–": "faint",
}


def _widths(heads: Sequence[str], body: Sequence[Sequence[str]], room: int) -> list[int]:
    """Headings wrap first, and then the widest columns."""
    cells = [max((cell_len(line[at]) for line in body), default=0) for at in range(len(heads))]
    widths = [min(max(cell_len(head), cell, 1), room) for head, cell in zip(heads, cells, strict=True)]
    unbroken = [max(map(cell_len, head.split()), default=1) for head in heads]
    for least in (cells, [min(cell, _NARROWEST) for cell in cells]):
        floors = list(map(max, least, unbroken))
        while sum(widths) > room:
            spare = [at for at, floor in enumerate(floors) if widths[at] > floor]
            if not spare:
                break
            widths[max(spare, key=widths.__getitem__)] -= 1
    return widths


def draw_table(sheet: Sheet, table: Table) -> None:
    count = len(table.columns)
    cells = [
        [cell if isinstance(cell, Cell) else Cell(cell) for cell in (*line, *[""] * count)[:count]]
        for line in table.rows
    ]
    heads = [plain(row(head)) for head in table.columns]
    body = [[plain(row(cell.text)) for cell in line] for line in cells]
    keys = min(max(table.text_columns, 1), 2, count)
    shown, rest = list(range(keys)), list(range(keys, count))
    while True:  # Columns that do not fit go in another table below, with the same first columns.
        taken = len(rest)
        while taken > 1 and not _fits(heads, body, shown + rest[:taken], sheet.width):
            taken -= 1
        columns, rest = shown + rest[:taken], rest[taken:]
        words = [at < table.text_columns for at in columns]
        _draw(sheet, _take([heads], columns)[0], _take(body, columns), _take(cells, columns), words)
        if not rest:
            return
        sheet.gap()


def _take(lines: Sequence[Sequence[T]], columns: Sequence[int]) -> list[list[T]]:
    return [[line[at] for at in columns] for line in lines]


def _fits(heads: list[str], body: list[list[str]], columns: Sequence[int], width: int) -> bool:
    room = width - 2 * (len(columns) - 1)
    return sum(_widths(_take([heads], columns)[0], _take(body, columns), room)) <= room


def _draw(
    sheet: Sheet, heads: list[str], body: list[list[str]], cells: list[list[Cell]], words: list[bool]
) -> None:
    count = len(heads)
    widths = _widths(heads, body, sheet.width - 2 * (count - 1))
    lefts = [0, *accumulate(width + 2 for width in widths)]
    sheet.widest = max(sheet.widest, lefts[-1] - 2)

    def broken(texts: Sequence[str]) -> list[list[str]]:
        return [break_line(text, width) for text, width in zip(texts, widths, strict=True)]

    def draw(columns: Sequence[Sequence[str]], depth: int, roles: Sequence[str]) -> TextRow:
        texts = [column[depth].rstrip() if depth < len(column) else "" for column in columns]
        fitted = [fit([(texts[at], roles[at])], widths[at], right=not words[at]) for at in range(count)]
        return joined(fitted, _GAP)

    head = broken(heads)
    height = max(map(len, head), default=0)
    head = [[""] * (height - len(column)) + column for column in head]
    sheet.add([draw(head, depth, ["muted"] * count) for depth in range(height)])
    sheet.add([[("─" * (lefts[-1] - 2), "rule")]])

    places: list[tuple[int, int]] = []  # for each row on screen, the table's row and the depth in it
    for number, line in enumerate(cells):
        for at, cell in enumerate(line):
            if cell.sessions:
                sheet.stop(cell.sessions, lefts[at], lefts[at] + widths[at], below=len(places))
        places += [(number, depth) for depth in range(max(map(len, broken(body[number])), default=1))]

    def make(y: int) -> TextRow:
        number, depth = places[y]
        roles = [_TONES.get(cell.text, "link" if cell.sessions else "") for cell in cells[number]]
        return draw(broken(body[number]), depth, roles)

    sheet.add(LazyRows(len(places), make))
