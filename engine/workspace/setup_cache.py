"""What `setup` left, kept in the cache for every arm and run that would build the same.

Many indexers file their index under the project's path, or hold that path. Such a build works only in a
folder with the path at which it was made, so it is kept under that path.
"""

import contextlib
import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from armlab.engine.core.facts import Hashes, SetupFacts
from armlab.engine.core.manifest import digest
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.core.spec import GUIDES
from armlab.engine.system.paths import cache_dir, remove_folder
from armlab.engine.workspace.copies import FILE_TIME

_PARTS = ("corpus", "home", "tmp")
_FACTS = "facts.json"
_ANYWHERE = "anywhere"
_CHUNK = 1 << 20


def _written(folder: Path) -> Iterator[Path]:
    """The files and links that `setup` made or changed."""
    for path in folder.rglob("*"):
        if path.is_symlink() or (path.is_file() and path.stat().st_mtime != FILE_TIME):
            yield path


def guides_written(root: Path, corpus: Snapshot) -> Hashes:
    """A guide may be a link to the other."""
    files = (root / "corpus" / name for name in GUIDES)
    found = {file.name: hashlib.sha256(file.read_bytes()).hexdigest() for file in files if file.is_file()}
    return {name: content for name, content in found.items() if content != corpus.hashes.get(name)}


def wrote_only(root: Path, names: Iterable[str]) -> bool:
    allowed = {root / "corpus" / name for name in names}
    return all(path in allowed for part in ("corpus", "home") for path in _written(root / part))


def _holds(file: Path, text: str) -> bool:
    if file.is_symlink():
        return text in str(file.readlink())
    wanted, window = text.encode(), b""
    with file.open("rb") as opened:
        while chunk := opened.read(_CHUNK):
            window = window[-len(wanted) :] + chunk
            if wanted in window:
                return True
    return False


def _is_tied_to_its_path(root: Path) -> bool:
    """An index outside the project must be looked up by something, and that may be a hash of the path."""
    if any(_written(root / "home")) or any(_written(root / "tmp")):
        return True
    return any(
        root.name in str(file.relative_to(root)) or _holds(file, root.name)
        for file in _written(root / "corpus")
    )


def _copy_file(source: str, target: str) -> None:
    if Path(source).is_file():  # A daemon may have left a socket or a pipe.
        shutil.copy2(source, target)


def copy_build(source: Path, target: Path, parts: Iterable[str] = _PARTS) -> None:
    for part in parts:
        if (source / part).is_dir():
            shutil.copytree(source / part, target / part, symlinks=True, copy_function=_copy_file)
        else:
            (target / part).mkdir()


def facts_of(build: Path) -> SetupFacts:
    return msgspec.json.decode((build / _FACTS).read_bytes(), type=SetupFacts)


class SetupCache:
    """The builds of one command on one snapshot."""

    def __init__(self, key: str) -> None:
        self._folder = cache_dir() / "setups" / key[:32]

    def build_for(self, root: Path) -> Path | None:
        """One that works in this folder."""
        builds = (self._folder / _ANYWHERE, self._folder / digest(str(root))[:16])
        return next((build for build in builds if os.path.exists(build / _FACTS)), None)  # noqa: PTH110 (never raises)

    def any_build(self) -> Path | None:
        return next((facts.parent for facts in sorted(self._folder.glob(f"[!.]*/{_FACTS}"))), None)

    @property
    def is_movable(self) -> bool:
        return (self._folder / _ANYWHERE).exists()

    def keep(self, root: Path, facts: SetupFacts) -> None:
        """A build appears whole or not at all."""
        build = self._folder / (digest(str(root))[:16] if _is_tied_to_its_path(root) else _ANYWHERE)
        self._folder.mkdir(parents=True, exist_ok=True)
        partial = Path(tempfile.mkdtemp(prefix=".partial-", dir=self._folder))
        try:
            copy_build(root, partial)
            (partial / _FACTS).write_bytes(msgspec.json.encode(facts))
            if not (build / _FACTS).exists():  # A `prune` may have been cut short.
                remove_folder(build)
            with contextlib.suppress(OSError):  # Another run has just kept the same.
                partial.rename(build)
        finally:
            remove_folder(partial)

    def clear(self) -> None:
        remove_folder(self._folder)
