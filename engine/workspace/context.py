"""What the tools and arms of one run share."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Mapping
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from typing import Any, TypeVar

from armlab.engine.core.manifest import Manifest
from armlab.engine.core.protocols import Model, Progress, no_progress
from armlab.engine.core.snapshot import Snapshot

T = TypeVar("T")


@dataclass(kw_only=True)
class RunContext:
    manifest: Manifest
    snapshots: Mapping[str, Snapshot]  # under the keys of `Manifest.snapshots`
    stack: AsyncExitStack  # closed when the run ends, however it ends, by the task that opened the arms
    progress: Progress = no_progress
    functions: Mapping[str, Callable[..., Any]] = field(default_factory=dict)  # from the Python API
    timings: dict[str, float] = field(default_factory=dict)  # seconds of one-time work, for the report
    _shared: dict[Hashable, Any] = field(default_factory=dict, init=False)
    _locks: dict[Hashable, asyncio.Lock] = field(default_factory=dict, init=False)

    async def shared(self, key: Hashable, make: Callable[[], Awaitable[T]]) -> T:
        """Make a thing once for the run, such as an index or a loaded model."""
        async with self._locks.setdefault(key, asyncio.Lock()):
            if key not in self._shared:
                self._shared[key] = await make()
        made: T = self._shared[key]
        return made

    def snapshot(self, corpus: str, arm: str) -> Snapshot:
        """What an arm sees of a corpus."""
        return self.snapshots.get(f"{corpus}@{arm}") or self.snapshots[corpus]

    def corpora(self, arm: str) -> dict[str, Snapshot]:
        """What an arm sees of each corpus that the run's tasks use."""
        names = dict.fromkeys(task.corpus for task in self.manifest.tasks)
        return {name: self.snapshot(name, arm) for name in names}

    def home(self, arm: str) -> Snapshot:
        """The files that an arm adds to its home."""
        return self.snapshots.get(f"~@{arm}") or Snapshot({})

    async def model(self, arm: str) -> Model:
        from armlab.engine.models.connect import open_model

        endpoint = self.manifest.endpoints[arm]
        return await self.shared(
            endpoint, lambda: self.stack.enter_async_context(open_model(endpoint, self.progress))
        )
