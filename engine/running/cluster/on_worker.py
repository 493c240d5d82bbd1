"""What runs inside a Dask worker. The runner attaches to it, submits calls, and keeps fetching its mail.

A cancelled Dask future does not stop a task that is running. So a call is cancelled by name, and everything
ends when the runner stops fetching.
"""

import asyncio
import logging
import os
import time
import traceback
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from armlab.engine.core.errors import ArmlabError, FatalError, InputError, StoreError, StoreMoved
from armlab.engine.core.events import Event
from armlab.engine.core.manifest import Manifest
from armlab.engine.models.providers import require_key
from armlab.engine.planning.hidden_keys import missing_keys, with_keys
from armlab.engine.running.executor import first_cause
from armlab.engine.running.machines import ThisMachine
from armlab.engine.running.recorder import SessionLog
from armlab.engine.store.encoding import clean, to_json
from armlab.engine.store.records import SessionRecord
from armlab.engine.store.sessions import Batch
from armlab.engine.store.store import Store
from armlab.engine.system.paths import cache_dir

PATIENCE = 15.0  # seconds with no fetch, after which the runner is taken to be dead
_LONGEST_FETCH = 1.0
_BATCH = 0.05

Letter = tuple[str, Literal["event", "progress", "result", "error"], Any]  # The first is its call's id.


@dataclass(frozen=True)
class RunnersFiles:
    """What the runner's own sandbox would hide. A worker may see the same disk."""

    store: Path
    folders: tuple[Path, ...]


@dataclass
class Attachment:
    """One runner's use of this worker."""

    manifest: Manifest  # with no task, and with this worker's keys
    keys: dict[str, str]
    runners_files: RunnersFiles
    store: Store  # of snapshots alone. It lasts until `armlab prune`, so that no file is sent twice.
    stack: AsyncExitStack = field(default_factory=AsyncExitStack)
    machine: ThisMachine | None = None
    mail: list[Letter] = field(default_factory=list)
    calls: dict[str, asyncio.Task[Any]] = field(default_factory=dict)
    logs: dict[str, tuple[SessionLog, Batch]] = field(default_factory=dict)
    cancelled: set[str] = field(default_factory=set)
    fetched_at: float = field(default_factory=time.monotonic)
    watcher: asyncio.Task[None] | None = None

    def progress(self, text: str) -> None:
        self.mail.append(("", "progress", clean(text)))

    def emitter(self, call: str) -> Callable[[Event], None]:
        """The runner does not know this worker's keys, so they are struck out here."""
        record = SessionRecord(
            id=call, run="", position=0, task="", arm="", repetition=0, attempt=0, status="running"
        )
        batch = Batch()
        self.logs[call] = SessionLog(record, batch), batch
        return self.logs[call][0].emit

    def post_events(self, call: str, *, more_to_come: bool) -> None:
        log, batch = self.logs[call]
        log.merge_deltas(more_to_come=more_to_come)
        self.mail += [(call, "event", to_json(event)) for _, _, event in batch.events]
        batch.clear()
        log.events.clear()


_attachments: dict[str, Attachment] = {}
# Dask would log each fetch, up to twenty times a second.
logging.getLogger("distributed.worker").addFilter(lambda record: record.args != ("fetch_mail",))


async def attach(token: str, manifest: Manifest, runners_files: RunnersFiles) -> None:
    if missing := missing_keys(manifest):
        raise InputError(f"It lacks {missing}.", "Keys never travel: set it where the worker is started.")
    keys = {variable: os.environ[variable].strip() for variable in manifest.hidden_keys}
    manifest = with_keys(manifest, keys)
    for endpoint in manifest.endpoints.values():
        require_key(endpoint)
    store = await asyncio.to_thread(Store, cache_dir() / "cluster" / "snapshots.sqlite")
    attachment = _attachments[token] = Attachment(manifest, keys, runners_files, store)
    attachment.stack.callback(store.close)
    attachment.watcher = asyncio.create_task(_watch(token, attachment))


async def _watch(token: str, attachment: Attachment) -> None:
    silent = 0.0
    while (
        silent < PATIENCE
    ):  # Counted in ticks, so that a stall of this worker is not held against the runner.
        await asyncio.sleep(_LONGEST_FETCH)
        silent = min(silent + _LONGEST_FETCH, time.monotonic() - attachment.fetched_at)
    attachment.watcher = None
    await detach(token)


async def detach(token: str) -> None:
    attachment = _attachments.pop(token, None)
    if attachment is None:
        return
    running = [*attachment.calls.values(), *filter(None, [attachment.watcher])]
    for task in running:
        task.cancel()
    await asyncio.gather(*running, return_exceptions=True)
    await attachment.stack.aclose()


async def fetch_mail(token: str) -> list[Letter] | None:
    """Waits a while for there to be some. None if the worker has given the runner up."""
    give_up = time.monotonic() + _LONGEST_FETCH
    while attachment := _attachments.get(token):
        attachment.fetched_at = time.monotonic()
        for call in attachment.logs:
            attachment.post_events(call, more_to_come=True)
        if attachment.mail or time.monotonic() > give_up:
            mail, attachment.mail = attachment.mail, []
            return mail
        await asyncio.sleep(_BATCH)
    return None


async def cancel(token: str, call: str) -> bool:
    """Whether it had started. If so, it has ended with all its programs when this returns."""
    attachment = _attachments.get(token)
    if attachment is None:
        return False
    attachment.cancelled.add(call)
    task = attachment.calls.get(call)
    if task:
        task.cancel()
        await asyncio.wait([task])
    return task is not None


def _pruned() -> FatalError:
    return FatalError("Its cache was emptied during the run, as `armlab prune` does.", "Resume the run.")


def _without_keys(raised: BaseException) -> ArmlabError:
    error = first_cause(raised)
    if isinstance(error, StoreMoved):
        return _pruned()
    if isinstance(error, StoreError):  # The runner would take it for a fault of its own store.
        return FatalError(clean(error.cause), "Mend that on the worker, and resume the run.")
    if isinstance(error, ArmlabError):
        return type(error)(clean(error.cause), clean(error.fix))
    return FatalError(clean("".join(traceback.format_exception(error))))


async def perform(
    token: str, call: str, operation: Callable[..., Awaitable[Any]], arguments: "Packed"
) -> None:
    """The Dask task. Its events and its result go by mail, so that they arrive in order."""
    attachment = _attachments.get(token)
    if attachment is None or call in attachment.cancelled:
        return
    emit = attachment.emitter(call)
    task = attachment.calls[call] = asyncio.ensure_future(operation(attachment, emit, *arguments.values))
    letter: Letter = (call, "error", FatalError("The call was cancelled."))
    try:
        with suppress(asyncio.CancelledError):
            letter = (call, "result", await task)
    except Exception as error:
        letter = (call, "error", _without_keys(error))
    finally:
        attachment.post_events(call, more_to_come=False)
        del attachment.calls[call], attachment.logs[call]
        attachment.mail.append(letter)


async def query(token: str, operation: Callable[..., Any], *arguments: Any) -> Any:
    """For what blocks briefly, and takes none of the worker's slots."""
    attachment = _attachments[token]
    if attachment.store.connection.has_moved():  # A write would save a copy of what was meant to go.
        raise _pruned()
    try:
        return await asyncio.to_thread(operation, attachment, *arguments)
    except ArmlabError as error:
        raise _without_keys(error) from None


@dataclass(frozen=True)
class Packed:
    """Dask looks into the lists and dicts of a task's arguments for the keys of other tasks."""

    values: tuple[Any, ...]
