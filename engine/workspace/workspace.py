"""An arm's files on disk: each session starts from a copy of the corpus, as the arm's `setup` left it."""

import asyncio
import os
import shlex
import time
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path
from typing import TypeVar

from armlab.engine.core.errors import InputError
from armlab.engine.core.facts import SetupFacts
from armlab.engine.core.manifest import digest
from armlab.engine.core.session import Session
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.corpus.folder_snapshot import take_snapshot
from armlab.engine.system.overlays import Overlay
from armlab.engine.system.paths import cache_dir
from armlab.engine.system.processes import find_program, named_variables
from armlab.engine.text.strings import one_line
from armlab.engine.workspace.changes import make_repository
from armlab.engine.workspace.context import AnyContext
from armlab.engine.workspace.copies import disk_errors, filled_folder, lay_out, to_the_end
from armlab.engine.workspace.overlaid_copies import overlaid_copy, overlays_work
from armlab.engine.workspace.place import Place
from armlab.engine.workspace.sandbox import Sandbox
from armlab.engine.workspace.setup_cache import SetupCache, copy_build, facts_of, guides_written, wrote_only
from armlab.engine.workspace.source_files import named_words

T = TypeVar("T")

SETUP_SECONDS = 3600
_NOWHERE = Path("/nonexistent")  # stands for the copy, in what must be known before there is one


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


class Workspace:
    """Copies take the same few paths again and again, so that an index which is tied to its path works.

    That holds for arms without `setup` too. An agent's prompt names its folder, and only a prompt that
    stays the same is read from the provider's cache: it would be cheaper in one arm alone.
    """

    def __init__(self, context: AnyContext) -> None:
        self._context = context
        self._arm = context.arm
        self.setup: SetupFacts | None = None
        self._sessions_use_index = False
        self._sandbox: Sandbox | None = None
        self._overlays: dict[Path, Overlay] = {}  # by the root of each copy that is one

    async def prepare(self) -> "Workspace":
        run, key = self._context.run, await asyncio.to_thread(self._key)
        self._sandbox = await run.shared(
            ("sandbox", self._arm.name), lambda: asyncio.to_thread(self._confine)
        )
        self._series = digest([key, str(cache_dir())])
        self._cache = SetupCache(key)
        if not self._arm.setup:
            return self
        if run.fresh_setup:  # Once, though several arms have the same.
            await run.shared(("fresh setup", key), lambda: asyncio.to_thread(self._cache.clear))
        if build := self._cache.any_build():
            self.setup = facts_of(build)
            if run.snapshots:
                run.progress(f"Reusing the `setup` of arm '{self._arm.name}' (--fresh-setup runs it again)")
        else:
            async with filled_folder(lambda _: None, self._series) as root:
                self.setup = await self._set_up(root)
        run.add_timing(f"setup of {self._arm.name}", self.setup.seconds)
        return self

    def _confine(self) -> Sandbox | None:
        sandbox = self._context.run.sandbox
        return sandbox and sandbox.showing(named_words(self._arm), Path(self._arm.folder))

    def _key(self) -> str:
        """All that decides what a fresh copy holds."""
        contents = [self._context.snapshot.id, self._context.home.id]
        if not self._arm.setup:
            return digest(contents)
        place = self.at(_NOWHERE)
        command = place.expand(self._arm.setup)
        # The program comes after any `env NAME=value`.
        first = next((at for at, word in enumerate(command) if word != "env" and "=" not in word), 0)
        program = find_program(command[first], place.folder, place.env["PATH"])
        # An upgrade rewrites an installed launcher, often with the same bytes.
        is_installed = not self._arm.setup[first].startswith((".", "{"))
        installed_at = os.stat(program).st_mtime_ns if program and is_installed else 0  # noqa: PTH116
        command[first] = program or command[first]
        variables = {name: place.env[name] for name in named_variables(self._arm.env)}
        if self._context.run.sandbox:  # What was built with no sandbox may hold what one hides.
            contents.append("sandbox")
        return digest(
            [contents, command, place.hashes(command), installed_at, variables, self._arm.facts.sources]
        )

    def at(self, root: Path) -> Place:
        return Place(root, Path(self._arm.folder), self._arm.env, self._sandbox, self._overlays.get(root))

    @asynccontextmanager
    async def place(self, *, uses_index: bool = True) -> AsyncIterator[Place]:
        """A fresh copy of the corpus and of the arm's home, for the length of the block.

        If a program there `uses_index`, and no build works at this path, `setup` is run there.
        """
        async with filled_folder(lambda _: None, self._series) as root, AsyncExitStack() as stack:
            build = self._build_for(root, uses_index)
            if self._arm.setup and not build:
                await self._set_up(root)
            elif await overlays_work(self._context.run):
                fill = partial(self._fill_base, build)
                overlay = overlaid_copy(self._context, root, fill, (self._series, build))
                self._overlays[root] = await stack.enter_async_context(overlay)
                stack.callback(self._overlays.pop, root)
            else:
                with disk_errors():
                    await to_the_end(lambda: self._fill(build, root))
            yield self.at(root)

    def session_place(self) -> AbstractAsyncContextManager[Place]:
        return self.place(uses_index=self._sessions_use_index)

    async def index_for_sessions(self) -> None:
        """Give each of the sessions that run at once an index now, so that building it slows none."""
        self._sessions_use_index = True
        if not self._arm.setup or self._cache.is_movable:
            return
        async with AsyncExitStack() as held:
            for _ in range(self._context.run.parallel):
                root = await held.enter_async_context(filled_folder(lambda _: None, self._series))
                if not self._cache.build_for(root):
                    await self._set_up(root)

    def _build_for(self, root: Path, uses_index: bool) -> Path | None:
        if not self._arm.setup:
            return None
        return self._cache.build_for(root) or (None if uses_index else self._cache.any_build())

    def _fill(self, build: Path | None, root: Path) -> None:
        if build:
            copy_build(build, root)
        else:
            lay_out(root, self._context.snapshot, self._context.home)

    def _fill_base(self, build: Path | None, root: Path) -> None:
        self._fill(build, root)
        if self._context.leaves_patches:
            make_repository(root / "corpus")

    async def snapshot(self) -> Snapshot:
        """The corpus as `setup` left it, for armlab's own file tools."""
        before = self._context.snapshot
        if not self.setup:
            return before
        async with self.place(uses_index=False) as place:
            gone = [path for path in before.files if not (place.files / path).is_file()]
            after, _ = await asyncio.to_thread(take_snapshot, place.files)
        return before.changed(after, gone)

    async def _set_up(self, root: Path) -> SetupFacts:
        """Run `setup` in an empty folder, and keep what it leaves."""
        owner, place = f"`setup` of arm '{self._arm.name}'", self.at(root)
        again = " for one more copy, as its index is tied to the path" if self._cache.any_build() else ""
        self._context.run.progress(f"Running the {owner}{again}: {shlex.join(self._arm.setup)}")
        with disk_errors():
            await to_the_end(lambda: lay_out(root, self._context.snapshot, self._context.home))
        command = place.command(self._arm.setup, f"The {owner}", place.env)
        hashes = await asyncio.to_thread(place.hashes, command)
        started = time.monotonic()
        done = await place.run(command, place.env, timeout=SETUP_SECONDS)
        if done.code != 0:
            how = f"ended with code {done.code}" if done.code else "went past its limit of time or output"
            said = one_line((done.stderr or done.stdout.decode(errors="replace"))[-600:], 600)
            raise InputError(f"The {owner} {how}{': ' + said if said else '.'}", place.hint)
        seconds = round(time.monotonic() - started, 3)
        with disk_errors():
            guides = guides_written(root, self._context.snapshot)
            alone = bool(guides) and await asyncio.to_thread(wrote_only, root, guides)
            facts = SetupFacts(seconds=seconds, sha256=hashes, guides=guides, only_guides=alone)
            await to_the_end(lambda: self._cache.keep(root, facts))
        return facts


async def open_workspace(context: AnyContext) -> Workspace:
    """Runs the arm's `setup`, unless the cache has what it would build."""
    return await context.corpus.shared(("workspace", context.arm.name), Workspace(context).prepare)
