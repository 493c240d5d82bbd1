import asyncio
import subprocess

from armlab.engine.grading.queue import GradingQueue
from tests.support.faults import KINDS, Harness
from tests.support.forked import Forker
from tests.support.lab import ARMLAB, model_flags, wait_for, write_set


def test_kills_moves_and_suspensions_lose_and_double_nothing(tmp_path, server):
    with Forker() as forker:
        harness = Harness(tmp_path, server, forker, seed=1)
        asyncio.run(harness.prepare(tasks=100))
        for kind in KINDS:
            harness.strike(kind)
        sessions = harness.finish()
    assert any(session.attempt > 1 for session in sessions)
    assert harness.keys


def test_two_runs_and_a_grader_share_a_store(tmp_path, store, server):
    command = [*ARMLAB, "run", write_set(tmp_path, tasks=20), "--parallel", "4", *model_flags(server)]
    runners = [
        subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) for _ in range(2)
    ]
    queue = GradingQueue(store, wait_for(store.runs.newest)[0].id)
    while queue.done < 40:
        wait_for(lambda: queue.refresh() or queue.current)
        queue.rule("correct")
    assert [runner.wait() for runner in runners] == [0, 0]
    assert [(run.status, run.finished) for run in store.runs.newest()] == [("done", 40)] * 2
