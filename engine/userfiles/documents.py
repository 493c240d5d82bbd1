"""A value of a JSON or YAML file, which knows the lines of its parts."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from armlab.engine.userfiles.json_files import json_values, placed_items, with_lines, without_extras


def members(value: Any) -> dict[Any, Any]:
    """The items of a list or an object, by their places or keys."""
    if isinstance(value, list):
        return dict(enumerate(value))
    return value if isinstance(value, dict) else {}


@dataclass(frozen=True, slots=True)
class Document:
    line: int
    value: Any
    parts: Callable[[], Iterator["Document"]]  # of a list or an object, in its order

    def members(self) -> dict[Any, "Document"]:
        keys = members(self.value)
        return dict(zip(keys, self.parts(), strict=True)) if keys else {}


def _placed(text: str, items: list[tuple[int, Any]]) -> Iterator[Document]:
    def document(line: int, offset: int, value: Any) -> Document:
        def parts() -> Iterator[Document]:
            offsets = [place for place, _ in placed_items(text, offset, value)]
            return _placed(text, list(zip(offsets, members(value).values(), strict=True)))

        return Document(line, value, parts)

    for (offset, _), (line, value) in zip(items, with_lines(text, items), strict=True):
        yield document(line, offset, value)


def json_documents(path: Path, text: str) -> list[Document]:
    """One for JSON, several for JSON Lines."""
    text = without_extras(text)
    return list(_placed(text, json_values(path, text, numbers_as_text=True)))
