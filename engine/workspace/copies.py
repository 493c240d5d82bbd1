"""Disposable folders, outside the user's repository, for programs that need a corpus on disk."""

import asyncio
import contextlib
import fcntl
import functools
import itertools
import os
import tempfile
from collections.abc import AsyncIterator, Callable, Iterator
from pathlib import Path, PurePosixPath

from armlab.engine.core.errors import FatalError, InputError
from armlab.engine.core.manifest import digest
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.system.paths import is_inside, remove_folder
from armlab.engine.workspace.context import AnyContext

FILE_TIME = 1_577_836_800  # The same for every file, so that times do not tell which were changed.
_PREFIX = "armlab-work-"
_HELD = ".held"
# What agents look for in every folder above the one that they work in.
_CONTEXT = (
    *("AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md", ".mcp.json", ".git"),
    *(".agents/skills", ".claude/CLAUDE.md", ".claude/rules", ".claude/skills", ".claude/agents"),
    ".claude/commands",
)


def context_above(folder: Path) -> Path | None:
    """A file in or above a folder that would reach an agent working below it."""
    paths = (parent / name for parent in (folder, *folder.parents) for name in _CONTEXT)
    return next(filter(os.path.lexists, paths), None)


def scratch_root() -> Path:
    """The system's temporary folder, or another if that one lies in a repository or below context files."""
    usual = Path(tempfile.gettempdir()).resolve()
    for root in (usual, Path("/tmp").resolve(), Path("/var/tmp").resolve()):
        if os.access(root, os.W_OK) and not context_above(root):
            return root
    return usual


def write_snapshot(snapshot: Snapshot, folder: Path) -> None:
    """Files are written in the order of their paths, so neither does that order tell anything."""
    folders = {folder}
    folder.mkdir(parents=True, exist_ok=True)
    for path, data in snapshot.files.items():
        if not is_inside(path):  # A snapshot may come from an imported file.
            raise InputError(f"The snapshot holds the path '{path}', which leaves its folder.")
        file = folder / path
        if file.parent not in folders:
            file.parent.mkdir(parents=True, exist_ok=True)
            folders.update(folder / parent for parent in PurePosixPath(path).parents)
        file.write_bytes(data)
        if path in snapshot.executable:
            file.chmod(0o755)
        os.utime(file, (FILE_TIME, FILE_TIME))
    for made in folders:
        os.utime(made, (FILE_TIME, FILE_TIME))


def lay_out(root: Path, corpus: Snapshot, home: Snapshot) -> None:
    write_snapshot(corpus, root / "corpus")
    write_snapshot(home, root / "home")
    (root / "tmp").mkdir()


def _hold(folder: Path) -> int | None:
    """Lock a folder for as long as this process lives, or return None if another holds it."""
    handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        os.close(handle)
        return None
    return handle


def is_ours(folder: Path) -> bool:
    return folder.lstat().st_uid == os.getuid()


def _remove_if_abandoned(folder: Path) -> None:
    with contextlib.suppress(OSError):
        handle = _hold(folder) if is_ours(folder) and (folder / _HELD).exists() else None
        if handle is None:
            return
        try:
            if os.path.samestat(os.fstat(handle), folder.lstat()):  # Its name may have passed to another.
                remove_folder(folder)
        finally:
            os.close(handle)


@functools.cache
def _sweep(root: Path) -> None:
    """Once in a process, remove the folders that a killed one left."""
    for folder in root.glob(f"{_PREFIX}*"):
        _remove_if_abandoned(folder)


def _first_free(root: Path, series: str) -> Path:
    """Make the first folder of a series that nobody is using. Its name tells an agent nothing."""
    for number in itertools.count():
        folder = root / f"{_PREFIX}{digest([series, number])[:12]}"
        _remove_if_abandoned(folder)
        with contextlib.suppress(FileExistsError):
            folder.mkdir(mode=0o700)
            break
    return folder


@contextlib.contextmanager
def disk_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FatalError(
            f"Cannot write a working copy: {error}.", "Free some space, or set TMPDIR to another folder."
        ) from None


@contextlib.contextmanager
def scratch_folder(series: str = "") -> Iterator[Path]:
    """An empty private folder, removed after the block, or by a later process if this one is killed.

    The folders of one `series` have the same few paths, again and again. Others have a new one each.
    """
    with disk_errors():
        root = scratch_root()
        _sweep(root)
        folder = _first_free(root, series or os.urandom(16).hex())
        handle = _hold(folder)
        (folder / _HELD).touch()  # Only now may a sweep try the lock.
    try:
        yield folder
    finally:
        remove_folder(folder)
        if handle is not None:
            os.close(handle)


async def to_the_end(work: Callable[[], object]) -> None:
    """Work in a thread cannot be stopped, so a cancel waits for it rather than racing with it."""
    future = asyncio.get_running_loop().run_in_executor(None, work)
    try:
        await asyncio.shield(future)
    except asyncio.CancelledError:
        await asyncio.wait([future])
        raise


@contextlib.asynccontextmanager
async def filled_folder(fill: Callable[[Path], object], series: str = "") -> AsyncIterator[Path]:
    """A scratch folder that is filled and removed off the event loop."""
    stack = contextlib.ExitStack()
    made: list[Path] = []

    def make() -> None:
        made.append(stack.enter_context(scratch_folder(series)))
        with disk_errors():
            fill(made[0])

    try:
        await to_the_end(make)
        yield made[0]
    finally:
        await to_the_end(stack.close)


@contextlib.asynccontextmanager
async def working_copy(snapshot: Snapshot) -> AsyncIterator[Path]:
    """The snapshot on disk for the length of the block."""
    async with filled_folder(lambda folder: write_snapshot(snapshot, folder / "corpus")) as folder:
        yield folder / "corpus"


async def lasting_copy(context: AnyContext) -> Path:
    """An arm's snapshot on disk, for as long as its corpus is open."""
    return await context.corpus.stack.enter_async_context(working_copy(context.snapshot))
