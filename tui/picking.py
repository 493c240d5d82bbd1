"""What the picker asks of the engine."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from armlab.engine.core.errors import InputError
from armlab.engine.core.loaded_set import LoadedSet, RunOptions
from armlab.engine.sets.loading import SET_FILE, SetListing, find_set

if TYPE_CHECKING:
    from armlab.engine.planning.draft import Draft


def with_opened(listed: Sequence[SetListing], opened: Sequence[str]) -> list[SetListing]:
    """Sets that were opened from elsewhere come first, while they exist."""
    known = {each.path for each in listed}
    others = [Path(each) for each in filter(os.path.exists, opened) if Path(each) not in known]
    return [*(SetListing(name=path.name, path=path, kind="opened") for path in others), *listed]


def locate(typed: str) -> Path:
    try:
        found = find_set(typed)
    except (RuntimeError, ValueError) as error:  # ~nobody, or a NUL
        raise InputError(f"That is not a path: {error}") from None
    return found.parent if found.name == SET_FILE else found


def preview(loaded: LoadedSet, options: RunOptions) -> "Draft":
    """A set with no canonical answers previews as cost only, which starting it then asks about."""
    from armlab.engine.planning.draft import MissingAnswers, draft_run

    try:
        return draft_run(loaded, options)
    except MissingAnswers:
        return draft_run(loaded, replace(options, cost_only=True))


def reuse_lines(store_path: Path, draft: "Draft") -> list[str]:
    """What the run would take over from an earlier one, and why the rest would run."""
    if not draft.options.reuse:
        return []
    from armlab.engine.planning.forecast import forecast_at

    return list(forecast_at(store_path, draft).reuse_lines())
