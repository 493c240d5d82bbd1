"""The extension points, beside `ArmType` in `arms/base.py` and `Kind` in `kinds/base.py`."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

from msgspec import Struct

from armlab.engine.core.events import Reasoning, Text
from armlab.engine.core.messages import Reply, Request, ToolSpec
from armlab.engine.core.session import Session
from armlab.engine.core.task import Span

Progress = Callable[[str], None]
"""Told what slow preparation is under way, in a short sentence that replaces the last one."""


def no_progress(_: str) -> None:
    """A `Progress` for callers with no one to tell."""


class Model(Protocol):
    async def reply(self, request: Request, on_delta: Callable[[Text | Reasoning], None]) -> Reply:
        """Send one request, once. Raises ProviderError, ContextOverflow or FatalError."""


class ToolOutput(Struct, frozen=True):
    text: str
    opened: tuple[Span, ...] = ()
    shown: tuple[Span, ...] = ()
    cut_bytes: int = 0  # what the tool itself left out to stay within `Session.tool_bytes`


class Tool(Protocol):
    @property
    def spec(self) -> ToolSpec: ...

    async def call(self, arguments: dict[str, Any], session: Session) -> ToolOutput:
        """Raises InvalidCall or ToolError. Must not block the event loop."""


class Score(Struct, frozen=True):
    value: float
    detail: dict[str, Any] = {}  # such as a confidence or a distribution


class Scorer(Protocol):
    async def score(self, question: str, snippets: Sequence[str], session: Session) -> list[Score]:
        """One score for each snippet, higher for better. Emits its own nested usage. Raises ToolError."""
