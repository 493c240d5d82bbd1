"""What the picker asks of the engine."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from armlab.engine.core.errors import InputError
from armlab.engine.core.loaded_set import LoadedSet, RunOptions
from armlab.engine.sets.loading import SET_FILE, SetListing, find_set, load_set

if TYPE_CHECKING:
    from armlab.engine.planning.draft import Draft


def with_opened(listed: Sequence[SetListing], opened: Sequence[str]) -> list[SetListing]:
    """Sets that were opened from elsewhere come first, while they exist."""
    known = {each.path for each in listed}
    others = [path for path in map(Path, opened) if path not in known and _exists(path)]
    return [*(SetListing(name=path.name, path=path, kind="opened") for path in others), *listed]


def _exists(path: Path) -> bool:
    try:
        return path.exists()
    except (OSError, ValueError):
        return False


def locate(typed: str) -> Path:
    try:
        found = find_set(typed)
    except (RuntimeError, ValueError) as error:  # ~nobody, or a NUL
        raise InputError(f"That is not a path: {error}") from None
    return found.parent if found.name == SET_FILE else found


def load(path: Path) -> LoadedSet:
    return load_set(str(path))


def preview(loaded: LoadedSet, options: RunOptions) -> "Draft":
    """A set with no canonical answers previews as cost only, which starting it then asks about."""
    from armlab.engine.planning.draft import MissingAnswers, draft_run

    try:
        return draft_run(loaded, options)
    except MissingAnswers:
        return draft_run(loaded, replace(options, cost_only=True))
