import math

import numpy as np
import pytest

from armlab.engine.stats.bounds import lower_bound, within_margin
from armlab.engine.stats.power import tasks_for_margin, tasks_needed, tasks_needed_range
from bench.verdicts import HARMS, MARGIN, no_worse_rate

RUNS = 400


@pytest.mark.parametrize("tasks", [1, 6, 15, 30, 60, 5000])
def test_tasks_that_all_tie_leave_room_for_a_ruin_that_none_met(tasks):
    assert lower_bound([0.0] * tasks) == pytest.approx(0.05 ** (1 / tasks) - 1, rel=0.01)


@pytest.mark.parametrize("alpha", [0.1, 0.05, 0.01])
@pytest.mark.parametrize("values", [[-1] * 5 + [0] * 10, [1] * 6, [-0.5, 0.5, 0.1, 0, 0, 1, -0.2], [-1] * 3])
def test_the_bound_is_the_quantile_that_sampling_finds(values, alpha):
    means = np.random.default_rng(0).dirichlet(np.ones(len(values) + 1), 100_000) @ [*values, -1]
    assert lower_bound(values, alpha=alpha) == pytest.approx(np.quantile(means, alpha), abs=0.01)


@pytest.mark.parametrize(("tasks", "arms"), [(15, 1), (30, 1), (30, 3), (60, 1)])
@pytest.mark.parametrize("harm", HARMS)
def test_a_false_no_worse_is_rare(harm, tasks, arms):
    assert no_worse_rate(harm, tasks, arms, MARGIN, RUNS) <= 0.05 + 2 * math.sqrt(0.05 * 0.95 / RUNS)


def test_an_arm_that_falls_short_raises_the_level_for_the_rest():
    barely, amply, harmed = [0.0] * 30, [0.0] * 60, [-1.0] * 30
    assert within_margin([barely, barely], 0.1) == [True, True]
    assert within_margin([barely, harmed], 0.1) == [False, False]
    assert within_margin([amply, harmed], 0.1) == [True, False]


def test_a_range_of_tasks_narrows_as_the_run_grows():
    pattern = [0, 0, 0, 0.5, -0.5, 0, 1, 0, -1, 0]
    (low, high), (later_low, later_high) = (tasks_for_margin(pattern * n, 0.1) for n in (1, 50))
    assert low < later_low <= later_high < high
    fewest, most = tasks_needed_range(pattern, 0.1, widest=1)
    assert fewest < tasks_needed(pattern, 0.1, widest=1) < most
    assert tasks_for_margin([0.0] * 15, 0.1)[0] == 30
