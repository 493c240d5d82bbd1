"""Rows of CSV, TSV, JSON and JSON Lines, as people save them."""

import csv
import io
import itertools
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from armlab.engine.config.files import FILE_ITEMS, json_values, read_text
from armlab.engine.config.notes import at
from armlab.engine.core import limits
from armlab.engine.core.errors import InputError
from armlab.engine.core.text import one_line

Columns = Mapping[str, Sequence[str]]
"""Each column's name, with the other names that people give it, best first."""

_SEPARATORS = (",", ";", "\t", "|")
_HEADER_LINES = 50  # how far down the header may be
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")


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


def _match(headers: Sequence[str], columns: Columns) -> dict[str, int]:
    places = {plain_name(header): index for index, header in reversed(list(enumerate(headers)))}
    found = {}
    for column, others in columns.items():
        names = [name for name in map(plain_name, (column, *others)) if name in places]
        if names:
            found[column] = places[names[0]]
    return found


class _Header:
    def __init__(self, path: Path, line: int, headers: Sequence[str], columns: Columns) -> None:
        self.places = _match(headers, columns)
        used = {plain_name(headers[index]) for index in self.places.values()}
        self.other = tuple(name for index, name in enumerate(headers) if index not in self.places.values())
        for name in self.other:
            if plain_name(name) in used:
                raise InputError(at(path, line, f"Two columns are named '{one_line(name)}'."), "Keep one.")

    def row(self, line: int, values: Sequence[Any]) -> Row:
        cells = {column: values[index] for column, index in self.places.items() if index < len(values)}
        return Row(line, {column: value for column, value in cells.items() if not _empty(value)}, self.other)


def _empty(value: object) -> bool:
    return value in (None, [], {}) or (isinstance(value, str) and not value.strip())


def _records(
    path: Path, text: str, separator: str, skipped: int, *, quotes: bool
) -> Iterator[tuple[int, list[str]]]:
    csv.field_size_limit(limits.USER_FILE_BYTES)
    quoting = csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE
    # Padding after a closing quote would fail the strict reading, which is what finds a quote left open.
    padded = re.compile(rf'(?<=")[ ]++(?={re.escape(separator)}[ ]*+"|\n)')
    lines = (padded.sub("", line) if line.count('"') % 2 == 0 else line for line in io.StringIO(text))
    reader = csv.reader(lines, delimiter=separator, quoting=quoting, skipinitialspace=True, strict=True)
    while True:
        line = skipped + reader.line_num + 1
        try:
            yield line, next(reader)
        except StopIteration:
            return
        except csv.Error:
            fix = 'Close the cell\'s quotes, and write a quote inside it as "".'
            raise InputError(at(path, line, "The quotes in this row do not pair up."), fix) from None


def _find_header(text: str, columns: Columns, required: Sequence[str]) -> tuple[int, str, list[str]] | None:
    """The line and separator that name the most columns: a title above may name one by chance."""
    best, found = 0, None
    for index, line in enumerate(itertools.islice(io.StringIO(text[: limits.MIB]), _HEADER_LINES)):
        for separator in _SEPARATORS:
            headers = next(
                csv.reader([line[:10_000].rstrip("\n")], delimiter=separator, skipinitialspace=True)
            )
            places = _match(headers, columns)
            score = 2 * len(places) + (sum(1 for header in headers if header.strip()) > 1)
            if (
                all(column in places for column in required)
                and score > best
                and (not found or len(places) > 1 or found[0] == index)
            ):
                best, found = score, (index, separator, [header.strip() for header in headers])
    return found


def _no_column(path: Path, line: int, columns: Columns, required: Sequence[str], seen: str) -> InputError:
    wanted = " and ".join(
        f"'{column}'" + (f" (or {', '.join(columns[column][:3])})" if columns[column] else "")
        for column in required
    )
    return InputError(
        at(path, line, f"No header names {wanted}; found: {one_line(seen, 80)}."), "Add or rename it."
    )


def _separated_rows(path: Path, text: str, columns: Columns, required: Sequence[str]) -> list[Row]:
    found = _find_header(text, columns, required)
    if not found:
        raise _no_column(path, 1, columns, required, text.lstrip()[:200].partition("\n")[0])
    index, separator, headers = found
    if text.count(separator) > 8 * FILE_ITEMS:
        raise InputError(at(path, 0, f"It is over the limit of {8 * FILE_ITEMS:,} cells."), "Split it.")
    header = _Header(path, index + 1, headers, columns)
    body = "".join(text.split("\n", index + 1)[index + 1 :])
    if len(headers) == 1:
        separator = "\x1f"  # one column has no separator, so its commas are text
    try:
        records = list(_records(path, body, separator, index + 1, quotes=True))
    except InputError:
        if separator not in "\t\x1f":
            raise
        # Tab-separated files are often written with no quoting at all.
        records = list(_records(path, body, separator, index + 1, quotes=False))
        if any(0 < len(cells) < len(headers) for _, cells in records):
            raise
    width = max(place for place, name in enumerate(headers) if name) + 1
    rows = []
    for line, cells in records:
        cells = [cell.strip() for cell in cells]
        if not any(cell.strip("-:") for cell in cells) or cells[:width] == headers[:width]:
            continue
        if cells[0].startswith("# ") and len(headers) > 1 and not any(cells[1:]):
            continue
        if any(cells[width:]):
            cause = f"This row has more cells than the header's {width}."
            raise InputError(at(path, line, cause), f"Put quotes around a cell that holds {separator!r}.")
        rows.append(header.row(line, cells))
    return rows


def item_offsets(text: str, start: int, count: int) -> list[int]:
    """Where the items of the list or object at `start` begin. `json` keeps no places."""
    decoder, gap = json.JSONDecoder(strict=False), re.compile(r"[^\s,:]")
    offsets, end = [], start + 1
    step = 2 if text[start] == "{" else 1
    while len(offsets) < count * step and (found := gap.search(text, end)):
        offsets.append(found.start())
        end = decoder.raw_decode(text, found.start())[1]
    return offsets[step - 1 :: step]


def _json_items(
    text: str, start: int, value: Any, columns: Columns, required: Sequence[str]
) -> list[tuple[int, Any]]:
    """The rows of a list, of an object that wraps one, or of an object of rows by their names."""
    if isinstance(value, list):
        return list(zip(item_offsets(text, start, len(value)), value, strict=True))
    if not isinstance(value, dict) or all(column in _match(list(value), columns) for column in required):
        return [(start, value)]
    members = list(zip(item_offsets(text, start, len(value)), value.items(), strict=True))
    lists = [(offset, key, item) for offset, (key, item) in members if isinstance(item, list | dict)]
    named = [
        each for each in lists if plain_name(each[1]) in ("tasks", "queries", "questions", "rows", "data")
    ]
    tables = [
        each for each in lists if isinstance(each[2], list) and each[2] and isinstance(each[2][0], dict)
    ]
    if len(wrapped := named or tables) == 1:
        return _json_items(text, wrapped[0][0], wrapped[0][2], columns, required)
    if members and all(isinstance(item, dict) for item in value.values()):
        first = next(iter(columns))
        return [
            (offset, item if first in _match(list(item), columns) else {first: key, **item})
            for offset, (key, item) in members
        ]
    return [(start, value)] if value else []


def _json_rows(path: Path, text: str, columns: Columns, required: Sequence[str]) -> list[Row]:
    values = json_values(path, text, numbers_as_text=True)
    items = _json_items(text, *values[0], columns, required) if len(values) == 1 else values
    headers: dict[tuple[str, ...], _Header] = {}
    rows, line, counted = [], 1, 0
    for offset, item in items:
        line, counted = line + text.count("\n", counted, offset), offset
        if _empty(item):
            continue
        if isinstance(item, str) and len(required) == 1:
            item = {required[0]: item}
        if not isinstance(item, dict):
            raise InputError(
                at(path, line, "This row is not a JSON object."), f'Write {{"{required[0]}": ...}}.'
            )
        if isinstance(item.get("metadata"), dict):
            item = {**item.pop("metadata"), **item}
        if (keys := tuple(item)) not in headers:
            headers[keys] = _Header(path, line, keys, columns)
            if any(column not in headers[keys].places for column in required):
                raise _no_column(path, line, columns, required, ", ".join(keys))
        if not all(map(_empty, item.values())):
            rows.append(headers[keys].row(line, list(item.values())))
    return rows


def is_json(path: Path, text: str) -> bool:
    return (
        path.suffix.lower() in _JSON_SUFFIXES or re.match(r'\s*(?:\{\s*"|\[\s*[{"])', text[:1000]) is not None
    )


def has_header(text: str, columns: Columns, required: Sequence[str]) -> bool:
    return _find_header(text, columns, required) is not None


def parse_rows(path: Path, text: str, columns: Columns, required: Sequence[str]) -> list[Row]:
    if not text.strip():
        return []
    return (_json_rows if is_json(path, text) else _separated_rows)(path, text, columns, required)


def read_rows(path: Path, columns: Columns, required: Sequence[str]) -> list[Row]:
    """The rows of a table in any of the formats. The header must name the `required` columns.

    Headers match in any letter case; empty rows and a title above the header are passed over.
    In a JSON object of rows, each key is the value of the first of `columns`.
    """
    return parse_rows(path, read_text(path), columns, required)
