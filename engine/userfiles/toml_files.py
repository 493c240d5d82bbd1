"""TOML that users write."""

import re
import tomllib
from pathlib import Path
from typing import Any

from armlab.engine.core import limits
from armlab.engine.core.errors import InputError
from armlab.engine.text.strings import one_line
from armlab.engine.userfiles.files import check_depth, line_at, too_deep
from armlab.engine.userfiles.notes import at

TOML_BYTES = limits.MIB  # tomllib is pure Python, and would take a minute over the general limit
KEY_PART = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')"""
STRING_OR_COMMENT = r"""\"\"\"(?:\\.|[^\\])*?\"\"\"|'''.*?'''|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+'|#[^\n]*"""
_STRING_OR_NO_BREAK = re.compile(f"{STRING_OR_COMMENT}|\xa0", re.DOTALL)
_LONG_DOTTED_KEY = re.compile(
    rf"(?:^|[{{,])[ \t\[]*+(?:{KEY_PART}[ \t]*+\.[ \t]*+){{{limits.NESTING}}}", re.M
)


def _toml_fix(line: str) -> str:
    if re.search("[“”‘’]", line):
        return "Use straight quotes."
    if "\\" in line:
        return "Put text that holds a backslash in 'single quotes'."
    return 'A line reads key = "text", key = 3, key = true, key = ["a", "b"] or [table], each key once.'


def parse_toml(path: Path, text: str) -> dict[str, Any]:
    if "\xa0" in text:  # pasted from a web page; those inside strings stay
        text = _STRING_OR_NO_BREAK.sub(lambda found: " " if found[0] == "\xa0" else found[0], text)
    if long_key := _LONG_DOTTED_KEY.search(text):
        raise too_deep(path, line_at(text, long_key.start()))
    try:
        data = tomllib.loads(text)
    except RecursionError:
        raise too_deep(path, 0) from None
    except ValueError as error:
        reason, _, place = str(error).partition(" (at ")
        lines = text.rstrip("\n").split("\n")
        number = re.match(r"line (\d+)", place)
        line = min(int(number[1]), len(lines)) if number else len(lines)
        cause = f"This is not valid TOML: {one_line(reason)}."
        raise InputError(at(path, line, cause), _toml_fix(lines[line - 1])) from None
    check_depth(path, data)
    return data
