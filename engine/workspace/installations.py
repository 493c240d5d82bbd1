"""What a program needs of a hidden folder: its interpreter, its packages, the rest of its toolchain."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

from armlab.engine.system.links import links_to, real

_PROGRAM_FOLDERS = ("bin", "sbin", "shims")
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")
_TOOLCHAIN_MARKS = ("lib", "libexec", "pkg", "versions", "installs")
_BESIDE_A_SCRIPT = ("node_modules", "package.json", "tsconfig.json", "pyproject.toml", "uv.lock", ".venv")


def _has(folder: Path, names: tuple[str, ...]) -> bool:
    return any(os.path.exists(folder / name) for name in names)  # noqa: PTH110 (never raises)


def holds_only_packages(path: Path) -> bool:
    """Whether it is a virtual environment or a node_modules, or lies in one."""
    return "node_modules" in path.parts or any(
        _has(each, _ENVIRONMENT_MARKS) for each in (path, *path.parents)
    )


def installation(folder: Path) -> Iterator[Path]:
    """What goes with a real folder of programs."""
    if "node_modules" in folder.parts:
        yield Path(*folder.parts[: folder.parts.index("node_modules") + 1])
    elif folder.name in _PROGRAM_FOLDERS:
        prefix = folder.parent
        yield folder
        if prefix in (real(Path.home()), real(Path.home() / ".local")):  # The user's data lies there too.
            yield from (prefix / name for name in ("lib", "lib64", "libexec"))
        elif _has(prefix, (*_ENVIRONMENT_MARKS, *_TOOLCHAIN_MARKS)):
            yield prefix


def _interpreter(file: Path) -> Path | None:
    """The one that a script names by its path. One that it finds through `env` is on the PATH."""
    try:
        with file.open("rb") as opened:
            start = opened.read(1024)
    except OSError:
        return None
    words = start[2:].partition(b"\n")[0].split() if start.startswith(b"#!") else []
    return Path(os.fsdecode(words[0])) if words and words[0].startswith(b"/") else None


def needs_of(program: Path) -> Iterator[Path]:
    """The program, the installation of each link on the way to it, and the same for its interpreter."""
    pending, seen = [program], set()
    while pending:
        path = pending.pop()
        file = real(path)
        if path in seen or not os.path.isfile(file):  # noqa: PTH113 (never raises)
            continue
        seen.add(path)
        yield path
        folders = {link.parent for link in links_to(path) if os.path.isfile(link)} | {file.parent}  # noqa: PTH113
        for folder in folders:
            yield from installation(folder)
            if _has(folder.parent, ("pyvenv.cfg",)):
                pending.append(folder / "python")
        pending += filter(None, [_interpreter(file)])


def packages_of(script: Path) -> Iterator[Path]:
    """Where Node and uv look for a script's packages."""
    return (folder / name for folder in script.parents for name in _BESIDE_A_SCRIPT if _has(folder, (name,)))


def editable_projects(environment: Path) -> Iterator[Path]:
    """The folders that `pip install -e` left outside a virtual environment."""
    for record in environment.glob("lib/*/site-packages/*.dist-info/direct_url.json"):
        try:
            origin = json.loads(record.read_bytes())
            if origin["dir_info"]["editable"]:
                yield Path(unquote(urlsplit(origin["url"]).path))
        except (OSError, ValueError, LookupError, TypeError):
            continue
