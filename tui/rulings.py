"""One grading queue for each run, shared by the screens, so that any of them can undo a ruling."""

from functools import cached_property
from typing import TYPE_CHECKING

from armlab.engine.store.records import Ruling, SessionRecord

if TYPE_CHECKING:
    from armlab.engine.grading.queue import GradingQueue
    from armlab.tui.app import Lab


class Rulings:
    def __init__(self, lab: "Lab") -> None:
        self._lab = lab
        self._queues: dict[str, GradingQueue] = {}

    @cached_property
    def grader(self) -> str:
        from armlab.engine.grading.queue import grader_name

        return grader_name()

    def queue(self, run: str) -> "GradingQueue":
        from armlab.engine.grading.queue import GradingQueue

        if run not in self._queues:
            self._queues[run] = GradingQueue(self._lab.store, run, self.grader)
        return self._queues[run]

    def can_undo(self, run: str) -> bool:
        return run in self._queues and self._queues[run].can_undo

    def rule(self, record: SessionRecord, ruling: Ruling) -> bool:
        """Rule on an answer whose arm is on screen. False, with the reason shown, if it has no answer."""
        lab = self._lab
        if not record.gradable:
            why = "It gave no answer, which counts as wrong." if record.failed else "It has not finished."
            lab.tell(f"There is nothing to grade in {record.task} {record.arm}. {why}")
            return False
        lab.store.grades.expose([record.id], self.grader, "watched")
        queue = self.queue(record.run)
        queue.refresh()
        if queue.current and queue.current.session == record.id:
            queue.rule(ruling)
        else:
            queue.rule_on(record.id, ruling)
        lab.tell(f"{record.task} {record.arm}: {ruling}, not blind. {lab.key('rule.undo')} undoes it.")
        return True

    def undo(self, run: str) -> SessionRecord | None:
        """Gives the session whose ruling was taken back, unless showing it would give away its arm."""
        queue = self.queue(run)
        queue.undo()
        self._lab.tell("Took back the last ruling.")
        card = queue.current
        return self._lab.store.sessions.get(card.session) if card and not card.blind else None
