import numpy as np
import pytest

from armlab.engine.stats.looks import planned_looks
from armlab.engine.stats.sequential import SequentialTest, one_sided_level
from armlab.engine.stats.signflip import ALPHA, sign_flip
from bench.stopping import SCHEDULES, simulate


def test_looks_start_at_twelve_tasks_and_end_with_the_run():
    assert planned_looks(50) == (12, 17, 24, 34, 48, 50)
    assert planned_looks(12) == ()


def test_one_look_that_spends_everything_is_the_usual_test():
    values = np.random.default_rng(1).normal(0.3, 1, 40).tolist()
    usual, looked = sign_flip(values), SequentialTest(values, ((40, 1.0),)).result()
    assert (looked.p, looked.low, looked.high) == pytest.approx((usual.p, usual.low, usual.high), abs=0.015)


@pytest.mark.parametrize("seed", range(20))
def test_the_interval_is_wider_than_the_usual_one_and_agrees_with_p(seed):
    random = np.random.default_rng(seed)
    values = (random.normal(0.4, 1, 48) if seed % 2 else random.choice([-1, 0, 0, 1, 1], 48)).tolist()
    usual, looked = sign_flip(values), SequentialTest(values, SCHEDULES[4]).result()
    assert looked.low < usual.low and usual.high < looked.high
    assert (looked.p <= ALPHA) == (looked.low > 0 or looked.high < 0)


def test_all_the_looks_together_err_no_more_than_one_would():
    rates = simulate("tokens", 1.0, 100)
    assert rates.stopping <= rates.fixed + 0.04  # Plain tests at each look add about 0.15.
    assert one_sided_level(SCHEDULES[0]) == pytest.approx(ALPHA * 12 / 200, abs=0.001)
    assert 0.015 < one_sided_level(SCHEDULES[-1]) < 0.035
