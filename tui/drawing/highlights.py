"""Picking out words in rows that are already styled and wrapped."""

import re
from collections.abc import Sequence

from armlab.tui.drawing.rows import Highlight, TextRow, plain, safe

_MARKUP = r"[\s*`#>|•▏▌│]"  # what rendering and wrapping take from between words, or put there


def as_rendered(text: str) -> str:
    """A pattern for a piece of Markdown, wherever its lines break and whether or not its marks are shown."""
    words = filter(None, re.split(f"{_MARKUP}+", safe(text)))
    return f"{_MARKUP}*".join(map(re.escape, words))


def highlighted(rows: Sequence[TextRow], marks: Sequence[Highlight]) -> Sequence[TextRow]:
    if not marks:
        return rows
    text = "\n".join(map(plain, rows))
    added = [""] * len(text)
    for pattern, role in marks:
        for match in pattern.finditer(text):
            added[match.start() : match.end()] = [
                f"{own} {role}" for own in added[match.start() : match.end()]
            ]
    lit: list[TextRow] = []
    at = 0
    for line in rows:
        parts: TextRow = []
        for piece, role in line:
            start = 0
            for end in range(1, len(piece) + 1):
                if end == len(piece) or added[at + end] != added[at + start]:
                    parts.append((piece[start:end], role + added[at + start]))
                    start = end
            at += len(piece)
        lit.append(parts)
        at += 1
    return lit
