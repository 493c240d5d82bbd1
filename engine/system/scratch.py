"""Temporary folders. Each is locked while it is in use, so those of a killed process can be told apart."""

import contextlib
import fcntl
import functools
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from armlab.engine.core.manifest import digest
from armlab.engine.system.paths import remove_folder

WORK_PREFIX = "armlab-work-"


def temporary_roots() -> list[Path]:
    """The system's temporary folder, and then those that stand in for it."""
    roots = (tempfile.gettempdir(), "/tmp", "/var/tmp")
    return list(dict.fromkeys(Path(root).resolve() for root in roots))


def _hold(folder: Path) -> int | None:
    """Lock a folder for as long as this process lives, or give None if another holds or has removed it."""
    handle = None
    with contextlib.suppress(BlockingIOError, FileNotFoundError):
        handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if os.path.samestat(os.fstat(handle), folder.lstat()):
            return handle
    if handle is not None:
        os.close(handle)
    return None


def is_ours(folder: Path) -> bool:
    return folder.lstat().st_uid == os.getuid()


def _if_abandoned(folder: Path) -> Iterator[Path]:
    """The folder, locked until the next item is asked for, if it is the user's and no process holds it."""
    try:
        handle = _hold(folder) if is_ours(folder) else None
    except OSError:
        return
    if handle is not None:
        try:
            yield folder
        finally:
            os.close(handle)


def abandoned_folders(root: Path, prefix: str) -> Iterator[Path]:
    for folder in root.glob(f"{prefix}*"):
        yield from _if_abandoned(folder)


@functools.cache
def _sweep(root: Path, prefix: str) -> None:
    """Once in a process, remove the folders that a killed one left."""
    for folder in abandoned_folders(root, prefix):
        remove_folder(folder)


def _claim(folder: Path) -> int | None:
    """Make and lock a folder, or give None if it is another's."""
    for abandoned in _if_abandoned(folder):
        remove_folder(abandoned)
    try:
        folder.mkdir(mode=0o700)
    except FileExistsError:
        return None
    return _hold(folder)  # Another process may take it before it is locked.


@contextlib.contextmanager
def temporary_folder(root: Path | None = None, prefix: str = WORK_PREFIX, series: str = "") -> Iterator[Path]:
    """An empty private folder, removed after the block, or by a later process if this one is killed.

    The folders of one `series` have the same few paths, again and again. Others have a new one each.
    """
    root = root or temporary_roots()[0]
    series = series or os.urandom(16).hex()
    _sweep(root, prefix)
    number, handle = 0, None
    while handle is None:
        folder = root / f"{prefix}{digest([series, number])[:12]}"  # The name tells an agent nothing.
        handle = _claim(folder)
        number += 1
    try:
        yield folder
    finally:
        remove_folder(folder)
        os.close(handle)
