"""The workers of a cluster as the slots of a run."""

import asyncio
import itertools
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress

from distributed import Client

from armlab.engine.core.errors import FatalError
from armlab.engine.core.job import Job
from armlab.engine.models.providers import EMBEDDED
from armlab.engine.running.cluster import operations
from armlab.engine.running.cluster.worker import Worker, connect, workers_of
from armlab.engine.running.machines import MachineLost
from armlab.engine.store.records import CLUSTER_NOTE, PARALLEL_NOTE, SessionRecord
from armlab.engine.store.store import Store
from armlab.engine.workspace.context import RunContext

WAIT_FOR_A_WORKER = 60.0  # seconds with none, before the run stops
_LOOK_AGAIN = 1.0


class Cluster:
    """Each of a worker's threads is a slot. A worker that joins later takes over the slots of a lost one."""

    def __init__(
        self, client: Client, store: Store, context: RunContext, jobs: list[Job], stack: AsyncExitStack
    ) -> None:
        self._client = client
        self._store = store
        self._manifest = store.runs.manifest(context.name)
        self._context = context
        self._jobs = jobs
        self._stack = stack
        self._threads: dict[Worker, int] = {}
        self._busy: Counter[Worker] = Counter()
        self._enlisting = asyncio.Lock()
        self.slots = 0

    async def enlist(self) -> None:
        """Take on the workers that are new, or that gave this runner up while its machine slept."""
        async with self._enlisting:
            self._threads = {worker: count for worker, count in self._threads.items() if not worker.lost}
            known = {worker.address for worker in self._threads}
            try:
                found = await workers_of(self._client)
            except (OSError, AttributeError):  # A closed client has no scheduler.
                raise FatalError(
                    "The cluster's scheduler was lost.", "Resume with --cluster ADDRESS."
                ) from None
            async with asyncio.TaskGroup() as group:
                for address in found.keys() - known:
                    group.create_task(
                        self._prepare(address, found[address]["name"], found[address]["nthreads"])
                    )

    async def _prepare(self, address: str, name: object, threads: int) -> None:
        if any(endpoint.provider == EMBEDDED for endpoint in self._manifest.endpoints.values()):
            threads = 1
        worker = Worker(self._client, address, name, self._store.snapshots.load, self._context.progress)
        with suppress(MachineLost):
            await self._stack.enter_async_context(worker.attached(self._manifest, self._store.path))
            await worker.send([each for job in self._jobs for each in (job.snapshot, job.home)])
            timings = await worker.call(operations.prepare, self._context.name, threads, self._jobs)
            self._context.timings.update(timings | self._context.timings)
            self._threads[worker] = threads

    @property
    def threads(self) -> int:
        return sum(self._threads.values())

    def together(self, pending: Iterator[SessionRecord]) -> Iterator[list[SessionRecord]]:
        """All arms of a task and repetition, so that a slow machine favours none."""
        groups = itertools.groupby(pending, lambda record: (record.task, record.repetition))
        return (list(records) for _, records in groups)

    def _least_busy(self) -> Worker | None:
        free = (
            each for each, threads in self._threads.items() if not each.lost and self._busy[each] < threads
        )
        return min(free, key=lambda worker: self._busy[worker] / self._threads[worker], default=None)

    async def wait_for_a_worker(self) -> Worker:
        had_one = time.monotonic()
        while (worker := self._least_busy()) is None:
            await self.enlist()
            if self._threads:
                had_one = time.monotonic()
            elif time.monotonic() - had_one > WAIT_FOR_A_WORKER:
                raise FatalError("The cluster has no worker left.", "Start one, and resume the run.")
            else:
                self._context.progress("Waiting for a worker")
            if self._least_busy() is None:
                await asyncio.sleep(_LOOK_AGAIN)
        return worker

    @asynccontextmanager
    async def take(self) -> AsyncIterator[Worker]:
        worker = await self.wait_for_a_worker()
        self._busy[worker] += 1
        try:
            yield worker
        finally:
            self._busy[worker] -= 1


@asynccontextmanager
async def open_cluster(
    store: Store, run: str, context: RunContext, jobs: list[Job]
) -> AsyncIterator[Cluster]:
    manifest, notes = store.runs.manifest(run), store.runs.notes(run)
    address = notes.get(CLUSTER_NOTE, manifest.cluster)
    async with context.stack, connect(address) as client, AsyncExitStack() as attachments:
        cluster = Cluster(client, store, context, jobs, attachments)
        await cluster.wait_for_a_worker()
        is_limited = PARALLEL_NOTE in notes or not manifest.fills_cluster
        cluster.slots = min(store.runs.parallel(run), cluster.threads) if is_limited else cluster.threads
        yield cluster
