"""Every task against every arm, with the losses first. These are figures, not verdicts."""

from dataclasses import dataclass

from armlab.engine.analysis.comparisons import Side, task_means
from armlab.engine.analysis.figures import grouped
from armlab.engine.analysis.task_classes import Letter, class_of
from armlab.engine.core.metrics import Metric
from armlab.engine.core.task import Task
from armlab.engine.reports.report import Report
from armlab.engine.store.records import SessionRecord
from armlab.engine.text.strings import one_line


@dataclass(frozen=True)
class Change:
    """An arm against its baseline on one task."""

    baseline: Side
    letter: Letter
    gain: float  # above 0 if the arm did better; only for ordering


@dataclass(frozen=True)
class TaskResult:
    task: Task
    sessions: dict[Side, list[SessionRecord]]  # finished or not, by repetition
    changes: dict[Side, Change]  # of the arms that have a figure, as their baseline has

    @property
    def title(self) -> str:
        return one_line(self.task.title or self.task.prompt, 200)

    @property
    def telling(self) -> Side | None:
        """The arm that lost the most, or else the one that gained the most."""
        return min(self.changes, key=lambda side: _rank(self.changes[side]), default=None)

    @property
    def letter(self) -> Letter | None:
        return self.changes[self.telling].letter if self.telling else None


def _rank(change: Change) -> tuple[int, float]:
    return "cab".index(change.letter), 0 if change.letter == "b" else -abs(change.gain)


def _place(result: TaskResult) -> tuple[int, float]:
    if result.telling:
        return _rank(result.changes[result.telling])
    is_counted = any(result.task.id in side.by_task for side in result.sessions)
    return 3 if is_counted else 4, 0


def gain(metric: Metric, baseline: float, arm: float) -> float:
    change = arm - baseline
    if metric.scale == "ratio":
        change /= max(abs(arm), abs(baseline)) or 1
    return change if metric.better == "higher" else -change


def task_matrix(report: Report) -> list[TaskResult]:
    """Hurt, helped, level, without a figure, and then those that have not run or were left out."""
    changes: dict[str, dict[Side, Change]] = {}
    for metric in report.metrics[:1]:
        for baseline, arm in report.pairs:
            for task, means in task_means(baseline, arm, metric.name).items():
                change = Change(baseline, class_of(metric, *means), gain(metric, *means))
                changes.setdefault(task, {})[arm] = change
    by_arm = {each.run.id: grouped(each.sessions, lambda session: session.arm) for each in report.runs}
    planned = {
        side: grouped(by_arm[side.run].get(side.arm, ()), lambda session: session.task)
        for side in report.sides
    }
    # Of two runs, only the tasks that were paired.
    listed = {task for side in report.sides for task in (side.by_task if report.earlier else planned[side])}
    results = [
        TaskResult(task, {side: planned[side].get(task.id, []) for side in planned}, changes.get(task.id, {}))
        for task in report.results.manifest.tasks
        if task.id in listed
    ]
    return sorted(results, key=_place)
