"""Copies that are overlays on one base, which is written once. Only a sandbox's programs can enter them."""

from collections.abc import AsyncIterator, Callable, Hashable
from contextlib import asynccontextmanager
from pathlib import Path

from armlab.engine.core.errors import FatalError
from armlab.engine.system.overlays import Overlay, mounted
from armlab.engine.workspace.context import AnyContext, RunContext
from armlab.engine.workspace.copies import disk_errors, filled_folder, to_the_end
from armlab.engine.workspace.setup_cache import copy_build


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
    with disk_errors():
        await to_the_end(lambda: copy_build(base, root, ("home", "tmp")))
    async with mounted(base / "corpus", root / "layers", root / "corpus") as overlay:
        if overlay is None:
            raise FatalError(
                "Cannot mount a working copy.", "Free some space, or run fewer sessions at once."
            )
        yield overlay
