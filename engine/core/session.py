"""All that an arm gets to work with."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from armlab.engine.core.arms import DEFAULT_TOOL_BYTES
from armlab.engine.core.events import Event, Paused, Waited
from armlab.engine.core.silence import Silence
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.core.task import Span


@dataclass(kw_only=True)
class Session:
    """One arm doing one task once. It holds no expectation, so none can reach a request."""

    prompt: str
    snapshot: Snapshot
    emit: Callable[[Event], None]
    workspace: Callable[[], Awaitable[Path]] = field(init=False, repr=False)  # set by the executor
    terms: tuple[str, ...] = ()
    scope: tuple[Span, ...] = ()
    seed: int = 0  # the same for every arm, on one task and repetition
    tool_bytes: int = DEFAULT_TOOL_BYTES  # the most that one tool result may hold
    _timeout: asyncio.Timeout | None = field(default=None, init=False)
    _waits: int = field(default=0, init=False)
    _left: float | None = field(default=None, init=False)
    _since: float = field(default=0.0, init=False)
    silence: Silence = field(default_factory=Silence, init=False)

    @asynccontextmanager
    async def deadline(self, seconds: float | None) -> AsyncIterator[asyncio.Timeout]:
        """Cancel the work inside and raise TimeoutError after `seconds`, waits not counted."""
        try:
            async with asyncio.timeout(seconds) as self._timeout:
                yield self._timeout
        finally:
            self._timeout = None

    @contextmanager
    def waiting(self, reason: Literal["rate_limit", "retry", "startup"]) -> Iterator[None]:
        """Stop the clock for the work inside, which must have a time limit of its own."""
        self._waits += 1
        if self._waits == 1:  # Parallel tools may wait at once; the clock stops only once.
            self._since = time.monotonic()
            self._stop_clock()
            self.emit(Paused(reason))
        try:
            yield
        finally:
            self._waits -= 1
            if self._waits == 0:
                self._start_clock()
                self.emit(Waited(reason, time.monotonic() - self._since))

    def _stop_clock(self) -> None:
        if self._timeout and not self._timeout.expired() and (when := self._timeout.when()) is not None:
            self._left = when - asyncio.get_running_loop().time()
            self._timeout.reschedule(None)

    def _start_clock(self) -> None:
        if self._timeout and self._left is not None:
            self._timeout.reschedule(asyncio.get_running_loop().time() + self._left)
        self._left = None
