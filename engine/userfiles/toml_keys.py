"""Turning a TOML file into typed keys, with errors that name the line."""

import math
import re
import tomllib
import types
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

import msgspec

from armlab.engine.core import limits
from armlab.engine.core.errors import InputError
from armlab.engine.core.spec import EVERY_SERVER, CorpusSpec, McpSpec, ScorerSpec, Warmup
from armlab.engine.text.strings import one_line, suggest
from armlab.engine.userfiles.files import check_depth, line_at, read_text, too_deep, unfenced
from armlab.engine.userfiles.notes import at

S = TypeVar("S", bound=msgspec.Struct)
KeyPath = tuple[str | int, ...]
Homes = Mapping[type[msgspec.Struct], str]
"""Where in a file each table's keys go, in words, for a key that was put in the wrong one."""

_SHORT_FORMS: dict[object, str] = {CorpusSpec: "path", ScorerSpec: "name", McpSpec: "file", Warmup: "tool"}
_USUAL_SLIPS = {
    "reps": "repetitions",
    "timeout": "deadline",
    "repo": "corpus",
    "system_prompt": "system",
    "queries": "tasks",
    "api_key": "key_env",
}
_WANTED: dict[object, str] = {
    str: "text in quotes",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
}
_TOML_BYTES = limits.MIB  # tomllib is pure Python, and would take a minute over the general limit
_KEY_PART = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')"""
_STRING_OR_COMMENT = r"""\"\"\"(?:\\.|[^\\])*?\"\"\"|'''.*?'''|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+'|#[^\n]*"""
_STRING_OR_NO_BREAK = re.compile(f"{_STRING_OR_COMMENT}|\xa0", re.DOTALL)
_LONG_DOTTED_KEY = re.compile(
    rf"(?:^|[{{,])[ \t\[]*+(?:{_KEY_PART}[ \t]*+\.[ \t]*+){{{limits.NESTING}}}", re.M
)
_KEY = rf"{_KEY_PART}(?:[ \t]*\.[ \t]*{_KEY_PART})*+"
_TOKEN = re.compile(
    rf"""^[ \t]*(?:\[(?P<many>\[)?[ \t]*(?P<table>{_KEY})[ \t]*\]|(?P<key>{_KEY})[ \t]*=)"""
    f"|{_STRING_OR_COMMENT}",
    re.MULTILINE | re.DOTALL,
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


def _parts(key: str) -> KeyPath:
    parts: list[str] = []
    table = tomllib.loads(f"{key} = {{}}")
    while table:
        ((part, table),) = table.items()
        parts.append(part)
    return tuple(parts)


@dataclass(frozen=True)
class Source:
    """Where some keys were written. Keys made in code have no file."""

    path: Path | None = None
    text: str = ""
    homes: Homes = field(default_factory=dict)

    def line(self, keys: KeyPath) -> int:
        """The line of a key, or else of the nearest table or key that holds it. tomllib keeps no lines."""
        best, offset = 0, 0
        table: KeyPath = ()
        counts: dict[KeyPath, int] = {}
        for token in _TOKEN.finditer(self.text):
            if token["table"]:
                here = table = _parts(token["table"])
                if token["many"]:
                    counts[table] = counts.get(table, -1) + 1
                    here = table = (*table, counts[table])
            elif token["key"]:
                here = table + _parts(token["key"])
            else:
                continue
            shared = next(n for n in range(min(len(here), len(keys)), -1, -1) if here[:n] == keys[:n])
            if shared > best:
                best, offset = shared, token.start()
        return line_at(self.text, offset) if self.text else 0

    def error(self, keys: KeyPath, cause: str, fix: str = "") -> InputError:
        return InputError(at(self.path, self.line(keys), cause), fix)


def dotted(keys: KeyPath) -> str:
    return "".join(f"[{key + 1}]" if isinstance(key, int) else f".{key}" for key in keys).lstrip(".")


def _unknown_key_fix(source: Source, key: str, table: object, known: Iterable[str]) -> str:
    plain = re.sub(r"[\s-]+", "_", key.strip().lower())
    if plain not in known and table in source.homes:
        for other, home in source.homes.items():
            if plain in other.__struct_fields__:
                return f"It belongs {home}."
    return suggest(_USUAL_SLIPS[plain] if _USUAL_SLIPS.get(plain, "") in known else plain, known)


def _wrong(source: Source, keys: KeyPath, value: object, wanted: str, fix: str = "") -> InputError:
    given = "a table" if isinstance(value, dict) else "a list" if isinstance(value, list) else None
    given = given or one_line(str(value).lower() if isinstance(value, bool) else repr(value), 60)
    return source.error(keys, f"'{dotted(keys)}' must be {wanted}, not {given}.", fix)


def _table(source: Source, keys: KeyPath, value: object, wanted: type[S]) -> S:
    if isinstance(value, str) and wanted in _SHORT_FORMS:
        value = {_SHORT_FORMS[wanted]: value}
    if not isinstance(value, dict):
        raise _wrong(source, keys, value, "a table", f"Write [{dotted(keys)}] with its keys below it.")
    fields = {each.name: each for each in msgspec.structs.fields(wanted)}
    inside = f" in [{dotted(keys)}]" if keys else ""
    for key in value:
        if key not in fields:
            cause = f"Unknown key '{one_line(key, 60)}'{inside}."
            raise source.error((*keys, key), cause, _unknown_key_fix(source, key, wanted, fields))
    for name, each in fields.items():
        if each.required and name not in value:
            raise source.error(keys, f"The key '{name}' is missing{inside}.", "Add it.")
    values = {key: _value(source, (*keys, key), item, fields[key].type) for key, item in value.items()}
    try:
        return wanted(**values)
    except ValueError as error:  # from the table's own check
        raise source.error(keys, f"{error}.") from None


def _scalar(source: Source, keys: KeyPath, value: object, wanted: Any) -> object:
    base, *metas = get_args(wanted) if get_origin(wanted) is Annotated else (wanted,)
    if not (isinstance(value, float) and not math.isfinite(value)) and "\0" not in str(value):
        try:
            return msgspec.convert(value, wanted)
        except msgspec.ValidationError:
            pass
    bounds = [
        f"{words} {getattr(meta, name):,}"
        for meta in metas
        for name, words in (("ge", "of at least"), ("gt", "above"), ("le", "up to"))
        if getattr(meta, name) is not None
    ]
    fix = "Leave out the quotes and any unit." if isinstance(value, str) and base is not str else ""
    raise _wrong(source, keys, value, " ".join([_WANTED[base], *bounds]), fix)


def _plain(source: Source, keys: KeyPath, value: object) -> object:
    """A free-form value goes into requests and manifests, so JSON must be able to hold it."""
    if isinstance(value, dict):
        return {key: _plain(source, (*keys, key), item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(source, (*keys, index), item) for index, item in enumerate(value)]
    if isinstance(value, str | int | None) or (isinstance(value, float) and math.isfinite(value)):
        return value
    raise _wrong(source, keys, str(value), "a value that JSON can hold", "Put it in quotes.")


def _value(source: Source, keys: KeyPath, value: object, wanted: Any) -> object:
    origin, arguments = get_origin(wanted), get_args(wanted)
    if origin in (Union, types.UnionType):  # always `X | None`
        return None if value is None else _value(source, keys, value, arguments[0])
    if wanted is Any:
        return _plain(source, keys, value)
    if origin is Literal:
        if (choice := str(value).strip().lower()) not in arguments:
            fix = suggest(choice, arguments)
            raise source.error(keys, f"'{dotted(keys)}' cannot be '{one_line(str(value), 60)}'.", fix)
        return choice
    if origin is dict:
        if isinstance(value, str) and arguments[1] is McpSpec:
            value = {EVERY_SERVER: value}
        if not isinstance(value, dict):
            raise _wrong(source, keys, value, "a table", f"Name each entry, as in {dotted(keys)}.NAME.")
        return {key: _value(source, (*keys, key), item, arguments[1]) for key, item in value.items()}
    if origin is tuple:
        if not isinstance(value, list | tuple):
            raise _wrong(source, keys, value, "a list", 'Write each item apart, as in ["a", "b"].')
        return tuple(_value(source, (*keys, index), item, arguments[0]) for index, item in enumerate(value))
    if isinstance(wanted, type) and issubclass(wanted, msgspec.Struct):
        return value if isinstance(value, wanted) else _table(source, keys, value, wanted)
    return _scalar(source, keys, value, wanted)


def convert_keys(data: object, wanted: type[S], keys: KeyPath, homes: Homes) -> S:
    """Check keys that were given in code, as if a file held them under `keys`."""
    return _table(Source(homes=homes), keys, data, wanted)


def read_keys(
    path: Path, wanted: type[S], homes: Homes | None = None, text: str | None = None
) -> tuple[S, Source]:
    """`text` stands in for what the file holds."""
    text = unfenced(read_text(path, _TOML_BYTES)) if text is None else text
    source = Source(path, text, homes or {})
    return _table(source, (), parse_toml(path, text), wanted), source
