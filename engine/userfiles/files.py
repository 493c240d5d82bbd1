"""Reading the files that users write, however their editor saved them."""

import json
import re
import tomllib
from collections import Counter
from pathlib import Path
from typing import Any

from armlab.engine.core import limits
from armlab.engine.core.errors import InputError
from armlab.engine.text.decoding import encoding_of
from armlab.engine.text.strings import one_line, suggest
from armlab.engine.userfiles.notes import Notes, at

TOML_BYTES = limits.MIB  # tomllib is pure Python, and would take a minute over the general limit
FILE_ITEMS = 2_000_000  # lines of a file, or values of a JSON file: each costs memory beyond its bytes

_SAVE_AS_UTF8 = "Save it as UTF-8."
_JSON_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
KEY_PART = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')"""
_LONG_DOTTED_KEY = re.compile(
    rf"(?:^|[{{,])[ \t\[]*+(?:{KEY_PART}[ \t]*+\.[ \t]*+){{{limits.NESTING}}}", re.M
)


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def over_limit(path: Path, limit: str) -> InputError:
    return InputError(at(path, 0, f"It is over the limit of {limit}."), "Split it.")


def missing_fix(path: Path) -> str:
    """What to do about a path that does not exist."""
    try:
        nearest = suggest(path.name, sorted(other.name for other in path.parent.iterdir()))
    except (OSError, ValueError):
        nearest = ""
    return nearest if nearest.startswith("Did") else "Check the path."


def _read_bytes(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except FileNotFoundError:
        raise InputError(at(path, 0, "There is no such file."), missing_fix(path)) from None
    except IsADirectoryError:
        raise InputError(at(path, 0, "This is a folder."), "Name a file in it.") from None
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(at(path, 0, f"It cannot be read: {reason}.")) from None
    if len(data) > limit:
        raise over_limit(path, f"{limit // limits.MIB} MiB")
    return data


def _decode(path: Path, data: bytes, notes: Notes | None) -> str:
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(at(path, 0, "This is a workbook or an archive, not text."), "Save it as CSV.")
    encoding = encoding_of(data)
    if notes and not encoding.startswith(("ascii", "utf")):
        guess = f"It is not UTF-8 throughout, and is read as {encoding}."
        notes.warn(path, 0, f"{guess} If letters come out wrong, save it as UTF-8.")
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(at(path, line, f"This is not {encoding} text."), _SAVE_AS_UTF8) from None


def read_text(path: Path, limit: int = limits.USER_FILE_BYTES, notes: Notes | None = None) -> str:
    """With no BOM, and with every line ended by \\n. `notes` is told when the encoding is a guess."""
    text = _decode(path, _read_bytes(path, limit), notes).lstrip("\ufeff").rstrip("\0\x1a")
    # A BOM at the start of a later line is left by joining files.
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n").replace("\n\ufeff", "\n")
    text = text.replace("\xa0", " ")  # Web pages and word processors leave no-break spaces in pasted text.
    if "\0" in text:
        raise InputError(at(path, line_at(text, text.index("\0")), "This is not text."), _SAVE_AS_UTF8)
    if text.count("\n") > FILE_ITEMS:
        raise over_limit(path, f"{FILE_ITEMS:,} lines")
    return text


def unfenced(text: str) -> str:
    """Without a code fence around the whole, as text copied from a chat has. Lines keep their numbers."""
    opening = re.match(r"(\s*+)(`{3,}+)[\w ]*+(?=\n)", text)
    if opening and (body := text.rstrip()).endswith(f"\n{opening[2]}"):
        return opening[1] + body[opening.end() : -len(opening[2])]
    return text


def without_extras(text: str) -> str:
    """JSON with its comments and trailing commas turned to spaces, so that every place stays the same."""
    if not re.search(r"//|/\*|,\s*+[]}]|^\s*+#", text):
        return text

    def blank(found: re.Match[str]) -> str:
        return found[0] if found[0][0] == '"' else re.sub(r"[^\n]", " ", found[0])

    for extra in (r"(?://|#)[^\n]*+|/\*.*?(?:\*/|\Z)", r",(?=\s*+[]}])"):
        text = re.sub(f"{_JSON_STRING.pattern}|{extra}", blank, text, count=FILE_ITEMS, flags=re.DOTALL)
    return text


def _too_deep(path: Path, line: int) -> InputError:
    return InputError(at(path, line, f"It nests deeper than the limit of {limits.NESTING}."), "Flatten it.")


def _check_depth(path: Path, line: int, value: object) -> None:
    level = [value]
    for _ in range(limits.NESTING + 1):
        level = [each for each in level if isinstance(each, dict | list)]
        if not level:
            return
        level = [
            child
            for each in level
            if isinstance(each, dict | list)
            for child in (each.values() if isinstance(each, dict) else each)
        ]
    raise _too_deep(path, line)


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
            _check_depth(path, 0, value)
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
            raise _too_deep(path, line_at(text, start)) from None
        except ValueError:
            raise InputError(at(path, line_at(text, start), "A number is too long."), "Quote it.") from None
        values.append((start, value))
        if len(values) > FILE_ITEMS:
            raise over_limit(path, f"{FILE_ITEMS:,} values")
    return values


def _toml_fix(line: str) -> str:
    if re.search("[“”‘’]", line):
        return "Use straight quotes."
    if "\\" in line:
        return "Put text that holds a backslash in 'single quotes'."
    return 'A line reads key = "text", key = 3, key = true, key = ["a", "b"] or [table], each key once.'


def parse_toml(path: Path, text: str) -> dict[str, Any]:
    if long_key := _LONG_DOTTED_KEY.search(text):
        raise _too_deep(path, line_at(text, long_key.start()))
    try:
        data = tomllib.loads(text)
    except RecursionError:
        raise _too_deep(path, 0) from None
    except ValueError as error:
        reason, _, place = str(error).partition(" (at ")
        lines = text.rstrip("\n").split("\n")
        number = re.match(r"line (\d+)", place)
        line = min(int(number[1]), len(lines)) if number else len(lines)
        cause = f"This is not valid TOML: {one_line(reason)}."
        raise InputError(at(path, line, cause), _toml_fix(lines[line - 1])) from None
    _check_depth(path, 0, data)
    return data
