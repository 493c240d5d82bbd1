"""The long form of the fault harness: `uv run python -m bench.faults [--kills 200] [--seed 0]`."""

import argparse
import asyncio
import os
import tempfile
from collections import Counter
from pathlib import Path

from tests.support.faults import KINDS, Harness
from tests.support.scripted import ScriptedServer

KILLS_A_RUN = 20


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    kills, totals = Counter(), Counter()
    for done in range(0, options.kills, KILLS_A_RUN):
        with tempfile.TemporaryDirectory() as folder, ScriptedServer(keep=False) as server:
            os.environ["ARMLAB_HOME"] = str(Path(folder, "home"))
            harness = Harness(Path(folder), server, options.seed + done)
            asyncio.run(harness.prepare(tasks=80))
            for _ in range(min(KILLS_A_RUN, options.kills - done)):
                harness.strike(harness.random.choice(KINDS))
            sessions = harness.finish()["sessions"]
            kills += harness.kills
            totals += Counter(
                sessions=len(sessions),
                attempts_cut_off=sum(session["attempt"] - 1 for session in sessions),
                grades=sum(session["grade"] is not None for session in sessions),
            )
        print(f"{kills.total()} kills, nothing lost: {dict(kills)}; {dict(totals)}", flush=True)


if __name__ == "__main__":
    main()
