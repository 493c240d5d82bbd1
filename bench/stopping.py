"""Stopping early against the fixed design, on a plan of 200 tasks, in seeded simulations.

python -m bench.stopping [--runs 2000]
"""

import argparse
import math
from dataclasses import dataclass

import numpy as np

from armlab.engine.stats.bounds import within_margin
from armlab.engine.stats.looks import planned_looks
from armlab.engine.stats.paired import estimate
from armlab.engine.stats.sequential import SequentialTest, one_sided_level
from armlab.engine.stats.thresholds import MIN_TASKS
from bench.verdicts import HARMS, MARGIN, WORLDS

TASKS = 200
LOOKS = planned_looks(TASKS)
SCHEDULES = [tuple((n, n / TASKS) for n in LOOKS[:count]) for count in range(1, len(LOOKS) + 1)]
EFFECTS = {"grades": (0.0, 0.10, 0.15, 0.25), "tokens": (1.0, 0.8, 0.7, 0.5)}


@dataclass
class Rates:
    fixed: float = 0.0  # runs with a verdict
    stopping: float = 0.0
    tasks: float = 0.0  # the share used
    covered: float = 0.0  # by the interval at the last look taken


def simulate(name, effect, runs):
    world, rates = WORLDS[name], Rates()
    random = np.random.default_rng([TASKS, round(effect * 100)])
    truth = math.log(effect) if world.scale == "ratio" else effect
    for _ in range(runs):
        baseline, arm = (values[:, 0].tolist() for values in world.draw(random, TASKS, 1, effect))
        fixed = estimate(baseline, arm, world.scale)
        rates.fixed += (fixed.verdict("higher", fixed.p) in ("better", "worse")) / runs
        for schedule in SCHEDULES:
            seen = fixed.differences[: schedule[-1][0]]
            test = SequentialTest(seen, schedule)
            if np.count_nonzero(seen) >= MIN_TASKS and test.rejects():
                rates.stopping += 1 / runs
                break
        rates.tasks += len(seen) / TASKS / runs
        rates.covered += (not test.rejects(truth)) / runs
    return rates


def no_worse(name, loss, runs):
    """The shares of runs that claim the margin, fixed and with stops, and of the tasks used."""
    random, rates = np.random.default_rng([TASKS, round(loss * 100)]), Rates()
    for _ in range(runs):
        differences = HARMS[name](random, TASKS, 1, loss)[0].tolist()
        rates.fixed += within_margin([differences], MARGIN)[0] / runs
        for schedule in SCHEDULES:
            seen = differences[: schedule[-1][0]]
            if np.mean(seen) > -MARGIN and within_margin([seen], MARGIN, one_sided_level(schedule))[0]:
                rates.stopping += 1 / runs
                break
        rates.tasks += len(seen) / TASKS / runs
    return rates


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=2000, help="With no effect; half as many with one.")
    runs = parser.parse_args().runs
    print(
        "| Values | Effect | Verdicts, fixed | With stops | Tasks used | Covered |\n|---|--:|--:|--:|--:|--:|"
    )
    for name, effects in EFFECTS.items():
        for effect in effects:
            r = simulate(name, effect, runs if effect == WORLDS[name].none else runs // 2)
            print(
                f"| {name} | {effect} | {r.fixed:.1%} | {r.stopping:.1%} | {r.tasks:.0%} | {r.covered:.1%} |",
                flush=True,
            )
    print('\n| Harm | Loss | "No worse", fixed | With stops | Tasks used |\n|---|--:|--:|--:|--:|')
    for name, loss in (*((name, MARGIN) for name in HARMS), ("noisy", 0)):
        r = no_worse(name, loss, runs if loss else runs // 2)
        print(f"| {name} | {loss} | {r.fixed:.1%} | {r.stopping:.1%} | {r.tasks:.0%} |", flush=True)


if __name__ == "__main__":
    main()
