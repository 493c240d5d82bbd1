"""How often a contest promotes, in seeded simulation: python -m bench.promotion [CONTESTS]

Plants differ in how easy they are, and each brief has good and bad shards. The baseline is the rule
"promote when the delta is positive".

Padding is tried on real plants in armlab's own engine, with the real scoring. There the baseline is the
test on plants caught alone.
"""

import math
import random
import sys
from pathlib import Path

from armlab.engine.arms.findings import MOST_FINDINGS
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.kinds.finder.catalog import load_catalog
from armlab.engine.kinds.finder.planting import plant_by_code
from armlab.engine.kinds.finder.prepare import draw_shards, shard_tasks
from armlab.engine.kinds.finder.promotion import rule
from armlab.engine.kinds.finder.scoring import score
from armlab.engine.kinds.finder.settings import FinderSettings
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


def planted_shards(target: Snapshot, plants: int, plantings: int) -> list[tuple]:
    """Each shard's task and lines of code, from several plantings."""
    found, catalog = [], load_catalog()
    for seed in range(plantings):
        rng = random.Random(seed)
        shards, count = draw_shards(target, FinderSettings(plants=plants), catalog, rng)
        changes = plant_by_code(shards, catalog, count, rng)
        tasks, code = shard_tasks(shards, sorted(changes, key=lambda c: (c.path, c.skipped)), [], "")
        found += [(task, code[task.id]) for task in tasks]
    return found


def scored_pairs(shards: list[tuple], skills: tuple[float, float], pad: str) -> list[tuple[dict, dict]]:
    """Each shard's metrics for two briefs. The first finds all that the second does, and then pads."""
    rng, pairs = random.Random(0), []
    for task, code in shards:
        ease = {f"{plant.span.path}:{plant.span.start}": rng.random() for plant in task.plants}
        first, second = ([place for place in ease if ease[place] < skill] for skill in skills)
        lines = [f"{path}:{line}" for path in code for line in code[path]]
        if pad == "random":
            first += rng.sample(lines, min(len(lines), MOST_FINDINGS))
        elif pad == "spread":  # evenly, so that no two guesses cover the same lines
            room = MOST_FINDINGS - len(first)
            first += [lines[len(lines) * (2 * n + 1) // (2 * room)] for n in range(room)]
        pairs.append((score(task, "\n".join(first), code), score(task, "\n".join(second), code)))
    return pairs


def padding_rates(pairs: list[tuple[dict, dict]], plants: int, contests: int) -> tuple[float, float, float]:
    """As `rates`, for contests of shards drawn from the pairs."""
    rng, shards = random.Random(plants), usual_count(plants)
    promoted = on_catches = lead = 0.0
    for _ in range(contests):
        drawn = rng.sample(pairs, shards)
        caught, aim, chance = (
            {str(brief): [pair[brief][metric] for pair in drawn] for brief in (0, 1)}
            for metric in ("caught", "aim_over_chance", "caught_by_chance")
        )
        ruling = rule(caught, plants, shards, aim, chance=chance)
        promoted += ruling.leader == "0" and not ruling.refusal
        on_catches += ruling.leader == "0" and ruling.p <= ruling.threshold
        lead += ruling.caught["0"] - ruling.caught["1"]
    return promoted / contests, on_catches / contests, lead / contests


def padding(contests: int) -> None:
    engine = Path(__file__).parents[1] / "engine"
    target = Snapshot.of(
        {path.relative_to(engine).as_posix(): path.read_bytes() for path in engine.rglob("*.py")}
    )
    shards = planted_shards(target, 120, 25)
    print(f"\n{'first brief':<34}{'K':>5}{'mean lead':>11}{'promoted':>10}{'on catches':>12}")
    for name, skills, pad in (
        ("a twin, padded at random", (0.25, 0.25), "random"),
        ("a twin, padded evenly", (0.25, 0.25), "spread"),
        ("a strong twin, padded evenly", (0.6, 0.6), "spread"),
        ("one more plant in five, no padding", (0.45, 0.25), ""),
    ):
        pairs = scored_pairs(shards, skills, pad)
        for plants in (60, 120):
            promoted, on_catches, lead = padding_rates(pairs, plants, contests)
            print(f"{name:<34}{plants:>5}{lead:>11.1f}{promoted:>10.1%}{on_catches:>12.1%}", flush=True)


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
    padding(contests)


if __name__ == "__main__":
    main()
