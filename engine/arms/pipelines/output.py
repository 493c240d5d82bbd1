"""Reading what a user's own pipeline gave back, and telling which file each part belongs to.

A place without text is read from the snapshot and paid for, or naming every file would be free.
"""

import itertools
import json
import os
import posixpath
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from armlab.engine.arms.pipelines.pieces import read_piece
from armlab.engine.core.errors import ToolError
from armlab.engine.core.events import Piece
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.core.task import Span
from armlab.engine.text.strings import one_line

_BULLET = re.compile(r"\s*(?:(?:[-*#=>]+|\d+[.)])\s+)*\**(?:(?i:file|path)\**:\**\s*)?[*`\"'\[]*")
_PATH_END = re.compile(r"[-:#\s`\"'\](,*\0]|$")
_QUOTED = re.compile(r"[:\0](\d{1,9}):|[-\0](\d{1,9})-")  # as grep prints a match, or a line of context
_PLACE = re.compile(r"(?::|#L)(\d{1,9})(?:-L?(\d{1,9}))?")
_UNNUMBERED = re.compile(r":.*[^\W\d]")
_NUMBERED = re.compile(r"\s*(\d{1,9})[-:]")
_LISTED = re.compile(r"\s*(\d{1,9})(?:\t| ?[|│→])")  # as a file viewer numbers its lines
_SPACE = re.compile(r"\s*")
_HIT_LISTS = ("results", "result", "hits", "matches", "symbols", "items", "files", "data")
_LONGEST_PATH = 1024
_KEYS = {
    "path": ("path", "file", "file_path", "filePath", "filepath", "filename", "relative_path"),
    "start": ("start", "start_line", "startLine", "line", "line_number", "lineNumber"),
    "end": ("end", "end_line", "endLine"),
    "text": ("text", "content", "snippet"),
    "score": ("score",),
}


def _in_corpus(path: str, snapshot: Snapshot, root: Path | None) -> str | None:
    if path in snapshot.files:
        return path
    path = path.replace("\\", "/")
    path = posixpath.normpath(path.removeprefix(f"{root.as_posix()}/") if root else path)
    return path if path in snapshot.files else None


def _leading_path(line: str, snapshot: Snapshot, root: Path | None) -> tuple[str, str] | None:
    """The longest path of the corpus that a line starts with, and the rest of the line."""
    bullet = _BULLET.match(line)
    for start in dict.fromkeys((0, bullet.end() if bullet else 0)):
        ends = [end.start() for end in _PATH_END.finditer(line, start, start + _LONGEST_PATH)][:12]
        for end in reversed(ends):
            if end > start and (path := _in_corpus(line[start:end], snapshot, root)):
                return path, line[end:]
    return None


def read_pieces(text: str, snapshot: Snapshot, root: Path | None = None) -> list[Piece]:
    """Pieces from JSON, or from lines that start with a path. Other lines go with the piece above."""
    if (values := json_hits(text)) is not None:
        return pieces_from(values, snapshot, root)
    if root:  # The working copy's random name is no part of what the pipeline costs.
        text = text.replace(f"{root}{os.sep}", "")
    groups: list[Group] = []
    for line in text.split("\n") if "\n" in text else text.split("\0"):
        found = _leading_path(line, snapshot, root)
        if found and not (groups and groups[-1].continues(*found)):
            groups.append(Group(*found))
        elif not groups:
            groups.append(Group("", ""))
        groups[-1].lines.append(line)
    if groups and not groups[-1].lines[-1]:
        groups[-1].lines.pop()
    return [piece for group in groups if any(group.lines) for piece in group.pieces(snapshot)]


class Group:
    """Lines of output that are about one place."""

    def __init__(self, path: str, rest: str) -> None:
        self.path = path
        self.lines: list[str] = []
        quoted, place = _QUOTED.match(rest), _PLACE.match(rest)
        self.start = int(quoted[1] or quoted[2]) if quoted else int(place[1]) if place else 0
        self.end = int(place[2]) if place and place[2] else self.start
        self.is_quoted = bool(quoted or (not place and _UNNUMBERED.match(rest)))  # The line holds file text.

    def continues(self, path: str, rest: str) -> bool:
        quoted = _QUOTED.match(rest)
        if self.is_quoted and path == self.path and quoted and int(quoted[1] or quoted[2]) == self.end + 1:
            self.end += 1
            return True
        return False

    def pieces(self, snapshot: Snapshot) -> list[Piece]:
        """A listing with gaps is a piece for each run of lines, as ripgrep's output is."""
        runs: list[tuple[int, int, int]] = []  # each one's first and last number, and its index in `lines`
        for index, line in enumerate(self.lines):
            if self.path and (found := _LISTED.match(line)):
                number = int(found[1])
                if runs and runs[-1][1] == number - 1:
                    runs[-1] = (runs[-1][0], number, runs[-1][2])
                else:
                    runs.append((number, number, index if runs else 0))
        if not runs:
            return [self.piece(snapshot)]
        stops = [index for _, _, index in runs[1:]] + [len(self.lines)]
        return [
            Piece(self.path, first, last, text="\n".join(self.lines[index:stop]) + "\n")
            for (first, last, index), stop in zip(runs, stops, strict=True)
        ]

    def piece(self, snapshot: Snapshot) -> Piece:
        below = [line for line in self.lines[1:] if line.strip()]
        if self.path and not self.is_quoted and not below:
            return read_piece(snapshot, self.path, self.start, self.end)
        text = "\n".join(self.lines) + "\n"
        numbers = [int(found[1]) for line in below if (found := _NUMBERED.match(line))]
        in_a_row = all(after == before + 1 for before, after in itertools.pairwise(numbers))
        if not self.start and numbers and in_a_row:
            return Piece(self.path, numbers[0], numbers[-1], text=text)
        return Piece(self.path, self.start, max(self.start, self.end), text=text)


def json_hits(text: str) -> list[Any] | None:
    """The hits of a JSON list, of an object that holds one, or of several values in a row; else None."""
    text, at, values = text.strip(), 0, []
    if not text.startswith(("[", "{")):
        return None
    try:
        while at < len(text):
            value, at = json.JSONDecoder().raw_decode(text, at)
            values.append(value)
            if space := _SPACE.match(text, at):
                at = space.end()
        return _hits_in(values[0]) if len(values) == 1 else values
    except (ValueError, RecursionError):
        return None


def _hits_in(value: list[Any] | dict[str, Any]) -> list[Any]:
    if isinstance(value, list):
        return value
    if value.keys() & _KEYS["path"]:
        return [value]
    if named := [value[key] for key in _HIT_LISTS if isinstance(value.get(key), list | dict)]:
        return _hits_in(next(filter(None, named), []))
    lists = [item for item in value.values() if isinstance(item, list)]
    if objects := [item for item in lists if item and isinstance(item[0], dict)]:
        return objects[0]
    return next(filter(None, lists), []) if lists and "id" not in value else [value]


def pieces_from(values: Iterable[object], snapshot: Snapshot, root: Path | None = None) -> list[Piece]:
    """Pieces from paths, `path:start-end`, (path, start, end), (path, score), spans, pieces or mappings."""
    pieces = []
    for value in values:
        if isinstance(value, str | os.PathLike):
            line = os.fsdecode(value)
            found = _leading_path(line, snapshot, root)
            group = Group(*found) if found else Group("", "")
            group.lines.append(line)
            pieces.append(group.piece(snapshot))
            continue
        given = hit_of(value)
        if given is None:
            raise ToolError(
                f"Cannot read the hit {one_line(repr(value), 100)}. Give a path, (path, start, end), "
                "or an object with path and perhaps start, end and text."
            )
        path = _in_corpus(given.path, snapshot, root)
        if path is None:
            pieces.append(Piece("", text=given.text or given.path))
        elif given.text:
            pieces.append(replace(given, path=path, end=given.start and max(given.start, given.end)))
        else:
            pieces.append(replace(read_piece(snapshot, path, given.start, given.end), score=given.score))
    return pieces


def hit_of(value: object) -> Piece | None:
    """None if it has no known shape. Any count of tokens that it claims is dropped: armlab counts."""
    given = value
    if isinstance(given, Piece | Span):
        given = msgspec.structs.asdict(given)
    elif isinstance(given, tuple | list) and len(given) in (2, 3):
        is_scored = len(given) == 2 and not isinstance(given[1], int | str)
        given = dict(zip(("path", "score" if is_scored else "start", "end"), given, strict=False))
    fields: dict[str, Any] = {}
    if isinstance(given, Mapping):
        for field, names in _KEYS.items():
            if found := [given[name] for name in names if given.get(name) is not None]:
                fields[field] = os.fspath(found[0]) if isinstance(found[0], os.PathLike) else found[0]
    try:
        if "score" in fields:
            fields["score"] = float(fields["score"])  # It may be one of numpy's.
        piece = msgspec.convert(fields, Piece, strict=False)
    except (msgspec.ValidationError, TypeError, ValueError):
        return None
    return piece if piece.start >= 0 else None
