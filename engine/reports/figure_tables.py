"""Plain figures for each arm, category and task, as tables and as JSON. None of them is a verdict."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from armlab.engine.analysis.comparisons import Side
from armlab.engine.analysis.figures import (
    GRADE,
    figure,
    grouped,
    ids,
    known,
    mean,
    mean_cell,
    median,
    spread,
    total,
)
from armlab.engine.analysis.task_classes import NAMES, Classes
from armlab.engine.core.blocks import Block, Cell, Table
from armlab.engine.core.metrics import Metric
from armlab.engine.core.task import Task
from armlab.engine.store.records import SCORES, SessionRecord

TableRow = tuple[Cell | str, ...]

_UNCATEGORISED = "(none)"
_CLASSES = {letter: f"({letter}) {name}" for letter, name in NAMES.items()}
_COLUMNS = (GRADE, "total_tokens", "cost_usd", "wall_s", "tool_calls")


@dataclass(frozen=True)
class Figures:
    sides: Sequence[Side]
    tasks: Sequence[Task]
    metrics: Sequence[Metric]  # the primary one first
    classes: dict[Side, Classes]

    def arm_table(self) -> Table:
        rows: list[TableRow] = [
            ("sessions", *(_count(side.sessions) for side in self.sides)),
            ("failed", *(_count([s for s in side.sessions if s.failed]) for side in self.sides)),
        ]
        if any(metric.name == GRADE for metric in self.metrics):
            for ruling in (*SCORES, None):
                groups = [[s for s in side.sessions if s.grade == ruling] for side in self.sides]
                if any(groups):
                    rows.append((ruling or "ungraded", *map(_count, groups)))
        for metric in self.metrics:
            if metric.name in _COLUMNS or self._is_known(metric):
                rows.append((metric.label, *(self._arm_cell(side, metric) for side in self.sides)))
        columns = ("", *(side.name for side in self.sides))
        return Table("Arms", columns, tuple(rows), note="Metrics are means per session.")

    def spread_table(self) -> Iterator[Table]:
        """A mean hides one runaway session, and how far a task's repetitions disagree."""
        repeated = any(len(sessions) > 1 for side in self.sides for sessions in side.by_task.values())
        measures = {"median": median, "spread": spread} if repeated else {"median": median}
        rows: list[TableRow] = []
        for metric, (name, measure) in itertools.product(self._main_metrics(), measures.items()):
            values = [(side, measure(side.sessions, metric.name)) for side in self.sides]
            if any(value is not None for _, value in values):
                cells = (
                    Cell("–" if value is None else figure(value, metric, side.sessions), side.ids)
                    for side, value in values
                )
                rows.append((f"{metric.label}, {name}", *cells))
        note = "A spread is the standard deviation across one task's repetitions, pooled over the tasks."
        if rows:
            title = "Medians and spread" if repeated else "Medians"
            columns = ("", *(side.name for side in self.sides))
            yield Table(title, columns, tuple(rows), note=note if repeated else "")

    def _main_metrics(self) -> list[Metric]:
        others = [metric for metric in self.metrics[1:] if metric.name in _COLUMNS] or self.metrics[1:3]
        return [metric for metric in (*self.metrics[:1], *others) if self._is_known(metric)]

    def _arm_cell(self, side: Side, metric: Metric) -> Cell:
        cell = mean_cell(side.sessions, metric, side.ids)
        count = len(known(side.sessions, metric.name))
        if metric.name != GRADE and 0 < count < len(side.sessions):
            return Cell(f"{cell.text} ({count:,} known)", cell.sessions)
        return cell

    def breakdown(self) -> Iterator[Block]:
        """The tables per category and per task."""
        shown = self._main_metrics()
        labels = [metric.label for metric in shown]

        def cells(sessions: list[SessionRecord]) -> list[Cell]:
            behind = ids(sessions)
            return [mean_cell(sessions, metric, behind) for metric in shown]

        categories = self._categories()
        if len(categories) > 1:
            rows: tuple[TableRow, ...] = tuple(
                (name, side.name, f"{sum(task in side.by_task for task in tasks):,}", *cells(side.on(tasks)))
                for name, tasks in categories.items()
                for side in self.sides
            )
            yield Table("Per category", ("category", "arm", "tasks", *labels), rows, text_columns=2)

        named = ("task", "arm", "class") if any(self.classes.values()) else ("task", "arm")
        by_task: tuple[TableRow, ...] = tuple(
            (task.id, side.name, self._class(side, task.id))[: len(named)] + tuple(cells(sessions))
            for task, side, sessions in self._task_groups()
        )
        if by_task:
            note = "Means over repetitions. Categories and tasks get figures, not verdicts."
            yield Table("Per task", (*named, *labels), by_task, text_columns=len(named), note=note)

    def _task_groups(self) -> Iterator[tuple[Task, Side, list[SessionRecord]]]:
        for task, side in itertools.product(self.tasks, self.sides):
            if task.id in side.by_task:
                yield task, side, side.by_task[task.id]

    def _class(self, side: Side, task: str) -> str:
        letter = self.classes.get(side, {}).get(task)
        return "" if letter is None else _CLASSES[letter]

    def _is_known(self, metric: Metric) -> bool:
        return any(s.value(metric.name) is not None for side in self.sides for s in side.sessions)

    def _categories(self) -> dict[str, list[str]]:
        by_category = grouped(self.tasks, lambda task: task.category or _UNCATEGORISED)
        return {name: [task.id for task in tasks] for name, tasks in by_category.items()}

    def data(self) -> dict[str, Any]:
        """The long lists are iterators, so that a large report is written without being held whole."""
        return {
            "arms": [self._arm_data(side) for side in self.sides],
            "categories": (
                {"category": name if name != _UNCATEGORISED else None, **self._group(side, side.on(tasks))}
                for name, tasks in self._categories().items()
                for side in self.sides
            ),
            "tasks": (
                {
                    "task": task.id,
                    "category": task.category or None,
                    "class": self.classes.get(side, {}).get(task.id),
                    **self._group(side, sessions),
                    "spreads": self._spreads(sessions),
                }
                for task, side, sessions in self._task_groups()
            ),
        }

    def _group(self, side: Side, sessions: list[SessionRecord]) -> dict[str, Any]:
        return {
            "arm": side.arm,
            "run": side.run,
            "sessions": len(sessions),
            "failed": sum(session.failed for session in sessions),
            "means": {metric.name: mean(sessions, metric.name) for metric in self.metrics},
        }

    def _arm_data(self, side: Side) -> dict[str, Any]:
        grades = Counter(session.grade for session in side.sessions)
        totals = {
            metric.name: total(side.sessions, metric.name)
            if len(known(side.sessions, metric.name)) == len(side.sessions)
            else None  # a part of a sum is not the sum
            for metric in self.metrics
        }
        counts = {ruling or "ungraded": grades[ruling] for ruling in (*SCORES, None)}
        return {
            **self._group(side, side.sessions),
            "totals": totals,
            "grades": counts,
            "medians": {metric.name: median(side.sessions, metric.name) for metric in self.metrics},
            "spreads": self._spreads(side.sessions),
        }

    def _spreads(self, sessions: list[SessionRecord]) -> dict[str, float]:
        """Empty without repetitions."""
        found = {metric.name: spread(sessions, metric.name) for metric in self.metrics if len(sessions) > 1}
        return {name: value for name, value in found.items() if value is not None}


def _count(sessions: Sequence[SessionRecord]) -> Cell:
    return Cell(f"{len(sessions):,}", ids(sessions))
