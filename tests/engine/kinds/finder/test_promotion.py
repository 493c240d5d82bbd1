import pytest

from armlab.engine.kinds.finder.promotion import NOISE, rule
from bench.promotion import BETTER, EQUAL, rates


@pytest.mark.parametrize("briefs", [2, 3])
def test_equal_briefs_are_promoted_at_most_one_time_in_twenty(briefs):
    promoted, if_any_delta_would_do, _ = rates(60, [EQUAL] * briefs, 500)
    assert promoted <= 0.05
    assert if_any_delta_would_do > 0.8


def test_a_clearly_better_brief_is_promoted():
    assert rates(120, [2 * BETTER, EQUAL], 50)[0] == 1


@pytest.mark.parametrize(("plants", "shards", "promoted"), [(30, 15, True), (29, 15, False), (42, 14, False)])
def test_promotion_takes_thirty_plants_in_fifteen_shards(plants, shards, promoted):
    ruling = rule({"a": [0] * shards, "b": [2] * shards}, plants, shards)
    assert ruling.leader == "b"
    assert (not ruling.refusal) == promoted


def test_the_threshold_is_divided_among_the_candidates():
    six_wins, none = [1] * 6 + [0] * 9, [0] * 15  # p = 1/64
    assert not rule({"a": six_wins, "b": none, "c": none}, 30, 15).refusal
    assert rule({"a": six_wins, "b": none, "c": none, "d": none}, 30, 15).refusal.startswith(NOISE)


def test_the_leader_must_beat_every_rival_and_not_only_the_runner_up():
    steady, streaky = [1] * 8 + [2] * 7, [6] * 3 + [0] * 12
    ruling = rule({"a": [2] * 15, "b": steady, "c": streaky}, 90, 15)
    assert ruling.p_against["b"] < ruling.threshold < ruling.p_against["c"] == ruling.p
    assert ruling.refusal.startswith(NOISE)


@pytest.mark.parametrize("first", [[1, 0, 1] * 5, [1, 0, 0] * 5])
def test_noise_says_how_many_plants_would_settle_it(first):
    ruling = rule({"a": first, "b": [0, 1, 0] * 5}, 30, 15)
    assert ruling.plants_needed > 30
    assert f"About {ruling.plants_needed:,} plants would settle" in ruling.refusal
