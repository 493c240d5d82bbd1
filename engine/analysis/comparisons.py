"""An arm against the baseline on one metric, paired by task."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from msgspec import Struct

from armlab.engine.analysis.figures import GRADE, grouped, ids, known, mean, total
from armlab.engine.core.metrics import Metric, Unit
from armlab.engine.stats.holm import holm
from armlab.engine.stats.paired import Estimate, Scale, Verdict, estimate
from armlab.engine.stats.power import tasks_needed
from armlab.engine.stats.signflip import ALPHA
from armlab.engine.store.records import SessionRecord
from armlab.engine.text.strings import plural

WORTH_DETECTING = 0.1  # ten points of a score, or a tenth of anything else
COUNTED_DIFFERENTLY = "one side's tokens are an estimate, and the other's the provider's count"


@dataclass(frozen=True, eq=False)
class Side:
    """One arm's sessions that count."""

    arm: str
    run: str
    name: str  # as the report writes it, which tells two runs of one arm apart
    sessions: list[SessionRecord]

    @cached_property
    def by_task(self) -> dict[str, list[SessionRecord]]:
        return grouped(self.sessions, lambda session: session.task)

    @cached_property
    def ids(self) -> tuple[str, ...]:
        return ids(self.sessions)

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
    tasks: int  # those with a figure on both sides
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


@dataclass(frozen=True)
class Finding:
    """A comparison with what it was made from."""

    metric: Metric
    baseline: Side
    arm: Side
    comparison: Comparison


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


def compare_sides(pairs: Sequence[tuple[Side, Side]], metric: Metric, *, primary: bool) -> list[Finding]:
    """One finding for each pair of baseline and arm, with Holm's correction across them."""
    means = [task_means(baseline, arm, metric.name) for baseline, arm in pairs]
    estimates = [_estimate(paired.values(), metric) for paired in means]
    tested = [e.p for e in estimates if e.p is not None]
    adjusted = iter(holm(tested))
    alpha = ALPHA / max(1, len(tested))
    findings = []
    for (baseline, arm), paired, result in zip(pairs, means, estimates, strict=True):
        p_adjusted = None if result.p is None else next(adjusted)
        verdict = result.verdict(metric.better, p_adjusted)
        withheld = _objection(metric, baseline, arm, paired, verdict, alpha)
        needed = None if verdict in ("better", "worse") else _plan(metric, paired, result, alpha)
        before, after = baseline.on(paired), arm.on(paired)
        comparison = Comparison(
            metric=metric.name,
            label=metric.label,
            unit=metric.unit,
            primary=primary,
            baseline=baseline.arm,
            arm=arm.arm,
            tasks=len(paired),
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
            verdict="unclear" if withheld else verdict,
            withheld=withheld,
            tasks_needed=needed[0] if needed else None,
            detectable=needed[1] if needed else None,
        )
        findings.append(Finding(metric, baseline, arm, comparison))
    return findings


def _estimate(pairs: Iterable[tuple[float, float]], metric: Metric) -> Estimate:
    listed = list(pairs)
    return estimate([before for before, _ in listed], [after for _, after in listed], metric.scale)


def _objection(
    metric: Metric,
    baseline: Side,
    arm: Side,
    paired: dict[str, tuple[float, float]],
    verdict: Verdict,
    alpha: float,
) -> str | None:
    """Why a verdict that the test allows would mislead."""
    if verdict in ("better", "worse") and counted_differently(metric, baseline, arm):
        return COUNTED_DIFFERENTLY
    if verdict == "better" and metric.better == "lower":
        return _against_saving(metric, baseline, arm, paired)
    if verdict in ("better", "worse") and metric.name == GRADE:
        leader, trailer = (arm, baseline) if verdict == "better" else (baseline, arm)
        return _against_early_grades(leader, trailer, alpha)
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


def _against_early_grades(leader: Side, trailer: Side, alpha: float) -> str | None:
    """Failures are graded first, so until grading ends they weigh more than their share.

    The verdict then stands only if it would with every ungraded answer going against it.
    """
    tasks = shared_tasks(leader, trailer)
    sessions = leader.on(tasks) + trailer.on(tasks)
    waiting = sum(session.grade is None for session in sessions)
    if not waiting or not any(session.failed for session in sessions):
        return None

    def filled(side: Side, score: float) -> list[float]:
        scores = ([session.value(GRADE) for session in side.by_task[task]] for task in tasks)
        return [fmean([score if value is None else value for value in values]) for values in scores]

    worst = estimate(filled(trailer, 1.0), filled(leader, 0.0))
    if worst.p is not None and worst.verdict("higher", worst.p * ALPHA / alpha) == "better":
        return None
    return f"failures are already counted, and {plural(waiting, 'ungraded answer')} could change it"


def _plan(
    metric: Metric, paired: dict[str, tuple[float, float]], result: Estimate, alpha: float
) -> tuple[int, float] | None:
    """About how many tasks would detect what effect: the one seen, or else the least worth detecting."""
    if len(paired) < 2:
        return None
    seen = fmean(result.differences)
    if result.scale == "ratio":
        least = math.log1p(WORTH_DETECTING) if seen > 0 else -math.log1p(-WORTH_DETECTING)
    elif metric.unit == "score":
        least = WORTH_DETECTING
    else:
        least = WORTH_DETECTING * fmean(abs(before) for before, _ in paired.values())
    widest = 1.0 if metric.unit == "score" else None
    # A large run could already detect that much: name an effect that it could not.
    for share in (1, 0.5, 0.2, 0.1, 0.05, 0.02, 0.01):
        shift = max(abs(seen), least * share)
        if not shift:
            break
        needed = tasks_needed(result.differences, shift, alpha=alpha, widest=widest)
        if needed > len(paired):
            signed = shift if seen > 0 or (seen == 0 and metric.better == "higher") else -shift
            return needed, math.exp(signed) if result.scale == "ratio" else signed
    return None
