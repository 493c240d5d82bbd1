"""Reading a task file of any format."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from armlab.engine.core.errors import InputError
from armlab.engine.core.task import Task
from armlab.engine.tasks.columns import COLUMNS
from armlab.engine.tasks.dialects import promptfoo
from armlab.engine.tasks.dialects.datasets import dataset_records
from armlab.engine.tasks.markdown.tasks import parse_markdown
from armlab.engine.tasks.table_tasks import tasks_from_rows
from armlab.engine.text.strings import one_line, split_lines
from armlab.engine.userfiles.csv_rows import find_header
from armlab.engine.userfiles.document_rows import document_table
from armlab.engine.userfiles.files import over_limit
from armlab.engine.userfiles.notes import Notes, at
from armlab.engine.userfiles.rows import Record, Table, match_rows
from armlab.engine.userfiles.tables import (
    TABLE_SUFFIXES,
    is_json,
    is_xml,
    parse_documents,
    parse_table,
    table_text,
)

TASKS = 100_000
MARKDOWN_SUFFIXES = (".md", ".markdown", ".mdx")
_PLAIN_SUFFIXES = ("", ".txt")
_PROMPT = ("prompt",)
# A table is found by its prompt, which other tools put under these names too.
_LANDMARKS = {
    **COLUMNS,
    "prompt": (
        *COLUMNS["prompt"],
        *("inputs", "vars", "__expected", "__expected1"),
        *(
            f"{side} {name}"
            for side in ("input", "inputs")
            for name in ("prompt", "text", *COLUMNS["prompt"])
        ),
    ),
}


def _is_plain_list(path: Path, text: str) -> bool:
    if path.suffix.lower() not in _PLAIN_SUFFIXES or is_json(path, text) or is_xml(path, text):
        return False
    header = find_header(text, COLUMNS, _PROMPT)
    return not header or header.known == 1  # In a plain list, a line that reads "query" is a query.


def _table(path: Path, text: str, notes: Notes, claimed: list[Path]) -> Table:
    if _is_plain_list(path, text):
        lines = [(number, line) for number, line in enumerate(split_lines(text), 1) if line.strip()]
        _check_count(path, len(lines))
        return Table([Record(number, {"prompt": line.strip()}) for number, line in lines])
    documents = parse_documents(path, text)
    if documents is None:
        table = parse_table(path, text, _LANDMARKS, _PROMPT, TASKS)
    elif promptfoo.is_config(documents):
        return promptfoo.config_table(path, documents[0], notes, claimed, TASKS)
    else:
        table = document_table(path, documents, _LANDMARKS, _PROMPT, TASKS)
    if promptfoo.are_tests(table):
        return promptfoo.tests_table(path, table, notes, claimed, TASKS)
    return replace(table, records=dataset_records(path, table, notes))


def _check_count(path: Path, count: int) -> None:
    if count > TASKS:
        raise over_limit(path, f"{TASKS:,} tasks")


def read_tasks(path: Path, notes: Notes, claimed: list[Path] | None = None) -> tuple[Task, ...]:
    """`claimed` gains the further files that the tasks were read from."""
    suffix = path.suffix.lower()
    if suffix not in (*MARKDOWN_SUFFIXES, *TABLE_SUFFIXES, *_PLAIN_SUFFIXES) and path.is_file():
        fix = "Use Markdown, CSV, TSV, JSON, JSON Lines, YAML, XML, xlsx, or .txt with a prompt to a line."
        raise InputError(at(path, 0, f"Tasks are not read from {suffix} files."), fix)
    text = table_text(path, notes)
    if suffix in MARKDOWN_SUFFIXES or (suffix in _PLAIN_SUFFIXES and re.search(r"(?im)^\*\*prompt", text)):
        _check_count(path, text.count("\n#") // 2)
        tasks = parse_markdown(path, text, notes)
        fix = "A task is a heading such as '### 1.1 Title', then **Prompt**: and **Canonical answer**: lines."
    else:
        table = _table(path, text, notes, [] if claimed is None else claimed)
        rows = list(match_rows(path, table.records, COLUMNS, _PROMPT))
        tasks = tasks_from_rows(path, rows, table.beside, notes)
        fix = "Add a row with a prompt and an answer."
    _check_count(path, len(tasks))
    if not tasks:
        notes.raise_errors()
        raise InputError(at(path, 1, "The file holds no tasks."), fix)
    return tuple(tasks)


def check_ids(path: Path | None, tasks: Iterable[Task], notes: Notes) -> None:
    first: dict[str, Task] = {}
    for task in tasks:
        if task.id in first:
            where = f", first used on line {first[task.id].line}" if first[task.id].line else ""
            cause = f"Duplicate task id '{one_line(task.id, 60)}'{where}."
            notes.error(path, task.line, f"{cause} Give each task its own.")
        first.setdefault(task.id, task)
