"""What a run takes over from an earlier one, as the plan and the report tell it."""

from msgspec import Struct

REUSE_NOTE = "reuse"


class ArmReuse(Struct, frozen=True):
    arm: str
    reused: int  # sessions
    runs: dict[str, int]  # the sessions that run, by the reason


class Reuse(Struct, frozen=True, kw_only=True):
    run: str
    reused: int
    to_run: int
    arms: tuple[ArmReuse, ...]
    notes: tuple[str, ...] = ()  # such as what armlab cannot see of an arm
