"""The keys of what is done on this machine, even in a run whose arms are on a cluster."""

from msgspec.structs import replace

from armlab.engine.core.errors import InputError
from armlab.engine.core.manifest import Manifest
from armlab.engine.planning.hidden_keys import keys_of, keys_used_in, missing_keys


def _needing_only(stored: Manifest, *parts: object) -> Manifest:
    return replace(stored, cluster="", hidden_keys=keys_used_in(parts, stored.hidden_keys))


def judge_keys(stored: Manifest, run: str) -> dict[str, str]:
    return keys_of(_needing_only(stored, stored.judge_endpoint), run)


def grading_keys(stored: Manifest, run: str) -> dict[str, str]:
    """Testing a patch starts no arm, so it asks for none of theirs."""
    needing = _needing_only(stored, stored.spec.settings, stored.tasks)
    try:
        return keys_of(needing, run)
    except InputError as error:
        raise InputError(error.cause, f"Set {missing_keys(needing)}, and grade it again.") from None
