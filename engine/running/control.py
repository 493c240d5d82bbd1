"""Whether a run goes on: what the store asks of its runner, and what has stopped it."""

import asyncio

from armlab.engine.core.events import Ended
from armlab.engine.running.ending import Outcome
from armlab.engine.running.recorder import Recorder
from armlab.engine.store.store import Store

CANCELLED = Ended("cancelled", reason="Cancelled by the user.")


class RunControl:
    def __init__(self, store: Store, run: str, recorder: Recorder) -> None:
        self._store = store
        self._run = run
        self._recorder = recorder
        self._unpaused = asyncio.Event()
        self._unpaused.set()
        self.running: dict[str, asyncio.Task[Ended]] = {}  # by session
        self.cancelled: set[str] = set()
        self.outcome: Outcome | None = None

    def stop(self, reason: str) -> None:
        """Sessions that are running finish, and no others start. The first reason stands."""
        self.outcome = self.outcome or ("stopped", reason)

    async def may_go_on(self) -> bool:
        """Waits while the run is paused."""
        await self._unpaused.wait()
        return not self.outcome

    def obey(self, work: asyncio.Task[None]) -> None:
        request = self._store.runs.request(self._run)
        if request != "cancel":
            self._set_paused(request == "pause" and not self.outcome)
        elif not work.done() and not work.cancelling():
            self.outcome = "cancelled", ""
            work.cancel()
        for record in self._store.sessions.to_cancel(self._run):
            if record.id in self.cancelled:
                continue
            self.cancelled.add(record.id)
            if record.id in self.running:
                self.running[record.id].cancel()
            else:
                self._recorder.drop(record, CANCELLED)

    def _set_paused(self, paused: bool) -> None:
        was_paused = not self._unpaused.is_set()
        if paused == was_paused:
            return
        self._store.runs.set_paused(self._run, paused)
        if paused:
            self._unpaused.clear()
        else:
            self._unpaused.set()
