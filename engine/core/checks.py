"""A check that failed: a fault of the experiment, as opposed to a result of it."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

Level = Literal["warning", "blocking"]


class Check(Struct, frozen=True):
    """An entry of the JSON's `checks`. docs/checks.md explains each id."""

    id: str
    arm: str | None  # None if it concerns every arm
    level: Level  # blocking if a difference may come from the fault
    message: str  # the cause, naming the arm, and then the fix
    metrics: tuple[str, ...] = ()  # those that it concerns, if not all

    @property
    def blocking(self) -> bool:
        return self.level == "blocking"

    def blocks(self, metric: str, *arms: str) -> bool:
        """Whether it withholds a verdict on this metric between these arms, or with none named, any."""
        concerns_arms = self.arm is None or not arms or self.arm in arms
        return self.blocking and concerns_arms and (not self.metrics or metric in self.metrics)


def first_block(checks: Iterable[Check], metric: str, *arms: str) -> Check | None:
    return next((check for check in checks if check.blocks(metric, *arms)), None)
