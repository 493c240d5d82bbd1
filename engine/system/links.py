"""Following links, also within another process's view of the files. Nothing here raises."""

import os
import re
from pathlib import Path

_MOST_LINKS = 40  # as in the kernel
# A link to "/" by its text, though the kernel takes it into that process's own mounts.
_OTHER_VIEW = re.compile(r"/proc/\d+/root(?=/)")


def _follow(path: Path, view: str = "") -> tuple[Path, dict[Path, str], set[Path]]:
    links: dict[Path, str] = {}
    detours: set[Path] = set()
    reached, rest, followed = Path("/"), list(path.parts), 0
    while rest:
        if rest[0] == "..":
            detours.add(reached)
        step = Path(os.path.normpath(reached / rest.pop(0)))
        if followed < _MOST_LINKS and os.path.islink(f"{view}{step}"):  # noqa: PTH114
            links[step] = os.readlink(f"{view}{step}")  # noqa: PTH115 (the text as it is)
            rest[:0] = Path(links[step]).parts
            followed += 1
        else:
            reached = step
    return Path(f"{view}{reached}"), links, detours


def links_to(path: Path) -> dict[Path, str]:
    """Each link that is passed on the way to an absolute path, and what it holds."""
    return _follow(path)[1]


def detours_to(path: Path) -> set[Path]:
    """Each folder that is left by `..` on the way to an absolute path. The kernel wants it to exist."""
    return _follow(path)[2]


def real(path: str | Path) -> Path:
    """`Path.resolve`, but a path that leads into an overlay stays there."""
    view = _OTHER_VIEW.match(str(path))
    return _follow(Path(str(path)[view.end() :]), view[0])[0] if view else Path(os.path.realpath(path))
