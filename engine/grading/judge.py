"""A judge rules on each answer against the canonical answer, blind to the arm."""

import asyncio
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from armlab.engine.core import limits
from armlab.engine.core.errors import ArmlabError, ContextOverflow, FatalError, InputError, ProviderError
from armlab.engine.core.events import Event, Usage
from armlab.engine.core.manifest import Manifest
from armlab.engine.core.protocols import Model, Progress, no_progress
from armlab.engine.core.session import Session
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.grading import rubric
from armlab.engine.grading.gradable import require_graded
from armlab.engine.grading.judge_models import Judge
from armlab.engine.grading.masking import blind_answer
from armlab.engine.grading.rulings import read_ruling
from armlab.engine.kinds.registry import kind_named
from armlab.engine.models.failures import SettingRefused
from armlab.engine.models.prices import cost_of
from armlab.engine.models.turn import ask
from armlab.engine.store.lease import Lease, take_lease
from armlab.engine.store.records import CODE, Grade, Judgement, Results, SessionRecord
from armlab.engine.store.store import Store
from armlab.engine.text.strings import plural

PARALLEL = 4
DEADLINE_S = 300.0
_FAILURES_IN_A_ROW = 5


@dataclass
class Judged:
    """What one round of judging did."""

    judge: str
    due: int  # answers that it set out to judge
    earlier: int  # answers left alone, since this judge had ruled on them
    graded: int = 0
    ungraded: Counter[str] = field(default_factory=Counter)  # by reason
    cost_usd: float = 0.0  # as far as it is known

    @property
    def settled(self) -> int:
        return self.graded + self.ungraded.total()

    def __str__(self) -> str:
        earlier = f" It had ruled on {self.earlier:,} before." if self.earlier else ""
        left = "".join(
            f" {count:,} left ungraded: {reason}" for reason, count in self.ungraded.most_common(3)
        )
        return f"{self.judge} graded {self.graded:,} of {plural(self.due, 'answer')}.{earlier}{left}"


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
    _check_limits(judge, parallel, deadline, max_cost)
    with _lease(store, run_id):
        ruled = {g.session for g in store.grades.standing(run_id) if g.judge and g.grader == judge.name}
        due = [session for session in answers if again or session.id not in ruled]
        judged = Judged(judge.name, len(due), len(answers) - len(due))
        if due:
            async with judge.open(progress) as model:
                work = Judging(store, results.manifest, judge, model, judged, deadline, max_cost, progress)
                await work.run(due, 1 if judge.embedded else parallel or PARALLEL)
        return judged


def _check_limits(judge: Judge, parallel: int | None, deadline: float, max_cost: float | None) -> None:
    if parallel is not None and not 1 <= parallel <= limits.PARALLEL:
        raise InputError(f"Cannot judge {parallel} answers at once.", f"Choose from 1 to {limits.PARALLEL}.")
    for name, value in (("deadline", deadline), ("cost cap", max_cost)):
        if value is not None and not 0 < value < math.inf:
            raise InputError(f"The {name} cannot be {value:g}.", "Give a number above 0.")
    if max_cost is not None and not (judge.price or judge.embedded):
        raise InputError(
            f"The price of {judge.name} is unknown, so a cost cap cannot be kept.",
            "Give its price in a [prices] table of config.toml.",
        )


def needs_a_judge(session: SessionRecord, manifest: Manifest) -> bool:
    task = manifest.task_by_id[session.task]
    by_code = kind_named(manifest.spec.kind).grades_by_code(task)
    return session.gradable and bool(task.reference) and not by_code


def answers_to_judge(results: Results) -> list[SessionRecord]:
    """Raises InputError for a run that cannot be judged at all."""
    require_graded(results.run.id, results.manifest)
    left = [session for session in results.sessions if needs_a_judge(session, results.manifest)]
    if not left and any(session.graded_by == CODE for session in results.sessions):
        cause = f"Code has graded every answer of run {results.run.id}, and a judge cannot overrule it."
        raise InputError(cause, f"A person can: armlab grade {results.run.id}")
    return left


def _lease(store: Store, run_id: str) -> Lease:
    try:
        return take_lease(store.path, f"{run_id}-judge")
    except InputError:
        raise InputError(f"Run {run_id} is being judged by another process.", "Wait for it to end.") from None


@dataclass
class Judging:
    store: Store
    manifest: Manifest
    judge: Judge
    model: Model
    judged: Judged
    deadline: float = DEADLINE_S
    max_cost: float | None = None
    progress: Progress = no_progress
    temperature: float | None = 0.0
    structured: bool | None = None  # whether the server takes a schema; None until that is known
    failures: int = 0  # in a row
    last_failure: str = ""

    async def run(self, due: list[SessionRecord], parallel: int) -> None:
        queue = iter(due)
        self._tell()
        try:
            async with asyncio.TaskGroup() as group:
                for _ in range(min(parallel, len(due))):
                    group.create_task(self._work(queue))
        except* ArmlabError as errors:
            raise errors.exceptions[0] from None
        if self.failures == len(due):
            raise self._failing()
        if self.judged.settled < len(due):
            raise FatalError(
                f"Judging stopped at its cost cap, having spent ${self.judged.cost_usd:,.4f}.",
                "Judge again to go on.",
            )

    async def _work(self, queue: Iterator[SessionRecord]) -> None:
        for session in queue:
            if self.max_cost is not None and self.judged.cost_usd >= self.max_cost:
                return
            await self.settle(session)
            self._tell()

    async def settle(self, session: SessionRecord) -> None:
        """Grade one answer, or count why not. Raises FatalError if the judge keeps failing."""
        if reason := await self._rule(session):
            self.judged.ungraded[reason] += 1
        else:
            self.judged.graded += 1
        if self.failures >= _FAILURES_IN_A_ROW:
            raise self._failing()

    def _tell(self) -> None:
        self.progress(f"Answers judged: {self.judged.settled:,} of {self.judged.due:,}")

    def _failing(self) -> FatalError:
        return FatalError(f"The judge keeps failing: {self.last_failure}", "Judge again once that is mended.")

    async def _rule(self, session: SessionRecord) -> str:
        """Grade one answer, or say why not."""
        task = self.manifest.task_by_id[session.task]
        answer = blind_answer(session, self.manifest)
        prompt = rubric.prompt_for(task.prompt, task.reference, answer)
        try:
            for reminder in ("", rubric.AGAIN):
                if await self._ask(session, answer, prompt + reminder):
                    return ""
        except ContextOverflow:
            return "too long for the judge's context."
        except (ProviderError, TimeoutError) as error:
            self.failures += 1
            self.last_failure = str(error) or f"no reply within {self.deadline:g} seconds."
            return self.last_failure
        return "no readable ruling, though asked twice."

    async def _ask(self, session: SessionRecord, answer: str, prompt: str) -> bool:
        """Whether a grade came of it. Whatever was paid for is stored, even if it was cut off."""
        events: list[Event] = []
        text, grade = "", None
        try:
            text = await self._reply(Session(prompt=prompt, snapshot=Snapshot.of({}), emit=events.append))
            self.failures = 0
            if ruled := read_ruling(text, answer):
                ruling, note = ruled
                grade = Grade(
                    session=session.id, grader=self.judge.name, ruling=ruling, judge=True, note=note
                )
        finally:
            spent = [event for event in events if isinstance(event, Usage)]
            requests = [
                self._judgement(session, prompt, text if one is spent[-1] else "", one) for one in spent
            ]
            self.judged.cost_usd += sum(request.cost_usd or 0 for request in requests)
            self.store.grades.add_judgements(requests, grade)
        return grade is not None

    async def _reply(self, asking: Session) -> str:
        while True:
            request = self.judge.request(asking.prompt, self.temperature, self.structured is not False)
            try:
                async with asking.deadline(self.deadline):
                    reply = await ask(self.model, request, asking)
            except (ProviderError, FatalError) as error:
                if request.schema and not self.structured and "temperature" not in error.args[0]:
                    self.structured = False  # Servers refuse a schema in any words, with any status.
                elif request.temperature is not None and isinstance(error, SettingRefused):
                    self.temperature = None  # Reasoning models take none.
                else:
                    raise
            else:
                self.structured = self.structured or request.schema is not None
                return reply.message.text

    def _judgement(self, session: SessionRecord, prompt: str, reply: str, usage: Usage) -> Judgement:
        price = self.judge.price
        stated = usage.cost_usd is not None and not (price and price.source == "set")
        return Judgement(
            session=session.id,
            model=self.judge.name,
            system=rubric.SYSTEM,
            prompt=prompt,
            reply=reply,
            tokens=usage.tokens,
            estimated=usage.estimated,
            cost_usd=usage.cost_usd if stated or not price else cost_of(price, usage.tokens),
        )
