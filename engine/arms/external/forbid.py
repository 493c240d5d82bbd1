"""Noticing that a session used a command that its arm must not."""

import shlex
import shutil
from collections.abc import Iterable, Mapping

from armlab.engine.arms.external.block import ways_around
from armlab.engine.arms.external.shell import WRAPPERS, commands, program_name, unwrapped
from armlab.engine.core.arms import ExternalArm
from armlab.engine.core.events import Note
from armlab.engine.core.session import Session
from armlab.engine.core.spec import McpSpec
from armlab.engine.workspace.place import Place

# The agents run these for their own purposes, so only the model's own commands are searched for them.
_HOUSEHOLD = WRAPPERS | {
    *("git", "rg", "fd", "fdfind", "sh", "bash", "zsh", "which", "uname"),
    *("ps", "grep", "sed", "awk", "cat", "ls", "find", "head", "id"),
}


def _programs(servers: Iterable[McpSpec]) -> set[str]:
    lines = [[server.command, *server.args] for server in servers if server.command]
    return {list(unwrapped(line))[-1][0] for line in lines if any(unwrapped(line))} - _HOUSEHOLD


def forbidden_commands(arm: ExternalArm) -> dict[str, str]:
    """Each command, with why: the arm's `forbid`, and the MCP servers that only other arms have."""
    own = _programs(arm.mcp.values())
    found = {
        program: f"the MCP server under test in arm '{other}'"
        for other, servers in arm.servers_by_arm.items()
        for program in sorted(_programs(servers) - own)
    }
    found |= dict.fromkeys(arm.forbid, "which the arm forbids")
    return {entry: why for entry, why in found.items() if program_name(entry.split()[0]) not in arm.block}


class Watch:
    """Looks at each shell command of a session, and at what was run through the PATH, as by a script."""

    def __init__(
        self, forbidden: Mapping[str, str], session: Session, place: Place, blocked: Iterable[str] = ()
    ) -> None:
        self._blocked = set(blocked)
        self._left = dict(forbidden)
        self._session = session
        self._sandboxed = place.sandbox is not None
        self._own = "" if self._sandboxed or place.root.is_relative_to(place.folder) else f"{place.folder}/"
        self._folder = place.root / "path"
        self._log = place.root / "tmp" / ".commands"  # where a sandboxed shell may write

    def see(self, script: str) -> None:
        for program in sorted({*ways_around(self._blocked, script, sandboxed=self._sandboxed)}):
            self._blocked.remove(program)
            flag = (
                f"Called `{program}`, which the arm blocks, by a path or through a runner: it may have run."
            )
            self._session.emit(Note("flag", flag))
        for words in commands(script):
            if self._own and any(f"{word}/".startswith(self._own) for word in words[1:]):
                self._session.emit(
                    Note("flag", "A command named the set's folder, which holds the expectations.")
                )
                self._own = ""
            for entry in list(self._left):
                program, *arguments = entry.split()
                rest = iter(words[1:])
                if words[0] == program_name(program) and all(word in rest for word in arguments):
                    self._session.emit(Note("flag", f"Ran `{entry}`, {self._left.pop(entry)}."))

    def on_path(self, path: str, *, everything: bool) -> str:
        """A PATH on which each forbidden program leaves a trace, and then runs as usual."""
        for program in {program_name(entry.split()[0]) for entry in self._left}:
            if (everything or program not in _HOUSEHOLD) and (real := shutil.which(program, path=path)):
                self._folder.mkdir(exist_ok=True)
                name, log = shlex.quote(program), shlex.quote(str(self._log))
                (self._folder / program).write_text(
                    f"#!/bin/sh\n{{ printf '%s %s\\n' {name} \"$*\" >> {log}; }} 2>/dev/null\n"
                    f'exec {shlex.quote(real)} "$@"\n'
                )
                (self._folder / program).chmod(0o755)
        return f"{self._folder}:{path}" if self._folder.exists() else path

    def finish(self) -> None:
        if self._log.is_file():
            with self._log.open(errors="replace") as log:
                for line in dict.fromkeys(log.readlines(1 << 20)):
                    self.see(shlex.join(line.split()))
