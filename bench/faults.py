"""The long form of the fault harness: `uv run python -m bench.faults [--kills 1000] [--seed 0]`."""

import argparse
import asyncio
import os
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path

from tests.support.faults import DEADLINE, KILLS, KINDS, Harness
from tests.support.forked import Forker
from tests.support.scripted import ScriptedServer

KILLS_A_RUN = 50
WEIGHTS = (4, 3, 2, 1, 1)  # of KILLS. Drawing the lab costs the most.


def one_run(seed, kills):
    """Beside its kills, the run's store is moved once and deleted once, and it sleeps past its deadline."""
    with tempfile.TemporaryDirectory() as folder, ScriptedServer() as server, Forker() as forker:
        os.environ["ARMLAB_HOME"] = str(Path(folder, "home"))
        harness = Harness(Path(folder), server, forker, seed, asleep=DEADLINE + 0.5)
        asyncio.run(harness.prepare(tasks=50 + 5 * kills))
        kinds = [*harness.random.choices(KILLS, WEIGHTS, k=kills - 1), *KINDS[len(KILLS) :]]
        harness.random.shuffle(kinds)
        for kind in ("runner", *kinds):  # The lab needs an answer to grade.
            harness.strike(kind)
        sessions = harness.finish()
    return harness.faults, Counter(
        sessions=len(sessions),
        attempts_cut_off=sum(session.attempt - 1 for session in sessions),
        grades=sum(session.grade is not None for session in sessions),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=2, help="Runs at once, since each mostly waits.")
    options = parser.parse_args()
    starts = range(0, options.kills, KILLS_A_RUN)
    seeds = [options.seed + start for start in starts]
    sizes = [min(KILLS_A_RUN, options.kills - start) for start in starts]
    faults, totals, began = Counter(), Counter(), time.monotonic()
    with ProcessPoolExecutor(options.jobs) as pool:
        for run in as_completed(pool.submit(one_run, *each) for each in zip(seeds, sizes, strict=True)):
            if run.exception():
                print(f"A run failed: {run.exception()!r}", flush=True)
                pool.shutdown(cancel_futures=True)
            struck, counted = run.result()
            faults += struck
            totals += counted
            kills = sum(faults[kind] for kind in KILLS)
            print(f"{kills} kills, nothing lost: {dict(faults)}; {dict(totals)}", flush=True)
    cpu = sum(os.times()[:4])
    print(f"{time.monotonic() - began:.0f} s, and {cpu / options.kills:.2f} s of CPU for each kill")


if __name__ == "__main__":
    main()
