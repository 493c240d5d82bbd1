"""Command lines for bubblewrap, which runs a program with its own view of the files and processes."""

import functools
import os
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from armlab.engine.system.processes import find_program
from armlab.engine.text.strings import one_line

Access = Literal["hidden", "read", "write"]

_SYSTEM = ("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc")
_TMP = Path("/tmp")
_NOBODY = "65534"


def isolation(*, network: bool) -> list[str]:
    # Root without its capabilities could not start a sandbox of its own, as Codex does.
    user = ["--uid", _NOBODY, "--gid", _NOBODY] if os.getuid() == 0 else []
    shared = ["--share-net"] if network else []
    return ["--unshare-all", "--unshare-user", *shared, *user, "--cap-drop", "ALL"]


def why_no_sandbox() -> str:
    """For the end of a sentence. Empty if bubblewrap works here."""
    if sys.platform != "linux":
        return "bubblewrap runs only on Linux"
    program = find_program("bwrap")
    return _trial(program) if program else "bubblewrap is not installed"


@functools.cache
def _trial(program: str) -> str:
    command = [program, *isolation(network=False), *_SYSTEM, "/bin/sh", "-c", ":"]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=30, check=False)
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"bubblewrap does not start ({error})"
    said = one_line(done.stderr.decode(errors="replace"), 200)
    return f"bubblewrap does not work here ({said})" if done.returncode else ""


@dataclass
class View:
    """The machine's files, read-only but for `rules`. The deepest rule above a path decides."""

    rules: dict[Path, Access] = field(default_factory=dict)  # by real path
    links: dict[Path, str] = field(default_factory=dict)  # to be made again where they are hidden
    detours: frozenset[Path] = frozenset()  # folders that must exist, though empty where they are hidden
    stand_ins: dict[Path, Path] = field(default_factory=dict)  # the file that is seen in place of another
    tmp: Path | None = None  # the folder that is seen as /tmp

    def access(self, path: Path) -> Access:
        return next((self.rules[each] for each in (path, *path.parents) if each in self.rules), "read")

    def simplified(self) -> "View":
        """Without the rules that say what the one above them says, and the links that are seen anyway."""
        rules = {path: access for path, access in self.rules.items() if access != self.access(path.parent)}
        links = {link: target for link, target in self.links.items() if self.access(link) == "hidden"}
        detours = frozenset(folder for folder in self.detours if self.access(folder) == "hidden")
        return replace(self, rules=rules, links=links, detours=detours)

    def arguments(self) -> list[str]:
        """For a view that is `simplified`."""
        mounts, emptied = list(_SYSTEM), []
        rules: dict[Path, Access] = dict.fromkeys(self.detours, "hidden")
        rules |= _guards_in_tmp([*self.links, *self.detours, *self.rules]) | self.rules
        for path, access in sorted(rules.items()):
            if path == _TMP and self.tmp:
                mounts += ["--bind", str(self.tmp), str(path)]
            elif access != "hidden":
                mounts += ["--bind" if access == "write" else "--ro-bind-try", str(path), str(path)]
            elif os.path.isdir(path):  # noqa: PTH112 (never raises)
                mounts += ["--tmpfs", str(path)]
                emptied += ["--remount-ro", str(path)]
            elif os.path.exists(path):  # noqa: PTH110
                mounts += ["--ro-bind", os.devnull, str(path)]
        for link, target in self.links.items():
            mounts += ["--symlink", target, str(link)]
        for path, stand_in in self.stand_ins.items():
            if self.access(path) != "hidden":
                mounts += ["--ro-bind", str(stand_in), str(path)]
        return mounts + emptied


def _guards_in_tmp(paths: Iterable[Path]) -> dict[Path, Access]:
    """/tmp can be written and outlasts a program, so the way to a mount there must be a mount too.

    Otherwise one program could put a link in its place, for bubblewrap to follow as it starts the next.
    """
    return {_TMP / path.parts[2]: "hidden" for path in paths if path.parent.parent.is_relative_to(_TMP)}
