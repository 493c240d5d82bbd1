"""The time that a session spent on requests to which the model's server sent nothing."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class Silence:
    def __init__(self) -> None:
        self._asked_at: float | None = None
        self._earlier = 0.0

    @property
    def seconds(self) -> float:
        """The wait for a reply that then began is the model's own time, and is not in this."""
        return self._earlier + (0 if self._asked_at is None else time.monotonic() - self._asked_at)

    def asked(self) -> None:
        self._asked_at = self._asked_at or time.monotonic()

    def answered(self) -> None:
        self._asked_at = None

    def gave_up(self) -> None:
        self._earlier, self._asked_at = self.seconds, None

    @contextmanager
    def request(self) -> Iterator[None]:
        """One request. The client calls `reply_began` inside it."""
        self.asked()
        token = _current.set(self)
        try:
            yield
            self.answered()
        finally:
            _current.reset(token)
            self.gave_up()


_current: ContextVar[Silence | None] = ContextVar("silence", default=None)


def reply_began() -> None:
    if silence := _current.get():
        silence.answered()
