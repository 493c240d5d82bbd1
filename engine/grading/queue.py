"""The grading queue: one grader's way through a run, a task at a time, blind unless they choose to look.

A ruling does no work that grows with the run: it looks at one task's answers at most.
"""

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from armlab.engine.grading.cards import BlindAnswers, Card, Reveal
from armlab.engine.grading.citations import reading_of
from armlab.engine.grading.gradable import graded
from armlab.engine.grading.graders import grader_name, shuffle_key
from armlab.engine.grading.standing import StandingGrades
from armlab.engine.store.records import Grade, Ruling
from armlab.engine.store.store import Store


class GradingQueue:
    def __init__(self, store: Store, run: str, grader: str | None = None) -> None:
        self.grader = grader or grader_name()
        self.manifest = store.runs.manifest(run)
        self.graded_kind = graded(self.manifest)
        self.grades = StandingGrades(store, run, self.grader)
        self.answers: dict[str, list[str]] = {}  # by task, in the set's order; each task's are shuffled
        self.current: Card | None = None  # None when nothing is left to grade for now
        self._store = store
        self._run = run
        self._blind = BlindAnswers(store, self.manifest)
        self._events_seen = -1
        self._task_of: dict[str, str] = {}
        self._done: set[str] = set()
        self._due: dict[str, set[str]] = {}  # by task, and only tasks that have some; without those skipped
        self._disputes: dict[str, None] = {}  # those of them on which a judge and a person differ
        self._skipped: dict[str, None] = {}
        self._rulings: list[dict[str, Grade | None]] = []  # for undo: each session and its earlier grade
        self.refresh()

    def refresh(self) -> None:
        """Take in new answers and others' grades. The current card stays."""
        events = self._store.events.cursor(self._run)
        if self.graded_kind and events != self._events_seen:
            self._events_seen = events
            self._take_answers()
        self._take_grades()
        if self.current is None:
            self.advance()

    def _take_answers(self) -> None:
        new = defaultdict(list)
        for session, task in self._store.sessions.answered(self._run).items():
            if session not in self._task_of:
                self._task_of[session] = task
                new[task].append(session)
        if not new:
            return
        for task, sessions in new.items():
            together = [*self.answers.get(task, ()), *sessions]
            self.answers[task] = sorted(together, key=lambda id: shuffle_key(self.manifest, self.grader, id))
        self.answers = {task: self.answers[task] for task in self.manifest.task_by_id if task in self.answers}
        # Code has already ruled on tasks with names, so the others need a person more.
        for task in sorted(self.answers, key=lambda id: self.manifest.task_by_id[id].names is not None):
            for session in new.get(task, ()):
                self._file(session)

    def _take_grades(self) -> None:
        for session in sorted(self.grades.catch_up()):
            if session in self._task_of:
                self._file(session)

    def _file(self, session: str) -> None:
        """It is due until this grader has ruled on it and its criteria, and if a judge then differs."""
        task, mine = self._task_of[session], self.grades.mine(session)
        is_done = mine is not None and bool(mine.criteria or not self.manifest.task_by_id[task].criteria)
        if is_done:
            self._done.add(session)
        else:
            self._done.discard(session)
        is_due = not is_done or self.grades.is_contradicted(session)
        if not is_due:
            self._skipped.pop(session, None)
        self._disputes.pop(session, None)
        due = self._due.setdefault(task, set())
        due.discard(session)
        if is_due and session not in self._skipped:
            due.add(session)
            if self.grades.is_disputed(session):
                self._disputes[session] = None
        if not due:
            del self._due[task]

    @property
    def total(self) -> int:
        return len(self._task_of)

    @property
    def done(self) -> int:
        return len(self._done)

    def done_in(self, task: str) -> int:
        return len(self._done.intersection(self.answers[task]))

    @property
    def can_undo(self) -> bool:
        return bool(self._rulings)

    def advance(self, task: str | None = None) -> None:
        """To the rest of `task`; then to tasks with a disagreement, the other tasks, and what was skipped."""
        if task not in self._due:
            dispute = next(iter(self._disputes), None)
            task = self._task_of[dispute] if dispute else next(iter(self._due), None)
        self.current = None
        if task is not None:
            self.open_task(task)
        elif self._skipped:
            self.go_to(next(iter(self._skipped)))

    def open_task(self, task: str) -> None:
        """At its first answer that is due, or else at its first."""
        due, answers = self._due.get(task, ()), self.answers[task]
        disputes = (session for session in answers if session in self._disputes)
        first = next(disputes, None) if self._disputes else None
        self.go_to(first or next((session for session in answers if session in due), answers[0]))

    def go_to(self, session: str) -> None:
        shown = self._blind.of(session)
        others = self._store.sessions.identical(session, self.answers.get(shown.task.id, ()))
        identical = tuple(dict.fromkeys((session, *others)))
        mine = next(filter(None, map(self.grades.mine, identical)), None)
        self.current = Card(
            **vars(shown),
            identical=identical,
            blind=not any(self._store.grades.exposed(each, self.grader) for each in identical),
            mine=mine,
            disputed=self.grades.is_disputed(session),
            judge=self.grades.judge(session) if mine else None,
            code=self.grades.code(session),
        )

    def step(self, by: int) -> None:
        """Move through all the answers in their order, graded ones too, but past identical ones."""
        card, tasks = self.current, list(self.answers)
        if card and card.task.id in self.answers:
            answers = self.answers[card.task.id]
            here = min(map(answers.index, card.identical))
            for place in range(here + by, len(answers) if by > 0 else -1, by):
                if not self._store.sessions.identical(answers[place], answers[:place]):
                    self.go_to(answers[place])
                    return
            tasks = [tasks[(tasks.index(card.task.id) + by) % len(tasks)]]
        if tasks:
            end = 0 if by > 0 else -1
            self.go_to(self.answers[tasks[end]][end])

    def rule(
        self, ruling: Ruling, note: str = "", marks: tuple[str, ...] = (), criteria: tuple[bool, ...] = ()
    ) -> None:
        """Save a grade for the current card's answer, in every session that gave it."""
        if card := self.current:
            grade = Grade(
                session=card.session,
                grader=self.grader,
                ruling=ruling,
                blind=card.blind,
                note=note,
                marks=marks,
                criteria=criteria,
            )
            self._save([replace(grade, session=session) for session in card.identical])

    def rule_on(self, session: str, ruling: Ruling) -> None:
        """Save a grade for any one session, as from the wall. Its note, marks and criteria stay."""
        earlier = self.grades.mine(session) or Grade(session=session, grader=self.grader, ruling=None)
        self._save([replace(earlier, ruling=ruling)])

    def _save(self, grades: Sequence[Grade]) -> None:
        earlier = {grade.session: self.grades.mine(grade.session) for grade in grades}
        self._store.grades.add(*grades)
        self._rulings.append(earlier)
        self._take_grades()
        if self.current and self.current.session in earlier:
            self.advance(self.current.task.id)

    def undo(self) -> Grade | None:
        """Go back to the last card ruled on, and give the grade taken back. It stays in the history."""
        if not self._rulings:
            return None
        earlier = self._rulings[-1]
        first = next(iter(earlier))
        undone = self.grades.mine(first)
        self._store.grades.add(
            *(grade or Grade(session=id, grader=self.grader, ruling=None) for id, grade in earlier.items())
        )
        self._rulings.pop()
        self._take_grades()
        self.go_to(first)
        return undone

    def skip(self) -> None:
        """Send the current card to the back."""
        if card := self.current:
            for session in card.identical:
                self._skipped.pop(session, None)
                self._skipped[session] = None
                self._file(session)
            self.advance(card.task.id)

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
