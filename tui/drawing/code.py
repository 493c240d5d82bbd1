"""Highlighted code."""

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING

from armlab.engine.text.diffs import diff_lines
from armlab.engine.text.strings import split_lines
from armlab.tui.drawing.rows import Fragment, TextRow, prose, safe, wrap

if TYPE_CHECKING:
    from pygments.lexer import Lexer

_MOST = 30_000  # characters; highlighting more would hold up the keys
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


def highlight(text: str, language: str) -> list[TextRow]:
    """One row for each line. `language` is a name or a file's path."""
    text = safe(text)
    lines = split_lines(text)
    light = len(text) <= _MOST and all(len(line) <= _LONGEST_LINE for line in lines)
    lexer = _lexer(language) if light else None
    if not lexer:
        return [[(line, "")] for line in lines]
    rows: list[TextRow] = [[]]
    for token, value in lexer.get_tokens(text):
        for index, part in enumerate(value.split("\n")):
            if index:
                rows.append([])
            if part:
                rows[-1].append((part, _role(str(token))))
    return rows[: len(lines)]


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
    pointed: range = range(0),
) -> Sequence[TextRow]:
    """With `start`, the lines are numbered from it, and those in `pointed` get an arrow."""
    if len(text) > _MOST:
        return prose(text, width, prefix=prefix)
    lines = highlight(text, language)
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
