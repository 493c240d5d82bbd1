"""Copies that are overlays on one base, which is written once. Only a sandbox's programs can enter them."""

from collections.abc import AsyncIterator, Callable, Hashable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from armlab.engine.core.errors import FatalError
from armlab.engine.core.snapshot import EMPTY, Snapshot
from armlab.engine.system.overlays import Overlay, mounted
from armlab.engine.workspace.context import AnyContext, RunContext
from armlab.engine.workspace.copies import disk_errors, filled_folder, lay_out, to_the_end, write_snapshot
from armlab.engine.workspace.patches import differing_paths, part_of
from armlab.engine.workspace.setup_cache import copy_build

_MOST_BASES = 4  # that a run keeps for `copy_of`
_FEW_FILES = 100


async def overlays_work(run: RunContext) -> bool:
    """That depends on the kernel, and on the file system of the temporary folder."""

    async def trial() -> bool:
        async with (
            filled_folder(lambda root: (root / "base").mkdir()) as root,
            mounted(root / "base", root / "layers", root / "corpus") as overlay,
        ):
            return overlay is not None

    return run.sandbox is not None and await run.shared("overlays work", trial)


@asynccontextmanager
async def overlaid_copy(
    context: AnyContext, root: Path, fill: Callable[[Path], object], key: Hashable
) -> AsyncIterator[Overlay]:
    """Makes `root` look as if `fill` had filled it. Copies of a corpus with the same `key` share a base."""
    corpus = context.corpus
    base = await corpus.shared(("base", key), lambda: corpus.stack.enter_async_context(filled_folder(fill)))
    async with _on(base, root) as overlay:
        yield overlay


@asynccontextmanager
async def _on(base: Path, root: Path) -> AsyncIterator[Overlay]:
    with disk_errors():
        await to_the_end(lambda: copy_build(base, root, ("home", "tmp")))
    async with mounted(base / "corpus", root / "layers", root / "corpus") as overlay:
        if overlay is None:
            raise FatalError(
                "Cannot mount a working copy.", "Free some space, or run fewer sessions at once."
            )
        yield overlay


def _rewrite(folder: Path, before: Snapshot, after: Snapshot) -> None:
    paths = differing_paths(before, after)
    for path in filter(before.files.__contains__, paths):
        (folder / path).unlink()
        with suppress(OSError):  # at the first folder that is not empty
            for parent in Path(path).parents[:-1]:
                (folder / parent).rmdir()
    write_snapshot(part_of(after, paths), folder)


async def _base_near(run: RunContext, snapshot: Snapshot) -> tuple[Snapshot, Path] | None:
    async def written() -> tuple[Snapshot, Path]:
        folder = filled_folder(lambda root: lay_out(root, snapshot, EMPTY))
        return snapshot, await run.stack.enter_async_context(folder)

    for number in range(_MOST_BASES):
        base = await run.shared(("base", number), written)
        if len(differing_paths(base[0], snapshot)) <= max(_FEW_FILES, len(snapshot.files) / 3):
            return base
    return None


@asynccontextmanager
async def copy_of(run: RunContext, snapshot: Snapshot) -> AsyncIterator[tuple[Path, Overlay | None]]:
    """The root of a copy with an empty home. On an overlay, only what differs from a similar one is written.

    That is not for an arm, since the files' times would tell it which those are.
    """
    base = await _base_near(run, snapshot) if await overlays_work(run) else None
    if base is None:
        async with filled_folder(lambda root: lay_out(root, snapshot, EMPTY)) as root:
            yield root, None
        return
    async with filled_folder(lambda _: None) as root, _on(base[1], root) as overlay:
        with disk_errors():
            await to_the_end(lambda: _rewrite(overlay.files, base[0], snapshot))
        yield root, overlay
