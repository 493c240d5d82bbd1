"""The MCP servers of a `.mcp.json`, as Claude Code, Cursor and VS Code write one."""

import os
import re
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from armlab.engine.core.errors import InputError
from armlab.engine.core.spec import McpSpec
from armlab.engine.system.processes import SCRIPTS
from armlab.engine.text.strings import one_line, suggest
from armlab.engine.userfiles.files import read_text, unfenced
from armlab.engine.userfiles.json_files import json_values, without_extras
from armlab.engine.userfiles.notes import Notes, at

Scalar = str | int | float | bool

_HOLDERS = ("mcpServers", "servers")
_TYPES = ("stdio", "local", "http", "streamablehttp", "sse")
_EDITORS_OWN = re.compile(r"\$\{([^{}$]+?)(:-[^{}]*)?\}")
_PROJECT = ("workspaceFolder", "workspaceRoot", "cwd", "CLAUDE_PROJECT_DIR", "PWD")
_FIXED = {"workspaceFolderBasename": "corpus", "userHome": "${HOME}", "pathSeparator": "/", "/": "/"}
_USE_A_HEADER = 'Give it a token in `headers`, as in "Authorization": "Bearer ${TOKEN}".'
_NOT_HONOURED = {
    "envFile": 'Export its variables, and name each under `env`, as in "KEY": "${KEY}".',
    "headersHelper": _USE_A_HEADER,
    "oauth": _USE_A_HEADER,
    "auth": _USE_A_HEADER,
}
_OF_NO_EFFECT = ("description", "autoApprove", "alwaysAllow", "dev", "gallery", "version")


class _Entry(Struct):
    type: str = ""
    command: str | None = None
    args: list[Scalar] | None = None
    env: dict[str, Scalar | None] | None = None
    cwd: str = ""
    url: str | None = None
    headers: dict[str, Scalar] | None = None
    tools: list[str] | None = None
    timeout: float = 0  # milliseconds
    disabled: bool = False
    enabled: bool = True


class _Input(Struct):
    id: str
    default: str | None = None


class _Reader:
    def __init__(self, path: Path, inputs: list[_Input], notes: Notes) -> None:
        self._path = path
        self._defaults = {each.id: each.default for each in inputs}
        self._notes = notes
        folder = path.absolute().parent
        self._project = folder.parent if folder.name in (".vscode", ".cursor") else folder

    def _error(self, cause: str, fix: str = "") -> InputError:
        return InputError(at(self._path, 0, cause), fix)

    def _variable(self, found: re.Match[str]) -> str:
        """An editor's variable, as armlab writes it. The project is each session's copy."""
        name, default = found[1].removeprefix("env:"), found[2] or ""
        if name in _PROJECT:
            return "{corpus}"
        if name in _FIXED:
            return _FIXED[name]
        if name.startswith("input:"):  # Nobody is there to be asked, so it comes from a variable.
            name = name.removeprefix("input:")
            if self._defaults.get(name) is not None:
                default = f":-{self._defaults[name]}"
            name = re.sub(r"^(?=\d)|\W", "_", name, flags=re.ASCII).upper()
        if name.startswith(("command:", "config:", "workspaceFolder:")):
            raise self._error(f"Only an editor can fill in {one_line(found[0], 60)}.", "Write its value.")
        return f"${{{name}{default}}}"

    def _text(self, value: Scalar) -> str:
        written = value if isinstance(value, str) else msgspec.json.encode(value).decode()
        return _EDITORS_OWN.sub(self._variable, written)

    def _program(self, word: str, cwd: str) -> str:
        """The server's own code runs from where it lies, since the copy lacks ignored files such as .venv."""
        folder = self._project / cwd.replace("{corpus}", str(self._project))
        file = folder / word.replace("{corpus}", str(self._project))
        return os.path.normpath(file) if os.path.isfile(file) else word  # noqa: PTH113 (never raises)

    def _entry(self, name: str, keys: Any) -> _Entry:
        if isinstance(keys, dict):
            keys = {key: value for key, value in keys.items() if value is not None}
        try:
            entry = msgspec.convert(keys, _Entry, strict=False)
        except msgspec.ValidationError as error:
            raise self._error(f"The server '{name}' is wrong: {error}.") from None
        for key in keys if entry.enabled and not entry.disabled else ():
            if key in _NOT_HONOURED:
                cause = f"The server '{name}' has `{key}`, which armlab cannot honour."
                raise self._error(cause, _NOT_HONOURED[key])
            if key not in (*_Entry.__struct_fields__, *_OF_NO_EFFECT):
                fix = suggest(key, _Entry.__struct_fields__)
                if fix.startswith("Did"):
                    raise self._error(f"The server '{name}' has an unknown key '{key}'.", fix)
                self._notes.warn(self._path, 0, f"The key '{one_line(key, 60)}' of '{name}' is not used.")
        return entry

    def server(self, name: str, keys: Any) -> McpSpec | None:
        """None if it is turned off."""
        entry = self._entry(name, keys)
        if entry.disabled or not entry.enabled:
            return None
        transport = re.sub(r"[-_ ]", "", entry.type.lower())
        if transport and transport not in _TYPES:
            raise self._error(f"The server '{name}' has the type '{entry.type}'.", "Use stdio, http or sse.")
        if bool(entry.command) == bool(entry.url):
            raise self._error(f"The server '{name}' must have one of command and url.", "Give exactly one.")
        spec = McpSpec(
            tools=None if entry.tools is None or "*" in entry.tools else tuple(entry.tools),
            timeout=max(McpSpec().timeout, min(entry.timeout / 1000, 86400)),
        )
        if entry.url:
            return msgspec.structs.replace(
                spec,
                url=self._text(entry.url).strip(),
                headers={header: self._text(value) for header, value in (entry.headers or {}).items()},
                transport="sse" if transport == "sse" else "http",
            )
        command, cwd = self._text(entry.command or "").strip(), self._text(entry.cwd)
        args = [self._text(word) for word in entry.args or ()]
        env = {key: self._text(value) for key, value in (entry.env or {}).items() if value is not None}
        return msgspec.structs.replace(
            spec,
            command=self._program(command, cwd) if "/" in command else command,
            args=tuple(self._program(word, cwd) if word.endswith(SCRIPTS) else word for word in args),
            env=tuple(f"{key}={value}" for key, value in env.items()),
            cwd=cwd,
            expand=True,
        )


def _entries(document: dict[str, Any]) -> Any:
    """A plugin's file holds its servers bare, and VS Code's settings hold them under `mcp`."""
    for holder in (document, document.get("mcp")):
        for key in _HOLDERS:
            if isinstance(holder, dict) and key in holder:
                return holder[key]
    is_bare = all(isinstance(keys, dict) and keys.keys() & {"command", "url"} for keys in document.values())
    return document if is_bare else None


def read_servers(path: Path, notes: Notes) -> dict[str, McpSpec]:
    """Those that are not turned off, by name. Variables stay as written, so that no key is stored."""
    values = [value for _, value in json_values(path, without_extras(unfenced(read_text(path))))]
    entries = _entries(values[0]) if len(values) == 1 and isinstance(values[0], dict) else None
    if not entries or not isinstance(entries, dict):
        fix = 'It should read {"mcpServers": {"NAME": {"command": "..."}}}.'
        raise InputError(at(path, 0, "It names no MCP server."), fix)
    try:
        reader = _Reader(path, msgspec.convert(values[0].get("inputs") or [], list[_Input]), notes)
    except msgspec.ValidationError as error:
        raise InputError(at(path, 0, f"Its `inputs` are wrong: {error}.")) from None
    servers = {name: spec for name, keys in entries.items() if (spec := reader.server(name, keys))}
    if not servers:
        raise InputError(at(path, 0, "Every server in it is turned off."), "Remove `disabled` from one.")
    return servers
