"""One start of an agent, from its command line to its answer."""

import asyncio
from collections.abc import AsyncIterator

from armlab.engine.arms.external.driver import Driver, Job, Launch
from armlab.engine.arms.external.forbid import Watch
from armlab.engine.arms.external.transcript import Transcript
from armlab.engine.core import limits
from armlab.engine.core.errors import FatalError, InputError, ProviderError
from armlab.engine.core.events import Ended, Note
from armlab.engine.core.processes import OutputTooLong, Process, named_variables, run_command, start_process
from armlab.engine.core.text import one_line
from armlab.engine.models.asking import LONGEST_WAIT_S
from armlab.engine.tools.workspace import off_the_clock

START_SECONDS = 180


def _environment(driver: Driver, job: Job, launch: Launch) -> dict[str, str]:
    """The arm's own variables come last, so that it can undo any of armlab's."""
    env = job.place.env
    env = launch.env | driver.login(job.spec, job.route) | env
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


async def examine(driver: Driver, job: Job) -> dict[str, object]:
    """Facts of the agent. Raises InputError if its program, a helper or its login is missing."""
    program = _program(driver, job, Launch([], {}, ""))
    driver.require(job)
    login = driver.login(job.spec, job.route)
    launch = driver.launch(job)
    named = [*program[bool(driver.program) :], *job.place.expand(job.spec.args), *driver.files(job)]
    facts: dict[str, object] = {
        "name": job.spec.agent,
        "variables": sorted({*login, *named_variables(job.spec.env)}),
        "sha256": await asyncio.to_thread(job.place.hashes, named),
    }
    if not driver.program:
        return facts
    env = _environment(driver, job, launch)
    done = await run_command([*program, "--version"], cwd=job.place.corpus, env=env, timeout=START_SECONDS)
    said = done.stdout.decode(errors="replace").strip() or done.stderr
    if done.code != 0:
        raise InputError(
            f"{driver.title} does not run: {one_line(done.stderr or said, 400) or 'it gave no version'}",
            "It has a clean home and only the variables in the arm's `env`. "
            "If it is a version manager's shim, give the real program's path as `command`.",
        )
    return facts | {"version": one_line(said, 80)}


async def _follow(lines: AsyncIterator[bytes], transcript: Transcript, max_turns: int | None) -> None:
    session = transcript.session
    if transcript.announces_itself:
        with session.waiting("startup"):
            try:
                async with asyncio.timeout(START_SECONDS):
                    while not transcript.is_ready and (line := await anext(lines, None)) is not None:
                        transcript.feed(line)
            except TimeoutError:
                raise ProviderError(f"{transcript.title} did not start within {START_SECONDS} s.") from None
    else:
        transcript.ready()
    async for line in lines:
        transcript.feed(line)
        if max_turns and transcript.has_used(max_turns):
            transcript.out_of_turns = True
            return
        if transcript.wait and transcript.wait.wait_s:
            if transcript.wait.wait_s > LONGEST_WAIT_S:
                minutes = f"{transcript.wait.wait_s / 60:,.0f}"
                raise FatalError(
                    f"{transcript.title} was told to wait {minutes} minutes.", "Try again after that."
                )
            with session.waiting("rate_limit" if transcript.rate_limited else "retry"):
                await asyncio.sleep(transcript.wait.wait_s)  # The agent is asleep for as long.
        transcript.wait = None


async def run_agent(driver: Driver, job: Job, transcript: Transcript, watch: Watch | None = None) -> Ended:
    """However it ends, the events so far and its standard error are kept, and no process is left."""
    session, launch = transcript.session, driver.launch(job)
    command = [
        *_program(driver, job, launch),
        *launch.arguments,
        *job.place.expand(job.spec.args, **launch.values),
    ]
    env = _environment(driver, job, launch)
    if watch:
        transcript.on_shell = watch.see
        env["PATH"] = watch.on_path(env["PATH"], everything=not driver.program)
    process: Process | None = None
    stderr = ""
    try:
        async with off_the_clock(session, start_process(command, cwd=job.place.corpus, env=env)) as process:
            process.feed(launch.stdin.encode())
            await _follow(process.lines(), transcript, job.spec.max_turns)
            if not transcript.out_of_turns:
                await process.wait()
    except OutputTooLong:
        cause = f"{driver.title} went over the limit of {limits.STREAM_BYTES // limits.MIB} MiB of output."
        session.emit(Note("flag", cause))
        return Ended("done", reason=cause)
    finally:
        if process:
            transcript.close(process.code)
            if stderr := process.take_stderr():
                session.emit(Note("stderr", stderr))
        if watch:
            watch.finish()
    return _ending(transcript, process.code, stderr)


def _ending(transcript: Transcript, code: int | None, stderr: str) -> Ended:
    if transcript.out_of_turns:
        return Ended("turn_limit", reason=f"Still calling tools after {transcript.turns} turns.")
    if transcript.error:
        raise transcript.error
    if transcript.answer is not None:
        return Ended("done", transcript.place.relative(transcript.answer).strip())
    said = f": {one_line(stderr[-500:], 500)}" if stderr else "."
    if not transcript.is_ready:
        fix = "Check the arm's `args`, and that the agent is a recent version."
        raise FatalError(f"{transcript.title} ended with code {code} before it began{said}", fix)
    transcript.session.emit(Note("flag", f"{transcript.title} ended with code {code} and no answer."))
    raise ProviderError(f"{transcript.title} ended with code {code}{said}")
