"""Noticing when armlab's own load stretches the times that it measures."""

from time import monotonic, thread_time

_FEWEST_TICKS = 20
_BUSY = 0.85  # of one core, which is all that the event loop can use
_MOSTLY_IDLE = 0.25  # Fewer sessions at once would hardly help.
_LATE = 0.05  # seconds


class LoadMeter:
    """Told of each tick of the runner's clock while several sessions run."""

    def __init__(self, tick: float) -> None:
        self._tick = tick
        self._ticks = 0
        self._wall = self._cpu = 0.0
        self._last: tuple[float, float] | None = None

    def tick(self, running: int) -> None:
        current = monotonic(), thread_time()
        if self._last:
            self._ticks += 1
            self._wall += current[0] - self._last[0]
            self._cpu += current[1] - self._last[1]
        self._last = current if running > 1 else None

    def warning(self) -> str | None:
        if self._ticks < _FEWEST_TICKS:
            return None
        busy, late = self._cpu / self._wall, self._wall / self._ticks - self._tick
        if busy < _BUSY and late < _LATE:
            return None
        if busy < _MOSTLY_IDLE:
            return f"A busy machine stretched the session times: armlab ran {late * 1000:.0f} ms late."
        return (
            f"armlab's own load stretched the session times: its event loop was {busy:.0%} busy and ran "
            f"{late * 1000:.0f} ms late on average. Lower --parallel before comparing times."
        )
