"""How a metric is described, compared and written."""

import math
from typing import Literal

from msgspec import Struct

Metrics = dict[str, float | None]
"""One session's figures by name. None means unknown, which is never written as 0."""

Unit = Literal["score", "count", "tokens", "bytes", "usd", "seconds"]


class Metric(Struct, frozen=True):
    name: str
    label: str  # carries any caveat, as in "fact checks (screening only)"
    unit: Unit
    better: Literal["higher", "lower"]
    scale: Literal["difference", "ratio"] = "difference"


def format_figure(value: float | None, unit: Unit) -> str:
    if value is None:
        return "unknown"
    match unit:
        case "score":
            return f"{value:.2f}"
        case "usd":
            small = 0 < abs(value) < 1  # then three significant digits, so that no cost reads as 0
            return f"${value:,.{min(8, 2 - math.floor(math.log10(abs(value)))) if small else 2}f}"
        case "seconds":
            return f"{value:,.1f} s" if abs(value) >= 1 else f"{value * 1000:.0f} ms"
        case "count" if value != int(value):
            return f"{value:,.1f}"
        case _:
            return f"{value:,.0f}"
