"""Highlighted code."""

import functools
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING

from armlab.engine.text.diffs import diff_lines
from armlab.engine.text.strings import split_lines
from armlab.tui.drawing.rows import Fragment, TextRow, plain, prose, safe, wrap

if TYPE_CHECKING:
    from pygments.lexer import Lexer

_MOST = 30_000  # characters; highlighting more would hold up the keys
_MOST_ABOVE = 100_000  # characters above an excerpt, which are coloured once
_LONGEST_LINE = 2_000  # some lexers take quadratic time on a line
_DIFF_LINES = 3_000
_DIFF_ROLES = {"file": "primary bold", "hunk": "faint", "added": "good", "removed": "bad", "same": "muted"}
_ROLES = {
    "Comment": "muted italic",
    "Keyword": "secondary",
    "Operator.Word": "secondary",
    "Literal.String": "good",
    "Literal.Number": "warn",
    "Name.Function": "primary",
    "Name.Class": "primary bold",
    "Name.Tag": "primary",
    "Name.Builtin": "accent",
    "Name.Decorator": "accent",
    "Generic.Inserted": "good",
    "Generic.Deleted": "bad",
    "Generic.Heading": "bold",
    "Generic.Subheading": "primary",
}


@functools.lru_cache(maxsize=64)
def _lexer(language: str) -> "Lexer | None":
    from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
    from pygments.util import ClassNotFound

    find = get_lexer_for_filename if "." in language else get_lexer_by_name
    try:
        return find(language, stripnl=False) if language else None
    except ClassNotFound:
        return None


@functools.cache
def _role(token: str) -> str:
    return next((role for kind, role in _ROLES.items() if token.startswith(f"Token.{kind}")), "")


def _is_light(lines: Sequence[str], most: int) -> bool:
    return sum(map(len, lines)) <= most and all(len(line) <= _LONGEST_LINE for line in lines)


def highlight(text: str, language: str, above: Sequence[str] = ()) -> list[TextRow]:
    """One row for each line. `language` is a name or a file's path.

    The lines `above` it in its file are coloured too, and left out: they may open a string or a comment.
    """
    text = safe(text)
    lines = split_lines(text)
    lexer = _lexer(language) if _is_light(lines, _MOST) and _is_light(above, _MOST_ABOVE) else None
    if not lexer:
        return [[(line, "")] for line in lines]
    before = "".join(safe(line).replace("\n", " ") + "\n" for line in above)
    return list(islice(_lexed(before + text, lexer), len(above), len(above) + len(lines)))


def _lexed(text: str, lexer: "Lexer") -> Iterator[TextRow]:
    line: TextRow = []
    for token, value in lexer.get_tokens(text):
        for index, part in enumerate(value.split("\n")):
            if index:
                yield line
                line = []
            if part:
                line.append((part, _role(str(token))))
    yield line


@functools.lru_cache(maxsize=32)
def _lexed_so_far(text: str, lexer: "Lexer") -> tuple[list[TextRow], Iterator[TextRow]]:
    return [], _lexed(text, lexer)


def excerpt(lines: Sequence[str], path: str, shown: range, width: int, pointed: range) -> Sequence[TextRow]:
    """Numbered lines of a file. They are coloured from its top, as they may start inside a string."""
    lexer = _lexer(path) if _is_light(lines[: shown.stop], _MOST_ABOVE) else None
    rows = [[(safe(line), "")] for line in lines[shown.start - 1 : shown.stop - 1]]
    if lexer:
        lexed, rest = _lexed_so_far("\n".join(safe(line).replace("\n", " ") for line in lines), lexer)
        lexed.extend(islice(rest, max(shown.stop - 1 - len(lexed), 0)))
        rows = lexed[shown.start - 1 : shown.stop - 1]
    return _numbered(_dedented(rows), width, (), shown.start, pointed)


def _dedented(rows: Sequence[TextRow]) -> list[TextRow]:
    """A narrow pane has no room for an indent that every line shares."""
    texts = [text for text in map(plain, rows) if text.strip()]
    shared = min((len(text) - len(text.lstrip(" ")) for text in texts), default=0)
    dedented = []
    for line in rows:
        kept, left = [], shared
        for text, role in line:
            kept.append((text[left:], role))
            left = max(left - len(text), 0)
        dedented.append([part for part in kept if part[0]])
    return dedented


def diff(patch: str, width: int) -> list[TextRow]:
    rows: list[TextRow] = []
    for number, (role, line) in enumerate(diff_lines(patch)):
        if number == _DIFF_LINES:
            return [*rows, [("The rest is in the report's JSON.", "muted")]]
        rows += wrap([(safe(line[:_LONGEST_LINE]), _DIFF_ROLES[role])], width, (), [("  ", "")])
    return rows


def listing(
    text: str,
    language: str,
    width: int,
    prefix: Sequence[Fragment] = (),
    *,
    start: int = 0,
    above: Sequence[str] = (),
) -> Sequence[TextRow]:
    """With `start`, the lines are numbered from it."""
    if len(text) > _MOST:
        return prose(text, width, prefix=prefix)
    return _numbered(highlight(text, language, above), width, prefix, start, range(0))


def _numbered(
    lines: Sequence[TextRow], width: int, prefix: Sequence[Fragment], start: int, pointed: range
) -> list[TextRow]:
    digits = len(str(start + len(lines)))
    rows: list[TextRow] = []
    for number, line in enumerate(lines, start):
        first, rest = list(prefix), list(prefix)
        if start:
            arrow, role = ("▸", "accent bold") if number in pointed else (" ", "faint")
            first.append((f"{arrow}{number:>{digits}} ", role))
            rest.append((" " * (digits + 2), ""))
        rows += wrap(line, width, first, rest)
    return rows
