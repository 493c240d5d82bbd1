"""What the runner asks of a worker. Each of these runs there."""

import asyncio
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from armlab.engine.core.errors import InputError
from armlab.engine.core.events import Ended
from armlab.engine.core.facts import ArmFacts
from armlab.engine.core.job import Job
from armlab.engine.core.manifest import Manifest
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.planning.describing import describe_arms
from armlab.engine.planning.hidden_keys import fill_keys, with_keys
from armlab.engine.planning.sandboxing import sandbox_for
from armlab.engine.running.cluster.on_worker import Attachment
from armlab.engine.running.machines import Emit, open_this_machine
from armlab.engine.store.encoding import to_json
from armlab.engine.store.records import SessionRecord
from armlab.engine.system.links import real
from armlab.engine.workspace.context import RunContext
from armlab.engine.workspace.sandbox import Sandbox
from armlab.engine.workspace.source_files import ProgramFiles, named_scripts

PROGRAMS_STAY = "Programs do not travel: put the same file at that path on every worker."


def has_snapshot(worker: Attachment, snapshot: str) -> bool:
    return worker.store.snapshots.has(snapshot)


def lacking_files(worker: Attachment, contents: Sequence[str]) -> list[str]:
    return worker.store.snapshots.lacking(contents)


def add_files(worker: Attachment, packed: dict[str, bytes]) -> None:
    worker.store.snapshots.add(packed=packed)


def add_snapshot(worker: Attachment, hashes: Mapping[str, str], executable: Sequence[str]) -> None:
    """Its files have come before it."""
    worker.store.snapshots.add(Snapshot(hashes, dict[str, bytes]().__getitem__, executable))


def scripts(worker: Attachment) -> dict[str, str]:
    return named_scripts(worker.manifest.arms.values())


def _sandbox(worker: Attachment) -> Sandbox | None:
    theirs = worker.runners_files
    own_files = (*worker.manifest.own_files, str(theirs.store))
    sandbox = sandbox_for(replace(worker.manifest, own_files=own_files), worker.store.path)
    for folder in theirs.folders:
        if sandbox and real(folder) not in sandbox.hidden:
            sandbox = sandbox.hiding_too(folder)
    return sandbox


async def describe(
    worker: Attachment, _: Emit, corpora: Sequence[str], held: Sequence[str], fresh_setup: bool
) -> str:
    """The JSON of each arm's facts. `held` are the names of the snapshots that were sent for this."""
    outline, load = worker.manifest, worker.store.snapshots.load
    for arm in outline.arms.values():
        if path := await asyncio.to_thread(ProgramFiles(arm).changed):
            raise InputError(f"It has another {path}.", PROGRAMS_STAY)
    snapshots = {name: await asyncio.to_thread(load, outline.snapshots[name]) for name in held}
    context = RunContext(progress=worker.progress, snapshots=snapshots.values(), fresh_setup=fresh_setup)
    context.sandbox = await asyncio.to_thread(_sandbox, worker)
    facts: dict[str, ArmFacts] = await describe_arms(outline, corpora, snapshots, context)
    return to_json(facts)


def _with_keys(worker: Attachment, job: Job) -> Job:
    return replace(job, arm=worker.manifest.arms[job.arm.name], prompt=fill_keys(job.prompt, worker.keys))


async def prepare(worker: Attachment, _: Emit, run: str, slots: int, jobs: Sequence[Job]) -> dict[str, float]:
    """Do the one-time work, and give the seconds that it took."""
    context = RunContext(name=run, progress=worker.progress, parallel=slots)
    context.sandbox = await asyncio.to_thread(_sandbox, worker)
    opening = open_this_machine(
        worker.store, worker.manifest, context, slots, [_with_keys(worker, job) for job in jobs]
    )
    worker.machine = await worker.stack.enter_async_context(opening)
    return context.timings


async def run_session(worker: Attachment, emit: Emit, job: Job) -> tuple[str, float]:
    """The JSON of how it ended, and the seconds that it took here."""

    async def nothing(_ended: Ended, _folder: Path | None) -> None:
        pass

    assert worker.machine
    started = time.monotonic()
    ended = await worker.machine.run(_with_keys(worker, job), emit, nothing)
    return to_json(ended), time.monotonic() - started


async def test_patch(worker: Attachment, emit: Emit, manifest: Manifest, record: SessionRecord) -> None:
    """The one call that brings expectations: those of its own task, which are not kept."""
    assert worker.machine
    for event in await worker.machine.evaluate(with_keys(manifest, worker.keys), record):
        emit(event)
