"""Tasks written as the rows of a table."""

import ast
import difflib
import json
import re
import warnings
from pathlib import Path

from armlab.engine.core.task import DEFAULT_CORPUS, Task
from armlab.engine.tasks import fields
from armlab.engine.text.strings import one_line, storable
from armlab.engine.userfiles.notes import Notes
from armlab.engine.userfiles.rows import Columns, Row, plain_name

COLUMNS: Columns = {
    "id": ("task id", "question id", "query id", "qid", "instance id"),
    "prompt": (
        "question",
        "input",
        "query",
        "problem statement",
        "instruction",
        "task",
        "questions",
        "queries",
    ),
    "answer": (
        *("canonical answer", "target", "reference answer", "expected answer", "gold answer", "ideal"),
        *("expected output", "ground truth", "reference", "expected", "answers", "output"),
    ),
    "files": (
        "relevant files",
        "expected files",
        "cited files",
        "gold files",
        "relevant",
        "paths",
        "file",
        "path",
    ),
    "category": ("topic", "type", "group"),
    "title": (),
    "corpus": (),
    "revision": ("rev",),
    "search terms": ("terms", "keywords"),
    "fact checks": ("fact check",),
    "verify": (),
    "absent": (),
}
_NAMES = {plain_name(name): column for column, others in COLUMNS.items() for name in (column, *others)}
_DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d)")  # a European spreadsheet saves the id 2.3 as 2,3
_LIST_CHARS = 100_000


def as_list(value: object, separators: str = ",;") -> tuple[str, ...] | None:
    """A JSON list, a list that a script printed into a cell, or separated text. None for anything else."""
    if isinstance(value, str) and value[:2] in ('["', "['", "[]") and len(value) < _LIST_CHARS:
        for parse in (json.loads, ast.literal_eval):
            try:
                with warnings.catch_warnings(action="ignore"):
                    value = list(parse(str(value)))
                break
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                continue
    if isinstance(value, str):
        return fields.split_list(storable(value), separators)
    if isinstance(value, list) and all(isinstance(item, str | int) for item in value):
        return tuple(storable(str(item)) for item in value if str(item).strip())
    return None


def _as_text(value: object) -> str | None:
    if isinstance(value, list):
        if len(value) == 1 and isinstance(value[0], dict):  # a chat of one message
            return _as_text(value[0].get("content"))
        return "\n".join(map(str, value)) if all(isinstance(item, str | int) for item in value) else None
    if isinstance(value, int):
        return json.dumps(value)
    return value if isinstance(value, str) else None


def _task(path: Path, row: Row, number: int, notes: Notes) -> Task:
    def text(column: str) -> str:
        found = _as_text(row.cells.get(column, ""))
        if found is None:
            notes.error(path, row.line, f"The {column} must be text. Write it as one string.")
        return storable(found or "")

    def items(column: str, separators: str = ",;") -> tuple[str, ...]:
        found = as_list(row.cells.get(column, []), separators)
        if found is None:
            notes.error(path, row.line, f'The {column} must be a list of texts, such as ["a", "b"].')
        return found or ()

    if "prompt" not in row.cells:
        notes.error(path, row.line, "This row has no prompt. Add one, or remove the row.")
    files, spans = fields.split_files(items("files", ",;|"))
    return Task(
        id=_DECIMAL_COMMA.sub(".", text("id").strip()) or str(number),
        prompt=text("prompt"),
        title=text("title").strip(),
        category=text("category").strip(),
        corpus=text("corpus").strip() or DEFAULT_CORPUS,
        rev=text("revision").strip(),
        line=row.line,
        answer=text("answer").strip() or None,
        files=files,
        spans=spans,
        terms=items("search terms"),
        absent=items("absent"),
        fact_checks=fields.valid_patterns(items("fact checks"), path, row.line, notes),
        verify=fields.parse_verify(text("verify"), path, row.line, notes),
    )


def _warn_of_unread_columns(path: Path, rows: list[Row], notes: Notes) -> None:
    """Only those that seem meant for armlab: tables from elsewhere carry many others."""
    seen: set[str] = set()
    for row in rows:
        for header in row.other:
            if header in seen or len(seen) > 1000:
                continue
            seen.add(header)
            name, shown = plain_name(header), one_line(header, 60)
            if _NAMES.get(name) in ("prompt", "answer", "files") and name != "task":
                notes.warn(
                    path, row.line, f"The column '{shown}' is not read: another gives the {_NAMES[name]}."
                )
            elif name not in _NAMES and (close := difflib.get_close_matches(name, COLUMNS, n=1, cutoff=0.8)):
                notes.warn(path, row.line, f"The column '{shown}' is not read. Did you mean '{close[0]}'?")


def tasks_from_rows(path: Path, rows: list[Row], notes: Notes) -> list[Task]:
    _warn_of_unread_columns(path, rows, notes)
    return [_task(path, row, number, notes) for number, row in enumerate(rows, 1)]
