"""Where sessions run: on this machine, or on the workers of a cluster."""

import asyncio
import itertools
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import AbstractAsyncContextManager, aclosing, asynccontextmanager, nullcontext
from pathlib import Path
from typing import Protocol

from armlab.engine.core.events import Ended, Event, Waited
from armlab.engine.core.job import Job
from armlab.engine.core.manifest import Manifest
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.core.task import first_tasks
from armlab.engine.planning.sandboxing import sandbox_for
from armlab.engine.running.executor import Executor
from armlab.engine.running.jobs import job_for
from armlab.engine.running.open_files import allow_open_files
from armlab.engine.running.patch_grading import evaluate_patch
from armlab.engine.store.records import SessionRecord
from armlab.engine.store.store import Store
from armlab.engine.text.tokens import DEFAULT_ENCODING, encoding
from armlab.engine.workspace.context import RunContext

NOTICEABLE = 0.05  # seconds that are not the arm's, and are then taken off a session's time

Emit = Callable[[Event], None]
Afterwards = Callable[[Ended, Path | None], Awaitable[None]]
"""Given how the arm ended, and its copy of the corpus if that is on this machine."""


class MachineLost(Exception):
    """A worker died, or can no longer be reached. Holds a sentence that says so."""


class Machine(Protocol):
    @property
    def name(self) -> str | None:
        """None for this one."""

    async def run(self, job: Job, emit: Emit, afterwards: Afterwards) -> Ended: ...

    async def evaluate(self, manifest: Manifest, record: SessionRecord) -> list[Event]:
        """Test the patch of a stored session."""


class Machines(Protocol):
    @property
    def slots(self) -> int: ...

    def together(self, pending: Iterator[SessionRecord]) -> Iterator[list[SessionRecord]]:
        """The sessions that one slot runs in a row, on one machine."""

    def take(self) -> AbstractAsyncContextManager[Machine]: ...


def first_jobs(manifest: Manifest) -> list[Job]:
    """Those whose one-time work is done beforehand, so that it slows no session. Revisions open later."""
    return [
        job_for(manifest, *each) for each in itertools.product(first_tasks(manifest.tasks), manifest.arms)
    ]


class ThisMachine:
    name = None

    def __init__(
        self, executor: Executor, load: Callable[[str], Snapshot], context: RunContext, slots: int
    ) -> None:
        self._context = context
        self._executor = executor
        self._load = load
        self.slots = slots

    def together(self, pending: Iterator[SessionRecord]) -> Iterator[list[SessionRecord]]:
        return ([record] for record in pending)

    def take(self) -> AbstractAsyncContextManager[Machine]:
        return nullcontext(self)

    async def run(self, job: Job, emit: Emit, afterwards: Afterwards) -> Ended:
        async with self._executor.run(job, emit) as (ended, folder):
            arm_ended = time.monotonic()
            await afterwards(ended, folder)
        seconds = time.monotonic() - arm_ended
        if seconds > NOTICEABLE:
            emit(Waited("evaluation", seconds))
        return ended

    async def evaluate(self, manifest: Manifest, record: SessionRecord) -> list[Event]:
        return await evaluate_patch(manifest, record, self._load, self._context)


@asynccontextmanager
async def open_this_machine(
    store: Store, manifest: Manifest, context: RunContext, slots: int, jobs: list[Job]
) -> AsyncIterator[ThisMachine]:
    """`jobs` are the `first_jobs`, or none if no session is left. `context` is closed with it.

    It is given the run's sandbox, unless it has one.
    """
    allow_open_files(manifest, slots)
    context.sandbox = context.sandbox or await asyncio.to_thread(sandbox_for, manifest, store.path)
    corpora = max(len({job.corpus for job in jobs}), 1)
    async with aclosing(Executor(context, store.snapshots.load, corpora)) as executor:
        for job in jobs:
            await executor.open(job)
        encoding(DEFAULT_ENCODING)
        yield ThisMachine(executor, store.snapshots.load, context, slots)
