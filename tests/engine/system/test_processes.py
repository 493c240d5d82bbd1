import asyncio
import subprocess
import sys

import psutil
import pytest

from armlab.engine.core import limits
from armlab.engine.core.errors import InputError
from armlab.engine.system.processes import OutputTooLong, run_command, start_process
from tests.support.lab import wait_for
from tests.support.programs import is_alive

# Prints the ids of itself, of a child that ignores SIGTERM, and of an orphan in a session of its own.
STUBBORN = "trap '' TERM; sleep 600 & echo $$ $! $(setsid sleep 600 >/dev/null 2>&1 & echo $!); wait"
linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux can adopt orphans")


async def test_input_output_and_code(tmp_path):
    done = await run_command(["sh", "-c", "cat; echo no >&2; exit 3"], cwd=tmp_path, stdin=b"hi")
    assert (done.code, done.stdout, done.stderr) == (3, b"hi", "no")


@linux
async def test_a_cancel_ends_all_that_the_command_started(tmp_path):
    started = asyncio.Queue()

    async def work():
        async with start_process(["sh", "-c", STUBBORN], cwd=tmp_path) as process:
            started.put_nowait(await process.stdout.readline())
            await process.wait()

    task = asyncio.create_task(work())
    pids = [int(pid) for pid in (await started.get()).split()]
    assert len(pids) == 3 and all(map(is_alive, pids))
    task.cancel()
    await asyncio.wait([task])
    assert not any(map(is_alive, pids))


@linux
def test_nothing_outlives_a_killed_armlab():
    script = f"""if True:
        import asyncio, pathlib
        from armlab.engine.system.processes import start_process
        async def main():
            async with start_process(["sh", "-c", {STUBBORN!r}], cwd=pathlib.Path()) as process:
                print((await process.stdout.readline()).decode(), flush=True)
                await process.wait()
        asyncio.run(main())"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as runner:
        pids = [int(pid) for pid in runner.stdout.readline().split()]
        runner.kill()
    assert len(pids) == 3
    wait_for(lambda: not any(map(is_alive, pids)))


async def test_a_child_that_holds_the_output_open_does_not_hold_up_the_end(tmp_path):
    done = await run_command(["sh", "-c", "sleep 600 & echo $!"], cwd=tmp_path)
    assert done.code == 0 and not is_alive(int(done.stdout))


@pytest.mark.parametrize("supervised", [True, False])
async def test_time_and_output_are_capped(tmp_path, supervised, monkeypatch):
    slow = await run_command(["sleep", "600"], cwd=tmp_path, timeout=0.05, supervised=supervised)
    monkeypatch.setattr(limits, "STREAM_BYTES", 4)
    endless = await run_command(["yes"], cwd=tmp_path, supervised=supervised)
    assert slow.code is None and not slow.cut and (endless.cut, endless.stdout) == (True, b"y\ny\n")


async def test_an_endless_line_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "STREAM_BYTES", 1000)
    async with start_process(["cat", "/dev/zero"], cwd=tmp_path) as process:
        with pytest.raises(OutputTooLong):
            await anext(process.lines())


async def test_a_missing_program_is_named(tmp_path):
    with pytest.raises(InputError, match="no-such-program"):
        await run_command(["no-such-program"], cwd=tmp_path)


async def test_a_cancel_while_it_starts_or_ends_leaves_no_child(tmp_path):
    command = ["sh", "-c", "sleep 600 & echo $! > pid.new; mv pid.new pid; wait"]
    running = asyncio.create_task(run_command(command, cwd=tmp_path))
    before = set(psutil.Process().children())
    while not set(psutil.Process().children()) - before:
        await asyncio.sleep(0)
    child = psutil.Process(int(wait_for(lambda: next(tmp_path.glob("pid"), None)).read_text()))
    while not running.done():
        running.cancel()
        await asyncio.sleep(0)
    assert running.cancelled() and not child.is_running()
