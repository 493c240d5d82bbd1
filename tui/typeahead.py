"""Keys and clicks that come faster than the lab answers them wait their turn.

Textual sends each to whatever has the focus when it arrives, which in a burst is before the one ahead of it
has moved the focus or changed the screen. A ruling would be typed into a note, or a dialog closed twice.
"""

import asyncio
import contextlib
from collections import deque
from collections.abc import Awaitable, Callable

from textual import events
from textual.app import App, ScreenStackError

_ROUNDS = 3  # for the event, the message that it causes, and the screen which that opens
_PATIENCE = 1.0  # seconds, for a widget that is removed before it answers


class Typeahead:
    def __init__(self, app: App[None], deliver: Callable[[events.Event], Awaitable[None]]) -> None:
        self._app = app
        self._deliver = deliver
        self._waiting: deque[events.Event] = deque()
        self._settling: asyncio.Task[None] | None = None

    async def take(self, event: events.Event) -> None:
        self._waiting.append(event)
        if not self._settling:
            await self._next()

    async def _next(self) -> None:
        self._settling = None
        if self._waiting:
            await self._deliver(self._waiting.popleft())
            self._settling = asyncio.create_task(self._settle())

    async def _settle(self) -> None:
        """Follow the event up from the focus, through each queue that it has to pass."""
        app = self._app
        with contextlib.suppress(TimeoutError, ScreenStackError):
            for _ in range(_ROUNDS):
                for node in (app.focused or app.screen).ancestors_with_self:
                    reached = asyncio.Event()
                    if node.call_later(reached.set):
                        async with asyncio.timeout(_PATIENCE):
                            await reached.wait()
        app.call_later(self._next)
