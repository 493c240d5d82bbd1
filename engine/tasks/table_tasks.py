"""Tasks written as the rows of a table."""

import difflib
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from armlab.engine.core.task import DEFAULT_CORPUS, Input, Task
from armlab.engine.tasks import fields
from armlab.engine.tasks.columns import COLUMNS, as_list, as_text, column_of, unprinted
from armlab.engine.tasks.inputs import find_input
from armlab.engine.text.strings import one_line, storable
from armlab.engine.userfiles.notes import Notes
from armlab.engine.userfiles.rows import Row, plain_name

_DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d)")  # a European spreadsheet saves the id 2.3 as 2,3
_INDEX = ("", "unnamed0")  # the row numbers that pandas saves
_NAMED = 100
_STATEMENT_KEYS = ("text", "description", "criterion", "criteria", "assertion")


def _statement(item: Any) -> str | None:
    if not isinstance(item, dict):
        return as_text(item)
    for key in _STATEMENT_KEYS:
        if key in item:
            return as_text(item[key])
    # YAML reads the line "- Accuracy: gives 3" as an object.
    pairs = [f"{key}: {value}" for key, value in item.items() if isinstance(value, str)]
    return pairs[0] if len(pairs) == len(item) == 1 else None


def _criteria(path: Path, row: Row, notes: Notes) -> tuple[str, ...]:
    value = unprinted(row.cells.get("criteria", []))
    if isinstance(value, str):
        return fields.split_criteria(storable(value))
    statements = [_statement(item) for item in (value if isinstance(value, list) else [value])]
    if None in statements:
        notes.warn(path, row.line, "A criterion that is not a statement in words is left out.")
    return tuple(dict.fromkeys(storable(each).strip() for each in statements if each and each.strip()))


def _placed_input(path: Path, line: int, place: str, written: str, notes: Notes) -> Input:
    """Inspect's form: from a place to a file's path, or else to its text."""
    place, source = fields.corpus_path(storable(place)), fields.corpus_path(storable(written))
    if written.startswith(("data:", "http://", "https://", "s3://")):
        notes.error(path, line, f"The input '{one_line(place)}' is a URL. Save it as a file, and name that.")
    elif written.strip() and find_input(source, path):
        return Input(place, source)
    elif re.fullmatch(r"\S+[./]\w+", written):
        notes.warn(path, line, f"There is no file '{one_line(written)}', so that is the text of the input.")
    return Input(place, text=storable(written))


def _task(path: Path, row: Row, number: int, notes: Notes) -> Task:
    def text(column: str) -> str:
        if column not in row.cells:
            return ""
        found = as_text(row.cells[column])
        if found is None:
            cause = f"The {column} must be text, with no image and no earlier turn of the model."
            notes.error(path, row.line, f"{cause} Write it as one string.")
        return storable(found or "")

    def items(column: str, separators: str = ",;") -> tuple[str, ...]:
        if column not in row.cells:
            return ()
        found = as_list(row.cells[column], separators)
        if found is None:
            notes.error(path, row.line, f'The {column} must be a list of texts, such as ["a", "b"].')
        return found or ()

    def inputs() -> tuple[Input, ...]:
        placed = row.cells.get("inputs")
        if isinstance(placed, dict):
            return tuple(_placed_input(path, row.line, str(key), str(placed[key]), notes) for key in placed)
        return fields.input_files(items("inputs", ",;|"))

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
        inputs=inputs(),
        line=row.line,
        answer=text("answer").strip() or None,
        criteria=_criteria(path, row, notes),
        names=fields.expected_names(row.cells.get("names", ""), items("names"), path, row.line, notes),
        files=files,
        spans=spans,
        terms=items("search terms"),
        absent=items("absent"),
        fact_checks=fields.valid_patterns(items("fact checks"), path, row.line, notes),
        verify=fields.parse_verify(text("verify"), path, row.line, notes),
    )


def _warn_of_unread(path: Path, rows: list[Row], beside: Iterable[str], notes: Notes) -> None:
    """Each that seems meant for armlab has a warning of its own, and the rest share one."""
    first_lines: dict[str, int] = {}
    for row in rows:
        for header in row.other:
            first_lines.setdefault(header, row.line)
    unused = list(beside)
    for count, (header, line) in enumerate(first_lines.items()):
        name, shown, column = plain_name(header), one_line(header, 60), column_of(header)
        close = difflib.get_close_matches(name, COLUMNS, n=1, cutoff=0.8) if count < _NAMED else []
        if column and name != "task":
            notes.warn(path, line, f"The column '{shown}' is not read: another gives the {column}.")
        elif close and not any(close[0] in row.cells for row in rows[:1]) and not column:
            notes.warn(path, line, f"The column '{shown}' is not read. Did you mean '{close[0]}'?")
        elif name not in _INDEX:
            unused.append(header)
    if names := [f"'{one_line(name, 60)}'" for name in dict.fromkeys(unused)]:
        more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
        notes.warn(path, 0, f"Not used: {', '.join(names[:_NAMED])}{more}.")


def tasks_from_rows(path: Path, rows: list[Row], beside: Iterable[str], notes: Notes) -> list[Task]:
    """`beside` names what else the file holds, and is not used."""
    _warn_of_unread(path, rows, beside, notes)
    return [_task(path, row, number, notes) for number, row in enumerate(rows, 1)]
