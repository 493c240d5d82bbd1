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
        from armlab.engine.reports.build import build_report

        try:
            self.known[run.id] = _with_verdict(summary, build_report(self._store, run.id, lean=True))
        except ArmlabError as error:
            self.known[run.id] = replace(summary, badge=Badge("unreadable", "none"), headline=error.cause)
        return True

    def learn(self, report: "Report") -> None:
        """From a report that has just been made anyway."""
        run = report.results.run
        if not run.live:
            self.count(run)
            self.known[run.id] = _with_verdict(self.known[run.id], report)


def _with_verdict(summary: Summary, report: "Report") -> Summary:
    from armlab.engine.reports.standings import overall

    blocked = [f"Blocked: {message}" for message in report.blocking[:1]]
    return replace(summary, badge=overall(report), headline="\n".join([*blocked, report.headline]))
