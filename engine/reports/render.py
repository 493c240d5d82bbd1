"""A report in each of its formats."""

import importlib
from collections.abc import Iterator
from dataclasses import dataclass

from armlab.engine.core.errors import InputError
from armlab.engine.reports.report import Report
from armlab.engine.store.store import Store
from armlab.engine.text.strings import suggest

FORMATS = ("text", "markdown", "json", "csv", "html")


@dataclass(frozen=True)
class Page:
    """What a format may need beside the report."""

    store: Store
    width: int
    color: bool


def chunks(
    report: Report, format: str, store: Store, *, width: int = 100, color: bool = False
) -> Iterator[str]:
    """The report piece by piece, so that a large one need never be in memory. It ends in a newline."""
    if format not in FORMATS:
        raise InputError(f"There is no format '{format}'.", suggest(format, FORMATS))
    module = importlib.import_module(f"armlab.engine.reports.formats.{format}")
    pieces: Iterator[str] = module.write(report, Page(store, width, color))
    return pieces


def render(report: Report, format: str, store: Store, *, width: int = 100, color: bool = False) -> str:
    return "".join(chunks(report, format, store, width=width, color=color))
