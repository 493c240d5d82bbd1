"""Rows of CSV, TSV, JSON, JSON Lines, YAML, XML and workbooks, as people save them."""

import re
from collections.abc import Sequence
from pathlib import Path

from armlab.engine.core import limits
from armlab.engine.userfiles.csv_rows import csv_table
from armlab.engine.userfiles.document_rows import document_table
from armlab.engine.userfiles.documents import Document, json_documents
from armlab.engine.userfiles.files import read_text, unfenced
from armlab.engine.userfiles.notes import Notes
from armlab.engine.userfiles.rows import Columns, Row, Table, match_rows
from armlab.engine.userfiles.xml_rows import xml_table

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson", ".jsonc")
YAML_SUFFIXES = (".yaml", ".yml")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
TABLE_SUFFIXES = (".csv", ".tsv", *JSON_SUFFIXES, *YAML_SUFFIXES, ".xml", *WORKBOOK_SUFFIXES)


def is_json(path: Path, text: str) -> bool:
    if path.suffix.lower() in JSON_SUFFIXES:
        return True
    return re.match(r'\s*(?:\{\s*"|\[\s*[{"])', text[:1000]) is not None


def is_xml(path: Path, text: str) -> bool:
    return path.suffix.lower() == ".xml" or re.match(r"\s*(?:<\?xml|<\w+>\s*<\w)", text[:1000]) is not None


def table_text(path: Path, notes: Notes | None = None) -> str:
    """A workbook has none."""
    return "" if path.suffix.lower() in WORKBOOK_SUFFIXES else unfenced(read_text(path, notes=notes))


def parse_documents(path: Path, text: str) -> list[Document] | None:
    """None for a file that is neither JSON nor YAML."""
    if path.suffix.lower() in YAML_SUFFIXES:
        from armlab.engine.userfiles.yaml_files import yaml_documents

        return yaml_documents(path, text)
    return json_documents(path, text) if is_json(path, text) else None


def parse_table(path: Path, text: str, columns: Columns, required: Sequence[str], most: int) -> Table:
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        from armlab.engine.userfiles.workbook_rows import workbook_table

        return workbook_table(path, columns, required, most)
    if not text.strip():
        return Table([])
    if (documents := parse_documents(path, text)) is not None:
        return document_table(path, documents, columns, required, most)
    return (xml_table if is_xml(path, text) else csv_table)(path, text, columns, required, most)


def parse_rows(path: Path, text: str, columns: Columns, required: Sequence[str]) -> list[Row]:
    table = parse_table(path, text, columns, required, limits.PLAN_SESSIONS)
    return list(match_rows(path, table.records, columns, required))


def read_rows(path: Path, columns: Columns, required: Sequence[str]) -> list[Row]:
    """The rows of a table in any of the formats. The header must name the `required` columns.

    Headers match in any letter case; empty rows and a title above the header are passed over.
    In a JSON object of rows, each key is the value of the first of `columns`.
    """
    return parse_rows(path, table_text(path), columns, required)
