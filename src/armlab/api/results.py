"""Reading stored runs, and grading their answers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from armlab.api.plumbing import plain, typed
from armlab.engine.core.errors import InputError
from armlab.engine.grading.graders import grader_name
from armlab.engine.reports.build import build_report
from armlab.engine.reports.one_task import OneTask
from armlab.engine.reports.render import render
from armlab.engine.store.records import SCORES, Grade
from armlab.engine.store.store import Store, store_path


@dataclass(frozen=True, kw_only=True)
class Session:
    id: str
    task: str
    arm: str
    repetition: int
    attempt: int
    status: str
    answer: str
    grade: str | None
    graded_by: str | None
    blind: bool | None
    estimated: bool
    metrics: Mapping[str, float | None]
    patch: str | None = None
    reused_from: str | None = None


@dataclass(frozen=True, kw_only=True)
class Comparison:
    metric: str
    primary: bool
    baseline: str
    arm: str
    tasks: int
    baseline_total: float | None
    arm_total: float | None
    scale: str
    effect: float | None
    low: float | None
    high: float | None
    p: float | None
    p_adjusted: float | None
    verdict: str
    worst_case: float | None = None
    no_worse: bool | None = None
    looks: int = 1


@dataclass(frozen=True, kw_only=True)
class Report:
    """A run's results, as they were when this was made."""

    id: str
    status: str
    reason: str | None
    headline: str
    alerts: tuple[str, ...]
    labels: tuple[str, ...]
    sessions: tuple[Session, ...] = field(repr=False)
    comparisons: tuple[Comparison, ...] = field(repr=False)
    data: Mapping[str, Any] = field(repr=False)  # all of the JSON report
    store: Path
    margin: float | None = None  # the one asked for, in place of the set's
    baseline: str | None = None  # likewise, in place of the first arm

    def render(self, format: Literal["text", "markdown", "json", "csv", "html", "summary"] = "text") -> str:
        """The report as the store has it now, later grades included."""
        with Store(self.store, create=False) as store:
            built = build_report(store, self.id, margin=self.margin, baseline=self.baseline)
            return render(built, format, store)


def report_of(store: Store, run_id: str, margin: float | None = None, baseline: str | None = None) -> Report:
    data = build_report(store, run_id, margin=margin, baseline=baseline).data
    return Report(
        id=run_id,
        status=data["run"]["status"],
        reason=data["run"]["reason"],
        headline=data["headline"],
        alerts=tuple(data["alerts"]),
        labels=tuple(data["labels"]),
        sessions=tuple(typed(Session, each) for each in data["sessions"]),
        comparisons=tuple(typed(Comparison, each) for each in data["comparisons"]),
        data=data,
        store=store.path,
        margin=margin,
        baseline=baseline,
    )


def report(
    run: str = "last",
    *,
    store: str | Path | None = None,
    margin: float | None = None,
    baseline: str | None = None,
) -> Report:
    """The report of a stored run, by its id or "last".

    `margin`, in points, replaces the set's. `baseline` gives another pairing, which is exploratory.
    """
    with Store(store, create=False) as opened:
        return report_of(opened, opened.runs.find(run, trials=False), margin, baseline)


def show(run: str, task: str, *, store: str | Path | None = None) -> dict[str, Any]:
    """The JSON of `armlab show`: the task, and every arm's sessions of it with their events."""
    with Store(store, create=False) as opened:
        return plain(OneTask(opened, opened.runs.find(run), task).data())


def runs(*, store: str | Path | None = None) -> list[str]:
    """The ids of the stored runs, newest first."""
    if not store_path(store).exists():
        return []
    with Store(store) as opened:
        return [each.id for each in opened.runs.newest()]


def grade(
    session: str,
    ruling: Literal["correct", "partial", "wrong"],
    *,
    note: str = "",
    grader: str | None = None,
    store: str | Path | None = None,
) -> None:
    """Add a person's grade. It is recorded as not blind, since a program can see the arm."""
    if ruling not in SCORES:
        raise InputError(f"'{ruling}' is not a grade.", "Choose from: correct, partial, wrong.")
    with Store(store, create=False) as opened:
        record = opened.sessions.get(session)
        if record is None or not record.gradable:
            raise InputError(f"The store has no session '{session}' with an answer to grade.")
        opened.grades.add(
            Grade(session=session, grader=grader or grader_name(), ruling=ruling, note=note, blind=False)
        )
