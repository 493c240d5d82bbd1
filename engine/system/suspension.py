"""Noticing that this process stood still: the machine slept, or the process was stopped, as by Ctrl-Z."""

import threading
import time

# The clock that goes on during sleep. On macOS that is the monotonic one.
_CLOCK: int = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)
_BEAT = 0.2  # seconds


class SuspensionWatch:
    """It has a thread of its own, since a tool that blocks the event loop is doing the arm's work."""

    def __init__(self, shortest: float) -> None:
        self._shortest = shortest  # seconds
        self._seconds = 0.0
        self._last = time.clock_gettime(_CLOCK), time.process_time()
        self._lock = threading.Lock()
        self._closed = threading.Event()

    def seconds(self) -> float:
        """The length of all suspensions so far."""
        with self._lock:
            now = time.clock_gettime(_CLOCK), time.process_time()
            idle = (now[0] - self._last[0]) - (now[1] - self._last[1])  # Busy code can hold up a thread too.
            self._last = now
            if idle > self._shortest:
                self._seconds += idle
            return self._seconds

    def _watch(self) -> None:
        while not self._closed.wait(_BEAT):
            self.seconds()

    def __enter__(self) -> "SuspensionWatch":
        threading.Thread(target=self._watch, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
