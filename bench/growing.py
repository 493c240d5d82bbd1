"""How often a comparison that is grown by reuse, look after look, ends in a false verdict.

python -m bench.growing [--runs 2000]
"""

import argparse

import numpy as np

from armlab.engine.stats.paired import estimate
from armlab.engine.stats.signflip import ALPHA
from bench.verdicts import WORLDS

LOOKS = (20, 30, 45, 70, 100)  # the tasks at each


def simulate(name, runs, looks=LOOKS):
    """With no true effect: the share of runs with a verdict by each look, p multiplied and then plain."""
    world, random = WORLDS[name], np.random.default_rng(17)
    found = np.zeros((2, runs, len(looks)), bool)
    for run in range(runs):
        baseline, arm = (values[:, 0].tolist() for values in world.draw(random, looks[-1], 1, world.none))
        for look, tasks in enumerate(looks):
            result = estimate(baseline[:tasks], arm[:tasks], world.scale)
            if result.p <= ALPHA:
                for row, times in enumerate((look + 1, 1)):
                    found[row, run, look] = result.verdict("higher", result.p * times) != "unclear"
    return np.logical_or.accumulate(found, axis=2).mean(axis=1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=2000)
    runs = parser.parse_args().runs
    print(
        "| Values | p |", " | ".join(f"By look {n} ({tasks} tasks)" for n, tasks in enumerate(LOOKS, 1)), "|"
    )
    print("|---|---|" + "--:|" * len(LOOKS))
    for name in WORLDS:
        for how, rates in zip(("multiplied", "left as it is"), simulate(name, runs), strict=True):
            print(f"| {name} | {how} |", " | ".join(f"{rate:.1%}" for rate in rates), "|", flush=True)


if __name__ == "__main__":
    main()
