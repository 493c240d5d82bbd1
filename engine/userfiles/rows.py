"""A row of a table, whatever its format, and the matching of headers to columns."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from armlab.engine.core.errors import InputError
from armlab.engine.text.strings import one_line
from armlab.engine.userfiles.notes import at

Columns = Mapping[str, Sequence[str]]
"""Each column's name, with the other names that people give it, best first."""


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    cells: dict[str, Any]  # by column name, without the empty ones; always text in CSV
    other: tuple[str, ...] = ()  # the headers that are no column, or that lost to a better name

    def text(self, column: str) -> str:
        return str(self.cells.get(column, "")).strip()


def plain_name(header: str) -> str:
    """`Canonical Answer`, `canonical_answer` and `canonicalAnswer (short)` are one name."""
    return re.sub(r"\([^()]*\)|[\W_]", "", header[:200].lower())


def match_columns(headers: Sequence[str], columns: Columns) -> dict[str, int]:
    places = {plain_name(header): index for index, header in reversed(list(enumerate(headers)))}
    found = {}
    for column, others in columns.items():
        names = [name for name in map(plain_name, (column, *others)) if name in places]
        if names:
            found[column] = places[names[0]]
    return found


class Header:
    def __init__(self, path: Path, line: int, headers: Sequence[str], columns: Columns) -> None:
        self.places = match_columns(headers, columns)
        used = {plain_name(headers[index]) for index in self.places.values()}
        self.other = tuple(name for index, name in enumerate(headers) if index not in self.places.values())
        for name in self.other:
            if plain_name(name) in used:
                raise InputError(at(path, line, f"Two columns are named '{one_line(name)}'."), "Keep one.")

    def row(self, line: int, values: Sequence[Any]) -> Row:
        cells = {column: values[index] for column, index in self.places.items() if index < len(values)}
        return Row(
            line, {column: value for column, value in cells.items() if not is_empty(value)}, self.other
        )


def is_empty(value: object) -> bool:
    return value in (None, [], {}) or (isinstance(value, str) and not value.strip())


def no_column(path: Path, line: int, columns: Columns, required: Sequence[str], seen: str) -> InputError:
    wanted = " and ".join(
        f"'{column}'" + (f" (or {', '.join(columns[column][:3])})" if columns[column] else "")
        for column in required
    )
    return InputError(
        at(path, line, f"No header names {wanted}; found: {one_line(seen, 80)}."), "Add or rename it."
    )
