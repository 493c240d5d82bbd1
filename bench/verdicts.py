"""How often a verdict is false and an interval misses, in seeded simulations.

    python -m bench.verdicts [--runs 4000]

The tests run the same simulations with fewer runs.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from armlab.engine.stats.paired import Scale, estimate

TASKS, REPETITIONS = (6, 15, 100), (1, 10)


class World(NamedTuple):
    """`draw(random, tasks, repetitions, effect)` gives both arms' values, a row for each task."""

    draw: Callable
    scale: Scale
    none: float  # the true effect, when there is none and when there is one
    some: float


def draw_grades(random, tasks, repetitions, effect):
    """Most tasks are easy or hard for both arms. Even with no effect, each arm suits some tasks better."""
    # Raising this share of the wrong halves to right adds `effect`, since the mean score is 0.5.
    mended = 2 * effect
    chance = random.beta(0.25, 0.25, tasks)
    arms = []
    for gain in (0.0, mended):
        own = np.where(random.random(tasks) < 0.15, random.beta(0.25, 0.25, tasks), chance)
        own = np.where(random.random(tasks) < gain, 1.0, own)
        arms.append(random.binomial(2, own[:, None], (tasks, repetitions)) / 2)
    return arms


def draw_tokens(random, tasks, repetitions, effect):
    """Log-normal counts over tasks of very different sizes; one session in twenty runs away tenfold."""
    size = random.lognormal(9, 1.2, (tasks, 1))
    arms = []
    for ratio in (1.0, effect):
        runaway = np.where(random.random((tasks, repetitions)) < 0.05, 10, 1)
        own = random.lognormal(0, 0.3, (tasks, 1))
        arms.append(np.ceil(ratio * size * own * runaway * random.lognormal(0, 0.5, (tasks, repetitions))))
    return arms


WORLDS = {
    "grades": World(draw_grades, "difference", 0.0, 0.15),
    "tokens": World(draw_tokens, "ratio", 1.0, 0.7),
}


@dataclass
class Tally:
    runs: int = 0
    verdicts: int = 0
    intervals: int = 0
    misses: int = 0  # intervals that exclude the truth
    ties: float = 0.0  # the share of tasks


def simulate(name, tasks, repetitions, effect, runs):
    world, tally = WORLDS[name], Tally(runs)
    random = np.random.default_rng([tasks, repetitions, round(effect * 100)])
    for _ in range(runs):
        baseline, arm = (
            values.mean(axis=1).tolist() for values in world.draw(random, tasks, repetitions, effect)
        )
        result = estimate(baseline, arm, world.scale)
        tally.verdicts += result.verdict("higher", result.p) in ("better", "worse")
        tally.ties += (1 - result.differing / tasks) / runs
        if result.low is not None:
            tally.intervals += 1
            tally.misses += not result.low - 1e-9 <= effect <= result.high + 1e-9
    return tally


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=4000)
    runs = parser.parse_args().runs

    def coverage(tally):
        covered = f"{1 - tally.misses / tally.intervals:.1%}" if tally.intervals else "–"
        return f"{covered} of {tally.intervals:,}"

    print("| Values | Tasks | Reps | Tied | False verdicts | Covered, no effect | Covered, effect | Found |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for name, world in WORLDS.items():
        for tasks in TASKS:
            for repetitions in REPETITIONS:
                null, real = (simulate(name, tasks, repetitions, e, runs) for e in (world.none, world.some))
                print(
                    f"| {name} | {tasks} | {repetitions} | {null.ties:.0%} | {null.verdicts / runs:.1%} "
                    f"| {coverage(null)} | {coverage(real)} | {real.verdicts / runs:.0%} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
