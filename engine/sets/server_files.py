"""Putting the servers of a `.mcp.json` in the place where an arm names the file."""

from pathlib import Path
from typing import Any

from msgspec import structs

from armlab.engine.core.errors import InputError
from armlab.engine.core.spec import EVERY_SERVER, ArmSpec, McpSpec
from armlab.engine.system.paths import resolve_path
from armlab.engine.text.strings import suggest
from armlab.engine.userfiles.mcp_json import read_servers
from armlab.engine.userfiles.notes import Notes, at


def _laid_over(read: McpSpec, written: McpSpec) -> McpSpec:
    """The set's keys win, but `env` and `headers` add to the file's."""
    blank = McpSpec()
    keys: dict[str, Any] = {
        key: value for key, value in structs.asdict(written).items() if value != getattr(blank, key)
    }
    keys |= {"file": None, "env": (*read.env, *written.env), "headers": read.headers | written.headers}
    return structs.replace(read, **keys)


def server_files(arm: ArmSpec, folder: Path) -> list[Path]:
    return [resolve_path(folder, server.file) for server in arm.mcp.values() if server.file]


def with_servers_read(arm: ArmSpec, folder: Path, notes: Notes) -> ArmSpec:
    servers = {}
    for name, written in arm.mcp.items():
        if written.file is None:
            servers[name] = written
            continue
        file = resolve_path(folder, written.file)
        found = read_servers(file, notes)
        if name == EVERY_SERVER:
            servers |= {each: _laid_over(found[each], written) for each in found if each not in arm.mcp}
        elif name in found:
            servers[name] = _laid_over(found[name], written)
        else:
            raise InputError(
                at(file, 0, f"It has no server '{name}' that is turned on."), suggest(name, found)
            )
    return structs.replace(arm, mcp=servers)
