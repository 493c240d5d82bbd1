import math

import numpy as np
import pytest

from armlab.engine.stats.paired import estimate
from armlab.engine.stats.power import tasks_needed
from armlab.engine.stats.signflip import p_value
from bench.verdicts import REPETITIONS, TASKS, WORLDS, simulate

RUNS = 300


@pytest.mark.parametrize("repetitions", REPETITIONS)
@pytest.mark.parametrize("tasks", TASKS)
@pytest.mark.parametrize("name", WORLDS)
def test_false_verdicts_are_rare_and_intervals_cover_the_truth(name, tasks, repetitions):
    world = WORLDS[name]
    null, real = (simulate(name, tasks, repetitions, effect, RUNS) for effect in (world.none, world.some))
    assert null.verdicts / RUNS <= 0.05 + 2 * math.sqrt(0.05 * 0.95 / RUNS)
    shown = null.intervals + real.intervals
    # Six mostly tied tasks seldom earn an interval; a handful cannot measure coverage, so count the runs.
    assert (null.misses + real.misses) / (shown if shown >= 100 else 2 * RUNS) <= 0.07
    if tasks == 100:
        assert real.verdicts / RUNS > 0.7


def test_five_tasks_give_no_verdict_however_large_the_effect():
    result = estimate([0] * 5, [1, 2, 3, 4, 5])
    assert (result.verdict("higher", 0.001), result.effect, result.low) == ("too_few_tasks", 3, None)


def test_five_differing_tasks_are_unclear_and_have_no_interval():
    result = estimate([0] * 50, [1, 2, 3, 4, 5] + [0] * 45)
    assert (result.verdict("higher", 0.001), result.low, result.high) == ("unclear", None, None)


def test_an_interval_with_no_width_is_not_shown():
    result = estimate([100, 200, 300, 70, 10, 30], [70, 140, 210, 49, 7, 21], "ratio")
    assert (result.verdict("lower", result.p), result.low, result.high) == ("better", None, None)
    assert result.effect == pytest.approx(0.7)


def test_one_huge_task_does_not_decide_a_ratio():
    result = estimate([100] * 7 + [1e6], [200] * 7 + [5e5], "ratio")
    assert result.effect == pytest.approx(2 ** (6 / 8))


def test_a_zero_turns_ratios_into_differences():
    result = estimate([0, 10], [4, 20], "ratio")
    assert (result.scale, result.effect) == ("difference", 7)


def test_means_that_differ_only_by_rounding_are_ties():
    assert estimate([0.1 + 0.2] * 8, [0.3] * 8).differing == 0


def test_the_tasks_said_to_be_needed_find_the_effect_about_four_times_in_five():
    random = np.random.default_rng(0)

    def draw(size):
        return random.choice([-1, -0.5, 0, 0.5, 1], size, p=[0.02, 0.08, 0.6, 0.18, 0.12]).tolist()

    needed = tasks_needed(draw(5000), 0.15, widest=1)
    found = sum(p_value(draw(needed)) <= 0.05 for _ in range(300)) / 300
    assert 0.7 <= found <= 0.92


def test_tasks_that_all_tie_do_not_promise_a_cheap_verdict():
    assert tasks_needed([0.0] * 15, 0.1, widest=1) >= 60
