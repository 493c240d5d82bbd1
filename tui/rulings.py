"""One grading queue for each run, shared by the screens, so that any of them can undo a ruling."""

import contextlib
from collections.abc import Callable, Iterable

from armlab.engine.core.errors import StoreError
from armlab.engine.core.manifest import Manifest
from armlab.engine.grading.gradable import takes_rulings
from armlab.engine.grading.graders import grader_name
from armlab.engine.grading.pair_queue import PairQueue
from armlab.engine.grading.queue import GradingQueue
from armlab.engine.store.records import Ruling, SessionRecord
from armlab.engine.store.store import Store


class Rulings:
    def __init__(self, store: Store, tell: Callable[[str], None], undo_key: str) -> None:
        self.grader = grader_name()
        self.warned = False  # of what watching does to blind grading
        self._store = store
        self._tell = tell
        self._undo_key = undo_key
        self._exposed: set[str] = set()
        self._queues: dict[str, GradingQueue] = {}
        self._pair_queues: dict[str, PairQueue] = {}

    def queue(self, run: str) -> GradingQueue:
        if run not in self._queues:
            self._queues[run] = GradingQueue(self._store, run, self.grader)
        return self._queues[run]

    def pair_queue(self, run: str) -> PairQueue:
        if run not in self._pair_queues:
            self._pair_queues[run] = PairQueue(self._store, run, self.grader)
        return self._pair_queues[run]

    def expose(self, manifest: Manifest, records: Iterable[SessionRecord], how: str) -> bool:
        """Call before showing sessions with their arms, so later grades are not blind. True if any is new."""
        new = {record.id for record in records} - self._exposed
        if new and takes_rulings(manifest):
            with contextlib.suppress(StoreError):  # a store that cannot be written takes no grade either
                self._store.grades.expose(new, self.grader, how)
                self._exposed |= new
                return True
        return False

    def can_undo(self, run: str) -> bool:
        return run in self._queues and self._queues[run].can_undo

    def rule(self, record: SessionRecord, ruling: Ruling, label: str = "") -> bool:
        """Rule on an answer whose arm is on screen, or else is hidden behind `label`.

        False, with the reason shown, if it has no answer.
        """
        name = label or f"{record.task} {record.arm}"
        if not record.gradable:
            why = "It gave no answer, which counts as wrong." if record.failed else "It has not finished."
            self._tell(f"There is nothing to grade in {name}. {why}")
            return False
        if not label:
            self._store.grades.expose([record.id], self.grader, "watched")
        queue = self.queue(record.run)
        queue.refresh()
        queue.rule_on(record.id, ruling)
        blind = "not blind" if self._store.grades.exposed(record.id, self.grader) else "blind"
        self._tell(f"{name}: {ruling}, {blind}. {self._undo_key} undoes it.")
        return True

    def undo(self, run: str, *, masked: bool = False) -> SessionRecord | None:
        """Gives the session whose ruling was taken back, unless pointing at it would end its blindness."""
        queue = self.queue(run)
        queue.undo()
        self._tell("Took back the last ruling.")
        card = queue.current
        return self._store.sessions.get(card.session) if card and (masked or not card.blind) else None
