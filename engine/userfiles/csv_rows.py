"""Rows of CSV and TSV, with whichever separator the header uses."""

import csv
import io
import itertools
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from armlab.engine.core import limits
from armlab.engine.core.errors import InputError
from armlab.engine.userfiles.files import FILE_ITEMS, over_limit
from armlab.engine.userfiles.notes import at
from armlab.engine.userfiles.rows import (
    HEADER_LINES,
    Columns,
    Record,
    Table,
    check_header,
    distinct,
    match_columns,
    no_column,
    plain_name,
)

_SEPARATORS = (",", ";", "\t", "|")
_NO_SEPARATOR = "\x1f"
_TITLES = ("task", "questions", "queries")  # alone on a line, these name a column only if nothing else does
_CELLS = 4 * FILE_ITEMS

_Cells = tuple[int, list[str]]


@dataclass(frozen=True)
class HeaderLine:
    index: int
    separator: str
    names: list[str]
    known: int  # how many of the names are columns


def find_header(text: str, columns: Columns, required: Sequence[str]) -> HeaderLine | None:
    """The first line that names the most columns: a title above it may name one by chance."""
    found = []
    for index, line in enumerate(itertools.islice(io.StringIO(text[: limits.MIB]), HEADER_LINES)):
        for separator in _SEPARATORS:
            names = next(csv.reader([line[:10_000].rstrip("\n")], delimiter=separator, skipinitialspace=True))
            places = match_columns(names, columns)
            if names and all(column in places for column in required):
                rank = (len(places), plain_name(line) not in _TITLES, -index, len(names))
                found.append(
                    (rank, HeaderLine(index, separator, [name.strip() for name in names], len(places)))
                )
    return max(found, key=lambda each: each[0])[1] if found else None


def _read(path: Path, body: str, header: HeaderLine, most: int, *, quotes: bool = True) -> list[_Cells]:
    csv.field_size_limit(limits.USER_FILE_BYTES)
    separator = header.separator if len(header.names) > 1 else _NO_SEPARATOR  # one column's commas are text
    reader = csv.reader(
        io.StringIO(body),
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,  # or a quote left open would swallow the rows below it
    )
    records: list[_Cells] = []
    line = header.index + 2
    try:
        for cells in reader:
            if any(cell.strip().strip("-:") for cell in cells):
                records.append((line, [cell.strip() for cell in cells]))
            if len(records) > most:
                raise over_limit(path, f"{most:,} rows")
            line = header.index + 2 + reader.line_num
    except csv.Error:
        raise _Unpaired(line) from None
    return records


class _Unpaired(Exception):
    pass


def _records(path: Path, body: str, header: HeaderLine, most: int) -> list[_Cells]:
    try:
        return _read(path, body, header, most)
    except _Unpaired as error:
        (line,) = error.args
    with suppress(_Unpaired):  # Columns lined up by hand have spaces after their closing quotes.
        unpadded = re.sub(rf'(?<=")[ \xa0]++(?=[{header.separator}\n]|$)', "", body)
        return _read(path, unpadded, header, most)
    if header.separator == "\t":  # Such files are often written with no quoting at all.
        records = _read(path, body, header, most, quotes=False)
        if all(len(cells) == len(header.names) for _, cells in records):
            return records
    fix = 'Close the cell\'s quotes, and write a quote inside it as "".'
    raise InputError(at(path, line, "The quotes in this row do not pair up."), fix)


def csv_table(path: Path, text: str, columns: Columns, required: Sequence[str], most: int) -> Table:
    found = find_header(text, columns, required)
    if not found:
        raise no_column(path, 1, columns, required, text.lstrip()[:200].partition("\n")[0])
    if text.count(found.separator) > _CELLS:
        raise over_limit(path, f"{_CELLS:,} cells")
    check_header(path, found.index + 1, found.names, columns)
    body = "".join(text.split("\n", found.index + 1)[found.index + 1 :])
    body = re.sub(f'(?<=[{found.separator}])\xa0++(?=")', "", body)  # csv skips only plain spaces
    width = max((place for place, name in enumerate(found.names) if name), default=0) + 1
    names, rows = distinct(found.names[:width]), []
    for line, cells in _records(path, body, found, most):
        is_comment = cells[0].startswith("# ") and width > 1 and not any(cells[1:])
        if is_comment or (width > 1 and cells[:width] == found.names[:width]):  # as where files were joined
            continue
        if any(cells[width:]):
            cause = f"This row has more cells than the header's {width}."
            raise InputError(
                at(path, line, cause), f"Put quotes around a cell that holds {found.separator!r}."
            )
        rows.append(Record(line, dict(itertools.zip_longest(names, cells[:width], fillvalue=""))))
    return Table(rows)
