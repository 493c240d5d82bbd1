"""A judge rules on each answer against the canonical answer and each criterion, blind to the arm."""

from armlab.engine.core.errors import InputError
from armlab.engine.core.manifest import Manifest
from armlab.engine.core.protocols import Progress, no_progress
from armlab.engine.grading import rubric
from armlab.engine.grading.gradable import require_graded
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
from armlab.engine.kinds.registry import kind_named
from armlab.engine.store.records import CODE, Grade, Results, SessionRecord, ruling_for
from armlab.engine.store.store import Store


async def judge_run(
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
    """Each ruling is stored as it comes, so after a FatalError or a cancellation another call goes on."""
    results = store.results(run_id)
    answers = answers_to_judge(results)
    check_limits(judge, parallel, deadline, max_cost)
    with judging_lease(store, run_id):
        ruled = {g.session for g in store.grades.standing(run_id) if g.judge and g.grader == judge.name}
        due = [session for session in answers if again or session.id not in ruled]
        judged = Judged(judge.name, len(due), len(answers) - len(due))
        if due:
            async with judge.open(progress) as model:
                work = Judging(store, results.manifest, judge, model, judged, deadline, max_cost, progress)
                await work.run(due, 1 if judge.embedded else parallel or PARALLEL)
        return judged


def needs_a_judge(session: SessionRecord, manifest: Manifest) -> bool:
    task = manifest.task_by_id[session.task]
    by_code = kind_named(manifest.spec.kind).grades_by_code(task)
    return session.gradable and bool(task.criteria or (task.reference and not by_code))


def answers_to_judge(results: Results) -> list[SessionRecord]:
    """Raises InputError for a run that cannot be judged at all."""
    require_graded(results.run.id, results.manifest)
    left = [session for session in results.sessions if needs_a_judge(session, results.manifest)]
    if not left and any(session.graded_by == CODE for session in results.sessions):
        cause = f"Code has graded every answer of run {results.run.id}, and a judge cannot overrule it."
        raise InputError(cause, f"A person can: armlab grade {results.run.id}")
    return left


class Judging(Round[SessionRecord]):
    async def rule(self, item: SessionRecord) -> None:
        """Each criterion has a request of its own, so that the ruling on one cannot sway the next."""
        task = self.manifest.task_by_id[item.task]
        answer = blind_work(item, self.manifest)
        ticks = [
            await self.ask(rubric.criterion_question(task.prompt, criterion, answer), item.id)
            for criterion in task.criteria
        ]
        criteria = tuple(tick.ruling for tick in ticks)
        notes = [f"Criterion {n}: {tick.reason}" for n, tick in enumerate(ticks, 1) if not tick.ruling]
        if task.answer or not criteria:
            ruling, reason = await self.ask(
                rubric.grade_question(task.prompt, task.reference, answer), item.id
            )
        else:
            ruling = ruling_for(sum(criteria) / len(criteria))
            reason = f"It meets {sum(criteria)} of {len(criteria)}."
        note = " ".join((reason, *notes))
        grader = self.judge.name
        self.store.grades.add(
            Grade(session=item.id, grader=grader, ruling=ruling, judge=True, note=note, criteria=criteria)
        )
