"""An arm's files on disk: `setup` runs once, and each session starts from a copy of what it left."""

import asyncio
import contextlib
import os
import shlex
import shutil
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any, TypeVar

from armlab.engine.core.errors import InputError
from armlab.engine.core.session import Session
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.corpus.folder_snapshot import take_snapshot
from armlab.engine.system.processes import run_command
from armlab.engine.text.strings import one_line
from armlab.engine.workspace.context import RunContext
from armlab.engine.workspace.copies import (
    disk_errors,
    filled_folder,
    remove_folder,
    scratch_root,
    write_snapshot,
)
from armlab.engine.workspace.place import Place

T = TypeVar("T")

SETUP_SECONDS = 3600
_PREFIX = "armlab-setup-"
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
    def __init__(self, context: RunContext, arm: str) -> None:
        self._context = context
        self._arm = arm
        self._spec = context.manifest.arms[arm]
        self.corpora = context.corpora(arm)
        self.setups: dict[str, dict[str, Any]] = {}  # by corpus: the facts of its `setup`
        self._templates: dict[str, Path] = {}

    def _at(self, root: Path) -> Place:
        return Place(root, Path(self._context.manifest.folder), self._spec.env)

    @asynccontextmanager
    async def place(self, corpus: str) -> AsyncIterator[Place]:
        """A fresh copy of a corpus and of the arm's home, for the length of the block."""

        def fill(root: Path) -> None:
            if template := self._templates.get(corpus):
                os.utime(template)
                for part in ("corpus", "home"):
                    shutil.copytree(template / part, root / part, symlinks=True, copy_function=_copy)
                (root / "tmp").mkdir()
            else:
                lay_out(root, self.corpora[corpus], self._context.home(self._arm))

        async with filled_folder(fill) as root:
            yield self._at(root)

    async def snapshot(self, corpus: str) -> Snapshot:
        """The corpus as `setup` left it, for armlab's own file tools."""
        before = self.corpora[corpus]
        if corpus not in self._templates:
            return before

        def take() -> Snapshot:
            folder = self._templates[corpus] / "corpus"
            kept = {path: data for path, data in before.files.items() if (folder / path).is_file()}
            return Snapshot(kept, before.executable).changed(take_snapshot(folder)[0])

        return await self._context.shared(("set up", self._arm, corpus), lambda: asyncio.to_thread(take))

    async def prepare(self) -> "Workspace":
        recorded = self._context.manifest.facts.get(self._arm, {}).get("setup", {})
        for corpus in self.corpora if self._spec.setup else ():
            facts = recorded.get(corpus)
            if not facts or not _is_ready(scratch_root() / Path(facts["folder"]).name):
                facts = await self._set_up(corpus)
            self.setups[corpus] = facts
            self._templates[corpus] = scratch_root() / Path(facts["folder"]).name
        if self.setups:
            seconds = sum(facts["seconds"] for facts in self.setups.values())
            self._context.timings[f"setup of {self._arm}"] = seconds
        return self

    async def _set_up(self, corpus: str) -> dict[str, Any]:
        owner = f"The `setup` of arm '{self._arm}'"
        self._context.progress(f"Running {owner[0].lower()}{owner[1:]}: {shlex.join(self._spec.setup)}")
        with disk_errors():
            await asyncio.to_thread(_prune, scratch_root())
            place = self._at(Path(tempfile.mkdtemp(prefix=_PREFIX, dir=scratch_root())))
        try:
            with disk_errors():
                await asyncio.to_thread(
                    lay_out, place.root, self.corpora[corpus], self._context.home(self._arm)
                )
            command = place.command(self._spec.setup, owner, place.env)
            hashes = await asyncio.to_thread(place.hashes, command)
            started = time.monotonic()
            done = await run_command(command, cwd=place.corpus, env=place.env, timeout=SETUP_SECONDS)
            if done.code != 0:
                how = f"ended with code {done.code}" if done.code else "went past its limit of time or output"
                said = one_line((done.stderr or done.stdout.decode(errors="replace"))[-600:], 600)
                raise InputError(
                    f"{owner} {how}{': ' + said if said else '.'}",
                    "It runs in a copy of the corpus, with a clean home and only the variables in `env`.",
                )
        except BaseException:
            remove_folder(place.root)
            raise
        (place.root / "ready").touch()
        return {"folder": place.root.name, "seconds": round(time.monotonic() - started, 3), "sha256": hashes}


def _copy(source: str, target: str) -> None:
    if Path(source).is_file():  # A daemon may have left a socket or a pipe.
        shutil.copy2(source, target)


def _is_ours(folder: Path) -> bool:
    return folder.name.startswith(_PREFIX) and (os.name != "posix" or folder.lstat().st_uid == os.getuid())


def _is_ready(folder: Path) -> bool:
    return os.path.exists(folder / "ready") and _is_ours(folder)  # noqa: PTH110 (never raises)


def _prune(root: Path) -> None:
    for folder in root.glob(f"{_PREFIX}*"):
        with contextlib.suppress(OSError):
            if _is_ours(folder) and time.time() - folder.lstat().st_mtime > _KEPT_SECONDS:
                remove_folder(folder)


async def open_workspace(context: RunContext, arm: str) -> Workspace:
    """Runs the arm's `setup`, unless the run has done so before and what it left is still there."""
    return await context.shared(("workspace", arm), Workspace(context, arm).prepare)


async def describe_workspace(context: RunContext, arm: str) -> dict[str, Any]:
    """The arm's fact "setup", by which `open_workspace` later finds the work done."""
    if not context.manifest.arms[arm].setup:
        return {}
    return {"setup": (await open_workspace(context, arm)).setups}
