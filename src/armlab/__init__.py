"""armlab: a lab for evaluating coding agents and their tools.

The names in `__all__` are the public API. Everything else may change.
"""
# ruff: noqa: F405

import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from armlab.api import *  # noqa: F403

__all__ = [
    "ArmlabError",
    "Comparison",
    "Mined",
    "Report",
    "Session",
    "Set",
    "Task",
    "grade",
    "load_set",
    "mine",
    "plan",
    "regrade",
    "report",
    "resume",
    "run",
    "run_async",
    "runs",
    "show",
    "trial",
]

NEEDS_WSL = "armlab needs Linux or macOS. On Windows, run it in WSL (`wsl --install`)."


def __getattr__(name: str) -> Any:
    """Import the engine only when it is used, so that the command starts quickly."""
    if name not in __all__:
        raise AttributeError(f"module 'armlab' has no attribute '{name}'")
    if sys.platform == "win32":
        raise ImportError(NEEDS_WSL)
    from armlab import api

    return getattr(api, name)


def __dir__() -> list[str]:
    return __all__
