import random

import pytest

from armlab.engine.core.snapshot import Snapshot
from armlab.engine.kinds.finder.promotion import NOISE, rule
from bench.promotion import BETTER, EQUAL, padding_rates, planted_shards, rates, scored_pairs
from tests.support.targets import module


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


def test_after_an_exact_tie_the_plants_named_would_settle_the_gap_four_times_in_five():
    needed = rule({"a": [2] * 15, "b": [2] * 15}, 45, 15).plants_needed
    rng, shards = random.Random(0), needed // 3
    leads = ([sum(rng.random() < 0.1 for _ in range(3)) for _ in range(shards)] for _ in range(200))
    promoted = sum(not rule({"a": lead, "b": [0] * shards}, needed, shards).refusal for lead in leads)
    assert promoted >= 160


def test_a_clear_win_in_practice_asks_only_for_a_full_contest():
    ruling = rule({"a": [3] * 10, "b": [0] * 10}, 29, 10)
    assert ruling.refusal.endswith("promotion takes 30 in 15.") and ruling.plants_needed is None


def test_a_padded_twin_is_promoted_at_most_one_time_in_twenty():
    target = Snapshot.of({f"m{n}.py": module("py", range(3 * n, 3 * n + 3)).encode() for n in range(20)})
    pairs = scored_pairs(planted_shards(target, 120, 4), (0.25, 0.25), "random")
    promoted, on_catches_alone, _ = padding_rates(pairs, 60, 60)
    assert promoted <= 0.05
    assert on_catches_alone > 0.8
