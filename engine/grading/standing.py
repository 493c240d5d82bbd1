"""A run's standing grades as one grader meets them, kept up to date at the cost of what is new."""

from collections import defaultdict

from armlab.engine.store.records import Grade
from armlab.engine.store.store import Store


class StandingGrades:
    def __init__(self, store: Store, run: str, grader: str) -> None:
        self._store = store
        self._run = run
        self._grader = grader
        self._cursor = 0
        self._latest: dict[str, dict[tuple[str, bool, bool], Grade]] = defaultdict(dict)

    def catch_up(self) -> set[str]:
        """Gives the sessions that have been ruled on since."""
        grades, self._cursor = self._store.grades.since(self._run, self._cursor)
        for grade in grades:
            latest, who = self._latest[grade.session], (grade.grader, grade.judge, grade.by_code)
            if who not in latest or latest[who].at <= grade.at:  # An import may bring older ones.
                latest[who] = grade
        return {grade.session for grade in grades}

    def _of(self, session: str) -> list[Grade]:
        return [grade for grade in self._latest.get(session, {}).values() if grade.ruling]

    def mine(self, session: str) -> Grade | None:
        return next((g for g in self._of(session) if g.by_person and g.grader == self._grader), None)

    def judge(self, session: str) -> Grade | None:
        return max((g for g in self._of(session) if g.judge), key=lambda grade: grade.at, default=None)

    def code(self, session: str) -> Grade | None:
        return next((grade for grade in self._of(session) if grade.by_code), None)

    def is_disputed(self, session: str) -> bool:
        judge = self.judge(session)
        return bool(judge and any(g.by_person and _differ(g, judge) for g in self._of(session)))

    def is_contradicted(self, session: str) -> bool:
        """By a judge, since this grader ruled."""
        mine, judge = self.mine(session), self.judge(session)
        return bool(mine and judge and judge.at > mine.at and _differ(mine, judge))


def _differ(person: Grade, judge: Grade) -> bool:
    both_ticked = bool(person.criteria and judge.criteria)
    return person.ruling != judge.ruling or (both_ticked and person.criteria != judge.criteria)
