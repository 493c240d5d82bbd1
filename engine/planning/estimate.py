"""What a whole run would take, from sessions like its own."""

from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct

from armlab.engine.analysis.figures import known
from armlab.engine.core.manifest import Design
from armlab.engine.store.records import SessionRecord


class Estimate(Struct, frozen=True):
    """None is unknown."""

    sessions: int
    tokens: float | None
    cost_usd: float | None
    seconds: float | None  # on the clock, at the run's `parallel`


def estimate_run(
    design: Design, samples: Mapping[str, Sequence[SessionRecord]]
) -> tuple[Estimate, dict[str, Estimate]]:
    """For the whole run, and for each arm. `samples` holds sessions with a result, by arm."""
    each = len(design.tasks) * design.spec.repetitions
    at_once = max(1, min(design.spec.parallel, each * len(design.arms)))
    arms = {}
    for arm in design.arms:
        own = samples.get(arm, ())
        lengths = [s.ended_at - s.started_at for s in own if s.ended_at and s.started_at]
        arms[arm] = Estimate(
            each,
            _scaled(known(own, "total_tokens"), each),
            _scaled(known(own, "cost_usd"), each),
            _scaled(lengths, each / at_once),
        )
    whole = Estimate(
        each * len(arms),
        _sum(arm.tokens for arm in arms.values()),
        _sum(arm.cost_usd for arm in arms.values()),
        _sum(arm.seconds for arm in arms.values()),
    )
    return whole, arms


def _scaled(values: Sequence[float], times: float) -> float | None:
    return times * sum(values) / len(values) if values else None


def _sum(parts: Iterable[float | None]) -> float | None:
    listed = list(parts)
    return None if None in listed else sum(part or 0 for part in listed)
