"""What a run that may stop early saw at each of its looks."""

from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec import Struct

from armlab.engine.analysis.comparisons import Comparison

LOOKS_NOTE = "looks"
STOPPED_EARLY = "The run stopped early."  # the reason of each session that it left


class Look(Struct, frozen=True):
    tasks: int
    comparisons: tuple[Comparison, ...]  # on the primary metric, one for each arm
    blocked_by: str = ""  # a check's id


def looks_taken(notes: Mapping[str, Any]) -> list[Look]:
    return msgspec.convert(notes.get(LOOKS_NOTE, []), list[Look])


def is_settled(comparison: Comparison) -> bool:
    return comparison.verdict in ("better", "worse") or bool(comparison.no_worse)
