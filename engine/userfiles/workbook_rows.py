"""Rows of an Excel workbook. A row's number stands for its line."""

import datetime
import io
import itertools
import warnings
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.utils import get_column_letter
from openpyxl.utils.escape import unescape

from armlab.engine.core import limits
from armlab.engine.core.errors import InputError
from armlab.engine.text.strings import one_line
from armlab.engine.userfiles.files import over_limit, read_bytes
from armlab.engine.userfiles.notes import at
from armlab.engine.userfiles.rows import (
    HEADER_LINES,
    Columns,
    Record,
    Table,
    check_header,
    distinct,
    match_columns,
    names_all,
    no_column,
)

_Sheet = dict[int, dict[int, str]]  # the cells that are not empty, by row and column


def _shown(cell: Any) -> str:
    """A cell as its author saw it: 3 and not 3.0, 50% and not 0.5."""
    value = cell.value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return f"{value * 100:.15g}%" if cell.number_format.endswith("%") else f"{value:.15g}"
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return unescape(str(value)).replace("\r\n", "\n").strip()


def _visible_sheets(path: Path, data: bytes) -> dict[str, _Sheet]:
    if sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist()) > limits.USER_FILE_BYTES:
        raise over_limit(path, f"{limits.USER_FILE_BYTES // limits.MIB} MiB, unpacked")
    sheets: dict[str, _Sheet] = {}
    workbook: Any = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    for sheet in workbook.worksheets:
        sheet.reset_dimensions()  # Some programs record a wrong size, which would cut rows off.
        for cell in itertools.chain.from_iterable(sheet.rows) if sheet.sheet_state == "visible" else ():
            if cell.value is not None and (text := _shown(cell)):
                sheets.setdefault(sheet.title, {}).setdefault(cell.row, {})[cell.column] = text
    return sheets


def _records(sheet: _Sheet, top: int) -> list[Record]:
    header = dict(zip(sheet[top], distinct(sheet[top].values()), strict=True))
    rows = {line: cells for line, cells in sheet.items() if line > top}
    places = {place for cells in rows.values() for place in cells}
    names = {place: f"column {get_column_letter(place)}" for place in sorted(places)} | header
    return [
        Record(line, {name: cells.get(place, "") for place, name in names.items()})
        for line, cells in rows.items()
    ]


def workbook_table(path: Path, columns: Columns, required: Sequence[str], most: int) -> Table:
    """The first sheet that has the required columns."""
    data = read_bytes(path, limits.USER_FILE_BYTES)
    try:
        with warnings.catch_warnings(action="ignore"):  # of styles and extensions that it does not know
            sheets = _visible_sheets(path, data)
    except InputError:
        raise
    except Exception as error:  # openpyxl lets through whatever a damaged part raises.
        cause = f"This is not a workbook that can be read: {one_line(str(error))}."
        raise InputError(at(path, 0, cause), "Save it as .xlsx with no password, or as CSV.") from None
    for title, sheet in sheets.items():
        headers = {line: list(sheet[line].values()) for line in itertools.islice(sheet, HEADER_LINES)}
        if lines := [line for line, names in headers.items() if names_all(names, columns, required)]:
            if len(sheet) > most + HEADER_LINES:
                raise over_limit(path, f"{most:,} rows")
            top = max(lines, key=lambda line: len(match_columns(headers[line], columns)))
            check_header(path, top, headers[top], columns)
            return Table(_records(sheet, top), beside=tuple(name for name in sheets if name != title))
    first_rows = (cell for sheet in sheets.values() for cell in sheet[min(sheet)].values())
    raise no_column(path, 1, columns, required, ", ".join(first_rows))
