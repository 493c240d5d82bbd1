"""How often a contest promotes, in seeded simulation: python -m bench.promotion [CONTESTS]

Plants differ in how easy they are, and each brief has good and bad shards. The baseline is the rule
"promote when the delta is positive".
"""

import math
import random
import sys

from armlab.engine.kinds.finder.promotion import rule
from armlab.engine.kinds.finder.shards import usual_count

EQUAL = 0.0
BETTER = 1.1  # in log odds: about 20 more plants caught in 100


def contest(rng: random.Random, plants: int, skills: list[float]) -> dict[str, list[float]]:
    shards = [[rng.gauss(0, 1)] for _ in range(usual_count(plants))]
    for _ in range(plants - len(shards)):
        rng.choice(shards).append(rng.gauss(0, 1))
    return {
        str(brief): [
            sum(rng.random() < 1 / (1 + math.exp(0.5 - skill - luck - ease)) for ease in shard)
            for shard in shards
            for luck in [rng.gauss(0, 0.7)]
        ]
        for brief, skill in enumerate(skills)
    }


def rates(plants: int, skills: list[float], contests: int) -> tuple[float, float, float]:
    """The share of contests that promote, that the baseline would, and the first brief's mean lead."""
    rng = random.Random(plants)
    promoted = positive = lead = 0.0
    for _ in range(contests):
        ruling = rule(contest(rng, plants, skills), plants, usual_count(plants))
        right = len(set(skills)) == 1 or ruling.leader == "0"
        promoted += right and not ruling.refusal
        positive += right and ruling.delta > 0
        lead += ruling.caught["0"] - ruling.caught["1"]
    return promoted / contests, positive / contests, lead / contests


def main() -> None:
    contests = int(sys.argv[1]) if sys.argv[1:] else 2000
    print(f"{'briefs':<22}{'K':>5}{'mean lead':>11}{'promoted':>10}{'delta > 0':>11}")
    for name, skills in (
        ("two equal", [EQUAL] * 2),
        ("three equal", [EQUAL] * 3),
        ("one better of two", [BETTER, EQUAL]),
    ):
        for plants in (30, 60, 120):
            promoted, positive, lead = rates(plants, skills, contests)
            print(f"{name:<22}{plants:>5}{lead:>11.1f}{promoted:>10.1%}{positive:>11.1%}")


if __name__ == "__main__":
    main()
