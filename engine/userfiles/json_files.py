"""JSON and JSON Lines that users write."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from armlab.engine.core.errors import InputError
from armlab.engine.text.strings import one_line
from armlab.engine.userfiles.files import FILE_ITEMS, check_depth, line_at, over_limit, too_deep
from armlab.engine.userfiles.notes import at

_JSON_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_ITEM = re.compile(r"[^\s,:]")


def without_extras(text: str) -> str:
    """Comments, trailing commas and no-break spaces between values become spaces, so no place moves.

    JSON5 libraries will not do: they keep no places, and drop the backslash of a Windows path in silence.
    """
    if not re.search(r"//|/\*|\xa0|,\s*+[]}]|^\s*+#", text):
        return text

    def blank(found: re.Match[str]) -> str:
        return found[0] if found[0][0] == '"' else re.sub(r"[^\n]", " ", found[0])

    for extra in (r"(?://|#)[^\n]*+|/\*.*?(?:\*/|\Z)", r",(?=\s*+[]}])|\xa0"):
        text = re.sub(f"{_JSON_STRING.pattern}|{extra}", blank, text, count=FILE_ITEMS, flags=re.DOTALL)
    return text


class _RepeatedKey(Exception):
    pass


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        raise _RepeatedKey(Counter(key for key, _ in pairs).most_common(1)[0][0])
    return found


def json_values(path: Path, text: str, *, numbers_as_text: bool = False) -> list[tuple[int, Any]]:
    """Each top-level value with its offset: one for JSON, several for JSON Lines.

    `numbers_as_text` keeps a fraction's digits, so that the id 1.10 stays apart from 1.1.
    """
    if sum(map(text.count, ",[{")) > FILE_ITEMS:
        bare = _JSON_STRING.sub("", text, count=FILE_ITEMS)
        if sum(map(bare.count, ",[{")) > FILE_ITEMS:
            raise over_limit(path, f"{FILE_ITEMS:,} values")
    decoder = json.JSONDecoder(
        strict=False, object_pairs_hook=_object, parse_float=str if numbers_as_text else None
    )
    values: list[tuple[int, Any]] = []
    content, end = re.compile(r"\S"), 0
    while found := content.search(text, end):
        start = found.start()
        try:
            value, end = decoder.raw_decode(text, start)
            check_depth(path, value)
        except json.JSONDecodeError as error:
            cause = f"This is not valid JSON: {error.msg.removesuffix(' at')} at column {error.colno}."
            fix = "JSON takes straight double quotes, a comma between items, and each backslash twice."
            raise InputError(at(path, error.lineno, cause), fix) from None
        except _RepeatedKey as error:
            key = error.args[0]
            place = text.rfind(json.dumps(key, ensure_ascii=False), start) if len(values) == 0 else start
            cause = f"The key '{one_line(key, 60)}' is given twice in one object."
            raise InputError(at(path, line_at(text, max(place, start)), cause), "Keep one.") from None
        except RecursionError:
            raise too_deep(path, line_at(text, start)) from None
        except ValueError:
            raise InputError(at(path, line_at(text, start), "A number is too long."), "Quote it.") from None
        values.append((start, value))
        if len(values) > FILE_ITEMS:
            raise over_limit(path, f"{FILE_ITEMS:,} values")
    return values


def placed_items(text: str, start: int, value: list[Any] | dict[str, Any]) -> list[tuple[int, Any]]:
    """The items of the list at `start`, or the pairs of the object, each with its value's offset."""
    decoder = json.JSONDecoder(strict=False)
    step = 2 if isinstance(value, dict) else 1
    offsets: list[int] = []
    end = start + 1
    while len(offsets) < len(value) * step and (found := _ITEM.search(text, end)):
        offsets.append(found.start())
        end = decoder.raw_decode(text, found.start())[1]
    items = value.items() if isinstance(value, dict) else value
    return list(zip(offsets[step - 1 :: step], items, strict=True))


def with_lines(text: str, items: Iterable[tuple[int, Any]]) -> Iterator[tuple[int, Any]]:
    """Line numbers in place of rising offsets."""
    line, counted = 1, 0
    for offset, item in items:
        line += text.count("\n", counted, offset)
        counted = offset
        yield line, item
