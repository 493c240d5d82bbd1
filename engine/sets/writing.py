"""Changing set.toml. Comments, order and layout stay as the user wrote them."""

import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import AoT, Table

from armlab.engine.core.errors import InputError
from armlab.engine.system.paths import write_atomically
from armlab.engine.userfiles.files import read_text
from armlab.engine.userfiles.toml_keys import parse_toml

Keys = tuple[str, ...]
_BY_HAND = "Nothing was changed. Make this change in an editor."


def _item(value: Any) -> Any:
    """Tables are written inline, so that an arm stays one block."""
    if isinstance(value, Mapping):
        table = tomlkit.inline_table()
        table.update({key: _item(each) for key, each in value.items()})
        return table
    if isinstance(value, list):
        array = tomlkit.array()
        array.extend(map(_item, value))
        return array
    return tomlkit.string(value, multiline="\n" in value) if isinstance(value, str) else value


def _table_at(root: Any, keys: Keys) -> Any:
    for key in keys:
        root = root[key]
    return root


def _add(table: Any, key: str, value: Any) -> None:
    """Right below the table's last key. tomlkit would put it below the comments on the next table."""
    is_block = isinstance(table, Table) and not table.is_super_table()
    body = table.value.body if is_block else getattr(table, "body", ())
    plain = [item for name, item in body if name and not isinstance(item, Table | AoT)]
    if plain or is_block:
        above = plain[-1] if plain else table
        above.trivia.trail += tomlkit.dumps({key: _item(value)})
    else:
        table[key] = _item(value)


def _empty(table: Any) -> None:
    """Leaves its headers, and the comments below them."""
    for key, value in list(table.items()):
        if isinstance(value, Table):
            _empty(value)
        else:
            del table[key]


def _header(keys: Keys) -> str:
    """A pattern for the start of a table's header, and of those of the tables in it."""
    names = (f"""(?:{name}|"{name}"|'{name}')""" for name in map(re.escape, keys))
    return r"(?m)^([ \t]*\[\[?)[ \t]*" + r"[ \t]*\.[ \t]*".join(names) + r"(?=[ \t]*[.\]])"


def _dotted(keys: Keys) -> str:
    return tomlkit.key(keys).as_string()


class SetDocument:
    """Each change is read back, and is refused unless it has done just what was meant."""

    def __init__(self, path: Path, text: str | None = None) -> None:
        self.path = path
        self.text = (read_text(path) if text is None else text).rstrip("\n") + "\n"

    @property
    def data(self) -> dict[str, Any]:
        return parse_toml(self.path, self.text)

    def get(self, keys: Keys) -> Any:
        """None if it is not written."""
        with suppress(KeyError, TypeError):
            return _table_at(self.data, keys)
        return None

    def _parsed(self) -> tomlkit.TOMLDocument:
        try:
            return tomlkit.parse(self.text)
        except TOMLKitError as error:
            raise InputError(f"{self.path.name} cannot be edited here: {error}.", _BY_HAND) from None

    def _take(self, meant: dict[str, Any], *texts: str) -> None:
        """The first text that reads as was meant. The order of arms matters: the first is the baseline."""
        for text in texts:
            with suppress(tomllib.TOMLDecodeError):
                found = tomllib.loads(text)
                if found == meant and list(found.get("arms", ())) == list(meant.get("arms", ())):
                    self.text = text.rstrip("\n") + "\n"
                    return
        raise InputError(f"The layout of {self.path.name} does not allow this change.", _BY_HAND)

    def put(self, keys: Keys, value: Any) -> None:
        """None removes the key. Of a table, only what differs is touched."""
        old = self.get(keys)
        if value == old:
            return
        if value is None:
            self._remove(keys)
        elif isinstance(value, Mapping) and isinstance(old, Mapping):
            for key in {**value, **old}:
                self.put((*keys, key), value.get(key))
        else:
            meant, document = self.data, self._parsed()
            _table_at(meant, keys[:-1])[keys[-1]] = value
            table = _table_at(document, keys[:-1])
            if old is None:
                _add(table, keys[-1], value)
            else:
                table[keys[-1]] = _item(value)
            self._take(meant, document.as_string())

    def _remove(self, keys: Keys) -> None:
        meant, emptied, deleted = self.data, self._parsed(), self._parsed()
        for each in (meant, deleted):
            del _table_at(each, keys[:-1])[keys[-1]]
        # To tomlkit, the comments above the next table are part of this one.
        if isinstance(table := _table_at(emptied, keys), Table):
            _empty(table)
        self._take(meant, re.sub(_header(keys) + r".*\n+", "", emptied.as_string()), deleted.as_string())

    def put_arm(self, name: str, keys: Mapping[str, Any]) -> None:
        meant = self.data
        if name not in meant.setdefault("arms", {}):
            meant["arms"][name] = {}
            self._take(meant, f"{self.text}\n[{_dotted(('arms', name))}]\n")
        self.put(("arms", name), keys)

    def rename_arm(self, old: str, new: str) -> None:
        meant = self.data
        meant["arms"] = {new if name == old else name: arm for name, arm in meant["arms"].items()}
        header = _dotted(("arms", new))
        self._take(meant, re.sub(_header(("arms", old)), lambda found: found[1] + header, self.text))

    def save(self) -> None:
        try:
            has_crlf = self.path.exists() and b"\r\n" in self.path.read_bytes()
            text = self.text.replace("\n", "\r\n") if has_crlf else self.text
            write_atomically(self.path.resolve(), text.encode())
        except OSError as error:
            raise InputError(f"Cannot write {self.path}: {error.strerror}.") from None
