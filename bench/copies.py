"""What a session on Django 5.2.5 spends on its copy: an overlay in the sandbox, and a plain copy.

A session appends one line to one file. Its time runs from asking for the copy to having removed it, and so
holds starting the command. With --edit it also holds the git repository and taking the patch.
"""

import argparse
import asyncio
import statistics
import subprocess
import time
from contextlib import aclosing
from pathlib import Path

from armlab.engine.core.arms import ExternalArm
from armlab.engine.core.events import Changed
from armlab.engine.core.job import Job
from armlab.engine.corpus.folder_snapshot import take_snapshot
from armlab.engine.running.executor import Executor
from armlab.engine.workspace.context import RunContext
from armlab.engine.workspace.sandbox import Sandbox
from bench.retrieval_data import fetch

TARGET = 0.1


async def session(executor, job):
    """Its seconds, and the megabytes of its own on disk."""
    events = []
    started = time.monotonic()
    async with executor.run(job, events.append) as (ended, _):
        paused = time.monotonic()
        root = Path(ended.answer).parent
        used = subprocess.run(["du", "-sk", root], capture_output=True, check=False).stdout.split()[0]
        started += time.monotonic() - paused
    patch = "".join(event.patch for event in events if isinstance(event, Changed))
    assert not job.base or (patch.count("diff --git") == 1 and "+# edited" in patch)
    return time.monotonic() - started, int(used) * 1024 / 1e6


async def main(rounds, edit):
    folder = fetch("pypi django==5.2.5")
    snapshot, _ = take_snapshot(folder)
    script = "echo '# edited' >> django/db/models/query.py; pwd"
    arm = ExternalArm(name="a", agent="command", command=("sh", "-c", script), folder=str(folder))
    job = Job(
        arm=arm,
        prompt="",
        corpus="django",
        snapshot=snapshot.id,
        base=snapshot.id if edit else None,
        seed=0,
        deadline=60,
    )
    sandboxed = RunContext(sandbox=Sandbox.hiding([folder], []))
    async with (
        aclosing(Executor(RunContext(), lambda _: snapshot, 1)) as plain,
        aclosing(Executor(sandboxed, lambda _: snapshot, 1)) as overlaid,
    ):
        executors, once = {"plain": plain, "overlay": overlaid}, {}
        for name, executor in executors.items():
            started = time.monotonic()
            await executor.open(job)
            once[name] = time.monotonic() - started
        results = {name: [] for name in executors}
        for _ in range(rounds):
            for name, executor in executors.items():
                results[name].append(await session(executor, job))
    print(f"{len(snapshot.files):,} files; medians of {rounds} sessions")
    seconds = {}
    for name, rows in results.items():
        seconds[name], megabytes = map(statistics.median, zip(*rows, strict=True))
        print(
            f"{name:8} {seconds[name]:6.2f} s {megabytes:7.1f} MB, after {once[name]:.1f} s to open the arm"
        )
    print(f"{seconds['overlay'] / seconds['plain']:.3f} times the plain copy's time; the target is {TARGET}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--edit", action="store_true")
    asyncio.run(main(**vars(parser.parse_args())))
