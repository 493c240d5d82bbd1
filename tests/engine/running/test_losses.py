import asyncio
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

import armlab as api
from armlab.engine.core.errors import FatalError, StoreMoved
from armlab.engine.running.runner import execute
from armlab.engine.store.records import Grade
from armlab.engine.store.store import Store
from tests.support import mcp_server
from tests.support.lab import ARMLAB, create, model_flags, run_set, until, wait_for, write_set
from tests.support.scripted import Fail, Raw, Say, in_order

ONE = {"arms": ("baseline",), "tasks": ("1.1",)}
THREE_ARMS = '[arms.a]\n[arms.b]\nappend_system = "b"\n[arms.c]\nappend_system = "c"'


def statuses(store, run):
    return [session.status for session in store.sessions.of_run(run)]


def replace(path):
    path.with_name("new").touch()
    path.with_name("new").replace(path)


@pytest.mark.parametrize(
    "mishap",
    [
        lambda path: path.rename(path.parent.parent / "moved.sqlite"),
        lambda path: path.unlink(),
        lambda path: Path(f"{path}-wal").unlink(),
        lambda path: shutil.rmtree(path.parent),
        lambda path: path.parent.rename(path.parent.with_name("renamed")),
        replace,
    ],
)
async def test_a_store_that_vanishes_stops_the_run_and_is_saved(tmp_path, server, mishap):
    server.script = in_order(Say("Three."), Say("Three."), Say(gate=threading.Event()))
    with Store(tmp_path / "kept" / "store.sqlite") as store:
        run = await create(store, write_set(tmp_path), server)
        running = asyncio.create_task(execute(store, run))
        await until(lambda: server.count == 3)
        mishap(store.path)
        with pytest.raises(FatalError, match="moved or deleted") as stopped:
            await running
    assert server.count == 3
    server.script = "Three."
    for path in [re.search(r"--store (\S+)", stopped.value.fix)[1], *tmp_path.glob("moved.sqlite")]:
        with Store(path, create=False) as saved:
            assert statuses(saved, run) == ["done", "done", "interrupted", "pending"]
            assert (await execute(saved, run)).status == "done"


async def test_a_grade_is_not_taken_by_a_store_that_is_gone(tmp_path, store, server):
    session = store.sessions.of_run(await run_set(store, write_set(tmp_path), server))[0]
    store.path.unlink()
    with pytest.raises(StoreMoved, match="rescued"):
        store.grades.add(Grade(session=session.id, grader="ann", ruling="correct"))


@pytest.mark.parametrize("refused", [("1",), ("2",), ("1", "2"), ("2", "3", "4", "5")])
async def test_tasks_that_the_provider_refuses_let_the_others_finish(tmp_path, store, server, refused):
    def script(seen):
        number = re.search(r"client (\d)", str(seen.items))[1]
        return Fail(400, "against our policy") if number in refused else Say("Three.")

    server.script = script
    run = await run_set(store, write_set(tmp_path, tasks=6, arms=THREE_ARMS), server)
    if len(refused) > 1:
        await execute(store, run)
    failed = {session.task[2:] for session in store.sessions.of_run(run) if session.status != "done"}
    assert failed == set(refused)


SILENT = Say(gate=threading.Event())
LOOK = Say(calls=[("ls", {})])


@pytest.mark.parametrize(
    ("script", "status"),
    [
        (SILENT, "provider_error"),
        (Raw([b": waiting\n\n"], then="stall"), "provider_error"),
        ([LOOK, SILENT], "provider_error"),
        (Say(calls=[("ls", {})], delay=0.15), "timeout"),
        ([Say(calls=[("ls", {})], delay=0.5), SILENT], "timeout"),
        (Say(calls=[("ls", {})], then="stall"), "timeout"),
        (Say("word " * 99, chunks=99, rate=20), "timeout"),
    ],
)
async def test_a_silent_server_is_not_the_arms_result_and_slow_work_is(
    tmp_path, store, server, script, status
):
    server.script = script
    run = await run_set(store, write_set(tmp_path), server, deadline=0.8, **ONE)
    assert statuses(store, run) == [status]
    server.script = "Three."
    await execute(store, run)
    assert statuses(store, run) == ["done" if status == "provider_error" else "timeout"]


def test_a_session_that_slept_past_its_deadline_runs_again(tmp_path, store, server):
    server.script = in_order(Say("half an", then="stall"), Say("Three."))
    command = [*ARMLAB, "run", write_set(tmp_path, tasks=1), "--deadline", "2", *model_flags(server)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        wait_for(lambda: server.count)
        process.send_signal(signal.SIGSTOP)
        time.sleep(2.1)
        process.send_signal(signal.SIGCONT)
        said = process.stderr.read()
    assert (process.returncode, "machine slept" in said) == (3, True)
    assert [(each.status, each.attempt) for each in api.resume().sessions] == [("done", 2), ("done", 1)]


def test_a_tool_that_blocks_the_runner_is_no_suspension(tmp_path, server):
    async def stuck() -> str:
        """Blocks."""
        time.sleep(1.5)
        return "late"

    server.script = Say(calls=[("stuck", {})])
    chosen = api.load_set(write_set(tmp_path, tasks=1)).with_arm("slow", tools=[stuck])
    report = api.run(chosen, arms=["slow"], model="openai/scripted", base_url=server.url, deadline=1)
    assert [session.status for session in report.sessions] == ["timeout"]


async def test_a_slot_commits_its_session_before_it_starts_another(tmp_path, store, server):
    run = await create(store, write_set(tmp_path, tasks=10), server)
    stored = []
    server.script = lambda seen: stored.append(store.runs.get(run).finished) or Say("Three.")
    await execute(store, run)
    assert stored == list(range(20))


@pytest.mark.parametrize("can_be_raised", [True, False])
def test_the_limit_on_open_files_is_raised_or_named(tmp_path, server, can_be_raised):
    gate = threading.Event()
    server.script = lambda seen: (server.active == 8 and gate.set()) or Say("Three.", gate=gate)
    arms = f'[arms.a]\nmcp.toy = {{ command = "{sys.executable}", args = ["{mcp_server.__file__}"] }}'
    command = [*ARMLAB, "run", write_set(tmp_path, tasks=8, arms=arms), "--trust", "--parallel", "8"]
    limit = "ulimit -Sn 56" if can_be_raised else "ulimit -n 56"
    limited = ["sh", "-c", f'{limit}; exec "$@"', "sh"]
    ran = subprocess.run(
        [*limited, *command, *model_flags(server)], capture_output=True, text=True, check=False
    )
    if not can_be_raised:
        assert (ran.returncode, "the limit is 56" in ran.stderr, server.count) == (3, True, 0)
        gate.set()
        advice = re.search(r"go on with (--parallel \d+)", ran.stderr)[1].split()
        ran = subprocess.run([*limited, *ARMLAB, "resume", "last", *advice], capture_output=True, check=False)
    assert ran.returncode == 0, ran.stderr
