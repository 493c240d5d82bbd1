"""The gate: whether a contest's leader has earned promotion."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from armlab.engine.analysis.figures import counted_sessions, grouped, some_names
from armlab.engine.core.checks import first_block
from armlab.engine.core.events import LEFT_OUT
from armlab.engine.kinds.finder.contest import contest_of, plant_count
from armlab.engine.stats.power import tasks_needed
from armlab.engine.stats.signflip import ALPHA, p_value
from armlab.engine.store.records import Results
from armlab.engine.text.strings import plural

FEWEST_PLANTS = 30
FEWEST_SHARDS = 15
NOISE = "no promotion — delta within noise"
_WORTH_FINDING = 0.1  # the gap, in plants caught for each one planted, to plan for after a tie

ByShard = Mapping[str, Sequence[float]]  # for each brief, a figure for each shard


@dataclass(frozen=True, kw_only=True)
class Decision:
    caught: dict[str, float]  # best first
    delta: float  # the leader's, over the runner-up
    p_against: dict[str, float]  # by rival
    p_beyond_chance: dict[str, float]  # the same test, on catches less those expected by chance
    threshold: float
    plants_needed: int | None = None
    refusal: str = ""  # empty when the leader is promoted

    @property
    def leader(self) -> str:
        return next(iter(self.caught))

    @property
    def p(self) -> float | None:
        """The leader must beat every rival, so the weakest result is the one that counts."""
        return max(self.p_against.values(), default=None)


def whole(value: float) -> float:
    """Repetitions are averaged, so a count may have a fraction."""
    rounded = round(float(value), 2)
    return int(rounded) if rounded.is_integer() else rounded


def beats_chance(aim: Sequence[float]) -> bool:
    return p_value(aim, "greater") <= ALPHA


def _plants_needed(differences: Sequence[float], plants: int, threshold: float) -> int | None:
    if len(differences) < 2:
        return None
    each = plants / len(differences)
    if math.fsum(differences) > 1e-9:
        shards = tasks_needed(differences, fmean(differences), alpha=2 * threshold)
    else:  # So small a gap comes one plant at a time, and most shards would still tie.
        shards = tasks_needed(differences, each * _WORTH_FINDING, alpha=2 * threshold, widest=1)
    return math.ceil(max(max(shards, FEWEST_SHARDS) * each, FEWEST_PLANTS, plants + 1) / 10) * 10


def less(first: Sequence[float], second: Sequence[float]) -> list[float]:
    return [round(a - b, 6) for a, b in zip(first, second, strict=True)]


def rule(
    caught: ByShard,
    plants: int,
    shards: int,
    aim: ByShard | None = None,
    barred: str = "",
    chance: ByShard | None = None,
) -> Decision:
    """`shards` counts those with a plant.

    `chance` is what each brief's own findings catch when thrown blind, and `aim` how much nearer they lie.
    """
    totals = {name: whole(math.fsum(values)) for name, values in caught.items()}
    leader, *rivals = ranked = sorted(totals, key=lambda name: -totals[name])
    gaps = {name: less(caught[leader], caught[name]) for name in rivals}
    against = {name: p_value(gap, "greater") for name, gap in gaps.items()}
    earned = {name: less(values, chance[name]) if chance else values for name, values in caught.items()}
    beyond = {name: p_value(less(earned[leader], earned[name]), "greater") for name in rivals}
    delta = whole(totals[leader] - totals[rivals[0]]) if rivals else 0
    threshold = ALPHA / len(caught)
    practice = plants < FEWEST_PLANTS or shards < FEWEST_SHARDS
    within_noise = delta <= 0 or max(against.values()) > threshold
    needed, refusal = None, ""
    if barred or not rivals:
        refusal = f"no promotion — {barred or 'there was no rival'}."
    elif practice or within_noise:
        if within_noise:  # Otherwise only the contest's size is short.
            needed = _plants_needed(gaps[max(against, key=against.__getitem__)], plants, threshold)
        refusal = f"{NOISE}."
        if practice:
            refusal += (
                f" This was practice, with {plural(plants, 'plant')} in {plural(shards, 'shard')}:"
                f" promotion takes {FEWEST_PLANTS} in {FEWEST_SHARDS}."
            )
        if needed:
            gap = "a gap of this size" if delta > 0 else "a gap of one plant in ten"
            refusal += f" About {needed:,} plants would settle {gap}."
    elif aim is not None and not beats_chance(aim[leader]):
        refusal = f"no promotion — {leader} leads, but did no better than its own findings thrown at random."
    elif max(beyond.values()) > threshold:
        rival = max(beyond, key=beyond.__getitem__)
        refusal = (
            f"no promotion — the lead of {leader} may come from guessing more: less what chance would catch, "
            f"it has {math.fsum(earned[leader]):.1f} against {math.fsum(earned[rival]):.1f} for {rival}."
        )
    return Decision(
        caught={name: totals[name] for name in ranked},
        delta=delta,
        p_against=against,
        p_beyond_chance=beyond,
        threshold=threshold,
        plants_needed=needed,
        refusal=refusal,
    )


def by_shard(results: Results, metric: str) -> tuple[list[str], dict[str, list[float]]]:
    """The shards that every brief has finished, and each brief's mean over repetitions on them."""
    manifest = results.manifest
    arms = {arm: grouped(own, lambda s: s.task) for arm, own in counted_sessions(results).items()}
    full = manifest.spec.repetitions
    done = [t.id for t in manifest.tasks if all(len(own.get(t.id, ())) == full for own in arms.values())]
    return done, {
        arm: [fmean(s.value(metric) or 0 for s in own[t]) for t in done] for arm, own in arms.items()
    }


def decision_of(results: Results) -> Decision:
    manifest, contest = results.manifest, contest_of(results.manifest)
    done, caught = by_shard(results, "caught")
    barred = ""
    if check := first_block(results.checks, "caught"):
        barred = f"the check {check.id} blocks it"
    elif left_out := [session.status for session in results.sessions if session.status in LEFT_OUT]:
        barred = f"a session was {left_out[0]}, so the contest is incomplete"
    elif len(done) < len(manifest.tasks):
        barred = f"the run is unfinished: every brief has ended {len(done)} of {len(manifest.tasks)} shards"
    elif contest.absent:
        barred = f"the contest left out {some_names(contest.absent)}, and a leader must beat every rival"
    shards = sum(bool(task.plants) for task in manifest.tasks)
    aim, chance = (by_shard(results, metric)[1] for metric in ("aim_over_chance", "caught_by_chance"))
    return rule(caught, plant_count(manifest), shards, aim, barred, chance)
