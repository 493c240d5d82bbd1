"""The sources of a session's context tokens, as its metrics name them and as a reader does."""

from armlab.engine.core.metrics import Metrics

_PREFIX = "context."
FIXED_SOURCES = {"system": "system prompt", "schemas": "tool schemas", "task": "task"}
OWN_TURNS = "the model's own turns"


def context_parts(metrics: Metrics) -> dict[str, float]:
    """Empty for an external agent, which does not show its context."""
    return {
        name.removeprefix(_PREFIX): value
        for name, value in metrics.items()
        if value is not None and name.startswith(_PREFIX)
    }


def source_name(part: str) -> str:
    if part == "own":
        return OWN_TURNS
    return FIXED_SOURCES.get(part) or f"{part.removeprefix('tool.')} results"
