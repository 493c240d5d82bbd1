"""Four Dask workers against one, on paced sessions, and the CPU that the runner spends on each session.

    python -m bench.cluster

A session is two turns, one tool call and 200 chunks, and streams for two seconds. Times are those of the
whole command. Everything runs on this machine.
"""

import os
import subprocess
import tempfile
import time
from pathlib import Path

from tests.support.cluster import DaskCluster
from tests.support.lab import ARMLAB, write_set
from tests.support.scripted import scripted_process

SLOTS, TASKS = 2, 48
SCRIPT = ("--chunks", 200, "--rate", 100, "--call", "read", '{"path": "src/retry.py"}')


def run(folder, url, cluster, tasks):
    """Seconds on the clock, and of the runner's CPU."""
    chosen = ",".join(f"1.{number}" for number in range(1, tasks + 1))
    command = [*ARMLAB, "run", "demo", "--tasks", chosen, "--model", "openai/scripted", "--base-url", url]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    env = os.environ | {"ARMLAB_HOME": str(folder / "home")}
    started = time.monotonic()
    process = subprocess.Popen([*command, "--cluster", cluster.address], cwd=folder, env=env, **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.monotonic() - started, usage.ru_utime + usage.ru_stime


def main():
    with tempfile.TemporaryDirectory() as name, scripted_process(*SCRIPT) as url:
        folder, times = Path(name), []
        write_set(folder, tasks=TASKS)
        with DaskCluster(folder) as cluster:
            for names in (["a"], ["b", "c", "d"]):
                cluster.add_workers(*names, threads=SLOTS)
                run(folder, url, cluster, 1)  # Each worker imports armlab.
                wall, cpu = run(folder, url, cluster, TASKS)
                times.append(wall)
                print(
                    f"{len(cluster.workers)} × {SLOTS} slots: {2 * TASKS} sessions in {wall:.1f} s",
                    flush=True,
                )
            _, to_start = run(folder, url, cluster, 1)
    print(f"Four workers are {times[0] / times[1]:.2f} times as fast; the target is 3.4.")
    print(f"The runner used {(cpu - to_start) / (2 * TASKS - 2) * 1000:.0f} ms of CPU for each session.")
    raise SystemExit(times[0] / times[1] < 3.4)


if __name__ == "__main__":
    main()
