"""Each run's verdict, grades and cost, worked out for the runs in view and kept until they change."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from armlab.engine.core.blocks import Badge
from armlab.engine.core.errors import ArmlabError
from armlab.engine.store.records import Run, Tally
from armlab.engine.store.store import Store

if TYPE_CHECKING:
    from armlab.engine.reports.report import Report

LARGEST = 5_000  # sessions. A larger run's report is too slow to make unasked.


@dataclass(frozen=True)
class Summary:
    run: Run
    revision: tuple[int, int]  # of the store's grades
    tally: Tally
    spent: float
    badge: Badge | None = None  # None until its report is made
    headline: str = ""


class Summaries:
    def __init__(self, store: Store) -> None:
        self.known: dict[str, Summary] = {}
        self._store = store

    def count(self, run: Run) -> bool:
        """Bring a run's counts up to date, which is quick. True if they changed."""
        old, revision = self.known.get(run.id), self._store.grades.revision()
        if old and (old.run, old.revision) == (run, revision):
            return False
        tally = self._store.sessions.tally(run.id)
        if old and (old.run.status, old.run.finished, old.tally) == (run.status, run.finished, tally):
            self.known[run.id] = replace(old, run=run, revision=revision)
            return False
        self.known[run.id] = Summary(run, revision, tally, self._store.sessions.spent(run.id))
        return True

    def weigh(self, run: Run) -> bool:
        """Find the verdict of a run that has been counted, if it is still to find. True if it was."""
        summary = self.known[run.id]
        if summary.badge or run.live or run.planned > LARGEST:
            return False
        try:
            self.report(run)
        except ArmlabError as error:
            self.known[run.id] = replace(summary, badge=Badge("unreadable", "none"), headline=error.cause)
        return True

    def report(self, run: Run) -> "Report":
        """Make a run's report, and keep its verdict."""
        from armlab.engine.reports.build import build_report
        from armlab.engine.reports.standings import overall, reservations

        self.count(run)  # first, so that a grade given meanwhile counts as a change
        summary, report = self.known[run.id], build_report(self._store, run.id, lean=True)
        if not run.live:
            lines = [*(f"Blocked: {message}" for message in report.blocking[:1]), report.headline]
            remarks = [each for each in reservations(report).split("; ") if each not in report.headline]
            if remarks:
                lines.insert(0, f"[{'; '.join(remarks)}]")
            self.known[run.id] = replace(summary, badge=overall(report), headline="\n".join(lines))
        return report
