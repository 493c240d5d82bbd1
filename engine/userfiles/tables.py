"""Rows of CSV, TSV, JSON and JSON Lines, as people save them."""

import re
from collections.abc import Sequence
from pathlib import Path

from armlab.engine.core import limits
from armlab.engine.userfiles.csv_rows import csv_rows
from armlab.engine.userfiles.files import read_text, unfenced
from armlab.engine.userfiles.json_rows import json_rows
from armlab.engine.userfiles.rows import Columns, Row


def is_json(path: Path, text: str) -> bool:
    if path.suffix.lower() in (".json", ".jsonl", ".ndjson", ".jsonc"):
        return True
    return re.match(r'\s*(?:\{\s*"|\[\s*[{"])', text[:1000]) is not None


def parse_rows(
    path: Path, text: str, columns: Columns, required: Sequence[str], most: int = limits.PLAN_SESSIONS
) -> list[Row]:
    if not text.strip():
        return []
    return (json_rows if is_json(path, text) else csv_rows)(path, text, columns, required, most)


def read_rows(path: Path, columns: Columns, required: Sequence[str]) -> list[Row]:
    """The rows of a table in any of the formats. The header must name the `required` columns.

    Headers match in any letter case; empty rows and a title above the header are passed over.
    In a JSON object of rows, each key is the value of the first of `columns`.
    """
    return parse_rows(path, unfenced(read_text(path)), columns, required)
