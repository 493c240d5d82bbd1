"""Keeping a session from running the programs that its arm blocks."""

import asyncio
import functools
import os
import re
import shlex
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from armlab.engine.arms.external.shell import RUNNERS, commands, unwrapped
from armlab.engine.core.arms import ExternalArm
from armlab.engine.core.errors import InputError
from armlab.engine.system.links import real
from armlab.engine.workspace.place import Place
from armlab.engine.workspace.sandbox import Sandbox

_NAME = re.compile(r"\w[\w.+-]*", re.ASCII)
_PLAIN_PATH = re.compile(r"[\w.+@/-]+")  # one that bash takes as a function's name
_SYSTEM_FOLDERS = (Path("/usr"), Path("/opt"))
_MANY_IN_ONE = ("busybox", "toybox", "coreutils", "rustup", "mise", "snap", "volta-shim", "bash", "dash")


def check_blocked(arm: ExternalArm, needed: Collection[str]) -> None:
    for program in arm.block:
        if not _NAME.fullmatch(program):
            raise InputError(
                f"Arm '{arm.name}' has '{program}' in `block`, which is not a program's name.",
                "Give the name alone, with no path or arguments. `forbid` can flag a program with arguments.",
            )
        if program in needed or program in arm.command[:1]:
            raise InputError(
                f"Arm '{arm.name}' blocks '{program}', which its agent or one of its `tools` needs.",
                "Take it out of `block`. `forbid` flags the model's own use of it.",
            )


def _copies(program: str, path: str) -> Iterator[str]:
    for folder in path.split(os.pathsep):
        found = Path(folder, program)
        if found.is_absolute() and os.access(found, os.X_OK):
            yield str(found)
            yield str(found.parent.resolve() / program)


def blocking(programs: Collection[str], place: Place, env: Mapping[str, str]) -> dict[str, str]:
    """The variables under which each program fails as if it were not installed.

    A stand-in comes first on the PATH. In bash a function does the same, since it outranks a folder that
    the agent or a script puts before ours, and can also be named after the program's full path.
    """
    if not programs:
        return {}
    stand_ins = place.root / "given" / "bin"
    lines = [f". {shlex.quote(env['BASH_ENV'])}"] if "BASH_ENV" in env else []
    lines.append(f'export PATH={shlex.quote(str(stand_ins))}:"$PATH"')  # Codex puts its own folder first.
    for program in programs:
        refusal = f"echo '{program}: command not found' >&2"
        place.write(f"bin/{program}", f"#!/bin/sh\n{refusal}\nexit 127\n").chmod(0o755)
        for name in filter(_PLAIN_PATH.fullmatch, dict.fromkeys([program, *_copies(program, env["PATH"])])):
            defined = f"function {name} {{ {refusal}; return 127; }}; readonly -f {name}"
            lines.append(f"{{ {defined}; }} 2>/dev/null")  # A shell may read this twice.
    start_up = place.write("bash_env", "".join(f"{line}\n" for line in lines))
    # Bash takes a socket on its input for a remote login, and then reads this file and not BASH_ENV.
    own = place.home / ".bashrc"
    kept = own.read_bytes() if own.is_file() else b""
    own.unlink(missing_ok=True)
    own.write_bytes(f". {shlex.quote(str(start_up))}\n".encode() + kept)
    return {"PATH": f"{stand_ins}{os.pathsep}{env['PATH']}", "BASH_ENV": str(start_up)}


def _installed(programs: Collection[str], folders: Iterable[Path]) -> set[Path]:
    """The real file behind everything of these names that can be run, at any depth of the folders."""
    files = (
        Path(parent, name)
        for top in folders
        for parent, _, names in os.walk(top)
        for name in names
        if name in programs
    )
    return {real(file) for file in files if os.access(file, os.X_OK)}


_installed_in_the_system = functools.cache(_installed)


def _stand_ins(programs: tuple[str, ...], place: Place, sandbox: Sandbox, path: str) -> dict[Path, Path]:
    files = _installed_in_the_system(programs, (*_SYSTEM_FOLDERS, *sandbox.shown_folders()))
    files = files | _installed(programs, [place.home])
    files |= {real(copy) for program in programs for copy in _copies(program, path)}
    given = place.root / "given" / "bin"
    return {
        file: given / (file.name if file.name in programs else programs[0])
        for file in files
        if file.parent != given and file.name not in _MANY_IN_ONE
    }


async def without_blocked(programs: tuple[str, ...], place: Place, path: str) -> Place:
    """In a sandbox, the stand-ins that `blocking` wrote also lie over the programs' own files."""
    if not programs or not place.sandbox:
        return place
    stand_ins = await asyncio.to_thread(_stand_ins, programs, place, place.sandbox, path)
    return replace(place, sandbox=replace(place.sandbox, stand_ins=stand_ins))


def ways_around(programs: Collection[str], script: str, *, sandboxed: bool = False) -> Iterator[str]:
    """Those that a script runs through a runner such as npx, or with no sandbox by a path."""
    for words in commands(script):
        if (
            words[0] in programs
            and not sandboxed
            and re.search(rf"/{re.escape(words[0])}(?![\w./-])", script)
        ):
            yield words[0]
        elif words[0].rstrip("0123456789.") in RUNNERS and words[0] not in programs:
            yield from (inner[0] for inner in unwrapped(words) if inner[0] in programs)
