import itertools
import math

import numpy as np
import pytest
from scipy import stats

from armlab.engine.stats.holm import holm
from armlab.engine.stats.signflip import p_value, sign_flip


def scipys(differences, alternative="two-sided", resamples=math.inf):
    return stats.permutation_test(
        (np.array(differences),),
        np.mean,
        permutation_type="samples",
        alternative=alternative,
        n_resamples=resamples,
        rng=0,
    ).pvalue


def samples(size, seed):
    random = np.random.default_rng(seed)
    yield random.normal(0.4, 1, size).tolist()
    yield random.choice([-1, -0.5, 0, 0.5, 1], size, p=[0.05, 0.1, 0.5, 0.25, 0.1]).tolist()
    yield ((random.binomial(20, 0.55, size) - random.binomial(20, 0.5, size)) / 16).tolist()


@pytest.mark.parametrize("alternative", ["two-sided", "greater", "less"])
@pytest.mark.parametrize("size", [2, 6, 11])
def test_exact_p_values_equal_scipys(size, alternative):
    for differences in samples(size, seed=size):
        assert p_value(differences, alternative) == pytest.approx(scipys(differences, alternative))
        assert sign_flip(differences).p == pytest.approx(p_value(differences))


def test_p_values_of_many_tasks_are_within_sampling_error_of_scipys():
    for differences in samples(40, seed=3):
        expected = scipys(differences, resamples=20_000)
        assert sign_flip(differences).p == pytest.approx(expected, abs=8 * math.sqrt(expected / 20_000))


@pytest.mark.parametrize(("wins", "losses", "ties"), [(60, 40, 900), (330, 280, 1390), (3, 14, 500)])
def test_heavily_tied_values_stay_exact_at_large_sizes(wins, losses, ties):
    result = sign_flip([0.5] * wins + [-0.5] * losses + [0.0] * ties)
    assert result.exact
    assert result.p == pytest.approx(stats.binomtest(wins, wins + losses).pvalue, rel=1e-9)


def test_the_interval_is_made_of_order_statistics_of_subset_means():
    # Sixteen tasks with these many distinct values take the table of chances, not the plain list.
    tied = [n / 10 for n in (-7, -5, -3, -2, -1, 0, 1, 2, 3, 4, 5, 6, 8, 9, 9, 10)]
    for differences in (*samples(9, seed=1), tied):
        sizes = range(1, len(differences) + 1)
        means = sorted(sum(c) / size for size in sizes for c in itertools.combinations(differences, size))
        rank = int(0.025 * 2 ** len(differences))
        result = sign_flip(differences)
        assert (result.low, result.high) == pytest.approx((means[rank - 1], means[-rank]))


@pytest.mark.parametrize("size", [6, 8, 14, 30, 120])
def test_the_interval_excludes_zero_exactly_when_the_test_rejects(size):
    outcomes = set()
    for seed in range(25):
        for differences in samples(size, seed):
            result = sign_flip([value + 0.5 * (seed % 3) for value in differences])
            assert (result.p <= 0.05) == (result.low > 0 or result.high < 0)
            outcomes.add(result.p <= 0.05)
    assert outcomes == {True, False}


def test_a_sampled_result_depends_on_neither_the_order_of_tasks_nor_that_of_arms():
    differences = next(samples(50, seed=5))
    result, mirrored = sign_flip(differences), sign_flip([-value for value in differences])
    assert not result.exact
    assert sign_flip(differences[::-1]) == result
    assert (mirrored.p, mirrored.low, mirrored.high) == pytest.approx((result.p, -result.high, -result.low))


def test_sums_that_cancel_but_for_rounding_are_ties():
    assert p_value([0.1, 0.2, -0.3, 0.7], "greater") == p_value([1, 2, -3, 7], "greater") == 5 / 16


def test_a_p_value_is_never_zero():
    assert 0 < sign_flip([1.0] * 3000).p < 1e-10
    assert 0 < sign_flip([1 + math.sqrt(n) for n in range(100)]).p < 1e-4


def test_no_differences_give_no_evidence():
    assert p_value([]) == p_value([0, 0, 0], "greater") == 1


def test_holm_steps_down_and_keeps_the_order():
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])
    assert holm([0.7, 0.8]) == [1, 1]
