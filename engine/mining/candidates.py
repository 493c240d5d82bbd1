"""What a family of questions offers, and what a mining gives back."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from armlab.engine.core.spec import SetSpec

SHORT_HASH = 12


@dataclass(frozen=True, kw_only=True)
class Candidate:
    family: str
    subject: str  # a commit or a function, which the family asks about once
    category: str
    title: str
    prompt: tuple[str, ...]  # paragraphs
    answer: str
    names: tuple[str, ...]
    rev: str
    files: tuple[str, ...]
    terms: tuple[str, ...]  # what to grep for
    evidence: str
    place: int = -1  # of its change in the history; -1 for a question on today's code
    most_changed: str = ""

    @property
    def mined_from(self) -> str:
        return f"{self.family} {self.subject}"


class Skipped(Exception):
    """A family cannot be mined here. Holds why, and what would help."""


@dataclass(frozen=True, kw_only=True)
class MiningOptions:
    tasks: int  # new ones, at most
    seed: int
    test_command: Sequence[str] = ()
    spec: SetSpec | None = None  # of the set, if it is there already
    trust: bool = False  # that set's commands may run


@dataclass(kw_only=True)
class Mined:
    """What one mining did."""

    path: Path  # the set's folder
    added: dict[str, int] = field(default_factory=dict)  # new tasks, by family
    total: int = 0  # the tasks that the set now has
    skipped: dict[str, str] = field(default_factory=dict)  # why a family gave none
    notes: list[str] = field(default_factory=list)
    left_out: dict[str, int] = field(default_factory=dict)  # changes that made no edit task, by reason

    def left_out_lines(self) -> list[str]:
        lines = [f"  {count:5,} {reason}" for reason, count in self.left_out.items()]
        return ["Changes to source and tests that were left out:", *lines] if lines else []


def listed(names: Sequence[str]) -> str:
    """`path::name`s as the bullets of a canonical answer."""
    return "\n".join("- `{2}` in `{0}`".format(*name.partition("::")) for name in names)
