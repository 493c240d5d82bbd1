"""Rows of JSON and JSON Lines."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from armlab.engine.core.errors import InputError
from armlab.engine.userfiles.files import over_limit
from armlab.engine.userfiles.json_files import json_values, placed_items, with_lines, without_extras
from armlab.engine.userfiles.notes import at
from armlab.engine.userfiles.rows import Columns, Header, Row, is_empty, match_columns, no_column, plain_name

_WRAPPERS = ("tasks", "queries", "questions", "rows", "data")


def _cells(value: Any) -> dict[Any, Any]:
    """The items of a list or an object, by their places or keys."""
    if isinstance(value, list):
        return dict(enumerate(value))
    return value if isinstance(value, dict) else {}


def _holds_rows(value: Any, columns: Columns, required: Sequence[str]) -> bool:
    first = next(iter(_cells(value).values()), None)
    return isinstance(first, dict) and set(required) <= match_columns(list(first), columns).keys()


def _own_rows(
    path: Path, table: dict[str, Any], columns: Columns, required: Sequence[str]
) -> list[Any] | None:
    """An object that has the required columns itself is one row, or whole columns as pandas saves them."""
    places, names = match_columns(list(table), columns), list(table)
    if not set(required) <= places.keys() or any(_holds_rows(v, columns, required) for v in table.values()):
        return None
    lead = _cells(table[names[places[required[0]]]])
    if not lead or not all(isinstance(cell, str) for cell in lead.values()):
        return [table]
    whole = {names[place]: cells for place in places.values() if (cells := _cells(table[names[place]]))}
    if any(cells.keys() != lead.keys() for cells in whole.values()):
        cause = "The columns differ in length, so their cells cannot be paired."
        raise InputError(at(path, 1, cause), "Write a list with one object for each row.")
    return [{name: cells[key] for name, cells in whole.items()} for key in lead]


def _json_items(
    path: Path, text: str, start: int, value: Any, columns: Columns, required: Sequence[str]
) -> list[tuple[int, Any]]:
    """The rows of a list, of an object that wraps one, or of an object of rows or of columns."""
    if isinstance(value, list):
        return placed_items(text, start, value)
    if not isinstance(value, dict):
        return [(start, value)]
    if (own := _own_rows(path, value, columns, required)) is not None:
        return [(start, row) for row in own]
    members = placed_items(text, start, value)
    holders = [(offset, key, item) for offset, (key, item) in members if isinstance(item, list | dict)]
    named = [(offset, item) for offset, key, item in holders if plain_name(key) in _WRAPPERS]
    tables = [(offset, item) for offset, _, item in holders if isinstance(_cells(item).get(0), dict)]
    wrapped = named or tables
    if len(wrapped) == 1:
        return _json_items(path, text, *wrapped[0], columns, required)
    if members and all(isinstance(item, dict) for item in value.values()):
        first = next(iter(columns))
        return [
            (offset, item if first in match_columns(list(item), columns) else {first: key, **item})
            for offset, (key, item) in members
        ]
    return [(start, value)] if value else []


def json_rows(path: Path, text: str, columns: Columns, required: Sequence[str], most: int) -> list[Row]:
    text = without_extras(text)
    values = json_values(path, text, numbers_as_text=True)
    items = _json_items(path, text, *values[0], columns, required) if len(values) == 1 else values
    if len(items) > most:
        raise over_limit(path, f"{most:,} rows")
    headers: dict[tuple[str, ...], Header] = {}
    rows = []
    for line, item in with_lines(text, items):
        if is_empty(item):
            continue
        if isinstance(item, str) and len(required) == 1:
            item = {required[0]: item}
        if not isinstance(item, dict):
            raise InputError(
                at(path, line, "This row is not a JSON object."), f'Write {{"{required[0]}": ...}}.'
            )
        if isinstance(item.get("metadata"), dict):
            item = {**item.pop("metadata"), **item}
        keys = tuple(item)
        if keys not in headers:
            headers[keys] = Header(path, line, keys, columns)
            if any(column not in headers[keys].places for column in required):
                raise no_column(path, line, columns, required, ", ".join(keys))
        if not all(map(is_empty, item.values())):
            rows.append(headers[keys].row(line, list(item.values())))
    return rows
