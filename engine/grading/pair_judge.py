"""A judge says which of two answers it prefers. Judges favour a position, so it is asked in both orders."""

from armlab.engine.core.errors import InputError
from armlab.engine.core.protocols import Progress, no_progress
from armlab.engine.grading import rubric
from armlab.engine.grading.gradable import require_pairs
from armlab.engine.grading.judge_models import Judge
from armlab.engine.grading.judging_round import (
    DEADLINE_S,
    PARALLEL,
    Judged,
    Round,
    check_limits,
    judging_lease,
)
from armlab.engine.grading.masking import blind_work
from armlab.engine.store.records import Pair, Prefer, Preference
from armlab.engine.store.store import Store

_SWAPPED: dict[Prefer, Prefer] = {"first": "second", "second": "first", "tie": "tie"}


def pairs_to_judge(store: Store, run_id: str) -> list[Pair]:
    """Raises InputError for a run that has none."""
    manifest = store.runs.manifest(run_id)
    require_pairs(run_id, manifest)
    pairs = [pair for pair in store.preferences.pairs(run_id, manifest.pairs) if pair.by_rule is None]
    if not pairs:
        raise InputError(f"Run {run_id} has no task on which two arms gave different answers.")
    return pairs


async def judge_pairs(
    store: Store,
    run_id: str,
    judge: Judge,
    *,
    parallel: int | None = None,
    deadline: float = DEADLINE_S,
    max_cost: float | None = None,
    again: bool = False,
    progress: Progress = no_progress,
) -> Judged:
    """As `judge_run`, for pairs."""
    check_limits(judge, parallel, deadline, max_cost)
    manifest = store.runs.manifest(run_id)
    with judging_lease(store, run_id):
        pairs = pairs_to_judge(store, run_id)
        due = [pair for pair in pairs if again or not _has_compared(judge, pair)]
        judged = Judged(judge.name, len(due), len(pairs) - len(due), noun="pair")
        if due:
            async with judge.open(progress) as model:
                work = _PairJudging(store, manifest, judge, model, judged, deadline, max_cost, progress)
                await work.run(due, 1 if judge.embedded else parallel or PARALLEL)
        return judged


def _has_compared(judge: Judge, pair: Pair) -> bool:
    return any(each.judge and each.grader == judge.name for each in pair.preferences)


class _PairJudging(Round[Pair]):
    async def rule(self, item: Pair) -> None:
        first, second = self.store.sessions.many([item.baseline_session, item.arm_session])
        asked = self.manifest.task_by_id[item.task].prompt
        one, other = (blind_work(session, self.manifest) for session in (first, second))
        forward = await self.ask(rubric.pair_question(asked, one, other), first.id, second.id)
        backward = await self.ask(rubric.pair_question(asked, other, one), second.id, first.id)
        prefer, note = forward
        if _SWAPPED[backward.ruling] != prefer:
            prefer, note = "tie", f"{rubric.SPLIT} {forward.reason} Swapped: {backward.reason}"
        grader = self.judge.name
        self.store.preferences.add(
            Preference(first=first.id, second=second.id, grader=grader, prefer=prefer, judge=True, note=note)
        )
