"""A row of a table, whatever its format, and the matching of headers to columns."""

import functools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from armlab.engine.core.errors import InputError
from armlab.engine.text.strings import one_line
from armlab.engine.userfiles.notes import at

Columns = Mapping[str, Sequence[str]]
"""Each column's name, with the other names that people give it, best first."""

HEADER_LINES = 50  # how far down a table its header may be


@dataclass(frozen=True, slots=True)
class Record:
    """A row under the names that its file gives."""

    line: int
    values: dict[str, Any]


@dataclass(frozen=True)
class Table:
    records: list[Record]
    wrapper: str = ""  # the key that holds the rows
    beside: tuple[str, ...] = ()  # the keys or sheets that hold none


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    cells: dict[str, Any]  # by column name, without the empty ones; always text in CSV
    other: tuple[str, ...] = ()  # the headers that are no column, or that lost to a better name

    def text(self, column: str) -> str:
        return str(self.cells.get(column, "")).strip()


@functools.lru_cache(maxsize=1024)  # Each row of a file has the same few.
def plain_name(header: str) -> str:
    """`Canonical Answer`, `canonical_answer` and `canonicalAnswer (short)` are one name."""
    if header.startswith("__"):  # promptfoo's own columns: `__expected` is not `expected`
        return header.lower()
    return re.sub(r"\([^()]*\)|[\W_]", "", header[:200].lower())


def match_columns(headers: Sequence[str], columns: Columns) -> dict[str, int]:
    places = {plain_name(header): index for index, header in reversed(list(enumerate(headers)))}
    found = {}
    for column, others in columns.items():
        names = [name for name in map(plain_name, (column, *others)) if name in places]
        if names:
            found[column] = places[names[0]]
    return found


def check_header(path: Path, line: int, headers: Sequence[str], columns: Columns) -> None:
    """A column that is read must be given once. Others may repeat."""
    counts = Counter(map(plain_name, headers))
    for index in match_columns(headers, columns).values():
        if counts[plain_name(headers[index])] > 1:
            raise InputError(
                at(path, line, f"Two columns are named '{one_line(headers[index])}'."), "Keep one."
            )


def distinct(headers: Iterable[str]) -> list[str]:
    """With a number after each name that repeats, so that no cell hides another."""
    counts: Counter[str] = Counter()
    names = []
    for name in headers:
        counts[name] += 1
        names.append(f"{name} {counts[name]}" if name and counts[name] > 1 else name)
    return names


def match_rows(
    path: Path, records: Iterable[Record], columns: Columns, required: Sequence[str]
) -> Iterator[Row]:
    known: dict[tuple[str, ...], tuple[dict[str, str], tuple[str, ...]]] = {}
    for record in records:
        line, headers = record.line, tuple(record.values)
        if headers not in known:
            check_header(path, line, headers, columns)
            places = {column: headers[index] for column, index in match_columns(headers, columns).items()}
            if any(column not in places for column in required):
                raise no_column(path, line, columns, required, ", ".join(headers))
            known[headers] = places, tuple(name for name in headers if name not in places.values())
        places, other = known[headers]
        cells = {column: record.values[name] for column, name in places.items()}
        yield Row(line, {column: value for column, value in cells.items() if not is_empty(value)}, other)


def names_all(headers: Sequence[str], columns: Columns, required: Sequence[str]) -> bool:
    return set(required) <= match_columns(headers, columns).keys()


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
