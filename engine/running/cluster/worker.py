"""One Dask worker, as the runner sees it."""

import asyncio
import importlib.metadata
import os
import time
import zlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec
from distributed import Client, Future
from msgspec.structs import replace

from armlab.engine.core import limits
from armlab.engine.core.errors import ArmlabError, InputError
from armlab.engine.core.events import Ended, Event, Waited
from armlab.engine.core.job import Job
from armlab.engine.core.manifest import Manifest
from armlab.engine.core.protocols import Progress
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.planning.create import source_hash
from armlab.engine.running.cluster import on_worker, operations
from armlab.engine.running.machines import Afterwards, Emit, MachineLost
from armlab.engine.store.records import SessionRecord
from armlab.engine.system.paths import cache_dir, config_dir, data_dir
from armlab.engine.workspace.source_files import named_scripts

_CONNECT_SECONDS = 10
_FETCH_SECONDS = 60  # with no reply, after which the worker is lost
_PARCEL_BYTES = 16 * limits.MIB
_decode_event = msgspec.json.Decoder(Event).decode


@asynccontextmanager
async def connect(address: str) -> AsyncIterator[Client]:
    """TLS is set up in Dask's own configuration."""
    client = Client(address, asynchronous=True, set_as_default=False, timeout=_CONNECT_SECONDS)
    try:
        try:
            await client
        except (OSError, RuntimeError, TypeError, ValueError) as error:
            cause = f"Cannot reach a Dask scheduler at {address}: {error}"
            raise InputError(f"{cause.rstrip('.')}.", "Check the address, and Dask's TLS settings.") from None
        yield client
    finally:
        with suppress(OSError):
            await client.close()


async def workers_of(client: Client) -> dict[str, dict[str, Any]]:
    """By address, each with its `name` and `nthreads`."""
    identity = await client.scheduler.identity(n_workers=-1)
    return dict(identity["workers"])


def without_expectations(manifest: Manifest) -> Manifest:
    return replace(manifest, tasks=(), kind_data={}, amendment=None, labels=(), warnings=())


def _parcel(snapshot: Snapshot, contents: Iterator[str]) -> dict[str, bytes]:
    packed, size = {}, 0
    for content in contents:
        packed[content] = zlib.compress(snapshot.uncached(content), 3)
        size += len(packed[content])
        if size > _PARCEL_BYTES:
            break
    return packed


class Worker:
    def __init__(
        self, client: Client, address: str, name: object, load: Callable[[str], Snapshot], progress: Progress
    ) -> None:
        self.address = address
        self.name = str(name)
        self.lost = False
        self._client = client
        self._load = load
        self._progress = progress
        self._token = os.urandom(8).hex()
        self._calls: dict[str, tuple[Emit, asyncio.Future[Any]]] = {}
        self._held: set[str] = set()  # snapshots
        self._sending = asyncio.Lock()

    async def _ask(self, function: Callable[..., Any], *arguments: Any) -> Any:
        try:
            replies = await self._client.run(function, *arguments, workers=[self.address])
        except OSError:
            raise self._lose() from None
        return replies[self.address]

    async def _query(self, operation: Callable[..., Any], *arguments: Any) -> Any:
        with self.named():
            return await self._ask(on_worker.query, self._token, operation, *arguments)

    def _lose(self) -> MachineLost:
        self.lost = True
        lost = MachineLost(f"The worker {self.name} was lost.")
        for _, reply in self._calls.values():
            if not reply.done():
                reply.set_exception(lost)
        return lost

    @contextmanager
    def named(self) -> Iterator[None]:
        try:
            yield
        except ArmlabError as error:
            raise type(error)(f"Worker {self.name}: {error.cause}", error.fix) from None

    @asynccontextmanager
    async def attached(self, manifest: Manifest, store: Path) -> AsyncIterator[None]:
        """Raises InputError if it has another armlab, or lacks a key or a script."""
        ours = on_worker.RunnersFiles(store, (cache_dir(), config_dir(), data_dir()))
        with self.named():
            await self._check_version()
            await self._ask(on_worker.attach, self._token, without_expectations(manifest), ours)
        fetching = asyncio.create_task(self._keep_fetching())
        try:
            await self._check_scripts(manifest)
            yield
        finally:
            if not self.lost:
                with suppress(MachineLost, TimeoutError):
                    await asyncio.wait_for(self._ask(on_worker.detach, self._token), _FETCH_SECONDS)
            fetching.cancel()

    async def _check_version(self) -> None:
        version = importlib.metadata.version("armlab")
        fix = f"Install this same armlab, {version}, on the scheduler and on every worker."
        try:
            theirs = await self._ask(importlib.metadata.version, "armlab")
            is_same = theirs == version and await self._ask(source_hash) == source_hash()
        except (ImportError, AttributeError):
            raise InputError("It has no armlab that can serve a cluster.", fix) from None
        if not is_same:
            raise InputError(f"Its armlab ({theirs}) is not the same as this one.", fix)

    async def _check_scripts(self, manifest: Manifest) -> None:
        theirs = await self._query(operations.scripts)
        for path, content in named_scripts(manifest.arms.values()).items():
            if theirs.get(path) != content:
                cause = f"Worker {self.name}: It has {'another' if path in theirs else 'no'} {path}."
                raise InputError(cause, operations.PROGRAMS_STAY)

    async def _keep_fetching(self) -> None:
        try:
            while True:
                mail = await asyncio.wait_for(self._ask(on_worker.fetch_mail, self._token), _FETCH_SECONDS)
                if mail is None:
                    return
                for letter in mail:
                    self._deliver(*letter)
        except Exception:  # Dask raises many things for a worker that is gone.
            return
        finally:
            self._lose()

    def _deliver(self, call: str, what: str, value: Any) -> None:
        if what == "progress":
            self._progress(value and f"{self.name}: {value}")
        elif call in self._calls:
            emit, reply = self._calls[call]
            if what == "event":
                emit(_decode_event(value))
            elif not reply.done():
                (reply.set_result if what == "result" else reply.set_exception)(value)

    async def call(
        self, operation: Callable[..., Awaitable[Any]], *arguments: Any, emit: Emit = lambda _: None
    ) -> Any:
        """Run an operation in one of the worker's slots. It is pinned there, so Dask never runs it twice."""
        if self.lost:
            raise self._lose()
        call, reply = os.urandom(8).hex(), asyncio.get_running_loop().create_future()
        self._calls[call] = emit, reply
        future = self._client.submit(
            *(on_worker.perform, self._token, call, operation, on_worker.Packed(arguments)),
            key=f"armlab-{operation.__name__}-{call}",
            workers=[self.address],
            pure=False,
        )
        failed = asyncio.create_task(self._watch(future))
        try:
            with self.named():
                return await asyncio.shield(reply)
        except asyncio.CancelledError:
            with suppress(MachineLost, ArmlabError, TimeoutError):
                async with asyncio.timeout(_FETCH_SECONDS):
                    if await self._ask(on_worker.cancel, self._token, call):
                        await reply  # Its last events say what it had spent.
            raise
        finally:
            failed.cancel()
            if not reply.cancel():
                reply.exception()
            del self._calls[call]
            future.release()

    async def _watch(self, future: Future) -> None:
        """A task that Dask itself fails sends no mail."""
        try:
            await future
        except Exception:
            self._lose()

    async def send(self, snapshots: Sequence[str | None]) -> None:
        """Only the files that the worker has never had."""
        for id in filter(None, snapshots):
            if id not in self._held:
                async with self._sending:
                    if not await self._query(operations.has_snapshot, id):
                        await self._send(await asyncio.to_thread(self._load, id))
                self._held.add(id)

    async def _send(self, snapshot: Snapshot) -> None:
        self._progress(f"Sending the corpus to {self.name}")
        lacking = iter(await self._query(operations.lacking_files, list(set(snapshot.hashes.values()))))
        while parcel := await asyncio.to_thread(_parcel, snapshot, lacking):
            await self._query(operations.add_files, parcel)
        await self._query(operations.add_snapshot, snapshot.hashes, list(snapshot.executable))
        self._progress("")

    async def run(self, job: Job, emit: Emit, afterwards: Afterwards) -> Ended:
        started = time.monotonic()
        await self.send([job.snapshot, job.home, job.base])
        text, seconds = await self.call(operations.run_session, job, emit=emit)
        ended = msgspec.json.decode(text, type=Ended)
        await afterwards(ended, None)
        # A session's time is what it took on the worker.
        emit(Waited("transport", max(time.monotonic() - started - seconds, 0)))
        return ended

    async def evaluate(self, manifest: Manifest, record: SessionRecord) -> list[Event]:
        task = manifest.task_by_id[record.task]
        names = (task.corpus_key, task.corpus)
        await self.send([manifest.snapshot_id(task, record.arm), *map(manifest.snapshots.get, names)])
        events: list[Event] = []
        its_own = replace(without_expectations(manifest), tasks=(task,))
        await self.call(operations.test_patch, its_own, record, emit=events.append)
        return events
