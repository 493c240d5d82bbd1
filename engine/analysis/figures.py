"""Figures over a group of sessions, for any part of a report. An unknown value never counts as 0."""

import math
import statistics
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import TypeVar

from armlab.engine.core.blocks import Cell
from armlab.engine.core.events import LEFT_OUT
from armlab.engine.core.metrics import Metric, format_figure
from armlab.engine.store.records import ANSWER_F1, CRITERIA_MET, Results, SessionRecord
from armlab.engine.text.strings import one_line

GRADE = "grade"
GRADE_METRICS = (GRADE, ANSWER_F1, CRITERIA_MET)  # those that a cost-only run does not measure

ByArm = dict[str, list[SessionRecord]]
Item = TypeVar("Item")


def grouped(items: Iterable[Item], key: Callable[[Item], str]) -> dict[str, list[Item]]:
    groups: dict[str, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def left_out_tasks(results: Results, statuses: Collection[str] = LEFT_OUT) -> list[str]:
    """Tasks with a session that was cancelled or skipped, in the set's order."""
    left_out = {session.task for session in results.sessions if session.status in statuses}
    return [task.id for task in results.manifest.tasks if task.id in left_out]


def counted_sessions(results: Results) -> ByArm:
    """Each arm's sessions that have a result. A cancelled or skipped one takes its task out of every arm."""
    left_out = set(left_out_tasks(results))
    by_arm: ByArm = {arm: [] for arm in results.manifest.arms}
    for session in results.sessions:
        if session.has_result and session.task not in left_out:
            by_arm[session.arm].append(session)
    return by_arm


def known(sessions: Iterable[SessionRecord], metric: str) -> list[float]:
    return [value for session in sessions if (value := session.value(metric)) is not None]


def total(sessions: Iterable[SessionRecord], metric: str) -> float | None:
    values = known(sessions, metric)
    return math.fsum(values) if values else None


def mean(sessions: Sequence[SessionRecord], metric: str) -> float | None:
    """The mean over the sessions whose value is known."""
    if metric == GRADE:
        return _mean_grade(sessions, metric)
    if metric == CRITERIA_MET:
        return _mean_grade(ruled_on(sessions, metric), metric)
    values = known(sessions, metric)
    return math.fsum(values) / len(values) if values else None


def ruled_on(sessions: Iterable[SessionRecord], metric: str) -> list[SessionRecord]:
    """Those that have, or await, the ruling that a metric comes of."""
    return [session for session in sessions if metric == GRADE or metric in session.metrics]


def _mean_grade(sessions: Sequence[SessionRecord], metric: str) -> float | None:
    """A failure is wrong at once while answers wait for a grade, so a plain mean would start at 0.

    The graded answers therefore stand for the ungraded ones. Once all are graded this is the plain mean.
    """
    answers = [session for session in sessions if not session.failed]
    if not answers:
        return 0.0 if sessions else None
    scores = known(answers, metric)
    return math.fsum(scores) / len(scores) * len(answers) / len(sessions) if scores else None


def median(sessions: Iterable[SessionRecord], metric: str) -> float | None:
    values = known(sessions, metric)
    return statistics.median(values) if values else None


def spread(sessions: Iterable[SessionRecord], metric: str) -> float | None:
    """The standard deviation across the repetitions of a task, pooled over the tasks that have several."""
    squares, freedom = 0.0, 0
    for own in grouped(sessions, lambda session: session.task).values():
        if len(values := known(own, metric)) > 1:
            middle = math.fsum(values) / len(values)
            squares += math.fsum((value - middle) ** 2 for value in values)
            freedom += len(values) - 1
    return math.sqrt(squares / freedom) if freedom else None


def ids(sessions: Iterable[SessionRecord]) -> tuple[str, ...]:
    return tuple(session.id for session in sessions)


def figure(value: float | None, metric: Metric, sessions: Iterable[SessionRecord]) -> str:
    """A value as text, with `~` before it when it rests on a tiktoken estimate."""
    if value is None and metric.name == GRADE:
        return "ungraded"
    estimated = value is not None and metric.unit in ("tokens", "usd") and any(s.estimated for s in sessions)
    return ("~" if estimated else "") + format_figure(value, metric.unit)


def mean_cell(sessions: Sequence[SessionRecord], metric: Metric, behind: tuple[str, ...] = ()) -> Cell:
    """Pass `behind`, the sessions' ids, to share one tuple among the cells of a row."""
    if not sessions:
        return Cell("–")
    value = mean(sessions, metric.name)
    text = figure(value, metric, sessions)
    if value is not None and metric.unit == "count":
        text = f"{value:,.1f}"  # One decimal throughout keeps a column of mean counts aligned.
    return Cell(text, behind or ids(sessions))


def some_names(names: Sequence[str], most: int | None = 20) -> str:
    """A list for a sentence. None names them all."""
    shown = ", ".join(one_line(name, 60) for name in names[:most])
    return shown if most is None or len(names) <= most else f"{shown} and {len(names) - most:,} more"
