"""The parts of a report, as data. Every format and the lab draw the same blocks.

All strings are plain text. `sessions` are the ids behind a figure, which the lab opens on Enter.
"""

from typing import Literal

from msgspec import Struct


class Heading(Struct, frozen=True):
    text: str


class Paragraph(Struct, frozen=True):
    text: str
    tone: Literal["plain", "note", "alert"] = "plain"


class Badge(Struct, frozen=True):
    """An outcome in a word or two. Its colour only repeats what the words say."""

    text: str
    tone: Literal["good", "bad", "open", "none"]


class Cell(Struct, frozen=True):
    text: str
    sessions: tuple[str, ...] = ()


class Table(Struct, frozen=True):
    title: str
    columns: tuple[str, ...]
    rows: tuple[tuple[Cell | str, ...], ...]
    text_columns: int = 1  # the leading columns that are words; the rest are figures, aligned right
    note: str = ""


class Bars(Struct, frozen=True):
    """One stacked bar for each row; a row has a value for each of `parts`."""

    title: str
    parts: tuple[str, ...]
    rows: dict[str, tuple[float, ...]]
    unit: str = ""
    note: str = ""


class Curves(Struct, frozen=True):
    """Each series has a y for every x."""

    title: str
    x_label: str
    y_label: str
    xs: tuple[float, ...]
    series: dict[str, tuple[float, ...]]
    log_x: bool = False
    note: str = ""


class Interval(Struct, frozen=True):
    label: str
    effect: float | None
    low: float | None
    high: float | None
    scale: Literal["difference", "ratio"]  # no effect is at 0 or at 1
    caption: str  # the figures and the verdict, in words
    sessions: tuple[str, ...] = ()


class Intervals(Struct, frozen=True):
    title: str
    rows: tuple[Interval, ...]
    note: str = ""


class Listing(Struct, frozen=True):
    """Code or a diff."""

    title: str
    text: str
    language: str = ""
    sessions: tuple[str, ...] = ()


Block = Heading | Paragraph | Table | Bars | Curves | Intervals | Listing
