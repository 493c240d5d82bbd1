"""An arm against the baseline on one metric, paired by task."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean

from msgspec import Struct

from armlab.engine.analysis.figures import GRADE, grouped, ids, known, mean, ruled_on, total
from armlab.engine.analysis.sample_size import sample_size
from armlab.engine.core.checks import Check
from armlab.engine.core.manifest import Design
from armlab.engine.core.metrics import Metric, Unit
from armlab.engine.stats.bounds import lower_bound
from armlab.engine.stats.holm import holm
from armlab.engine.stats.looks import Schedule
from armlab.engine.stats.paired import Estimate, Scale, Verdict, estimate
from armlab.engine.stats.sequential import one_sided_level
from armlab.engine.stats.signflip import ALPHA
from armlab.engine.store.records import CRITERIA_MET, PREFERENCE, SessionRecord
from armlab.engine.text.strings import plural

COUNTED_DIFFERENTLY = "one side's tokens are an estimate, and the other's the provider's count"
NOT_INTERLEAVED = "reused sessions ran at another time"
_LEAST_RULING = {GRADE: 0.0, CRITERIA_MET: 0.0, PREFERENCE: -1.0}


@dataclass(frozen=True, eq=False)
class Side:
    """One arm's sessions that count."""

    arm: str
    run: str
    name: str  # as the report writes it, which tells two runs of one arm apart
    sessions: list[SessionRecord]
    originals: Mapping[str, str] = field(default_factory=dict)  # the task that each copy repeats
    design: Design | None = None  # of a run that may stop early
    looks: int = 1  # at its comparison, if reuse has grown that
    dropped: int = 0  # comparisons that reuse left behind, which count as ones that found nothing

    @cached_property
    def by_task(self) -> dict[str, list[SessionRecord]]:
        return grouped(self.sessions, lambda session: session.task)

    @cached_property
    def ids(self) -> tuple[str, ...]:
        return ids(self.sessions)

    @cached_property
    def reuses(self) -> bool:
        return any(session.reused_from for session in self.sessions)

    def on(self, tasks: Iterable[str]) -> list[SessionRecord]:
        return [session for task in tasks for session in self.by_task.get(task, ())]


class Comparison(Struct, frozen=True, kw_only=True):
    """An entry of the JSON's `comparisons`."""

    metric: str
    label: str
    unit: Unit
    primary: bool
    baseline: str
    arm: str
    tasks: int  # those with a figure on both sides; copies of one count once
    differing: int
    baseline_total: float | None  # over the sessions of those tasks
    arm_total: float | None
    baseline_sessions: int  # how many sessions each total adds up
    arm_sessions: int
    scale: Scale
    effect: float | None
    low: float | None
    high: float | None
    p: float | None
    p_adjusted: float | None
    exact: bool
    verdict: Verdict
    withheld: str | None  # why a difference that passed the test gets no verdict
    tasks_needed: int | None  # about how many would detect `detectable`
    detectable: float | None  # on `scale`
    tasks_needed_range: tuple[int, int] | None = None
    worst_case: float | None = None  # of a score: the least favourable effect not ruled out, at 95%
    margin: float | None = None  # in points
    no_worse: bool | None = None  # whether a loss of `margin` is ruled out
    margin_tasks: tuple[int, int] | None = None  # how many would rule it out, if the arms are equal
    looks: int = 1  # what p was multiplied by in `p_adjusted`; the interval and the worst case allow for it


@dataclass(frozen=True)
class Finding:
    """A comparison with what it was made from."""

    metric: Metric
    baseline: Side
    arm: Side
    comparison: Comparison
    differences: tuple[float, ...] = ()  # one for each task
    blocked_by: Check | None = None
    level: float = ALPHA  # of its one-sided bound: lower in a run with several looks


def shared_tasks(baseline: Side, arm: Side) -> list[str]:
    return [task for task in baseline.by_task if task in arm.by_task]


def task_means(baseline: Side, arm: Side, metric: str) -> dict[str, tuple[float, float]]:
    """The task is the unit: repetitions are averaged, and a task needs a figure on both sides."""
    pairs = {}
    for task in shared_tasks(baseline, arm):
        before, after = mean(baseline.by_task[task], metric), mean(arm.by_task[task], metric)
        if before is not None and after is not None:
            pairs[task] = (before, after)
    return pairs


def _distinct(paired: Mapping[str, tuple[float, float]], side: Side) -> list[tuple[float, float]]:
    """Copies of a task are more repetitions of it, and not more tasks."""
    groups = grouped(paired, lambda task: side.originals.get(task, task))
    return [
        (fmean(paired[task][0] for task in tasks), fmean(paired[task][1] for task in tasks))
        for tasks in groups.values()
    ]


def schedule_of(paired: Iterable[str], side: Side) -> Schedule:
    """The looks up to the first that covers these tasks. Empty for a run with one look, at its end."""
    if side.design is None:
        return ()
    groups = grouped(paired, lambda task: side.originals.get(task, task))
    places = [side.design.task_order[tasks[0]] for tasks in groups.values()]
    reached = max((side.design.task_order[task] for task in side.by_task), default=0)
    schedule = []
    for look in side.design.looks:
        if count := sum(place < look for place in places):
            schedule.append((count, look / side.design.looks[-1]))
        if look > reached:
            break
    return tuple(schedule)


def estimate_of(paired: Mapping[str, tuple[float, float]], side: Side, scale: Scale) -> Estimate:
    means = _distinct(paired, side)
    before, after = [first for first, _ in means], [second for _, second in means]
    return estimate(before, after, scale, schedule_of(paired, side), ALPHA / side.looks)


def compare_sides(pairs: Sequence[tuple[Side, Side]], metric: Metric, *, primary: bool) -> list[Finding]:
    """One finding for each pair of baseline and arm, with Holm's correction across them."""
    means = [task_means(baseline, arm, metric.name) for baseline, arm in pairs]
    estimates = [
        estimate_of(paired, arm, metric.scale) for (_, arm), paired in zip(pairs, means, strict=True)
    ]
    tested = [
        min(1.0, e.p * arm.looks) for (_, arm), e in zip(pairs, estimates, strict=True) if e.p is not None
    ]
    tested += [1.0] * max((arm.dropped for _, arm in pairs), default=0)
    adjusted = iter(holm(tested))
    findings = []
    for (baseline, arm), paired, result in zip(pairs, means, estimates, strict=True):
        alpha = ALPHA / max(1, len(tested)) / arm.looks
        p_adjusted = None if result.p is None else next(adjusted)
        verdict = result.verdict(metric.better, p_adjusted)
        withheld = _objection(metric, baseline, arm, paired, verdict, alpha)
        needed = None
        if verdict not in ("better", "worse"):
            needed = sample_size(metric, [before for before, _ in _distinct(paired, arm)], result, alpha)
        is_score = metric.unit == "score" and metric.better == "higher"
        before, after = baseline.on(paired), arm.on(paired)
        level = one_sided_level(schedule_of(paired, arm), ALPHA / arm.looks) if is_score else ALPHA
        comparison = Comparison(
            metric=metric.name,
            label=metric.label,
            unit=metric.unit,
            primary=primary,
            baseline=baseline.arm,
            arm=arm.arm,
            tasks=len(result.differences),
            differing=result.differing,
            baseline_total=total(before, metric.name),
            arm_total=total(after, metric.name),
            baseline_sessions=len(known(before, metric.name)),
            arm_sessions=len(known(after, metric.name)),
            scale=result.scale,
            effect=result.effect,
            low=result.low,
            high=result.high,
            p=result.p,
            p_adjusted=p_adjusted,
            exact=result.exact,
            looks=arm.looks,
            verdict="unclear" if withheld else verdict,
            withheld=withheld,
            tasks_needed=needed.tasks if needed else None,
            detectable=needed.detectable if needed else None,
            tasks_needed_range=needed.range if needed else None,
            worst_case=round(lower_bound(result.differences, alpha=level), 6)
            if is_score and paired
            else None,
        )
        findings.append(Finding(metric, baseline, arm, comparison, result.differences, level=level))
    return findings


def _objection(
    metric: Metric,
    baseline: Side,
    arm: Side,
    paired: dict[str, tuple[float, float]],
    verdict: Verdict,
    alpha: float,
) -> str | None:
    """Why a verdict that the test allows would mislead."""
    if metric.unit == "seconds" and verdict != "too_few_tasks" and (baseline.reuses or arm.reuses):
        return NOT_INTERLEAVED
    if verdict in ("better", "worse") and counted_differently(metric, baseline, arm):
        return COUNTED_DIFFERENTLY
    if verdict == "better" and metric.better == "lower":
        return _against_saving(metric, baseline, arm, paired)
    if verdict in ("better", "worse") and metric.name in _LEAST_RULING:
        leader, trailer = (arm, baseline) if verdict == "better" else (baseline, arm)
        return _against_early_grades(metric.name, leader, trailer, alpha)
    return None


def _against_saving(
    metric: Metric, baseline: Side, arm: Side, paired: dict[str, tuple[float, float]]
) -> str | None:
    # Summed task means rise exactly when the total does, and stay fair while one arm has run more often.
    if math.fsum(after - before for before, after in paired.values()) > 0:
        return "the total rose"
    tasks = shared_tasks(baseline, arm)
    before, after = ([session.failed for session in side.on(tasks)] for side in (baseline, arm))
    if fmean(after) > fmean(before):
        return f"more sessions failed ({sum(after):,} against {sum(before):,})"
    # The sessions with no figure may be the dear ones, such as those that called an unpriced scorer.
    if unknown := len(after) - len(known(arm.on(tasks), metric.name)):
        return f"the figure is unknown for {plural(unknown, 'session')}"
    return None


def counted_differently(metric: Metric, baseline: Side, arm: Side) -> bool:
    """tiktoken misses hidden reasoning and is not the provider's tokenizer, which alone can make a gap."""
    tasks = shared_tasks(baseline, arm)
    return metric.unit in ("tokens", "usd") and _estimated(baseline.on(tasks)) != _estimated(arm.on(tasks))


def _estimated(sessions: Sequence[SessionRecord]) -> bool:
    """Whether most answers came with no usage. A failure is often cut off, and has its own guard."""
    answered = [session.estimated for session in sessions if not session.failed]
    return 2 * sum(answered) > len(answered)


def _against_early_grades(metric: str, leader: Side, trailer: Side, alpha: float) -> str | None:
    """Failures are graded first, so until grading ends they weigh more than their share.

    The verdict then stands only if it would with every ungraded answer going against it.
    """
    tasks = [task for task in shared_tasks(leader, trailer) if ruled_on(leader.by_task[task], metric)]
    sessions = ruled_on(leader.on(tasks) + trailer.on(tasks), metric)
    waiting = sum(session.value(metric) is None for session in sessions)
    if not waiting or not any(session.failed for session in sessions):
        return None

    def filled(side: Side, task: str, score: float) -> float:
        values = [session.value(metric) for session in side.by_task[task]]
        return fmean([score if value is None else value for value in values])

    least = _LEAST_RULING[metric]
    against = {task: (filled(trailer, task, 1.0), filled(leader, task, least)) for task in tasks}
    worst = estimate_of(against, leader, "difference")
    if worst.p is not None and worst.verdict("higher", worst.p * ALPHA / alpha) == "better":
        return None
    return f"failures are already counted, and {plural(waiting, 'ungraded answer')} could change it"
