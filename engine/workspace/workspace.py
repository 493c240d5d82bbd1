"""An arm's files on disk: `setup` runs once, and each session starts from a copy of what it left."""

import asyncio
import contextlib
import os
import shlex
import shutil
import time
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import TypeVar

import msgspec

from armlab.engine.core.errors import InputError
from armlab.engine.core.facts import SetupFacts
from armlab.engine.core.manifest import digest
from armlab.engine.core.session import Session
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.corpus.folder_snapshot import take_snapshot
from armlab.engine.system.paths import write_atomically
from armlab.engine.system.processes import run_command
from armlab.engine.text.strings import one_line
from armlab.engine.workspace.context import AnyContext
from armlab.engine.workspace.copies import (
    disk_errors,
    filled_folder,
    is_ours,
    remove_folder,
    scratch_root,
    write_snapshot,
)
from armlab.engine.workspace.place import Place

T = TypeVar("T")

SETUP_SECONDS = 3600
_PREFIX = "armlab-setup-"
_READY = "ready.json"
_KEPT_SECONDS = 86400  # after its last use, for a resume


@asynccontextmanager
async def off_the_clock(session: Session, manager: AbstractAsyncContextManager[T]) -> AsyncIterator[T]:
    """Enter and leave a context without spending the session's time."""
    stack = AsyncExitStack()
    with session.waiting("startup"):
        entered = await stack.enter_async_context(manager)
    try:
        yield entered
    finally:
        with session.waiting("startup"):
            await stack.aclose()


def lay_out(root: Path, corpus: Snapshot, home: Snapshot) -> None:
    write_snapshot(corpus, root / "corpus")
    write_snapshot(home, root / "home")
    (root / "tmp").mkdir()


class Workspace:
    def __init__(self, context: AnyContext) -> None:
        self._context = context
        self._arm = context.arm
        self.setup: SetupFacts | None = None
        # Named by the run, so that a resume finds the work done.
        key = digest([context.run.name, self._arm.name, context.corpus.name])
        self._template = scratch_root() / f"{_PREFIX}{key[:24]}"

    def at(self, root: Path) -> Place:
        return Place(root, Path(self._arm.folder), self._arm.env)

    @asynccontextmanager
    async def place(self) -> AsyncIterator[Place]:
        """A fresh copy of the corpus and of the arm's home, for the length of the block."""
        async with filled_folder(self._fill) as root:
            yield self.at(root)

    def _fill(self, root: Path) -> None:
        if not self.setup:
            lay_out(root, self._context.snapshot, self._context.home)
            return
        os.utime(self._template)
        for part in ("corpus", "home"):
            shutil.copytree(self._template / part, root / part, symlinks=True, copy_function=_copy)
        (root / "tmp").mkdir()

    def snapshot(self) -> Snapshot:
        """The corpus as `setup` left it, for armlab's own file tools."""
        before, folder = self._context.snapshot, self._template / "corpus"
        if not self.setup:
            return before
        gone = [path for path in before.files if not (folder / path).is_file()]
        return before.changed(take_snapshot(folder)[0], gone)

    async def prepare(self) -> "Workspace":
        if self._arm.setup:
            is_ready = os.path.exists(self._template / _READY)  # noqa: PTH110 (never raises)
            if not (is_ready and is_ours(self._template)):
                await self._set_up()
            self.setup = msgspec.json.decode((self._template / _READY).read_bytes(), type=SetupFacts)
            self._context.run.add_timing(f"setup of {self._arm.name}", self.setup.seconds)
        return self

    async def _set_up(self) -> None:
        owner = f"`setup` of arm '{self._arm.name}'"
        self._context.run.progress(f"Running the {owner}: {shlex.join(self._arm.setup)}")
        place = self.at(self._template)
        try:
            with disk_errors():
                await asyncio.to_thread(_prune, scratch_root())
                await asyncio.to_thread(remove_folder, place.root)
                place.root.mkdir(mode=0o700)
                await asyncio.to_thread(lay_out, place.root, self._context.snapshot, self._context.home)
            command = place.command(self._arm.setup, f"The {owner}", place.env)
            hashes = await asyncio.to_thread(place.hashes, command)
            started = time.monotonic()
            done = await run_command(command, cwd=place.corpus, env=place.env, timeout=SETUP_SECONDS)
            if done.code != 0:
                how = f"ended with code {done.code}" if done.code else "went past its limit of time or output"
                said = one_line((done.stderr or done.stdout.decode(errors="replace"))[-600:], 600)
                raise InputError(
                    f"The {owner} {how}{': ' + said if said else '.'}",
                    "It runs in a copy of the corpus, with a clean home and only the variables in `env`.",
                )
        except BaseException:
            remove_folder(place.root)
            raise
        facts = SetupFacts(seconds=round(time.monotonic() - started, 3), sha256=hashes)
        write_atomically(place.root / _READY, msgspec.json.encode(facts))


def _copy(source: str, target: str) -> None:
    if Path(source).is_file():  # A daemon may have left a socket or a pipe.
        shutil.copy2(source, target)


def _prune(root: Path) -> None:
    for folder in root.glob(f"{_PREFIX}*"):
        with contextlib.suppress(OSError):
            if is_ours(folder) and time.time() - folder.lstat().st_mtime > _KEPT_SECONDS:
                remove_folder(folder)


async def open_workspace(context: AnyContext) -> Workspace:
    """Runs the arm's `setup`, unless the run has done so before and what it left is still there."""
    return await context.corpus.shared(("workspace", context.arm.name), Workspace(context).prepare)
