"""How often a verdict or a "no worse" is false and an interval misses, in seeded simulations.

    python -m bench.verdicts [--runs 4000] [--only verdicts|margins]

The tests run the same simulations with fewer runs.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from armlab.engine.stats.bounds import within_margin
from armlab.engine.stats.paired import Scale, estimate
from armlab.engine.stats.power import tasks_for_margin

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


MARGIN, MARGIN_TASKS = 0.1, (15, 30, 60, 200)


def draw_rare_harm(random, tasks, arms, loss):
    """Each arm ruins some tasks outright, and ties on the rest."""
    return -(random.random((arms, tasks)) < loss).astype(float)


def draw_hidden_harm(random, tasks, arms, loss):
    """Rare ruin again, behind half a point gained on one task in ten."""
    chance = random.random((arms, tasks))
    return np.select([chance < loss + 0.05, chance > 0.9], [-1.0, 0.5], 0.0)


def draw_noisy_harm(random, tasks, arms, loss):
    """Grades as in `draw_grades`, where each arm loses a share of the tasks to one baseline."""
    chance = random.beta(0.25, 0.25, tasks)
    shape = (arms + 1, tasks)
    own = np.where(random.random(shape) < 0.15, random.beta(0.25, 0.25, shape), chance)
    own[1:] *= random.random((arms, tasks)) >= 2 * loss
    grades = random.binomial(2, own) / 2
    return grades[1:] - grades[0]


HARMS = {"rare and large": draw_rare_harm, "rare, behind gains": draw_hidden_harm, "noisy": draw_noisy_harm}


@cache
def _claimed(arms):
    return any(within_margin(arms, MARGIN))


def no_worse_rate(name, tasks, arms, loss, runs):
    """The share of runs that call any arm no worse by `MARGIN`, when each truly loses `loss`."""
    random = np.random.default_rng([tasks, arms, round(loss * 100)])
    # Sorted, most runs repeat an earlier one.
    drawn = (np.sort(HARMS[name](random, tasks, arms, loss)).tolist() for _ in range(runs))
    return sum(_claimed(tuple(map(tuple, differences))) for differences in drawn) / runs


def ranges_from(tasks, runs):
    """The tasks that each of many small runs of equal arms says that the margin needs."""
    random = np.random.default_rng(tasks)
    drawn = (draw_noisy_harm(random, tasks, 1, 0)[0].tolist() for _ in range(runs))
    return np.array([tasks_for_margin(differences, MARGIN) for differences in drawn])


def margins(runs):
    print("| Harm | Tasks | False, one arm | False, any of three | Shown for an equal arm |")
    print("|---|--:|--:|--:|--:|")
    for name in HARMS:
        for tasks in MARGIN_TASKS:
            one, three = (no_worse_rate(name, tasks, arms, MARGIN, runs) for arms in (1, 3))
            equal = no_worse_rate(name, tasks, 1, 0, runs)
            print(f"| {name} | {tasks} | {one:.1%} | {three:.1%} | {equal:.0%} |", flush=True)
    true = next(tasks for tasks in range(50, 500, 10) if no_worse_rate("noisy", tasks, 1, 0, runs) >= 0.8)
    low, high = ranges_from(15, runs).T
    print(
        f"Equal noisy arms need {true} tasks. From 15 tasks the median range is {np.median(low):.0f} to "
        f"{np.median(high):.0f}, and {np.mean((low <= true) & (true <= high)):.0%} of ranges hold that count."
    )


def verdicts(runs):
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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=4000)
    parser.add_argument("--only", choices=("verdicts", "margins"))
    options = parser.parse_args()
    for table in (verdicts, margins):
        if options.only in (None, table.__name__):
            table(options.runs)


if __name__ == "__main__":
    main()
