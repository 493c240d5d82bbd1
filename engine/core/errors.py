"""Failures that a user can act on. Each says its cause and, where there is one, its fix."""

from dataclasses import dataclass


class ArmlabError(Exception):
    """Shown to the user as one message, with no traceback."""

    exit_code = 2

    def __init__(self, cause: str, fix: str = "") -> None:
        super().__init__(cause, fix)
        self.cause = cause
        self.fix = fix

    def __str__(self) -> str:
        return f"{self.cause} {self.fix}".strip()


class InputError(ArmlabError):
    """A file, flag or name that the user gave is wrong."""


class StoreError(ArmlabError):
    """The store cannot be opened, read or written."""


class DiskError(StoreError):
    """The disk is full, or failed. The user's input is not at fault."""

    exit_code = 3


class StoreMoved(StoreError):
    """The open store is no longer at its path. The message says where a copy of it was saved."""

    exit_code = 3


class FatalError(ArmlabError):
    """No further session could succeed: a refused key, a spent quota, an endpoint that is down."""

    exit_code = 3


class WrongSetting(FatalError):
    """The provider refuses a model, an address or a setting, none of which a stored run can change."""


@dataclass(eq=False)
class ProviderError(Exception):
    """One request failed through no fault of the arm. The session may run again on resume."""

    reason: str
    retryable: bool = False
    rate_limited: bool = False
    retry_after: float | None = None

    def __str__(self) -> str:
        return self.reason


class ContextOverflow(Exception):
    """The conversation outgrew the model's context. This is a result, not a fault."""


class ToolError(Exception):
    """A tool could not do what it was asked. The model is told, and the session goes on."""


class InvalidCall(ToolError):
    """The model named an unknown tool or gave arguments that do not fit."""
