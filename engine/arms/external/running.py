"""One start of an agent, from its command line to its answer."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from armlab.engine.arms.external.driver import Driver, Job, Launch
from armlab.engine.arms.external.forbid import Watch
from armlab.engine.arms.external.transcript import Transcript
from armlab.engine.config.manifest import digest
from armlab.engine.core import limits
from armlab.engine.core.errors import FatalError, InputError, ProviderError
from armlab.engine.core.events import Ended, Note
from armlab.engine.core.processes import OutputTooLong, Process, named_variables, run_command, start_process
from armlab.engine.core.text import one_line
from armlab.engine.models.asking import LONGEST_WAIT_S

START_SECONDS = 180


def _environment(driver: Driver, job: Job, launch: Launch) -> dict[str, str]:
    """The arm's own variables come last, so that it can undo any of armlab's."""
    env = launch.env | driver.login(job.spec, job.route) | job.place.env
    if any(name.upper().endswith("_PROXY") for name in env):  # The bridge is on loopback.
        spared = ",".join(filter(None, [env.get("NO_PROXY") or env.get("no_proxy"), "127.0.0.1"]))
        env |= {"NO_PROXY": spared, "no_proxy": spared}
    return env


def _program(driver: Driver, job: Job, launch: Launch) -> list[str]:
    try:
        return job.place.command(driver.command(job.spec), driver.title, job.place.env, **launch.values)
    except InputError:
        if job.spec.command:
            raise
        fix = f"Install it with `{driver.install}`, or give its path as the arm's `command`."
        raise InputError(
            f"{driver.title} is not installed: there is no `{driver.program}` on the PATH.", fix
        ) from None


_versions: dict[str, str] = {}  # by build: an agent takes seconds to say its version


async def examine(driver: Driver, job: Job, recorded: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Facts of the agent. Raises InputError if its program, a helper or its login is missing."""
    program = _program(driver, job, Launch([], {}, ""))
    driver.require(job)
    login = driver.login(job.spec, job.route)
    launch = driver.launch(job)
    named = [*program[bool(driver.program) :], *job.place.expand(job.spec.args), *driver.files(job)]
    facts: dict[str, Any] = {
        "name": job.spec.agent,
        "variables": sorted({*login, *named_variables(job.spec.env)}),
        "sha256": await asyncio.to_thread(job.place.hashes, named),
    }
    if not driver.program:
        return facts
    found = Path(program[0]).stat()
    build = digest([program, found.st_size, found.st_ctime_ns])[:16]
    if recorded and recorded.get("build") == build:
        _versions[build] = recorded["version"]
    if build not in _versions:
        _versions[build] = await _version(
            driver, program, job.place.corpus, _environment(driver, job, launch)
        )
    return facts | {"version": _versions[build], "build": build}


async def _version(driver: Driver, program: list[str], folder: Path, env: dict[str, str]) -> str:
    done = await run_command([*program, "--version"], cwd=folder, env=env, timeout=START_SECONDS)
    said = done.stdout.decode(errors="replace").strip() or done.stderr
    if done.code != 0:
        raise InputError(
            f"{driver.title} does not run: {one_line(done.stderr or said, 400) or 'it gave no version'}",
            "It has a clean home and only the variables in the arm's `env`. "
            "If it is a version manager's shim, give the real program's path as `command`.",
        )
    return one_line(said, 80)


class Running:
    """An agent that has started up. However it ends, the events so far and its standard error are kept."""

    def __init__(self, process: Process, transcript: Transcript, max_turns: int | None) -> None:
        self._process = process
        self._lines = process.lines()
        self._transcript = transcript
        self._max_turns = max_turns
        self._stderr = ""
        self._too_long = False

    async def start_up(self) -> None:
        transcript = self._transcript
        if not transcript.announces_itself:
            transcript.ready()
        try:
            async with asyncio.timeout(START_SECONDS):
                while not transcript.is_ready and (line := await anext(self._lines, None)) is not None:
                    transcript.feed(line)
        except (TimeoutError, OutputTooLong):
            raise ProviderError(f"{transcript.title} did not start within {START_SECONDS} s.") from None

    async def follow(self) -> None:
        transcript = self._transcript
        try:
            async for line in self._lines:
                transcript.feed(line)
                if self._max_turns and transcript.has_used(self._max_turns):
                    transcript.out_of_turns = True
                    return
                if transcript.wait_s:
                    await self._wait(transcript.wait_s)
                    transcript.wait_s = 0
            await self._process.wait()
        except OutputTooLong:
            self._too_long = True

    async def _wait(self, seconds: float) -> None:
        """The agent sleeps before a retry. The clock stops for as long."""
        transcript = self._transcript
        if seconds > LONGEST_WAIT_S:
            cause = f"{transcript.title} was told to wait {seconds / 60:,.0f} minutes."
            raise FatalError(cause, "Try again after that.")
        with transcript.session.waiting("rate_limit" if transcript.rate_limited else "retry"):
            await asyncio.sleep(seconds)

    def close(self) -> None:
        self._transcript.close(self._process.code)
        self._stderr = self._process.take_stderr()
        if self._stderr:
            self._transcript.session.emit(Note("stderr", self._stderr))

    def ending(self) -> Ended:
        transcript, code = self._transcript, self._process.code
        if self._too_long:
            most = limits.STREAM_BYTES // limits.MIB
            cause = f"{transcript.title} went over the limit of {most} MiB of output."
            transcript.session.emit(Note("flag", cause))
            return Ended("done", reason=cause)
        if transcript.out_of_turns:
            return Ended("turn_limit", reason=f"Still calling tools after {transcript.turns} turns.")
        if transcript.error:
            raise transcript.error
        if transcript.answer is not None:
            return Ended("done", transcript.place.relative(transcript.answer).strip())
        said = f": {one_line(self._stderr[-500:], 500).rstrip('.')}." if self._stderr else "."
        if not transcript.is_ready:
            fix = "Check the arm's `args`, and that the agent is a recent version."
            raise FatalError(f"{transcript.title} ended with code {code} before it began{said}", fix)
        transcript.session.emit(Note("flag", f"{transcript.title} ended with code {code} and no answer."))
        raise ProviderError(f"{transcript.title} ended with code {code}{said}")


@asynccontextmanager
async def start_agent(
    driver: Driver, job: Job, transcript: Transcript, watch: Watch | None = None
) -> AsyncIterator[Running]:
    """Within the block, `follow` it. After the block no process is left, and its `ending` is known."""
    launch = driver.launch(job)
    passed = job.place.expand(job.spec.args, **launch.values)
    command = [*_program(driver, job, launch), *launch.arguments, *passed]
    env = _environment(driver, job, launch)
    if watch:
        transcript.on_shell = watch.see
        env["PATH"] = watch.on_path(env["PATH"], everything=not driver.program)
    running = None
    try:
        async with start_process(command, cwd=job.place.corpus, env=env) as process:
            running = Running(process, transcript, job.spec.max_turns)
            process.feed(launch.stdin.encode())
            await running.start_up()
            yield running
    finally:
        if running:
            running.close()
        if watch:
            watch.finish()
