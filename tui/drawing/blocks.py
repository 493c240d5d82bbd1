"""A report's blocks, whatever kind of set they come from."""

from collections.abc import Iterable

from armlab.engine.core import blocks
from armlab.tui.drawing.code import listing
from armlab.tui.drawing.plots import draw_bars, draw_curves, draw_intervals
from armlab.tui.drawing.problems import in_lab_words
from armlab.tui.drawing.rows import row, width_of
from armlab.tui.drawing.sheet import Sheet
from armlab.tui.drawing.tables import draw_table

ALERT = ("! ", "warn bold")
BLOCKED = ("! ", "bad bold")


def draw_blocks(sheet: Sheet, parts: Iterable[blocks.Block]) -> None:
    previous: blocks.Block | None = None
    for block in parts:
        both_prose = isinstance(block, blocks.Paragraph) and isinstance(previous, blocks.Paragraph)
        titled = isinstance(previous, blocks.Heading)
        if not both_prose and not titled:
            sheet.gap()
        previous = block
        match block:
            case blocks.Heading():
                sheet.heading(block.text)
            case blocks.Paragraph(tone="alert"):
                sheet.line((in_lab_words(block.text), "warn"), bullet=ALERT)
            case blocks.Paragraph(tone="note"):
                sheet.text(in_lab_words(block.text), "muted")
            case blocks.Paragraph():
                sheet.text(block.text)
            case blocks.Listing():
                if block.sessions:
                    sheet.stop(block.sessions, 0, min(width_of(row(block.title)), sheet.width))
                sheet.line((block.title, "link bold" if block.sessions else "bold"))
                sheet.add(listing(block.text, block.language, sheet.width, [("▏ ", "rule")]))
            case _:
                _figure(sheet, block, titled=titled)


def _figure(
    sheet: Sheet, block: blocks.Table | blocks.Bars | blocks.Curves | blocks.Intervals, *, titled: bool
) -> None:
    """`titled` says that it stands right under a heading."""
    if not isinstance(block, blocks.Table):
        sheet.plots.append(sheet.headings[-1][0] if titled else sheet.height)
    if block.title and titled:
        sheet.line((block.title, "bold"))
    elif block.title:
        sheet.heading(block.title)
    match block:
        case blocks.Table():
            draw_table(sheet, block)
        case blocks.Bars():
            draw_bars(sheet, block)
        case blocks.Curves():
            draw_curves(sheet, block)
        case blocks.Intervals():
            draw_intervals(sheet, block)
    sheet.text(block.note, "muted italic")
