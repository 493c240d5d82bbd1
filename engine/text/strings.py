"""Text from users, models and corpora is data. These keep it so."""

import difflib
import re
from collections.abc import Callable, Iterable
from typing import Any

_SURROGATES = re.compile("[\ud800-\udfff]")
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def storable(text: str) -> str:
    """Replace lone surrogates, which neither UTF-8 nor SQLite can hold."""
    return text if text.isascii() else _SURROGATES.sub("\ufffd", text)


def _picture(match: re.Match[str]) -> str:
    code = ord(match[0])
    return chr(0x2400 + code) if code < 0x20 else "\ufffd"


def printable(text: str) -> str:
    """Make text safe for a terminal: control characters show as pictures such as ␛. Keeps \\n and \\t."""
    return _UNPRINTABLE.sub(_picture, text.replace("\r\n", "\n"))


def one_line(text: str, width: int = 120) -> str:
    """A printable single line of at most `width` characters."""
    line = " ".join(printable(text[: width * 8]).split())
    return line if len(line) <= width else line[: width - 1] + "…"


def plain_spaces(text: str) -> str:
    """For syntax, not for prose: text pasted from a web page has no-break spaces where spaces are meant."""
    return text.replace("\xa0", " ")


def split_lines(text: str) -> list[str]:
    """Lines as editors number them. `str.splitlines` also breaks at form feeds and would shift them."""
    lines = text.replace("\r\n", "\n").split("\n")
    if lines[-1] == "":
        lines.pop()
    return lines


def paragraphs(*texts: str | None) -> str:
    """Those that are not empty, with a blank line between them."""
    return "\n\n".join(text.strip() for text in texts if text)


def plural(count: int, noun: str, many: str = "") -> str:
    return f"{count:,} {noun if count == 1 else many or noun + 's'}"


def suggest(word: str, known: Iterable[str]) -> str:
    """The fix for an unknown name: the nearest known one, or else the list."""
    names = list(known)
    if close := difflib.get_close_matches(word, names, n=1, cutoff=0.7):
        return f"Did you mean '{close[0]}'?"
    more = f" and {len(names) - 30} more" if len(names) > 30 else ""
    return f"Choose from: {', '.join(names[:30])}{more}." if names else ""


def map_strings(value: Any, change: Callable[[str], str]) -> Any:
    """A copy of nested lists and dicts, with every string changed."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {map_strings(key, change): map_strings(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map_strings(item, change) for item in value)
    return value
