"""The grading queue: one grader's way through a run's answers, blind unless they choose to look."""

import getpass
import hashlib
import os
from collections import defaultdict
from dataclasses import dataclass

from msgspec.structs import replace

from armlab.engine.core.events import Detail, Evaluated, Event
from armlab.engine.core.task import Task
from armlab.engine.grading.citations import Citation, CorpusFiles, Reading, reading_of
from armlab.engine.grading.gradable import graded
from armlab.engine.grading.masking import blind_answer, blind_text
from armlab.engine.store.records import Grade, Ruling, SessionRecord
from armlab.engine.store.store import Store
from armlab.engine.tasks.fact_checks import check_facts
from armlab.engine.userfiles.settings import load_settings

MARKS = {
    "facts": "wrong facts",
    "conditions": "precedence or conditions",
    "archived": "archived taken for current",
    "citations": "citations",
}


def grader_name() -> str:
    if name := os.environ.get("ARMLAB_GRADER", "").strip() or load_settings().grader:
        return name
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "grader"


@dataclass(frozen=True, kw_only=True)
class Card:
    """All that a blind grader may see of a session."""

    session: str
    task: Task
    answer: str  # masked
    facts: dict[str, bool | None]  # hints: whether each fact check matches
    citations: list[Citation]  # their offsets are into the masked answer
    files: CorpusFiles  # for the cited lines
    blind: bool  # whether a grade given now would be
    mine: Grade | None  # this grader's standing grade
    disputed: bool  # a judge and a person ruled differently
    judge: Grade | None  # withheld until this grader has ruled
    code: Grade | None  # shown at once: it is what this grader would overrule
    patch: str | None = None  # masked
    details: tuple[Detail, ...] = ()  # of the tests that were run on the patch


@dataclass(frozen=True)
class Reveal:
    record: SessionRecord
    events: list[Event]
    readings: list[tuple[Citation, Reading]]


class GradingQueue:
    def __init__(self, store: Store, run: str, grader: str | None = None) -> None:
        self.grader = grader or grader_name()
        self._store = store
        self._run = run
        self._manifest = store.runs.manifest(run)
        self.graded_kind = graded(self._manifest)
        self._order: list[str] = []  # every answer, shuffled
        self._grades: dict[str, list[Grade]] = {}
        self._skipped: list[str] = []  # one that was skipped twice counts at its later place
        self._rulings: list[tuple[str, Grade | None]] = []  # for undo: each session and its earlier grade
        self._files: dict[str, CorpusFiles] = {}
        self.current: Card | None = None  # None when nothing is left to grade for now
        self.refresh()

    def refresh(self) -> None:
        """Take in new answers and others' grades. The current card stays."""
        answers = self._store.sessions.answered(self._run) if self.graded_kind else []
        if len(answers) != len(self._order):
            self._order = sorted(answers, key=self._shuffled)
        self._load_grades()
        if self.current is None:
            self.advance()

    def _shuffled(self, session: str) -> bytes:
        return hashlib.sha256(
            f"{self._manifest.seed}{self.grader}{session}".encode(errors="replace")
        ).digest()

    def _load_grades(self) -> None:
        self._grades = defaultdict(list)
        for grade in self._store.grades.standing(self._run):
            self._grades[grade.session].append(grade)

    def _mine(self, session: str) -> Grade | None:
        grades = self._grades.get(session, ())
        return next((grade for grade in grades if grade.by_person and grade.grader == self.grader), None)

    def _judge(self, session: str) -> Grade | None:
        return next((grade for grade in reversed(self._grades.get(session, [])) if grade.judge), None)

    def _disputed(self, session: str) -> bool:
        judge = self._judge(session)
        return bool(judge and any(g.by_person and g.ruling != judge.ruling for g in self._grades[session]))

    def _due(self, session: str) -> bool:
        """Not yet graded by this grader, or contradicted by a judge since."""
        mine, judge = self._mine(session), self._judge(session)
        return mine is None or bool(judge and judge.at > mine.at and judge.ruling != mine.ruling)

    @property
    def total(self) -> int:
        return len(self._order)

    @property
    def done(self) -> int:
        return sum(self._mine(session) is not None for session in self._order)

    @property
    def can_undo(self) -> bool:
        return bool(self._rulings)

    def advance(self) -> None:
        """Take the first card that is due: disagreements, then the rest, then those skipped."""
        skipped = {session: place for place, session in enumerate(self._skipped, 1)}
        due = (session for session in self._order if self._due(session))
        first = min(
            due, key=lambda session: (skipped.get(session, 0), not self._disputed(session)), default=None
        )
        self.current = None
        if first:
            self.go_to(first)

    def go_to(self, session: str) -> None:
        (record,) = self._store.sessions.many([session])
        task = self._manifest.task_by_id[record.task]
        snapshot = self._manifest.snapshot_id(task, record.arm)
        files = self._files.setdefault(snapshot, CorpusFiles(self._store, snapshot))
        answer = blind_answer(record, self._manifest)
        mine = self._mine(session)
        self.current = Card(
            session=session,
            task=task,
            answer=answer,
            facts=check_facts(task, record.answer),
            citations=files.citations(answer),
            files=files,
            blind=not self._store.grades.exposed(session, self.grader),
            mine=mine,
            disputed=self._disputed(session),
            judge=self._judge(session) if mine else None,
            code=next((grade for grade in self._grades.get(session, ()) if grade.by_code), None),
            patch=record.patch and blind_text(record.patch, record, self._manifest),
            details=self._tests_of(record) if record.patch is not None else (),
        )

    def _tests_of(self, record: SessionRecord) -> tuple[Detail, ...]:
        events = (stored.event for stored in reversed(self._store.events.of_session(record.id)))
        details = next((event.details for event in events if isinstance(event, Evaluated)), ())
        return tuple(
            replace(each, output=blind_text(each.output, record, self._manifest)) if each.output else each
            for each in details
        )

    def step(self, by: int) -> None:
        """Move through all the answers in their shuffled order, graded ones too."""
        if self._order:
            here = self._order.index(self.current.session) if self.current else (-1 if by > 0 else 0)
            self.go_to(self._order[(here + by) % len(self._order)])

    def rule(self, ruling: Ruling, note: str = "", marks: tuple[str, ...] = ()) -> None:
        """Save a grade for the current card."""
        if self.current:
            self.rule_on(self.current.session, ruling, note, marks)

    def rule_on(self, session: str, ruling: Ruling, note: str = "", marks: tuple[str, ...] = ()) -> None:
        """Save a grade for any answer, as from the wall, and advance if it is the current card's."""
        earlier = self._mine(session)
        self._store.grades.add(
            Grade(session=session, grader=self.grader, ruling=ruling, note=note, marks=marks)
        )
        self._rulings.append((session, earlier))
        self._load_grades()
        if self.current and self.current.session == session:
            self.advance()

    def undo(self) -> Grade | None:
        """Go back to the last card ruled on, and give the grade taken back. It stays in the history."""
        if not self._rulings:
            return None
        session, earlier = self._rulings[-1]
        undone = self._mine(session)
        self._store.grades.add(earlier or Grade(session=session, grader=self.grader, ruling=None))
        self._rulings.pop()
        self._load_grades()
        self.go_to(session)
        return undone

    def skip(self) -> None:
        """Send the current card to the back."""
        if self.current:
            self._skipped.append(self.current.session)
            self.advance()

    def reveal(self) -> Reveal | None:
        """Show the current card's arm and transcript. Grades given from now on are not blind."""
        if not self.current:
            return None
        session = self.current.session
        self._store.grades.expose([session], self.grader, "revealed")
        self.go_to(session)
        events = [stored.event for stored in self._store.events.of_session(session)]
        readings = [(citation, reading_of(citation, events)) for citation in self.current.citations]
        return Reveal(self._store.sessions.many([session])[0], events, readings)
