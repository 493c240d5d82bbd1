"""An external agent in the place of a model, so that someone with only a subscription can have a judge."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path

from msgspec.structs import replace

from armlab.engine.arms.external.agent_process import examine, start_agent
from armlab.engine.arms.external.driver import Invocation
from armlab.engine.arms.external.drivers import driver_of
from armlab.engine.core.arms import ExternalArm
from armlab.engine.core.errors import InputError, ProviderError
from armlab.engine.core.events import Event, Reasoning, Text, Usage
from armlab.engine.core.messages import AssistantMessage, Reply, Request, TokenCounts
from armlab.engine.core.protocols import Model, Progress, no_progress
from armlab.engine.core.session import Session
from armlab.engine.core.snapshot import EMPTY
from armlab.engine.workspace.copies import filled_folder, lay_out
from armlab.engine.workspace.place import Place

REPLY_SECONDS = 600
# With no set to name them, the judge gets what it needs to reach its provider from behind a proxy.
_NETWORK = ("HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy", "SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS")


class AgentModel:
    """Each request starts the agent afresh, with no tools, in an empty folder."""

    def __init__(self, arm: ExternalArm) -> None:
        self._arm = arm
        self.driver = driver_of(arm.agent)
        self._route = self.driver.route(arm)

    @asynccontextmanager
    async def invocation(self, system: str = "", prompt: str = "") -> AsyncIterator[Invocation]:
        async with filled_folder(lambda root: lay_out(root, EMPTY, EMPTY)) as root:
            place = Place(root, Path.cwd(), self._arm.env)
            yield Invocation(replace(self._arm, system=system), self._route, place, prompt)

    async def reply(self, request: Request, on_delta: Callable[[Text | Reasoning], None]) -> Reply:
        usages: list[Usage] = []

        def emit(event: Event) -> None:
            if isinstance(event, Text | Reasoning):
                on_delta(event)
            elif isinstance(event, Usage):
                usages.append(event)

        prompt = "\n\n".join(message.text for message in request.messages)
        session = Session(prompt=prompt, snapshot=EMPTY, emit=emit)
        try:
            async with self.invocation(request.system, prompt) as invocation, asyncio.timeout(REPLY_SECONDS):
                stream = self.driver.stream(session, invocation.place, self.driver.title)
                async with start_agent(self.driver, invocation, stream) as running:
                    await running.follow()
        except TimeoutError:
            raise ProviderError(f"{self.driver.title} gave no reply within {REPLY_SECONDS} s.") from None
        return Reply(AssistantMessage(running.ending().answer), _total(usages), cost_usd=_cost(usages))


def _total(usages: list[Usage]) -> TokenCounts | None:
    if not usages:
        return None
    fields = ("input", "output", "cache_read", "cache_write")
    return TokenCounts(**{name: sum(getattr(usage.tokens, name) or 0 for usage in usages) for name in fields})


def _cost(usages: list[Usage]) -> float | None:
    if usages and usages[-1].total_usd is not None:
        return usages[-1].total_usd
    costs = [usage.cost_usd for usage in usages if usage.cost_usd is not None]
    return sum(costs) if costs and len(costs) == len(usages) else None


@asynccontextmanager
async def open_agent_model(
    agent: str, model: str | None, base_url: str | None, progress: Progress = no_progress
) -> AsyncIterator[Model]:
    """Raises InputError if the agent or its login is missing."""
    if agent == "command":
        raise InputError("A plain command cannot be the judge.", "Choose claude, pi or codex.")
    opened = AgentModel(ExternalArm(agent=agent, model=model, base_url=base_url, tools=(), env=_NETWORK))
    progress(f"Checking {opened.driver.title}")
    async with opened.invocation() as invocation:
        await examine(opened.driver, invocation)
    yield opened
