"""What armlab itself costs, beside Inspect AI against the same instant loopback server.

    uv venv /tmp/inspect && uv pip install -p /tmp/inspect inspect-ai openai
    uv run python -m bench.overhead --inspect /tmp/inspect/bin/inspect

A session is two turns, one tool call and 200 chunks. Each figure is for the whole command.
"""

import argparse
import os
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from tests.support.lab import write_set
from tests.support.scripted import scripted_process

CHUNKS = 200
SCRIPT = ("--chunks", CHUNKS, "--call", "read", '{"path": "src/retry.py"}')
ARMLAB = str(Path(sys.executable).with_name("armlab"))
INSPECT_TASK = '''
from pathlib import Path
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.solver import generate, system_message, use_tools
from inspect_ai.tool import tool

@tool
def read():
    async def execute(path: str) -> str:
        """Read a file.

        Args:
            path: The file.
        """
        return Path("demo/corpus", path).read_text()
    return execute

@task
def demo(n: int):
    samples = [Sample(input=f"How many attempts does client {i} make?", target="3") for i in range(n)]
    return Task(dataset=samples, solver=[system_message("Cite."), use_tools(read()), generate()])
'''


@dataclass
class Cost:
    wall: float
    cpu: float
    megabytes: float


def cost_of(command, folder, env=None):
    started = time.monotonic()
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), **(env or {})}
    process = subprocess.Popen(
        map(str, command), cwd=folder, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, f"{command} failed"
    return Cost(time.monotonic() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def armlab_cost(url, sessions, parallel=16):
    """The command's cost, and the time from the first session's start to the last one's end."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        command = [ARMLAB, "run", write_set(folder, tasks=sessions // 2), "--parallel", parallel]
        cost = cost_of([*command, "--model", "openai/scripted", "--base-url", url], folder)
        query = "select count(*), max(ended_at) - min(started_at) from sessions where status = 'done'"
        with closing(sqlite3.connect(folder / "store.sqlite")) as store:
            done, span = store.execute(query).fetchone()
        assert done == sessions
        return cost, span


def inspect_cost(inspect, url, sessions):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_set(folder)
        (folder / "task.py").write_text(INSPECT_TASK)
        command = [inspect, "eval", "task.py", "-T", f"n={sessions}", "--model", "openai-api/mock/scripted"]
        command += ["-M", "stream=true", "--max-connections", 16, "--max-samples", 16, "--display", "none"]
        cost = cost_of(command, folder, {"MOCK_BASE_URL": url, "MOCK_API_KEY": "none"})
        listed = subprocess.check_output([inspect, "log", "list", "--status", "success"], cwd=folder)
        assert listed.strip(), "Inspect's run did not succeed"
        return cost


def help_seconds(program):
    with tempfile.TemporaryDirectory() as folder:
        return statistics.median(cost_of([program, "--help"], folder).wall for _ in range(5))


def show(what, ours, theirs, unit, target):
    ratio = ours / theirs
    verdict = "met" if ratio <= target else "MISSED"
    print(f"{what:<52} {ours:8.2f} / {theirs:8.2f} {unit:<3} = {ratio:5.3f}  (at most {target}: {verdict})")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--inspect", help="Inspect AI's command; without it, only armlab's own ratios")
    inspect = parser.parse_args().inspect
    with scripted_process(*SCRIPT) as url:
        small, _ = armlab_cost(url, 1000)
        if inspect:
            peer = inspect_cost(inspect, url, 1000)
            # Seconds for 1,000 sessions are milliseconds for one.
            show("CPU a session, against Inspect", small.cpu, peer.cpu, "ms", 0.12)
            show("peak memory at 1,000 sessions, against Inspect", small.megabytes, peer.megabytes, "MB", 0.6)
            show("--help, against Inspect", help_seconds(ARMLAB), help_seconds(inspect), "s", 0.1)
        large, _ = armlab_cost(url, 10_000)
        show("peak memory at 10,000 sessions, against 1,000", large.megabytes, small.megabytes, "MB", 1.3)
        show("CPU at 10,000 sessions, against 1,000", large.cpu, small.cpu, "s", 10)
        show("time at 10,000 sessions, against 1,000", large.wall, small.wall, "s", 10)
    with scripted_process(*SCRIPT, "--rate", 50) as url:
        _, alone = armlab_cost(url, 2, parallel=2)
        _, span = armlab_cost(url, 128, parallel=128)
        show("128 at once, 50 chunks a second, against the ideal", span, CHUNKS / 50, "s", 1.25)
        print(f"(two at once take {alone:.2f} s)")


if __name__ == "__main__":
    main()
