"""A session as plain data, which could be sent to another machine."""

from msgspec import Struct

from armlab.engine.core.arms import ResolvedArm
from armlab.engine.core.task import Span


class Job(Struct, frozen=True, kw_only=True):
    """It holds no expectation, and it is all that an arm is given. So none can reach a request."""

    arm: ResolvedArm
    prompt: str
    terms: tuple[str, ...] = ()
    scope: tuple[Span, ...] = ()
    corpus: str  # jobs with the same name here share indexes, copies and servers
    snapshot: str  # the hash of the corpus as the arm sees it
    home: str | None = None  # likewise, of the files that the arm adds to its home
    base: str | None = None  # likewise, of the corpus that its patch is against, if it is to leave one
    seed: int  # the same for every arm, on one task and repetition
    deadline: float
