"""Running other programs. Each ends, with all that it started, on cancel, on a deadline or with armlab."""

import asyncio
import contextlib
import os
import shutil
import signal
import sys
from collections.abc import AsyncIterator, Coroutine, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from armlab.engine.core import limits
from armlab.engine.core.errors import InputError
from armlab.engine.system import secrets
from armlab.engine.system.key_patterns import remember_keys_in

SCRIPTS = (".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".rb", ".pl", ".php", ".jar")
T = TypeVar("T")

_SUPERVISOR = str(Path(__file__).with_name("supervisor.py"))
_STDERR_BYTES = 32 * 1024  # kept from each end of standard error


class OutputTooLong(Exception):
    """One line of a program's output is over `limits.STREAM_BYTES`."""


def find_program(name: str, folder: Path | None = None, path: str | None = None) -> str | None:
    """A program's absolute path. A name with a slash is relative to `folder`; any other is on `path`."""
    if "\0" in name:
        return None
    name = os.path.expanduser(name)  # noqa: PTH111 (never raises)
    found = shutil.which(str(folder / name) if folder and "/" in name else name, path=path)
    return found and str(Path(found).absolute())


def named_variables(entries: Iterable[str]) -> dict[str, str]:
    """The variables of an `env` key: NAME passes one on if it is set, and NAME=value sets one."""
    variables = {}
    for entry in entries:
        name, is_set, value = entry.partition("=")
        if is_set:
            variables[name] = value
        elif name in os.environ:
            variables[name] = os.environ[name]
            remember_keys_in(variables[name], name)
    return variables


class Process:
    """A running program. Its standard error is read meanwhile, so that it never blocks on it."""

    def __init__(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdout and process.stderr
        self._process = process
        self.stdout = process.stdout
        self._head = b""
        self._tail = b""
        self._dropped = 0
        self._keeping = asyncio.create_task(self._keep(process.stderr))

    async def _keep(self, stream: asyncio.StreamReader) -> None:
        while chunk := await stream.read(65536):
            room = _STDERR_BYTES - len(self._head)
            self._head += chunk[:room]
            tail = self._tail + chunk[room:]
            self._tail = tail[-_STDERR_BYTES:]
            self._dropped += len(tail) - len(self._tail)

    @property
    def stdin(self) -> asyncio.StreamWriter:
        assert self._process.stdin
        return self._process.stdin

    @property
    def code(self) -> int | None:
        """None while it runs; 128 plus the number of a signal that ended it."""
        code = self._process.returncode
        return 128 - code if code and code < 0 else code

    def take_stderr(self) -> str:
        """What it has written there since the last call, without keys, and less the middle if long."""
        gap = f"\n[cut: {self._dropped:,} bytes]\n".encode() if self._dropped else b""
        text = (self._head + gap + self._tail).decode(errors="replace")
        self._head, self._tail, self._dropped = b"", b"", 0
        return secrets.redact(text).strip()

    def feed(self, data: bytes) -> None:
        """Give it all of its input. A program need not read it."""
        self.stdin.write(data)
        self.stdin.close()

    async def lines(self) -> AsyncIterator[bytes]:
        """Standard output, to its end. Raises OutputTooLong."""
        pending = bytearray()
        while chunk := await self.stdout.read(1 << 18):
            first, *others = chunk.split(b"\n")
            pending += first
            if len(pending) > limits.STREAM_BYTES:
                raise OutputTooLong
            for other in others:
                yield bytes(pending)
                pending = bytearray(other)
        if pending:
            yield bytes(pending)

    async def wait(self) -> int:
        await self._process.wait()
        await asyncio.wait([self._keeping], timeout=1)
        return self.code or 0

    async def _finish(self) -> None:
        """Read on to the end, since asyncio keeps the pipes of a process open until then."""
        if self._process.stdin and not self.stdin.is_closing():
            self.stdin.transport.abort()
        with contextlib.suppress(TimeoutError, RuntimeError):  # RuntimeError: another task is reading
            async with asyncio.timeout(10):
                while await self.stdout.read(1 << 18):
                    pass
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self.wait(), 10)
        self._keeping.cancel()


async def _despite_cancel(work: Coroutine[Any, Any, T]) -> T:
    """A cancel takes effect once the work is done.

    asyncio kills a child that it lets go of, and a killed supervisor cannot end what the command started.
    """
    task, cancel = asyncio.create_task(work), None
    while not task.done():
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError as error:
            cancel = error
    try:
        return task.result()
    finally:
        if cancel:
            raise cancel


@contextlib.asynccontextmanager
async def start_process(
    command: Sequence[str],
    *,
    cwd: Path,
    env: Mapping[str, str] | None = None,
    supervised: bool = True,
    piped: bool = True,
) -> AsyncIterator[Process]:
    """Run a program for the length of the block. `env` is its whole environment; None is armlab's.

    Without a supervisor it starts some 20 ms sooner, and only its process group is ended. That suits
    a quick program that ends by itself, such as rg. Raises InputError if it cannot be started.
    """
    program = find_program(command[0], cwd, None if env is None else env.get("PATH"))
    if program is None:
        raise InputError(f"Cannot find the program '{command[0]}'.", "Install it, or give its full path.")
    arguments = [program, *command[1:]]
    watched, lifeline = os.pipe()
    if supervised:
        arguments = [sys.executable, "-I", "-S", _SUPERVISOR, str(watched), *arguments]
    pipe = asyncio.subprocess.PIPE
    process: Process | None = None

    async def spawn() -> Process:
        nonlocal process
        try:
            child = await asyncio.create_subprocess_exec(
                *arguments,
                cwd=cwd,
                env=env,
                stdin=pipe if piped else asyncio.subprocess.DEVNULL,  # rg would search an empty pipe
                stdout=pipe,
                stderr=pipe,
                start_new_session=True,  # Ctrl-C goes to armlab alone, which then ends things in order.
                pass_fds=[watched] if supervised else [],
            )
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot start '{command[0]}': {error}.", "Check its arguments.") from None
        process = Process(child)
        return process

    try:
        yield await _despite_cancel(spawn())
    finally:
        os.close(watched)
        os.close(lifeline)
        if process:
            if not supervised and process.code is None:
                with contextlib.suppress(OSError):
                    os.killpg(process._process.pid, signal.SIGKILL)
            await _despite_cancel(process._finish())


@dataclass(frozen=True)
class Finished:
    code: int | None  # None if it was ended for its time or its output
    stdout: bytes
    stderr: str
    cut: bool = False  # its output went past `limits.STREAM_BYTES`


async def run_command(
    command: Sequence[str],
    *,
    cwd: Path,
    env: Mapping[str, str] | None = None,
    stdin: bytes | None = None,
    timeout: float | None = None,
    supervised: bool = True,
) -> Finished:
    """Run a program to its end. Output so far is kept when it is ended early. See `start_process`."""
    output = bytearray()
    code = None
    async with start_process(
        command, cwd=cwd, env=env, supervised=supervised, piped=stdin is not None
    ) as process:
        if stdin is not None:
            process.feed(stdin)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                while len(output) <= limits.STREAM_BYTES and (chunk := await process.stdout.read(1 << 18)):
                    output += chunk
                if len(output) <= limits.STREAM_BYTES:
                    code = await process.wait()
    cut = len(output) > limits.STREAM_BYTES
    return Finished(code, bytes(output[: limits.STREAM_BYTES]), process.take_stderr(), cut)
