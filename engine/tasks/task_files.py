"""Reading a task file of any format."""

import re
from collections.abc import Iterable
from pathlib import Path

from armlab.engine.core.errors import InputError
from armlab.engine.core.task import Task
from armlab.engine.tasks.markdown.tasks import parse_markdown
from armlab.engine.tasks.table_tasks import COLUMNS, tasks_from_rows
from armlab.engine.text.strings import one_line, split_lines
from armlab.engine.userfiles.csv_rows import find_header
from armlab.engine.userfiles.files import over_limit, read_text, unfenced
from armlab.engine.userfiles.notes import Notes, at
from armlab.engine.userfiles.rows import Row
from armlab.engine.userfiles.tables import is_json, parse_rows

TASKS = 100_000
MARKDOWN_SUFFIXES = (".md", ".markdown", ".mdx")


def _rows(path: Path, text: str) -> list[Row]:
    suffix = path.suffix.lower()
    if suffix in (".yaml", ".yml", ".toml"):
        fix = "Use Markdown, CSV, TSV, JSON or JSON Lines."
        raise InputError(at(path, 0, f"Tasks are not read from {suffix} files."), fix)
    header = find_header(text, COLUMNS, ("prompt",))
    # In a plain list, a line that reads "query" is a query.
    if suffix in (".csv", ".tsv") or is_json(path, text) or (header and header.known > 1):
        return parse_rows(path, text, COLUMNS, ("prompt",), TASKS)
    lines = [(number, line) for number, line in enumerate(split_lines(text), 1) if line.strip()]
    _check_count(path, len(lines))
    return [Row(number, {"prompt": line.strip()}) for number, line in lines]


def _check_count(path: Path, count: int) -> None:
    if count > TASKS:
        raise over_limit(path, f"{TASKS:,} tasks")


def read_tasks(path: Path, notes: Notes) -> tuple[Task, ...]:
    """A file that is neither Markdown nor a table holds one prompt on each line."""
    text = unfenced(read_text(path, notes=notes))
    suffix = path.suffix.lower()
    if suffix in MARKDOWN_SUFFIXES or (suffix in ("", ".txt") and re.search(r"(?im)^\*\*prompt", text)):
        _check_count(path, text.count("\n#") // 2)
        tasks = parse_markdown(path, text, notes)
        fix = "A task is a heading such as '### 1.1 Title', then **Prompt**: and **Canonical answer**: lines."
    else:
        tasks = tasks_from_rows(path, _rows(path, text), notes)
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
