"""An arm's keys as lines of text that a person types. Typed paths start at the working directory."""

import os
import shlex
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from armlab.engine.core.errors import InputError
from armlab.engine.core.spec import EVERY_SERVER, GUIDES
from armlab.engine.planning.shortcuts import typed_server, typed_server_file, typed_setup
from armlab.engine.sets.scaffold import written_path
from armlab.engine.system.paths import resolve_path
from armlab.engine.userfiles.files import missing_fix

_SKILL_FOLDERS = {"claude": ".claude/skills/", "codex": ".agents/skills/", "pi": ".agents/skills/"}
_WAYS_TO_A_SERVER = ("command", "args", "url", "file", "env")


@dataclass
class WrittenArm:
    keys: dict[str, Any]  # under [arms.NAME]
    folder: Path  # of its set
    set_agent: str = ""  # for an arm that names none

    def put(self, key: str, value: Any) -> None:
        if value:
            self.keys[key] = value
        else:
            self.keys.pop(key, None)

    def typed_path(self, written: str) -> str:
        return written_path(resolve_path(self.folder, written), Path.cwd()) if written else ""


@dataclass(frozen=True)
class ArmField:
    key: str  # the one that it writes
    show: Callable[[WrittenArm], str]
    write: Callable[[WrittenArm, str], None]  # raises InputError


def existing_path(text: str, *, folder: bool = False) -> Path:
    path = Path(os.path.realpath(os.path.expanduser(text)))  # noqa: PTH111 (never raises)
    if not os.path.lexists(path):
        raise InputError(f"There is nothing at {text}.", missing_fix(path))
    if path.is_dir() != folder:
        raise InputError(f"{text} is not a {'folder' if folder else 'file'}.")
    return path


def _text(key: str) -> ArmField:
    return ArmField(key, lambda arm: arm.keys.get(key, ""), lambda arm, text: arm.put(key, text))


def _command(key: str) -> ArmField:
    def write(arm: WrittenArm, text: str) -> None:
        arm.put(key, text and list(typed_setup(text, arm.keys.get(key, ()))))

    return ArmField(key, lambda arm: shlex.join(arm.keys.get(key, ())), write)


def _write_brief(arm: WrittenArm, text: str) -> None:
    arm.put("brief", text and written_path(existing_path(text), arm.folder))


def _servers(arm: WrittenArm) -> dict[str, Any]:
    written = arm.keys.get("mcp", {})
    servers = {EVERY_SERVER: written} if isinstance(written, str) else written
    return {name: {"file": each} if isinstance(each, str) else each for name, each in servers.items()}


def _show_server(arm: WrittenArm) -> str:
    """The first. An arm's other servers are left as they are."""
    server: dict[str, Any] = next(iter(_servers(arm).values()), {})
    if "command" in server:
        variables = [each for each in server.get("env", ()) if "=" in each]
        return shlex.join([*variables, server["command"], *server.get("args", ())])
    return server.get("url") or arm.typed_path(server.get("file", ""))


def _write_server(arm: WrittenArm, text: str) -> None:
    servers = _servers(arm)
    name = next(iter(servers), EVERY_SERVER)
    old = servers.pop(name, {})
    if not text:
        arm.put("mcp", servers)
    elif typed_server_file(text):
        file = written_path(existing_path(text), arm.folder)
        arm.put("mcp", {EVERY_SERVER: file, **servers} if servers else file)
    else:
        typed = typed_server(text, [old.get("command", ""), *old.get("args", ())])
        program = typed.command or ""
        may_be_built = "/" in program or "{" in program or arm.keys.get("setup") or arm.keys.get("home")
        if program and not may_be_built and not shutil.which(program):
            raise InputError(f"There is no program '{program}' on the PATH.", "Install it, or give its path.")
        new = msgspec.json.decode(msgspec.json.encode(typed))
        if name != EVERY_SERVER and ("url" in old) == ("url" in new):  # the same server, with its settings
            del new["own_name"]
            passed_on = [each for each in old.get("env", ()) if "=" not in each]
            new |= {key: value for key, value in old.items() if key not in _WAYS_TO_A_SERVER}
            if passed_on:
                new["env"] = [*passed_on, *new.get("env", ())]
        arm.put("mcp", {"server" if name == EVERY_SERVER else name: new, **servers})


def _guide_place(arm: WrittenArm) -> str:
    return next((place for place in arm.keys.get("files", {}) if place in GUIDES), "")


def _show_guide(arm: WrittenArm) -> str:
    return arm.typed_path(arm.keys.get("files", {}).get(_guide_place(arm), ""))


def _write_guide(arm: WrittenArm, text: str) -> None:
    files, place = dict(arm.keys.get("files", {})), _guide_place(arm)
    files.pop(place, None)
    if text:
        path = existing_path(text)
        files[path.name if path.name in GUIDES else place or GUIDES[0]] = written_path(path, arm.folder)
    arm.put("files", files)


def _skill_place(arm: WrittenArm) -> str:
    folders = tuple(_SKILL_FOLDERS.values())
    return next((place for place in arm.keys.get("home", {}) if place.startswith(folders)), "")


def _show_skill(arm: WrittenArm) -> str:
    return arm.typed_path(arm.keys.get("home", {}).get(_skill_place(arm), ""))


def _write_skill(arm: WrittenArm, text: str) -> None:
    home = dict(arm.keys.get("home", {}))
    home.pop(_skill_place(arm), None)
    if text:
        path = existing_path(text.removesuffix("SKILL.md") or ".", folder=True)
        if not (path / "SKILL.md").is_file():
            raise InputError(f"{text} holds no SKILL.md.", "Name the skill's own folder.")
        place = _SKILL_FOLDERS.get(arm.keys.get("agent") or arm.set_agent)
        if place is None:
            raise InputError("Only an external agent loads skills.", "Name one: claude, codex or pi.")
        home[place + path.name] = written_path(path, arm.folder)
    arm.put("home", home)


def _write_tools(arm: WrittenArm, text: str) -> None:
    arm.put("tools", text.replace(",", " ").split())


# In the order in which they are written: a skill's place depends on the agent, and a server on the setup.
ARM_FIELDS = {
    **{key: _text(key) for key in ("description", "append_system", "model", "base_url", "agent", "pipeline")},
    **{key: _command(key) for key in ("command", "setup")},
    "brief": ArmField("brief", lambda arm: arm.typed_path(arm.keys.get("brief", "")), _write_brief),
    "tools": ArmField("tools", lambda arm: " ".join(arm.keys.get("tools", ())), _write_tools),
    "mcp": ArmField("mcp", _show_server, _write_server),
    "guide": ArmField("files", _show_guide, _write_guide),
    "skill": ArmField("home", _show_skill, _write_skill),
}
