"""The geometry of plots and their figures as tables, shared by every format."""

import math
from collections.abc import Sequence

from armlab.engine.core.blocks import Bars, Cell, Curves, Interval, Table

_POINTS = 12  # of a curve, in its table


def cell_text(cell: Cell | str) -> str:
    return cell if isinstance(cell, str) else cell.text


def positions(rows: Sequence[Interval]) -> list[tuple[float | None, float | None, float | None]]:
    """Each row's low, effect and high, from -1 to 1 with no effect at 0.

    Ratios share one logarithmic axis. Differences have no common unit, so each fills its own.
    """

    def offsets(row: Interval) -> list[float | None]:
        values = (row.low, row.effect, row.high)
        return [math.log(v) if v is not None and v > 0 and row.scale == "ratio" else v for v in values]

    def reach(group: Sequence[Interval]) -> float:
        return max((abs(value) for row in group for value in offsets(row) if value), default=1.0)

    ratios = max(reach([row for row in rows if row.scale == "ratio"]), math.log(1.25))
    placed = []
    for row in rows:
        extent = ratios if row.scale == "ratio" else reach([row]) * (2 if row.low is None else 1)
        low, effect, high = (None if value is None else value / extent for value in offsets(row))
        placed.append((low, effect, high))
    return placed


def top(curves: Curves) -> float:
    """The top of the y axis. Shares are drawn against 1."""
    return max([1.0, *(y for ys in curves.series.values() for y in ys)])


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 or value == int(value) else f"{value:.3g}"


def bars_table(bars: Bars) -> Table:
    rows = [
        (part, *(number(values[index]) for values in bars.rows.values()))
        for index, part in enumerate(bars.parts)
    ]
    rows.append(("all", *(number(sum(values)) for values in bars.rows.values())))
    return Table(bars.title, (bars.unit, *bars.rows), tuple(rows), note=bars.note)


def curves_table(curves: Curves) -> Table:
    """Evenly spread points, the first and the last among them."""
    last = len(curves.xs) - 1
    picks = sorted({round(step * last / (_POINTS - 1)) for step in range(_POINTS)}) if curves.xs else []
    rows = tuple((name, *(f"{ys[index]:.2f}" for index in picks)) for name, ys in curves.series.items())
    columns = (f"{curves.y_label} at {curves.x_label}", *(number(curves.xs[index]) for index in picks))
    return Table(curves.title, columns, rows, note=curves.note)
