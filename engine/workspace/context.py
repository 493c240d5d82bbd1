"""What arms and tools are opened with. None of it knows a task."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Hashable, Mapping
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from armlab.engine.core.arms import BaseArm, Endpoint
from armlab.engine.core.protocols import Model, Progress, no_progress
from armlab.engine.core.snapshot import EMPTY, Snapshot
from armlab.engine.workspace.sandbox import Sandbox

T = TypeVar("T")
A = TypeVar("A", bound=BaseArm, covariant=True)
Functions = Mapping[str, Callable[..., Any]]


@dataclass(kw_only=True)
class Scope:
    """Things that are made once, and closed together with its `stack`."""

    name: str = ""  # a run's id, or a corpus's key
    stack: AsyncExitStack = field(default_factory=AsyncExitStack)
    _shared: dict[Hashable, Any] = field(default_factory=dict, init=False)
    _locks: dict[Hashable, asyncio.Lock] = field(default_factory=dict, init=False)

    def has(self, key: Hashable) -> bool:
        return key in self._shared

    async def shared(self, key: Hashable, make: Callable[[], Awaitable[T]]) -> T:
        async with self._locks.setdefault(key, asyncio.Lock()):
            if key not in self._shared:
                self._shared[key] = await make()
        made: T = self._shared[key]
        return made


@dataclass(kw_only=True)
class RunContext(Scope):
    """What lasts as long as the run, such as a loaded model."""

    progress: Progress = no_progress
    functions: Functions = field(default_factory=dict)  # from the Python API
    timings: dict[str, float] = field(default_factory=dict)  # seconds of one-time work, for the report
    snapshots: Collection[Snapshot] = ()  # every arm's, while arms are described
    parallel: int = 1  # the most sessions of one arm that run at once
    fresh_setup: bool = False  # whether to run `setup` though the cache has what it built
    sandbox: Sandbox | None = None  # for the programs of every arm

    def add_timing(self, work: str, seconds: float) -> None:
        self.timings[work] = self.timings.get(work, 0) + seconds

    async def model(self, endpoint: Endpoint) -> Model:
        from armlab.engine.models.connect import open_model

        return await self.shared(
            endpoint, lambda: self.stack.enter_async_context(open_model(endpoint, self.progress))
        )


@dataclass(frozen=True, kw_only=True)
class ArmContext(Generic[A]):
    """One arm on one corpus."""

    arm: A
    snapshot: Snapshot  # the corpus as the arm sees it
    home: Snapshot = EMPTY  # the files that the arm adds to its home
    leaves_patches: bool = False  # whether its sessions work in a git repository
    run: RunContext = field(default_factory=RunContext)
    corpus: Scope = field(default_factory=Scope)  # for what the arms keep of this corpus, such as an index


AnyContext = ArmContext[BaseArm]
