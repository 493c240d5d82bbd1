"""One round of requests to a judge, whatever it is asked: their limits, failures and cost."""

import asyncio
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar

from armlab.engine.core import limits
from armlab.engine.core.errors import ArmlabError, ContextOverflow, FatalError, InputError, ProviderError
from armlab.engine.core.events import Event, Usage
from armlab.engine.core.manifest import Manifest
from armlab.engine.core.protocols import Model, Progress, no_progress
from armlab.engine.core.session import Session
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.grading import rubric
from armlab.engine.grading.judge_models import Judge
from armlab.engine.grading.rubric import Question
from armlab.engine.grading.rulings import Ruled, T, read_reply
from armlab.engine.models.failures import SettingRefused
from armlab.engine.models.prices import cost_of
from armlab.engine.models.turn import ask
from armlab.engine.store.lease import Lease, take_lease
from armlab.engine.store.records import Judgement
from armlab.engine.store.store import Store
from armlab.engine.text.strings import plural

PARALLEL = 4
DEADLINE_S = 300.0
_FAILURES_IN_A_ROW = 5

Item = TypeVar("Item")


@dataclass
class Judged:
    """What one round of judging did."""

    judge: str
    due: int  # answers that it set out to judge
    earlier: int  # answers left alone, since this judge had ruled on them
    graded: int = 0
    ungraded: Counter[str] = field(default_factory=Counter)  # by reason
    cost_usd: float = 0.0  # as far as it is known
    noun: str = "answer"

    @property
    def settled(self) -> int:
        return self.graded + self.ungraded.total()

    def __str__(self) -> str:
        earlier = f" It had ruled on {self.earlier:,} before." if self.earlier else ""
        left = "".join(
            f" {count:,} left ungraded: {reason}" for reason, count in self.ungraded.most_common(3)
        )
        return f"{self.judge} graded {self.graded:,} of {plural(self.due, self.noun)}.{earlier}{left}"


def check_limits(judge: Judge, parallel: int | None, deadline: float, max_cost: float | None) -> None:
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


def judging_lease(store: Store, run_id: str) -> Lease:
    try:
        return take_lease(store.path, f"{run_id}-judge")
    except InputError:
        raise InputError(f"Run {run_id} is being judged by another process.", "Wait for it to end.") from None


class _Unreadable(Exception):
    pass


@dataclass
class Round(Generic[Item]):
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

    async def run(self, due: list[Item], parallel: int) -> None:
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

    async def _work(self, queue: Iterator[Item]) -> None:
        for item in queue:
            if self.max_cost is not None and self.judged.cost_usd >= self.max_cost:
                return
            await self.settle(item)
            self._tell()

    async def settle(self, item: Item) -> None:
        """Rule on one, or count why not. Raises FatalError if the judge keeps failing."""
        if reason := await self._attempt(item):
            self.judged.ungraded[reason] += 1
        else:
            self.judged.graded += 1
        if self.failures >= _FAILURES_IN_A_ROW:
            raise self._failing()

    def _tell(self) -> None:
        self.progress(f"{self.judged.noun.title()}s judged: {self.judged.settled:,} of {self.judged.due:,}")

    def _failing(self) -> FatalError:
        return FatalError(f"The judge keeps failing: {self.last_failure}", "Judge again once that is mended.")

    async def rule(self, item: Item) -> None:
        """Ask about it, and store the ruling."""
        raise NotImplementedError

    async def _attempt(self, item: Item) -> str:
        """Why it has no ruling, if it has none."""
        try:
            await self.rule(item)
        except _Unreadable:
            return "no readable ruling, though asked twice."
        except ContextOverflow:
            return "too long for the judge's context."
        except (ProviderError, TimeoutError) as error:
            self.failures += 1
            self.last_failure = str(error) or f"no reply within {self.deadline:g} seconds."
            return self.last_failure
        return ""

    async def ask(self, question: Question[T], session: str, rival: str = "") -> Ruled[T]:
        for reminder in ("", rubric.AGAIN):
            reply = await self._recorded(replace(question, prompt=question.prompt + reminder), session, rival)
            if ruled := read_reply(question.scale, reply, question.untrusted):
                return ruled
        raise _Unreadable

    async def _recorded(self, question: Question[Any], session: str, rival: str) -> str:
        """The reply. Whatever was paid for is stored, even if it was cut off."""
        events: list[Event] = []
        text = ""
        try:
            asking = Session(prompt=question.prompt, snapshot=Snapshot.of({}), emit=events.append)
            text = await self._reply(question, asking)
            self.failures = 0
        finally:
            spent = [event for event in events if isinstance(event, Usage)]
            requests = [
                Judgement(
                    session=session,
                    rival=rival,
                    model=self.judge.name,
                    system=question.system,
                    prompt=question.prompt,
                    reply=text if usage is spent[-1] else "",
                    tokens=usage.tokens,
                    estimated=usage.estimated,
                    cost_usd=self._cost(usage),
                )
                for usage in spent
            ]
            self.judged.cost_usd += sum(request.cost_usd or 0 for request in requests)
            self.store.grades.add_judgements(requests)
        return text

    async def _reply(self, question: Question[Any], asking: Session) -> str:
        while True:
            request = self.judge.request(question, self.temperature, self.structured is not False)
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

    def _cost(self, usage: Usage) -> float | None:
        price = self.judge.price
        stated = usage.cost_usd is not None and not (price and price.source == "set")
        return usage.cost_usd if stated or not price else cost_of(price, usage.tokens)
