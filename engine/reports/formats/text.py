"""Plain text for a terminal or a pipe. Colour only repeats what the words say."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise, zip_longest

import msgspec
from rich.cells import cell_len, chop_cells
from rich.style import Style

from armlab.engine.core.blocks import Bars, Block, Curves, Heading, Intervals, Listing, Paragraph, Table
from armlab.engine.reports.formats.columns import GAP, flat, pad, table_lines, wrap
from armlab.engine.reports.formats.plots import bars_table, curves_table, number, positions
from armlab.engine.reports.report import Report
from armlab.engine.text.strings import printable, split_lines

_MOST_ROWS, _SAMPLE_ROWS = 100, 30
_MOST_LISTINGS = 6
_FILLS = "█▒▓░#=+:*o"
_TONES = {"plain": ("", ""), "note": ("- ", ""), "alert": ("! ", "yellow")}
_VERDICT_STYLES = {"better": "green", "worse": "red"}


def write(report: Report, width: int, color: bool) -> Iterator[str]:
    return (line + "\n" for line in _Writer(max(40, width), color).report(report))


class _Writer:
    def __init__(self, width: int, color: bool) -> None:
        self.width = width
        self.color = color

    def report(self, report: Report) -> Iterator[str]:
        for message in report.blocking:
            yield from self.block(Paragraph(f"Blocked: {message}", "alert"))
        if report.blocking:
            yield ""
        for line in report.headline.split("\n"):
            yield from self.prose(line, "bold")
        if report.other_alerts or report.labels:
            yield ""
        for alert in report.other_alerts:
            yield from self.block(Paragraph(alert, "alert"))
        for label in report.labels:
            yield from self.block(Paragraph(label, "note"))
        yield ""
        yield from self.prose(report.title, "bold")
        yield from self.prose(report.subtitle, "dim")
        blocks = _without_long_listings(report.blocks)
        for previous, block in zip((None, *blocks), blocks, strict=False):
            after_heading = isinstance(block, Paragraph) and isinstance(previous, Heading)
            listed = (
                isinstance(block, Paragraph) and block.tone != "plain" and isinstance(previous, Paragraph)
            )
            if not after_heading and not listed:
                yield ""
            yield from self.block(block)

    def styled(self, text: str, style: str) -> str:
        return Style.parse(style).render(text) if self.color and style else text

    def prose(self, text: str, style: str = "", mark: str = "") -> Iterator[str]:
        if text:
            for index, line in enumerate(wrap(flat(text), self.width - len(mark))):
                yield self.styled((" " * len(mark) if index else mark) + line, style)

    def block(self, block: Block) -> Iterator[str]:
        match block:
            case Heading():
                yield from self.prose(block.text, "bold underline")
            case Paragraph():
                mark, style = _TONES[block.tone]
                for line in block.text.split("\n"):
                    yield from self.prose(line, style, mark)
            case Table():
                yield from self.table(block)
            case Curves():
                yield from self.table(curves_table(block))
            case Bars():
                yield from self.bars(block)
            case Intervals():
                yield from self.intervals(block)
            case Listing():
                yield from self.prose(block.title, "bold")
                for line in split_lines(printable(block.text).expandtabs(4)):
                    yield from (GAP + part for part in chop_cells(line, self.width - len(GAP)) or [""])

    def table(self, table: Table) -> Iterator[str]:
        yield from self.prose(table.title, "bold")
        rows = table.rows if len(table.rows) <= _MOST_ROWS else table.rows[:_SAMPLE_ROWS]
        for line, is_header in table_lines(msgspec.structs.replace(table, rows=rows), self.width):
            yield self.styled(line, "dim" if is_header else "")
        if hidden := len(table.rows) - len(rows):
            yield from self.prose(f"… and {hidden:,} more rows. The other formats have them all.")
        yield from self.prose(table.note, "dim")

    def bars(self, bars: Bars) -> Iterator[str]:
        yield from self.prose(bars.title, "bold")
        names = [flat(name) for name in bars.rows]
        sums = [sum(values) for values in bars.rows.values()]
        name_width = min(max(map(cell_len, names), default=1), self.width // 4)
        longest = max(sums, default=0) or 1
        room = min(self.width, 100) - name_width - len(number(longest)) - 2 * len(GAP) - 4
        fills = [_FILLS[index % len(_FILLS)] for index in range(len(bars.parts))]
        for name, values, whole in zip(names, bars.rows.values(), sums, strict=True):
            edges = [round(edge / longest * room) for edge in accumulate(values, initial=0.0)]
            bar = "".join(
                fill * (end - start) for fill, (start, end) in zip(fills, pairwise(edges), strict=True)
            )
            first, *rest = wrap(name, name_width)
            yield GAP.join((pad(first, name_width), bar, number(whole)))
            yield from rest
        keyed = tuple(f"{fill} {part}" for fill, part in zip(fills, bars.parts, strict=True))
        yield ""
        yield from self.table(bars_table(msgspec.structs.replace(bars, title="", parts=keyed)))

    def intervals(self, block: Intervals) -> Iterator[str]:
        yield from self.prose(block.title, "bold")
        labels = [flat(row.label) for row in block.rows]
        label_width = min(max(map(cell_len, labels), default=1), self.width // 4)
        half = max(3, min(12, self.width // 11))
        caption_width = self.width - label_width - 2 * half - 1 - 2 * len(GAP)
        for label, row, placed in zip(labels, block.rows, positions(block.rows), strict=True):
            style = _VERDICT_STYLES.get(row.caption.partition(":")[0], "")
            columns = (wrap(label, label_width), [_plot(*placed, half)], _clauses(row.caption, caption_width))
            for name, plot, caption in zip_longest(*columns, fillvalue=""):
                axis = self.styled(plot, style) if plot else " " * half + "│" + " " * half
                yield GAP.join((pad(name, label_width), axis, caption)).rstrip()
        yield from self.prose(block.note, "dim")


def _without_long_listings(blocks: Sequence[Block]) -> Sequence[Block]:
    """Many listings would scroll the verdict out of sight."""
    listings = [block for block in blocks if isinstance(block, Listing)]
    if len(listings) <= _MOST_LISTINGS:
        return blocks
    pointer = Paragraph(f"{len(listings):,} listings are shown in the lab, and by --format markdown or html.")
    kept = (block for block in blocks if block is listings[0] or not isinstance(block, Listing))
    return [pointer if block is listings[0] else block for block in kept]


def _clauses(caption: str, width: int) -> list[str]:
    """Break between clauses where possible, so that an interval stays on one line."""
    if cell_len(flat(caption)) <= width:
        return [flat(caption)]
    lines: list[str] = []
    for index, clause in enumerate(flat(caption).split("; ")):
        if index > 1 and cell_len(lines[-1]) + 2 + cell_len(clause) <= width:
            lines[-1] += "; " + clause
        else:
            lines += wrap(clause, width)
    return lines


def _plot(low: float | None, effect: float | None, high: float | None, half: int) -> str:
    def column(value: float) -> int:
        """Only zero itself lands on the axis, so a bar touches it exactly when its interval does."""
        return half + (0 if value == 0 else max(1, round(abs(value) * half)) * (1 if value > 0 else -1))

    cells = [" "] * (2 * half + 1)
    if low is not None and high is not None:
        cells[column(low) : column(high) + 1] = "─" * (column(high) - column(low) + 1)
    cells[half] = "┼" if cells[half] == "─" else "│"
    if effect is not None:
        cells[half + round(effect * half) if cells[half] == "┼" else column(effect)] = "●"
    return "".join(cells)
