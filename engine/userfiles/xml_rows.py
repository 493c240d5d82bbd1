"""Rows of XML: the elements that hold the required columns, such as each `<qa_pair>`."""

import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from armlab.engine.core.errors import InputError
from armlab.engine.userfiles.files import FILE_ITEMS, over_limit
from armlab.engine.userfiles.notes import at
from armlab.engine.userfiles.rows import Columns, Record, Table, check_header, distinct, names_all, no_column


def _parse(path: Path, text: str) -> tuple[Element, dict[Element, int]]:
    """The tree, and each element's line, which ElementTree's own parser does not keep."""
    if text.count("<") > 2 * FILE_ITEMS:
        raise over_limit(path, f"{FILE_ITEMS:,} elements")
    body = text.lstrip()  # A declaration must come first.
    above = text.count("\n", 0, len(text) - len(body))
    parser, builder, lines = expat.ParserCreate(), TreeBuilder(), {}

    def start(tag: str, attributes: dict[str, str]) -> None:
        lines[builder.start(tag, attributes)] = above + parser.CurrentLineNumber

    def refuse_entity(name: str, *_: object) -> None:
        cause = f"The entity '{name}' is not expanded."
        raise InputError(at(path, above + parser.CurrentLineNumber, cause), "Write its text out.")

    parser.StartElementHandler, parser.EndElementHandler = start, builder.end
    parser.CharacterDataHandler = builder.data
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse_entity
    try:
        parser.Parse(body, True)
    except expat.ExpatError as error:
        cause = f"This is not valid XML: {expat.ErrorString(error.code)} at column {error.offset + 1}."
        raise InputError(
            at(path, above + error.lineno, cause), "In text, write < as &lt; and & as &amp;."
        ) from None
    return builder.close(), lines


def _has_text(element: Element) -> bool:
    return any((text or "").strip() for text in (element.text, *(child.tail for child in element)))


def _text(element: Element) -> str:
    first, _, rest = "".join(element.itertext()).partition("\n")
    return f"{first}\n{textwrap.dedent(rest)}".strip()


def _value(element: Element) -> Any:
    """An element that holds only elements is a list."""
    return [_text(child) for child in element] if len(element) and not _has_text(element) else _text(element)


def _record(path: Path, row: Element, line: int, columns: Columns) -> Record:
    names = [*row.attrib, *(child.tag for child in row)]
    check_header(path, line, names, columns)
    return Record(line, dict(zip(distinct(names), (*row.attrib.values(), *map(_value, row)), strict=True)))


def xml_table(path: Path, text: str, columns: Columns, required: Sequence[str], most: int) -> Table:
    root, lines = _parse(path, text)
    for first in root.iter():
        if names_all([*first.attrib, *(child.tag for child in first if _has_text(child))], columns, required):
            break
    else:
        raise no_column(path, lines[root], columns, required, ", ".join({each.tag: 0 for each in lines}))
    rows = list(root.iter(first.tag))
    if len(rows) > most:
        raise over_limit(path, f"{most:,} rows")
    inside = {each for row in rows for each in row.iter()}
    beside = {each.tag: None for each in lines if each not in inside and _has_text(each)}
    return Table([_record(path, row, lines[row], columns) for row in rows], beside=tuple(beside))
