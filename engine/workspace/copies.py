"""Disposable folders, outside the user's repository, for programs that need a corpus on disk."""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator, Callable, Iterator
from pathlib import Path, PurePosixPath

from armlab.engine.core.errors import FatalError, InputError
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.system.paths import is_inside
from armlab.engine.system.scratch import temporary_folder, temporary_roots
from armlab.engine.workspace.context import AnyContext

FILE_TIME = 1_577_836_800  # The same for every file, so that times do not tell which were changed.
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
    roots = temporary_roots()
    for root in roots:
        if os.access(root, os.W_OK) and not context_above(root):
            return root
    return roots[0]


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
    """A temporary folder in which no agent finds another project's context."""
    with contextlib.ExitStack() as stack:
        with disk_errors():
            folder = stack.enter_context(temporary_folder(scratch_root(), series=series))
        yield folder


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
