"""Bars, curves and intervals. Series differ in their glyph as well as their colour."""

import math
from collections.abc import Sequence
from itertools import accumulate, pairwise

from armlab.engine.core.blocks import Bars, Curves, Intervals
from armlab.engine.reports.formats.plots import bars_table, number, positions
from armlab.tui.drawing.rows import TextRow, fit, row, width_of, wrap
from armlab.tui.drawing.sheet import Sheet
from armlab.tui.drawing.tables import draw_table

_COLOURS = ("primary", "warn", "good", "secondary", "accent", "bad", "muted")
_FILLS = "█▒▓░▚▄■▞▀"
_POINTS = "●▲■◆×○△□◇+"
_DOTS = ((0x01, 0x08), (0x02, 0x10), (0x04, 0x20), (0x40, 0x80))  # of a braille cell, by row and column
_WIDEST = 100
_CURVE_HEIGHT = 11


def _short(value: float) -> str:
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= size:
            return f"{value / size:.3g}{suffix}"
    return f"{value:.3g}"


def _key(glyphs: str, index: int) -> tuple[str, str]:
    return glyphs[index % len(glyphs)], _COLOURS[index % len(_COLOURS)]


def _legend(sheet: Sheet, glyphs: str, names: list[str]) -> None:
    line: TextRow = []
    for index, name in enumerate(names):
        entry = row(_key(glyphs, index), (f" {name}   ", "muted"))
        if line and width_of(line + entry) > sheet.width:
            sheet.add([line])
            line = []
        line += entry
    sheet.add([line])


def _label_width(labels: list[str], sheet: Sheet) -> int:
    return min(max((width_of(row(label)) for label in labels), default=0), sheet.width // 3)


def draw_bars(sheet: Sheet, bars: Bars) -> None:
    left = _label_width(list(bars.rows), sheet)
    totals = {name: sum(values) for name, values in bars.rows.items()}
    figures = {name: f" {number(total)} {bars.unit}" for name, total in totals.items()}
    room = max(min(sheet.width - left - 1 - max(map(len, figures.values()), default=0), _WIDEST), 4)
    most = max(totals.values(), default=0) or 1
    for name, values in bars.rows.items():
        edges = [0, *(round(edge / most * room) for edge in accumulate(values))]
        bar = []
        for index, (start, end) in enumerate(pairwise(edges)):
            glyph, colour = _key(_FILLS, index)
            bar.append((glyph * (end - start), colour))
        sheet.add([[*fit(row(name), left), (" ", ""), *bar, *row((figures[name], "muted"))]])
    if len(bars.parts) > 1:
        _legend(sheet, _FILLS, list(bars.parts))
        sheet.gap()
        draw_table(sheet, bars_table(bars))


def draw_curves(sheet: Sheet, curves: Curves) -> None:
    ys = [y for series in curves.series.values() for y in series if math.isfinite(y)]
    if not ys or not curves.xs:
        return
    low, high = min(0, *ys), max(1, *ys)
    xs = [math.log(max(x, 1e-9)) for x in curves.xs] if curves.log_x else curves.xs
    width, height = max(min(sheet.width - 10, _WIDEST), 8), _CURVE_HEIGHT
    across = [round((x - min(xs)) / (max(xs) - min(xs) or 1) * (width * 2 - 1)) for x in xs]
    dots: dict[tuple[int, int], tuple[int, str]] = {}
    points: dict[tuple[int, int], list[tuple[str, str]]] = {}
    for index, series in enumerate(curves.series.values()):
        path = [
            (x, 1 + round((high - y) / (high - low) * (height - 1) * 4))
            for x, y in zip(across, series, strict=False)
            if math.isfinite(y)
        ]
        for (x0, y0), (x1, y1) in pairwise(path):
            steps = max(abs(x1 - x0), abs(y1 - y0), 1)
            for step in range(steps + 1):
                x, y = round(x0 + (x1 - x0) * step / steps), round(y0 + (y1 - y0) * step / steps)
                bits = dots.get((x // 2, y // 4), (0, ""))[0] | _DOTS[y % 4][x % 2]
                dots[x // 2, y // 4] = bits, _key(_POINTS, index)[1]
        for x, y in path:
            points.setdefault((x // 2, y // 4), []).append(_key(_POINTS, index))
    canvas = {place: (chr(0x2800 + bits), colour) for place, (bits, colour) in dots.items()}
    for (x, y), keys in points.items():  # series that coincide stand side by side, so that none is hidden
        canvas |= {(min(x, width - len(keys)) + shift, y): key for shift, key in enumerate(keys)}

    sheet.line((curves.y_label, "muted"))
    for y in range(height):
        tick = f"{_short(high - (high - low) * y / (height - 1)):>5} ┤" if y % 5 == 0 else "      │"
        sheet.add([[(tick, "faint"), *(canvas.get((x, y), (" ", "")) for x in range(width))]])
    axis, labels = ["─"] * width, ""
    for x, value in zip(across, curves.xs, strict=True):
        start = 7 + x // 2 - len(_short(value)) // 2
        if start > len(labels):
            axis[x // 2] = "┬"
            labels = labels.ljust(start) + _short(value)
    sheet.add([[("      └" + "".join(axis), "faint")], [(labels, "faint")]])
    scale = " (log scale)" if curves.log_x else ""
    sheet.add([fit(row((curves.x_label + scale, "muted")), width + 7, right=True)])
    _legend(sheet, _POINTS, list(curves.series))


def _whisker(placed: Sequence[float | None], half: int) -> TextRow:
    low, effect, high = (None if x is None else half + round(max(min(x, 1), -1) * half) for x in placed)
    cells = [("┊", "muted") if x == half else ("·", "rule") for x in range(2 * half + 1)]
    if low is not None and high is not None:
        glyphs = {high: "┫", low: "┣", half: "┿"}
        for x in range(low, high + 1):
            cells[x] = (glyphs.get(x, "━"), "primary")
    if effect is not None:
        cells[effect] = ("●", "accent bold")
    return cells


def draw_intervals(sheet: Sheet, intervals: Intervals) -> None:
    left = _label_width([each.label for each in intervals.rows], sheet)
    half = 15 if sheet.width >= 120 else 8
    sheet.add([[(" " * (left + 2) + "no effect".center(2 * half + 1), "faint")]])
    for each, placed in zip(intervals.rows, positions(intervals.rows), strict=True):
        labels = wrap(row((each.label, "link" if each.sessions else "")), left)
        captions = wrap(row(each.caption), sheet.width - left - 2 * half - 5)
        if each.sessions:
            sheet.stop(each.sessions, 0, left)
        for y in range(max(len(labels), len(captions))):
            plot = [("┊".center(2 * half + 1), "muted")] if y else _whisker(placed, half)
            label, caption = (lines[y] if y < len(lines) else [] for lines in (labels, captions))
            sheet.add([[*fit(label, left), ("  ", ""), *plot, ("  ", ""), *caption]])
