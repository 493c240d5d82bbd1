"""A run's own judge, which rules on each answer as it finishes."""

import asyncio
from collections.abc import Iterator

from armlab.engine.core.errors import FatalError
from armlab.engine.core.manifest import Manifest
from armlab.engine.grading.judge import Judging, needs_a_judge
from armlab.engine.grading.judge_models import judge_of
from armlab.engine.grading.judging_round import Judged
from armlab.engine.store.records import SessionRecord
from armlab.engine.store.store import Store
from armlab.engine.workspace.context import RunContext


class LiveJudging:
    def __init__(self, store: Store, run: str, judging: Judging) -> None:
        self._store = store
        self._run = run
        self._judging = judging
        self._spent_before = store.grades.spent(run)
        self._owed: set[str] = set()  # the sessions that it has not been able to ask about

    @property
    def cost_usd(self) -> float:
        return self._spent_before + self._judging.judged.cost_usd

    @property
    def is_up_to_date(self) -> bool:
        return not self._owed

    async def rule(self, record: SessionRecord) -> str:
        """Gives the reason to stop the run, if the judge keeps failing."""
        if not needs_a_judge(record, self._judging.manifest):
            return ""
        self._owed.add(record.id)
        try:
            await self._judging.settle(record)
        except FatalError as error:
            return f"The judge {self._judging.judge.name} failed: {error.cause}"
        self._owed.remove(record.id)
        return ""

    async def catch_up(self, parallel: int) -> None:
        """Rule on the answers that came before a resume, or from another run."""
        name = self._judging.judge.name
        ruled = {grade.session for grade in self._store.grades.standing(self._run) if grade.grader == name}
        due = [each for each in self._store.sessions.with_status(self._run, "done") if each.id not in ruled]
        due = [each for each in due if needs_a_judge(each, self._judging.manifest)]
        self._owed.update(each.id for each in due)
        cap, on_sessions = self._store.runs.get(self._run).max_cost, self._store.sessions.spent(self._run)

        async def work(queue: Iterator[SessionRecord]) -> None:
            for record in queue:
                if cap is not None and (spent := on_sessions + self.cost_usd) >= cap:
                    cause = f"It reached its cost cap: ${spent:.4f} spent of ${cap:g}."
                    raise FatalError(cause, "Resume it with a higher --max-cost.")
                if failure := await self.rule(record):
                    raise FatalError(failure)

        queue = iter(due)
        async with asyncio.TaskGroup() as group:
            for _ in range(parallel):
                group.create_task(work(queue))


async def open_live_judging(store: Store, run: str, manifest: Manifest, context: RunContext) -> LiveJudging:
    judge = judge_of(manifest)
    assert judge
    if judge.endpoint:  # An embedded model that is also an arm's is loaded once.
        model = await context.model(judge.endpoint)
    else:
        model = await context.stack.enter_async_context(judge.open(context.progress))
    return LiveJudging(store, run, Judging(store, manifest, judge, model, Judged(judge.name, 0, 0)))
