"""armlab: a lab for evaluating coding agents and their tools.

The names in `__all__` are the public API. Everything else may change.
"""
# ruff: noqa: F405

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from armlab.api import *  # noqa: F403

__all__ = [
    "ArmlabError",
    "Comparison",
    "Report",
    "Session",
    "Set",
    "Task",
    "grade",
    "load_set",
    "report",
    "resume",
    "run",
    "run_async",
    "runs",
]


def __getattr__(name: str) -> Any:
    """Import the engine only when it is used, so that the command starts quickly."""
    if name not in __all__:
        raise AttributeError(f"module 'armlab' has no attribute '{name}'")
    from armlab import api

    return getattr(api, name)


def __dir__() -> list[str]:
    return __all__
