"""What a grader has set on a card before ruling on it."""

from dataclasses import dataclass, field

from armlab.engine.core.task import Task
from armlab.engine.store.records import Grade, Ruling


@dataclass
class UnsavedGrade:
    note: str = ""
    marks: set[str] = field(default_factory=set)
    ticks: list[bool | None] = field(default_factory=list)  # for each criterion; None until that is said
    cursor: int = 0  # the criterion that the next tick is for

    @classmethod
    def like(cls, grade: Grade | None, task: Task) -> "UnsavedGrade":
        ticks: list[bool | None] = [None] * len(task.criteria)
        if grade is None:
            return cls(ticks=ticks)
        return cls(grade.note, set(grade.marks), list(grade.criteria) or ticks)

    def tick(self, met: bool) -> None:
        self.ticks[self.cursor] = met
        self.cursor = (self.cursor + 1) % len(self.ticks)

    def untick(self) -> None:
        self.cursor = (self.cursor - 1) % len(self.ticks)
        self.ticks[self.cursor] = None

    def flip(self, index: int) -> None:
        self.cursor = index
        self.tick(not self.ticks[index])

    def criteria_for(self, ruling: Ruling) -> tuple[bool, ...] | None:
        """`correct` meets those left open and `wrong` does not. None if `partial` leaves any unsaid."""
        if ruling == "partial" and None in self.ticks:
            return None
        return tuple(ruling == "correct" if tick is None else tick for tick in self.ticks)
