"""Lines of a given width, for terminals. A figure is never cut or broken."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from rich.cells import cell_len, chop_cells

from armlab.engine.core.blocks import Table
from armlab.engine.reports.formats.plots import cell_text
from armlab.engine.text.strings import printable

GAP = "  "
_NARROWEST_WORDS = 16


def flat(text: str) -> str:
    return " ".join(printable(text).split())


def wrap(text: str, width: int) -> list[str]:
    """Like `textwrap.wrap`, but by terminal cells, of which a CJK character takes two."""
    if cell_len(text) <= width:
        return [text]
    lines = [""]
    for word in text.split(" "):
        if lines[-1] and cell_len(lines[-1]) + 1 + cell_len(word) <= width:
            lines[-1] += " " + word
        else:
            if not lines[-1]:
                lines.pop()
            lines += chop_cells(word, width) or [""]
    return lines


def pad(text: str, width: int, *, right: bool = False) -> str:
    space = " " * (width - cell_len(text))
    return space + text if right else text + space


def table_lines(table: Table, width: int) -> Iterator[tuple[str, bool]]:
    """Each line, and whether it is part of a header.

    Headers wrap first, then words. Figures that still do not fit go on in a second table below.
    """
    header = [flat(column) for column in table.columns]
    rows = [[flat(cell_text(cell)) for cell in row] for row in table.rows]
    words = min(table.text_columns, len(header))
    cells = [max((cell_len(row[i]) for row in rows), default=0) for i in range(len(header))]
    widths = [max(cell, cell_len(name), 1) for cell, name in zip(cells, header, strict=True)]
    unwrapped = list(widths)

    def shrink(floors: Sequence[int]) -> None:
        while (excess := _span(widths) - width) > 0:
            widest = max(range(len(widths)), key=lambda i: widths[i] if widths[i] > floors[i] else 0)
            if widths[widest] <= floors[widest]:
                return
            widths[widest] -= min(widths[widest] - floors[widest], max(1, excess // 8))

    longest_word = [min(max(map(cell_len, name.split()), default=1), width // 3) for name in header]
    floors = [max(pair) for pair in zip(cells, longest_word, strict=True)]
    shrink(floors)
    narrowest = min(_NARROWEST_WORDS, max(4, width // (2 * words or 1) - len(GAP)))
    shrink([min(floor, narrowest if i < words else width // 3) for i, floor in enumerate(floors)])

    for number, group in enumerate(_groups(widths, words, width)):
        if number:
            yield "", False
        sizes = [widths[i] for i in group]
        if words and _span(widths) > width:  # The split made room for the leading words.
            sizes[0] = max(sizes[0], min(unwrapped[0], sizes[0] + width - _span(sizes)))
        if any(header[i] for i in group):
            yield from ((line, True) for line in _row([header[i] for i in group], sizes, words, low=True))
            yield GAP.join("─" * size for size in sizes), True
        for row in rows:
            yield from ((line, False) for line in _row([row[i] for i in group], sizes, words))


def _span(widths: Sequence[int]) -> int:
    return sum(widths) + len(GAP) * (len(widths) - 1)


def _groups(widths: Sequence[int], words: int, width: int) -> Iterator[list[int]]:
    group = list(range(words))
    for index in range(words, len(widths)):
        if len(group) > words and _span([widths[i] for i in (*group, index)]) > width:
            yield group
            group = list(range(words))
        group.append(index)
    yield group


def _row(cells: Sequence[str], widths: Sequence[int], words: int, *, low: bool = False) -> Iterator[str]:
    wrapped = [wrap(cell, size) for cell, size in zip(cells, widths, strict=True)]
    if low:  # Headers sit on their rule.
        height = max(map(len, wrapped))
        wrapped = [[""] * (height - len(lines)) + lines for lines in wrapped]
    for parts in zip_longest(*wrapped, fillvalue=""):
        yield GAP.join(pad(part, widths[i], right=i >= words) for i, part in enumerate(parts)).rstrip()
