"""Rows of JSON, JSON Lines and YAML."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from armlab.engine.core.errors import InputError
from armlab.engine.userfiles.documents import Document, members
from armlab.engine.userfiles.files import over_limit
from armlab.engine.userfiles.notes import at
from armlab.engine.userfiles.rows import (
    Columns,
    Record,
    Table,
    is_empty,
    match_columns,
    names_all,
    plain_name,
)

_WRAPPERS = ("tasks", "queries", "questions", "rows", "data", "evals", "examples", "tests")
_NESTED = ("inputs", "vars")  # {"inputs": {"question": ...}} is one row, and not a column


def _holds_rows(value: Any, columns: Columns, required: Sequence[str]) -> bool:
    first = next(iter(members(value).values()), None)
    return isinstance(first, dict) and names_all(list(first), columns, required)


def _own_rows(
    path: Path, table: dict[str, Any], columns: Columns, required: Sequence[str]
) -> list[dict[str, Any]] | None:
    """An object that has the required columns itself is one row, or whole columns as pandas saves them."""
    places, names = match_columns(list(table), columns), list(table)
    if not set(required) <= places.keys():
        return None
    lead_name = names[places[required[0]]]
    lead = members(table[lead_name])
    if plain_name(lead_name) in _NESTED and isinstance(table[lead_name], dict):
        return [table]
    if any(_holds_rows(value, columns, required) for value in table.values()):
        return None
    if not lead or not all(isinstance(cell, str) for cell in lead.values()):
        return [table]
    whole = {name: members(value) for name, value in table.items() if members(value).keys() == lead.keys()}
    if any(names[place] not in whole and members(table[names[place]]) for place in places.values()):
        cause = "The columns differ in length, so their cells cannot be paired."
        raise InputError(at(path, 1, cause), "Write a list with one object for each row.")
    return [{name: cells[key] for name, cells in whole.items()} for key in lead]


def _records(
    path: Path, items: Sequence[tuple[int, Any]], required: Sequence[str], most: int
) -> list[Record]:
    if len(items) > most:
        raise over_limit(path, f"{most:,} rows")
    records = []
    for line, item in items:
        if is_empty(item):
            continue
        if isinstance(item, str) and len(required) == 1:
            item = {required[0]: item}
        if not isinstance(item, dict):
            cause = "This row is not a JSON object."
            raise InputError(at(path, line, cause), f'Write {{"{required[0]}": ...}}.')
        if isinstance(item.get("metadata"), dict):
            item = {**item["metadata"], **{key: value for key, value in item.items() if key != "metadata"}}
        if not all(map(is_empty, item.values())):
            records.append(Record(line, item))
    return records


def document_table(
    path: Path, documents: Sequence[Document], columns: Columns, required: Sequence[str], most: int
) -> Table:
    """The rows of a list, of an object that wraps one, or of an object of rows or of columns."""

    def records(*items: tuple[int, Any]) -> list[Record]:
        return _records(path, items, required, most)

    if len(documents) != 1 or not members(documents[0].value):
        return Table(records(*((each.line, each.value) for each in documents)))
    document, value = documents[0], documents[0].value
    if isinstance(value, list):
        return Table(records(*((each.line, each.value) for each in document.members().values())))
    if (own := _own_rows(path, value, columns, required)) is not None:
        beside = tuple(key for key in value if key not in own[0])
        return Table(records(*((document.line, row) for row in own)), beside=beside)
    inner = document.members()
    named = [
        key for key, item in value.items() if plain_name(key) in _WRAPPERS and isinstance(item, list | dict)
    ]
    tables = [key for key, item in value.items() if isinstance(members(item).get(0), dict)]
    wrappers = named or tables
    if len(wrappers) == 1:
        table = document_table(path, [inner[wrappers[0]]], columns, required, most)
        beside = tuple(key for key in value if key not in wrappers)
        return Table(table.records, wrappers[0], (*beside, *table.beside))
    if not all(isinstance(item, dict) for item in value.values()):
        return Table(records((document.line, value)))
    first, keyed = next(iter(columns)), []
    for key, each in inner.items():
        has_first = names_all(list(each.value), columns, [first])
        keyed.append((each.line, each.value if has_first else {first: key, **each.value}))
    return Table(records(*keyed))
