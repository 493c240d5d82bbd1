"""What a whole run would take, from sessions like its own."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct

from armlab.engine.analysis.figures import known
from armlab.engine.core.manifest import Design
from armlab.engine.core.metrics import format_figure
from armlab.engine.core.reuse import Reuse
from armlab.engine.planning.hidden_keys import shown_design
from armlab.engine.store.records import SessionRecord
from armlab.engine.store.store import Store
from armlab.engine.text.strings import plural
from armlab.engine.workspace.identity import arm_identity

_RUNS_SEARCHED, _SESSIONS_READ = 20, 2000


class Estimate(Struct, frozen=True):
    """None is unknown."""

    sessions: int
    tokens: float | None
    cost_usd: float | None
    seconds: float | None  # on the clock, at the run's `parallel`
    basis: str = ""  # the sessions that it was scaled from, in words

    @property
    def figures(self) -> tuple[str, str, str]:
        """Tokens, cost and time, as text."""
        minutes = (self.seconds or 0) / 60
        time = f"{minutes:,.0f} min" if minutes >= 3 else format_figure(self.seconds, "seconds")
        return format_figure(self.tokens, "tokens"), format_figure(self.cost_usd, "usd"), time


class Basis(NamedTuple):
    sessions: Sequence[SessionRecord]  # each with a result
    words: str = ""


def earlier_sessions(store: Store, design: Design, besides: str = "") -> dict[str, Basis]:
    """For each arm that has one, the best basis among the set's newest runs.

    The same arm comes before one that only has its name and model, and then a run before a trial.
    """
    keys = {name: arm_identity(arm).keys for name, arm in shown_design(design).arms.items()}
    best: dict[str, tuple[tuple[bool, bool], Basis]] = {}
    for run in store.runs.newest(set_name=design.set_name, kind=design.spec.kind, limit=_RUNS_SEARCHED):
        if run.id == besides or run.recording or not run.finished:
            continue
        earlier, sessions = store.runs.manifest(run.id), None
        old_keys = {name: arm_identity(arm).keys for name, arm in earlier.arms.items()}
        for arm in keys:
            same = next((name for name in (arm, *old_keys) if old_keys.get(name) == keys[arm]), None)
            is_namesake = arm in earlier.arms and earlier.arms[arm].model == design.arms[arm].model
            rank = same is not None, not run.trial
            if not (same or is_namesake) or (arm in best and best[arm][0] >= rank):
                continue
            sessions = sessions or store.sessions.of_run(run.id, limit=_SESSIONS_READ)
            if own := [each for each in sessions if each.arm == (same or arm) and each.has_result]:
                source = f"`armlab try` ({run.id})" if run.trial else f"run {run.id}"
                words = f"{plural(len(own), 'earlier session')} in {source}"
                best[arm] = rank, Basis(own, words if same else f"{words}, before the arm changed")
    return {arm: basis for arm, (_, basis) in best.items()}


def estimate_run(
    design: Design, bases: Mapping[str, Basis], reuse: Reuse | None = None
) -> tuple[Estimate, dict[str, Estimate]]:
    """For all the sessions that are not reused, and for each arm's."""
    tasks = len(design.tasks) + design.tasks_left_out
    counts = dict.fromkeys(design.arms, tasks * design.spec.repetitions)
    for each in reuse.arms if reuse else ():
        counts[each.arm] -= each.reused
    at_once = max(1, min(design.spec.parallel, sum(counts.values())))
    arms = {}
    for arm, count in counts.items():
        own, words = bases.get(arm, Basis(()))
        lengths = [s.ended_at - s.started_at for s in own if s.ended_at and s.started_at]
        arms[arm] = Estimate(
            count,
            _scaled(known(own, "total_tokens"), count),
            _scaled(known(own, "cost_usd"), count),
            _scaled(lengths, count / at_once),
            words,
        )
    whole = Estimate(
        sum(counts.values()),
        _sum(arm.tokens for arm in arms.values()),
        _sum(arm.cost_usd for arm in arms.values()),
        _sum(arm.seconds for arm in arms.values()),
    )
    return whole, arms


def _scaled(values: Sequence[float], times: float) -> float | None:
    if not times:
        return 0.0
    return times * sum(values) / len(values) if values else None


def _sum(parts: Iterable[float | None]) -> float | None:
    listed = list(parts)
    return None if None in listed else sum(part or 0 for part in listed)
