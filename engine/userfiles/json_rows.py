"""Rows of JSON and JSON Lines."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from armlab.engine.core.errors import InputError
from armlab.engine.userfiles.files import json_values, over_limit, without_extras
from armlab.engine.userfiles.notes import at
from armlab.engine.userfiles.rows import Columns, Header, Row, is_empty, match_columns, no_column, plain_name


class _Ragged(Exception):
    """An object of columns that make no table."""


def item_offsets(text: str, start: int, count: int) -> list[int]:
    """Where the items of the list or object at `start` begin. `json` keeps no places."""
    decoder, gap = json.JSONDecoder(strict=False), re.compile(r"[^\s,:]")
    offsets: list[int] = []
    end = start + 1
    step = 2 if text[start] == "{" else 1
    while len(offsets) < count * step and (found := gap.search(text, end)):
        offsets.append(found.start())
        end = decoder.raw_decode(text, found.start())[1]
    return offsets[step - 1 :: step]


def _cells(value: Any) -> dict[Any, Any]:
    """The items of a list or an object, by their places or keys."""
    return dict(enumerate(value)) if isinstance(value, list) else value if isinstance(value, dict) else {}


def _holds_rows(value: Any, columns: Columns, required: Sequence[str]) -> bool:
    first = next(iter(_cells(value).values()), None)
    return isinstance(first, dict) and set(required) <= match_columns(list(first), columns).keys()


def _own_rows(table: dict[str, Any], columns: Columns, required: Sequence[str]) -> list[Any] | None:
    """An object that has the required columns itself is one row, or whole columns as pandas saves them."""
    places, names = match_columns(list(table), columns), list(table)
    if not set(required) <= places.keys() or any(_holds_rows(v, columns, required) for v in table.values()):
        return None
    lead = _cells(table[names[places[required[0]]]])
    if not lead or not all(isinstance(cell, str) for cell in lead.values()):
        return [table]
    whole = {names[place]: cells for place in places.values() if (cells := _cells(table[names[place]]))}
    if any(cells.keys() != lead.keys() for cells in whole.values()):
        raise _Ragged
    return [{name: cells[key] for name, cells in whole.items()} for key in lead]


def _json_items(
    text: str, start: int, value: Any, columns: Columns, required: Sequence[str]
) -> list[tuple[int, Any]]:
    """The rows of a list, of an object that wraps one, or of an object of rows or of columns."""
    if isinstance(value, list):
        return list(zip(item_offsets(text, start, len(value)), value, strict=True))
    if not isinstance(value, dict):
        return [(start, value)]
    if (own := _own_rows(value, columns, required)) is not None:
        return [(start, row) for row in own]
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
            (offset, item if first in match_columns(list(item), columns) else {first: key, **item})
            for offset, (key, item) in members
        ]
    return [(start, value)] if value else []


def json_rows(path: Path, text: str, columns: Columns, required: Sequence[str], most: int) -> list[Row]:
    text = without_extras(text)
    values = json_values(path, text, numbers_as_text=True)
    try:
        items = _json_items(text, *values[0], columns, required) if len(values) == 1 else values
    except _Ragged:
        cause = "The columns differ in length, so their cells cannot be paired."
        raise InputError(at(path, 1, cause), "Write a list with one object for each row.") from None
    if len(items) > most:
        raise over_limit(path, f"{most:,} rows")
    headers: dict[tuple[str, ...], Header] = {}
    rows, line, counted = [], 1, 0
    for offset, item in items:
        line, counted = line + text.count("\n", counted, offset), offset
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
        if (keys := tuple(item)) not in headers:
            headers[keys] = Header(path, line, keys, columns)
            if any(column not in headers[keys].places for column in required):
                raise no_column(path, line, columns, required, ", ".join(keys))
        if not all(map(is_empty, item.values())):
            rows.append(headers[keys].row(line, list(item.values())))
    return rows
