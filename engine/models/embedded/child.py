"""The child process that downloads, converts and serves, as armlab sees it.

The work is in a child so that it never blocks the event loop and can be stopped at any moment.
"""

import os
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

import msgspec
from msgspec import Struct

from armlab.engine.core.errors import FatalError
from armlab.engine.core.protocols import Progress
from armlab.engine.models.embedded.catalog import Embedded
from armlab.engine.models.embedded.hub import HubFile
from armlab.engine.system.processes import Process, start_process
from armlab.engine.text.strings import one_line


class Fetch(Struct, tag=True):
    """Answered with the path of each file."""

    title: str
    files: tuple[HubFile, ...]


class Serve(Struct, tag=True):
    """Answered with the server's address. The key travels by pipe, where no other user can read it."""

    model: Embedded
    key: str
    template: str = ""  # empty for the file's own


class Said(Struct, omit_defaults=True):
    """One line from the child."""

    progress: str = ""
    result: list[str] | None = None
    error: tuple[str, str] | None = None


async def ending(process: Process) -> str:
    """Why a child that has stopped did so."""
    code = await process.wait()
    lines = process.take_stderr().splitlines()
    if code > 128:
        return f"it was ended by signal {code - 128}"
    return one_line(lines[-1], 240).rstrip(".") if lines else f"it exited with status {code}"


async def _result(process: Process, title: str, progress: Progress) -> list[str]:
    while line := await process.stdout.readline():
        said = msgspec.json.decode(line, type=Said)
        if said.error:
            raise FatalError(*said.error)
        if said.result is not None:
            return said.result
        progress(said.progress)
    raise FatalError(
        f"Could not prepare {title}: {await ending(process)}.",
        "Check that the machine has memory and disk space for it, or choose a smaller model.",
    )


@asynccontextmanager
async def start_child(job: Fetch | Serve, progress: Progress) -> AsyncIterator[tuple[Process, list[str]]]:
    """The child and its answer. It ends with the block or with armlab, and a Ctrl-C does not reach it."""
    environment = {
        # Threads that spin while they wait stall each other on a machine that has other work.
        "OMP_WAIT_POLICY": "passive",
        **os.environ,
        "HF_HUB_DISABLE_PROGRESS_BARS": "1",
        "HF_HUB_DISABLE_TELEMETRY": "1",
    }
    # -P: the working directory may be a corpus, whose modules must not be imported.
    command = [sys.executable, "-P", "-m", "armlab.engine.models.embedded.worker"]
    async with start_process(command, cwd=Path.cwd(), env=environment) as process:
        process.stdin.write(msgspec.json.encode(job) + b"\n")
        title = job.title if isinstance(job, Fetch) else job.model.title
        yield process, await _result(process, title, progress)


async def fetch_files(title: str, files: Sequence[HubFile], progress: Progress) -> dict[str, Path]:
    """Where each file is, by name. Downloads those that are missing."""
    found = {file.name: path for file in files if (path := file.find())}
    if len(found) == len(files):
        return found
    async with start_child(Fetch(title, tuple(files)), progress) as (_, paths):
        return {file.name: Path(path) for file, path in zip(files, paths, strict=True)}
