"""One start of an agent, from its command line to its answer."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, asynccontextmanager
from pathlib import Path

from msgspec.structs import replace

from armlab.engine.arms.external.block import blocking, without_blocked
from armlab.engine.arms.external.driver import Driver, Invocation, Launch
from armlab.engine.arms.external.forbid import Watch
from armlab.engine.arms.external.stream import AgentStream
from armlab.engine.core import limits
from armlab.engine.core.errors import FatalError, InputError, ProviderError
from armlab.engine.core.events import Ended, Note
from armlab.engine.core.facts import AgentFacts
from armlab.engine.core.manifest import digest
from armlab.engine.models.providers import is_gateway
from armlab.engine.models.turn import LONGEST_WAIT_S
from armlab.engine.system.processes import OutputTooLong, Process, named_variables
from armlab.engine.text.strings import one_line, storable
from armlab.engine.workspace.place import Place

START_SECONDS = 180


def _environment(driver: Driver, invocation: Invocation, launch: Launch) -> dict[str, str]:
    """The arm's own variables come last, so that it can undo any of armlab's."""
    env = launch.env | driver.login(invocation.arm, invocation.route) | invocation.place.env
    if any(name.upper().endswith("_PROXY") for name in env):  # The bridge is on loopback.
        spared = ",".join(filter(None, [env.get("NO_PROXY") or env.get("no_proxy"), "127.0.0.1"]))
        env |= {"NO_PROXY": spared, "no_proxy": spared}
    return env


def _program(driver: Driver, invocation: Invocation, launch: Launch) -> list[str]:
    try:
        return invocation.place.command(
            invocation.arm.command or [driver.program], driver.title, invocation.place.env, **launch.values
        )
    except InputError:
        if invocation.arm.command:
            raise
        fix = f"Install it with `{driver.install}`, or give its path as the arm's `command`."
        raise InputError(
            f"{driver.title} is not installed: there is no `{driver.program}` on the PATH.", fix
        ) from None


_versions: dict[str, str] = {}  # by build: an agent takes seconds to say its version


async def examine(driver: Driver, invocation: Invocation) -> AgentFacts:
    """Raises InputError if the agent's program, a helper or its login is missing."""
    arm, place = invocation.arm, invocation.place
    program = _program(driver, invocation, Launch([], {}, ""))
    driver.require(invocation)
    login = driver.login(arm, invocation.route)
    launch = driver.launch(invocation)
    words = program[1:] if driver.program else program  # A known agent is told by its version.
    named = [*words, *place.expand(arm.args), *driver.files(invocation)]
    facts = AgentFacts(
        name=arm.agent,
        variables=tuple(sorted({*login, *named_variables(arm.env)})),
        sha256=await asyncio.to_thread(place.hashes, named),
        tools=invocation.tools,
        gateway=invocation.route.base_url if is_gateway(invocation.route) else None,
    )
    if not driver.program:
        return facts
    found = place.outside(Path(program[0])).stat()
    build = digest([program, found.st_size, found.st_ctime_ns])[:16]
    if arm.facts.agent and arm.facts.agent.build == build:
        _versions[build] = arm.facts.agent.version
    if build not in _versions:
        env = _environment(driver, invocation, launch)
        _versions[build] = await _version(driver, program, place, env)
    return replace(facts, version=_versions[build], build=build)


async def _version(driver: Driver, program: list[str], place: Place, env: dict[str, str]) -> str:
    done = await place.run([*program, "--version"], env, timeout=START_SECONDS)
    said = done.stdout.decode(errors="replace").strip() or done.stderr
    if done.code != 0:
        raise InputError(
            f"{driver.title} does not run: {one_line(done.stderr or said, 400) or 'it gave no version'}",
            "It has a clean home and only the variables in the arm's `env`. "
            "If it is a version manager's shim, give the real program's path as `command`.",
        )
    return one_line(said, 80)


async def _polled(lines: AsyncIterator[bytes], seconds: float | None) -> AsyncGenerator[bytes]:
    """The lines, and an empty one after each `seconds` of silence."""
    if seconds is None:
        async for each in lines:
            yield each
        return
    while True:
        reading = asyncio.ensure_future(anext(lines, None))
        try:
            while not (await asyncio.wait([reading], timeout=seconds))[0]:
                yield b""
        finally:
            reading.cancel()
        line = reading.result()
        if line is None:
            return
        yield line


class Running:
    """An agent that has started up. However it ends, the events so far and its standard error are kept."""

    def __init__(self, process: Process, stream: AgentStream, max_turns: int | None) -> None:
        self._process = process
        self._lines = process.lines()
        self._stream = stream
        self._max_turns = max_turns
        self._stderr = ""
        self._too_long = False

    async def start_up(self) -> None:
        stream = self._stream
        if not stream.announces_itself:
            stream.ready()
        try:
            async with asyncio.timeout(START_SECONDS):
                while not stream.is_ready and (line := await anext(self._lines, None)) is not None:
                    stream.feed(line)
        except (TimeoutError, OutputTooLong):
            raise ProviderError(f"{stream.title} did not start within {START_SECONDS} s.") from None

    async def follow(self) -> None:
        stream = self._stream
        try:
            async with aclosing(_polled(self._lines, stream.poll_s)) as lines:
                async for line in lines:
                    stream.feed(line)
                    if self._max_turns and stream.has_used(self._max_turns):
                        stream.out_of_turns = True
                        return
                    if stream.wait_s:
                        await self._wait(stream.wait_s)
                        stream.wait_s = 0
            await self._process.wait()
        except OutputTooLong:
            self._too_long = True

    async def _wait(self, seconds: float) -> None:
        """The agent sleeps before a retry. The clock stops for as long."""
        stream = self._stream
        if seconds > LONGEST_WAIT_S:
            cause = f"{stream.title} was told to wait {seconds / 60:,.0f} minutes."
            raise FatalError(cause, "Try again after that.")
        with stream.session.waiting("rate_limit" if stream.rate_limited else "retry"):
            await asyncio.sleep(seconds)

    def close(self) -> None:
        self._stream.close(self._process.code)
        self._stderr = self._process.take_stderr()
        if self._stderr:
            self._stream.session.emit(Note("stderr", self._stderr))

    def ending(self) -> Ended:
        stream, code = self._stream, self._process.code
        if self._too_long:
            most = limits.STREAM_BYTES // limits.MIB
            cause = f"{stream.title} went over the limit of {most} MiB of output."
            stream.session.emit(Note("flag", cause))
            return Ended("done", reason=cause)
        if stream.out_of_turns:
            return Ended("turn_limit", reason=f"Still calling tools after {stream.turns} turns.")
        if stream.error:
            raise stream.error
        if stream.answer is not None:
            return Ended("done", stream.place.relative(stream.answer).strip())
        said = f": {one_line(self._stderr[-500:], 500).rstrip('.')}." if self._stderr else "."
        if not stream.is_ready:
            fix = "Check the arm's `args`, and that the agent is a recent version."
            raise FatalError(f"{stream.title} ended with code {code} before it began{said}", fix)
        stream.session.emit(Note("flag", f"{stream.title} ended with code {code} and no answer."))
        raise ProviderError(f"{stream.title} ended with code {code}{said}")


@asynccontextmanager
async def start_agent(
    driver: Driver, invocation: Invocation, stream: AgentStream, watch: Watch | None = None
) -> AsyncIterator[Running]:
    """Within the block, `follow` it. After the block no process is left, and its `ending` is known."""
    launch = driver.launch(invocation)
    passed = invocation.place.expand(invocation.arm.args, **launch.values)
    command = [*_program(driver, invocation, launch), *launch.arguments, *passed]
    env = _environment(driver, invocation, launch)
    if watch:
        stream.on_shell = watch.see
        env["PATH"] = watch.on_path(env["PATH"], everything=not driver.program)
    env |= blocking(invocation.arm.block, invocation.place, env)
    place = invocation.place.showing(driver.files(invocation))
    place = await without_blocked(invocation.arm.block, place, env["PATH"])
    running = None
    try:
        async with place.start(command, env) as process:
            running = Running(process, stream, invocation.arm.max_turns)
            process.feed(storable(launch.stdin).encode())
            await running.start_up()
            yield running
    finally:
        if running:
            running.close()
        if watch:
            watch.finish()
