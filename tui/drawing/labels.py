"""What the wall may say of a session. Every name, colour, place and state there comes from here, so
that on a masked run none of them tells the arm."""

import functools
import hashlib
import re
from collections.abc import Sequence

from armlab.engine.grading.gradable import graded, takes_rulings
from armlab.engine.grading.masking import blind_answer
from armlab.engine.kinds.registry import kind_named
from armlab.engine.store.records import CODE, SessionRecord
from armlab.engine.store.tallies import next_ungraded
from armlab.tui.drawing.rows import TextRow, clip, row, width_of
from armlab.tui.drawing.states import STATES, State, arm_colour, session_name, state_of
from armlab.tui.playback.board import Board


def letter(index: int) -> str:
    return chr(ord("A") + index) if index < 26 else str(index + 1)


def _cut(text: str, width: int) -> str:
    return "".join(part for part, _ in clip(row(text), width))


def _without_shared_words(names: Sequence[str]) -> list[str]:
    """The first ones, as `claude-` is of two models."""
    ends = (found.end() for found in re.finditer(r"[-_./:]", names[0]))
    shared = max((end for end in ends if all(name.startswith(names[0][:end]) for name in names)), default=0)
    return [name[shared:] for name in names]


def told_apart(names: Sequence[str], width: int) -> list[str]:
    """Each within `width` cells. Arms that were crossed with models differ at both ends of their names."""
    cut = [_cut(name, width) for name in names]
    if len(set(cut)) == len(cut) or not all("+" in name for name in names):
        return cut
    arms, _, models = zip(*(name.rpartition("+") for name in names), strict=True)
    models = tuple(_without_shared_words(models))
    longest = max(width_of(row(model)) for model in models)
    for_arm = max((width - 1) // 2, width - 1 - longest)
    pairs = zip(arms, models, strict=True)
    return [_cut(f"{_cut(arm, for_arm)}+{model}", width) for arm, model in pairs]


@functools.lru_cache(maxsize=4096)
def _shuffled(run: str, position: int) -> bytes:
    return hashlib.sha256(f"{run} {position}".encode()).digest()


class Labels:
    def __init__(self, board: Board, grader: str) -> None:
        self.board = board
        self.grader = grader
        self.graded = graded(board.manifest)
        self.maskable = takes_rulings(board.manifest)
        kind = kind_named(board.run.kind)
        measured = [] if kind.graded else sorted(kind.metrics, key=lambda m: m.name != board.manifest.primary)
        self.metric = measured[0] if measured else None  # shown in place of a grade
        self._hit = next((metric for metric in measured if metric.unit == "score"), None)

    @property
    def masked(self) -> bool:
        return self.board.run.masked and self.maskable

    def across(self, position: int) -> list[SessionRecord]:
        """A row of the grid: in the order of the arms, or shuffled afresh for each row."""
        records = self.board.across(position)
        if self.masked:
            records.sort(key=lambda record: _shuffled(record.run, record.position))
        return records

    def column(self, record: SessionRecord) -> int:
        if not self.masked:
            return self.board.run.arms.index(record.arm)
        return [each.position for each in self.across(record.position)].index(record.position)

    def heading(self, column: int) -> tuple[str, str]:
        """A column's name and colour."""
        if self.masked:
            return f"answer {letter(column)}", ""
        arms = self.board.run.arms
        return arms[column], arm_colour(arms[column], arms)

    def headings(self, width: int) -> list[tuple[str, str]]:
        names, colours = zip(*map(self.heading, range(len(self.board.run.arms))), strict=True)
        return list(zip(told_apart(names, width), colours, strict=True))

    def name(self, record: SessionRecord) -> TextRow:
        arm, colour = self.heading(self.column(record))
        return row((session_name(record, self.board.manifest), "muted"), " ", (arm, f"{colour} bold"))

    def awaits_grade(self, record: SessionRecord) -> bool:
        """A blind grader is not shown what other people and judges ruled."""
        if self.masked:
            return record.gradable and record.graded_by not in (self.grader, CODE)
        return record.gradable and not record.grade

    def state(self, record: SessionRecord) -> State:
        record = self.board.as_of_now(record)
        if self.masked and record.failed:  # the way in which it failed may be one arm's habit
            return STATES["empty"]
        if self.masked and self.awaits_grade(record):
            return STATES["done"]
        score = record.value(self._hit.name) if self._hit and record.status == "done" else None
        if score is not None:
            return STATES["hit" if score else "miss"]
        return state_of(record)

    def answer(self, record: SessionRecord) -> str:
        return blind_answer(record, self.board.manifest) if self.masked else record.answer

    def next_ungraded(self, position: int) -> SessionRecord | None:
        """In the row that starts at `position`, else in a later one, else in an earlier one."""
        for start in (position, 0):
            grader = self.grader if self.masked else None
            found = next_ungraded(self.board.store, self.board.run.id, start, grader)
            if found is not None:
                return next(filter(self.awaits_grade, self.across(found)), None)
        return None
