"""The columns of a table of tasks, and what their cells may hold."""

import ast
import json
import re
import warnings
from typing import Any

from armlab.engine.tasks import fields
from armlab.engine.text.strings import paragraphs, storable
from armlab.engine.userfiles.rows import Columns, match_columns, plain_name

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
        "user input",
        "messages",
    ),
    "answer": (
        *("canonical answer", "target", "reference answer", "expected answer", "gold answer", "ideal"),
        *("expected output", "ground truth", "reference", "expected", "answers", "output"),
        *("ground truths", "targets"),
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
    "criteria": ("expectations", "assertions", "expected behavior", "expected behaviour"),
    "names": (),
    "inputs": (),
}
_NAMES = {plain_name(name): column for column, others in COLUMNS.items() for name in (column, *others)}
_PRINTED_CHARS = 100_000
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\"""")
_ASKING_ROLES = ("system", "developer", "user", "human")


def column_of(header: str) -> str | None:
    return _NAMES.get(plain_name(header))


def header_of(values: dict[str, Any], column: str) -> str | None:
    """The key of a record that gives a column."""
    headers = list(values)
    place = match_columns(headers, {column: COLUMNS[column]}).get(column)
    return None if place is None else headers[place]


def unprinted(value: Any) -> Any:
    """The list or object that a script printed into a cell, or else the cell as it is."""
    if (
        not isinstance(value, str)
        or len(value) > _PRINTED_CHARS
        or not re.match(r"""[\[{]\s*['"{\]]""", value)
    ):
        return value
    # NumPy prints no commas, and Python would read its items as one.
    is_array = not _QUOTED.sub("", value).strip("[] \n")
    text = f"[{','.join(_QUOTED.findall(value))}]" if is_array else value
    for parse in (json.loads, ast.literal_eval):
        try:
            with warnings.catch_warnings(action="ignore"):
                parsed = parse(text)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
        return list(parsed) if isinstance(parsed, set) else parsed
    return value


def as_list(value: object, separators: str = ",;") -> tuple[str, ...] | None:
    """A JSON list, a list that a script printed into a cell, or separated text. None for anything else."""
    value = unprinted(value)
    if isinstance(value, str):
        return fields.split_list(storable(value), separators)
    if isinstance(value, list) and all(isinstance(item, str | int) for item in value):
        return tuple(storable(str(item)) for item in value if str(item).strip())
    return None


def _message(message: dict[str, Any]) -> str | None:
    """The text of a chat message or of a part of one, as OpenAI, Inspect, LangChain and Ragas write them."""
    inner = message["data"] if isinstance(message.get("data"), dict) else message
    return as_text(inner.get("content", inner.get("text")))


def as_text(value: object) -> str | None:
    """None for what is not text, such as an image, or a conversation in which the model has spoken."""
    if isinstance(value, dict):
        return _message(value)
    if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
        texts = [_message(item) for item in value]
        roles = {str(item.get("role", item.get("type"))) for item in value}
        is_one_turn = len(value) == 1 or roles <= {*_ASKING_ROLES, "text"}
        return paragraphs(*texts) if is_one_turn and None not in texts else None
    if isinstance(value, list):
        return "\n".join(map(str, value)) if all(isinstance(item, str | int) for item in value) else None
    if isinstance(value, int):
        return json.dumps(value)
    return value if isinstance(value, str) else None
