"""The tasks of a retrieval set: queries, and the files that each should find."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from msgspec import structs

from armlab.engine.core.errors import InputError
from armlab.engine.core.task import Task
from armlab.engine.tasks import fields
from armlab.engine.tasks.columns import COLUMNS, as_list
from armlab.engine.tasks.task_files import check_ids, read_tasks
from armlab.engine.text.strings import one_line, storable
from armlab.engine.userfiles.json_files import json_values, placed_items, with_lines, without_extras
from armlab.engine.userfiles.notes import Notes, at
from armlab.engine.userfiles.rows import Row, plain_name
from armlab.engine.userfiles.tables import WORKBOOK_SUFFIXES, is_json, parse_rows, table_text

_TRUTH_COLUMNS = {
    "query": ("prompt", *COLUMNS["prompt"], "id"),
    "files": (*COLUMNS["files"], "expected", "ground truth", "truth", "spans"),
}
_TRUTH_FORM = 'Write {"queries": {"a query": ["src/a.py", "src/b.py:10-20"]}}.'


@dataclass
class _Entry:
    path: Path
    line: int
    query: str
    items: list[str] = field(default_factory=list)  # each `path` or `path:start-end`


def _with_lines(path: object, lines: object) -> list[str] | None:
    """For a path and a list of its lines, each 3, "3-9" or [3, 9]. Lines that follow on make one span."""
    if not isinstance(path, str):
        return None
    ranges: list[list[int]] = []
    for each in lines if isinstance(lines, list) else filter(None, [lines]):
        text = "-".join(map(str, each)) if isinstance(each, list) else str(each)
        if not (found := re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", text)):
            return None
        start, end = int(found[1]), int(found[2] or found[1])
        if ranges and ranges[-1][1] + 1 == start:
            ranges[-1][1] = end
        else:
            ranges.append([start, end])
    return [f"{path}:{start}-{end}" for start, end in ranges] or [path]


def _expected(value: Any) -> list[str] | None:
    """The paths of one query, or None if they have no known shape."""
    if value is None or isinstance(value, str):
        return list(as_list(value or "", ",;|") or ())
    if isinstance(value, dict):
        keys = {plain_name(key): item for key, item in value.items()}
        if path := keys.get("path") or keys.get("file"):
            ends = [keys.get(end) or keys.get(f"{end}line") for end in ("start", "end")]
            given = [end for end in ends if end]
            return _with_lines(path, keys.get("lines") or keys.get("line") or (given and [given]))
        if listed := [
            keys[name] for name in map(plain_name, ("files", *_TRUTH_COLUMNS["files"])) if name in keys
        ]:
            return _expected(listed)
        parts = [_with_lines(path, lines) for path, lines in value.items()]
    elif isinstance(value, list):
        if len(value) in (2, 3) and all(isinstance(each, int) for each in value[1:]):
            return _with_lines(value[0], [value[1:]])
        parts = [[storable(each)] if isinstance(each, str) else _expected(each) for each in value]
    else:
        return None
    return None if None in parts else [item for part in parts for item in part or ()]


def _map_rows(path: Path, text: str) -> list[Row] | None:
    """The rows of an object from query to files, alone or under "queries". None for any other shape."""
    values = json_values(path, text)
    if len(values) != 1 or not isinstance(values[0][1], dict) or path.suffix.lower() == ".jsonl":
        return None
    start, table = values[0]
    members = placed_items(text, start, table)
    for offset, (key, inner) in members:
        if plain_name(key) != "queries":
            continue
        if isinstance(inner, dict):
            members = placed_items(text, offset, inner)
            break
        if isinstance(inner, list) and (len(table) == 1 or all(isinstance(each, dict) for each in inner)):
            return None
    return [Row(line, {"query": query, "files": files}) for line, (query, files) in with_lines(text, members)]


def _key(query: str) -> str:
    return " ".join(query.split())


def _read_truth(path: Path, entries: dict[str, _Entry]) -> None:
    text = table_text(path)
    if not text.strip() and path.suffix.lower() not in WORKBOOK_SUFFIXES:
        raise InputError(at(path, 1, "The file is empty."), _TRUTH_FORM)
    rows = _map_rows(path, without_extras(text)) if is_json(path, text) else None
    for row in parse_rows(path, text, _TRUTH_COLUMNS, ("query", "files")) if rows is None else rows:
        query, items = storable(str(row.cells.get("query", ""))), _expected(row.cells.get("files"))
        if not query.strip():
            raise InputError(at(path, row.line, "This row has no query."), "Add one, or remove the row.")
        if items is None:
            cause = f"The truth of '{one_line(query, 60)}' is not a list of paths."
            raise InputError(at(path, row.line, cause), _TRUTH_FORM)
        entries.setdefault(_key(query), _Entry(path, row.line, query)).items += items


def read_queries(
    queries: Path | None, groundtruth: Path | None, spans: Path | None, notes: Notes
) -> tuple[Task, ...]:
    truth: dict[str, _Entry] = {}
    for path in filter(None, (groundtruth, spans)):
        _read_truth(path, truth)
    if queries is None or queries == groundtruth:
        listed = enumerate(truth.values(), 1)
        tasks = tuple(Task(id=str(number), prompt=entry.query, line=entry.line) for number, entry in listed)
        if not tasks:
            raise InputError(at(groundtruth, 1, "There are no queries."), _TRUTH_FORM)
    else:
        tasks = read_tasks(queries, notes)
    source = queries or groundtruth
    asked = {_key(task.prompt) for task in tasks}
    # Letter case tells identifiers apart, so it is ignored only for an entry that no query matches.
    spare = {key.casefold(): key for key in truth if key not in asked}
    found: list[Task] = []
    used, seen = set(), set()
    for task in tasks:
        key = _key(task.prompt)
        if (task.corpus, key) in seen:
            notes.warn(
                source, task.line, f"The query '{one_line(key, 60)}' is listed again, and counts twice."
            )
        seen.add((task.corpus, key))
        if key not in truth:
            key = spare.get(key.casefold()) or spare.get(task.id.casefold(), key)
        if key in truth:
            used.add(key)
            files, lines = fields.split_files(truth[key].items)
            task = structs.replace(
                task,
                files=tuple(dict.fromkeys(task.files + files)),
                spans=tuple(dict.fromkeys(task.spans + lines)),
            )
        if not task.files:
            query = one_line(task.prompt, 60)
            notes.warn(source, task.line, f"The query '{query}' has no ground truth, and scores 0.")
        found.append(task)
    if unused := [entry for key, entry in truth.items() if key not in used]:
        first, more = unused[0], f" Nor do {len(unused) - 1:,} more." if len(unused) > 1 else ""
        notes.warn(first.path, first.line, f"The entry '{one_line(first.query, 60)}' matches no query.{more}")
    return tuple(found)


def load_queries(
    queries: Path | None, groundtruth: Path | None = None, spans: Path | None = None
) -> tuple[tuple[Task, ...], tuple[str, ...]]:
    """Tasks and warnings. `queries` is any task file; without it, the truth's keys are the queries."""
    notes = Notes()
    tasks = read_queries(queries, groundtruth, spans, notes)
    check_ids(queries, tasks, notes)
    notes.raise_errors()
    return tasks, tuple(notes.warnings)
