"""A YAML file of edit tasks that mining adds to. Whatever else it holds stays as the user wrote it."""

import json
import re
import textwrap
from pathlib import Path
from typing import Any

import yaml

from armlab.engine.core.errors import InputError
from armlab.engine.core.task import Task
from armlab.engine.mining.edits.changes import FAMILY
from armlab.engine.system.paths import write_atomically
from armlab.engine.tasks.edit_rows import COLUMNS, RowReader
from armlab.engine.text.strings import split_lines, suggest
from armlab.engine.userfiles.files import read_text
from armlab.engine.userfiles.notes import Notes, at
from armlab.engine.userfiles.rows import match_columns
from armlab.engine.userfiles.tables import parse_rows

_WIDTH = 110
_NEW_FILE = """\
# `armlab mine` wrote these tasks, and adds more each time that it runs. Edit or delete any of them:
# it changes none that is here, and brings back none that was.
# Arms see only problem_statement, and the code at base_commit.
"""
_LEDGER_START = "# Mined so far. Keep this list, so that deleted tasks stay deleted.\n"
_LEDGER = re.compile(r"^# Mined so far\..*\n((?:#(?: +[0-9a-f]{12})+ *\n)*)", re.MULTILINE)
# What YAML refuses or takes for a line's end, and what reading a user's file would make plain.
_NOT_IN_A_BLOCK = re.compile("[\x00-\x08\x0b-\x1f\x7f-\xa0\u2028\u2029\ufeff\ufffe\uffff]")

Value = str | bool | tuple[str, ...]


def _quoted(text: str) -> str:
    return _NOT_IN_A_BLOCK.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(text, ensure_ascii=False))


def _field(key: str, value: Value, indent: str = "  ") -> list[str]:
    """Its first line comes without the indent."""
    if isinstance(value, bool):
        return [f"{key}: {json.dumps(value)}"]
    if isinstance(value, tuple):  # There may be a thousand, which would bury the tasks.
        return [f"{key}: [{', '.join(map(_quoted, value))}]"]
    if "\n" not in value or _NOT_IN_A_BLOCK.search(value):
        return [f"{key}: {_quoted(value)}"]
    header = "|" + ("2" if value[0].isspace() else "") + ("" if value.endswith("\n") else "-")
    return [f"{key}: {header}", *(f"{indent}  {line}" if line else "" for line in split_lines(value))]


def _row(task: Task) -> list[str]:
    assert task.tests
    paragraphs = (
        textwrap.fill(each, _WIDTH - 4, break_long_words=False, break_on_hyphens=False)
        for each in task.prompt.split("\n\n")
    )
    fields: dict[str, Value] = {
        "instance_id": task.id,
        "title": task.title,
        "problem_statement": "\n\n".join(paragraphs),
        "reviewed": False,
        "mined_from": task.mined_from,
        "base_commit": task.rev,
        "patch": task.fix,
        "test_patch": task.tests.patch,
        "FAIL_TO_PASS": task.tests.fail_to_pass,
        "PASS_TO_PASS": task.tests.pass_to_pass,
    }
    lines: list[str] = []
    for key, value in fields.items():
        first, *rest = _field(key, value)
        lines += [f"  {first}" if lines else f"- {first}", *rest]
    return lines


class RowFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._ledger: dict[str, None] = {}
        self._read(read_text(path) if path.exists() else _NEW_FILE)

    def _read(self, text: str) -> None:
        notes = Notes()
        reader = RowReader(self.path, notes)
        self.tasks = reader.tasks(parse_rows(self.path, text, COLUMNS, ("problem_statement",)))
        notes.raise_errors()
        self._text, self._lines = text, split_lines(text)
        listed = re.findall("[0-9a-f]{12}", " ".join(_LEDGER.findall(text)))
        present = (task.mined_from.split()[-1] for task in self.tasks if task.mined_from.startswith(FAMILY))
        self._ledger |= dict.fromkeys([*listed, *present])

    def _nodes(self) -> list[yaml.MappingNode]:
        """One for each task. Only a plain list can be changed line by line."""
        try:
            root = yaml.compose(self._text, yaml.CSafeLoader)
        except yaml.YAMLError:
            root = yaml.ScalarNode("", "")
        rows: list[Any] = root.value if isinstance(root, yaml.SequenceNode) else [root] if root else []
        is_plain = all(
            isinstance(row, yaml.MappingNode)
            and not row.flow_style
            and self._lines[row.start_mark.line].startswith("- ")
            for row in rows
        )
        if not is_plain or len(rows) != len(self.tasks):
            cause = (
                "armlab can change this file only if it is one list, and each task starts a line with '- '."
            )
            raise InputError(at(self.path, 0, cause), "Nothing was changed.")
        return rows

    def _end_of(self, node: yaml.Node) -> int:
        """The number of lines up to its last, less the comments and gaps that follow it."""
        if isinstance(node, yaml.CollectionNode) and not node.flow_style:
            last = node.value[-1]
            return self._end_of(last[1] if isinstance(node, yaml.MappingNode) else last)
        end: int = node.end_mark.line + (node.end_mark.column > 0)
        while not self._lines[end - 1]:
            end -= 1
        return end

    def has_mined(self, mined_from: str) -> bool:
        """Whether the file holds that task, or once did."""
        return mined_from.split()[-1] in self._ledger

    def _place(self, task_id: str) -> int:
        ids = [task.id for task in self.tasks]
        if task_id not in ids:
            raise InputError(f"{self.path} has no task {task_id}.", suggest(task_id, ids))
        return ids.index(task_id)

    def _change(self, start: int, end: int, lines: list[str]) -> None:
        self._read("\n".join([*self._lines[:start], *lines, *self._lines[end:]]).rstrip("\n") + "\n")

    def add(self, task: Task) -> None:
        self._nodes()
        self._change(len(self._lines), len(self._lines), ["", *_row(task)])
        self._save()

    def drop(self, task_id: str) -> None:
        node = self._nodes()[self._place(task_id)]
        start, end = node.start_mark.line, self._end_of(node)
        self._change(start, end + (self._lines[end : end + 1] == [""]), [])
        self._save()

    def set_fields(self, task_id: str, **values: Value) -> Task:
        """By the names of `COLUMNS`."""
        place = self._place(task_id)
        for column, value in values.items():
            node = self._nodes()[place]
            indent = " " * node.start_mark.column
            found = match_columns([key.value for key, _ in node.value], COLUMNS).get(column)
            if found is None:
                start = end = self._end_of(node)
                name, before = column, indent
            else:
                key, old = node.value[found]
                start, end = key.start_mark.line, self._end_of(old)
                name, before = key.value, self._lines[start][: key.start_mark.column]
            first, *rest = _field(name, value, indent)
            self._change(start, end, [before + first, *rest])
        self._save()
        return self.tasks[place]

    def _save(self) -> None:
        entries = textwrap.wrap(" ".join(self._ledger), _WIDTH, initial_indent="# ", subsequent_indent="# ")
        ledger = _LEDGER_START + "".join(f"{line}\n" for line in entries) if entries else ""
        if found := _LEDGER.search(self._text):
            start, end = found.span()
        else:  # Above the tasks, where deleting one of them will not take it along.
            start = end = len(re.split(r"^(?!#)", self._text, maxsplit=1, flags=re.MULTILINE)[0])
        text = self._text[:start] + ledger + self._text[end:]
        try:
            write_atomically(self.path.resolve(), text.encode())
        except OSError as error:
            raise InputError(f"Cannot write {self.path}: {error.strerror}.") from None
        self._text, self._lines = text, split_lines(text)
