"""A writable copy of a folder that costs nothing to make: an overlay, in a mount namespace of its own.

One idle process holds the namespace. Programs join it, so that all of them see one mount, and armlab
looks into it through /proc. The mount ends with that process, which ends with armlab.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from armlab.engine.system.processes import find_program, start_process

# bubblewrap's own overlays lack `volatile`, without which unmounting flushes the whole disk.
_OPTIONS = "lowerdir=base,upperdir=changes,workdir=work,userxattr,volatile"
_HOLD = f'"$1" -t overlay -o {_OPTIONS} overlay "$2" && echo $$ && read line'
_NAMESPACES = ("--user", "--mount")


@dataclass(frozen=True)
class Overlay:
    entrance: tuple[str, ...]  # the words before a command that is to see it
    files: Path  # the way to it from outside. `links.real` keeps that way; `Path.resolve` loses it.
    changes: Path  # holds each path that was written, removed or moved, and no other


@asynccontextmanager
async def mounted(base: Path, layers: Path, target: Path) -> AsyncIterator[Overlay | None]:
    """`base` as seen at `target`, with what is written kept in `layers`. None where overlays do not work."""
    unshare, mount, nsenter = map(find_program, ("unshare", "mount", "nsenter"))
    if not (unshare and mount and nsenter):
        yield None
        return
    for folder in (layers / "changes", layers / "work", target):
        folder.mkdir(parents=True, exist_ok=True)
    (layers / "base").symlink_to(base)  # A path among the options could hold their separators.
    as_the_user = ("--map-current-user", "--keep-caps")
    command = [unshare, *_NAMESPACES, *as_the_user, "/bin/sh", "-c", _HOLD, "sh", mount, str(target)]
    async with start_process(command, cwd=layers, env={}, supervised=False) as holder:
        pid = (await holder.stdout.readline()).decode().strip()
        entrance = (nsenter, "--target", pid, *_NAMESPACES, "--preserve-credentials")
        yield Overlay(entrance, Path(f"/proc/{pid}/root{target}"), layers / "changes") if pid else None
