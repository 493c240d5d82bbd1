"""A hunter: an agent that follows a brief, or several in steps, over one shard."""

import itertools
from collections.abc import Collection
from typing import Any

from msgspec.structs import replace

from armlab.engine.arms.agent import Agent, converse
from armlab.engine.arms.base import ArmType
from armlab.engine.arms.briefs import in_order, split_brief
from armlab.engine.core.arms import AgentArm, ExternalArm, HunterArm
from armlab.engine.core.errors import InputError
from armlab.engine.core.events import Ended, Event, Note, TurnStarted
from armlab.engine.core.facts import ArmFacts
from armlab.engine.core.session import Session
from armlab.engine.core.spec import ArmSpec, Step
from armlab.engine.text.strings import paragraphs
from armlab.engine.workspace.context import ArmContext

# With any of these a hunter could reach the original, or files that the other hunters lack.
_NOT_READ_ONLY = ("shell", "write", "mcp", "setup", "files", "remove", "home", "extensions")
_TURNS_A_STEP = 2  # one to read and one to answer


def _agent_type(arm: HunterArm) -> type[ArmType[Any]]:
    if isinstance(arm.agent, AgentArm):
        return Agent
    from armlab.engine.arms.external.arm import ExternalAgent

    return ExternalAgent


class Hunter(ArmType[HunterArm]):
    def __init__(self, context: ArmContext[HunterArm]) -> None:
        super().__init__(context)
        own = ArmContext(
            arm=self.arm.agent, snapshot=context.snapshot, run=context.run, corpus=context.corpus
        )
        self._agent = _agent_type(self.arm)(own)

    @staticmethod
    def check(arm: HunterArm, keys: ArmSpec, functions: Collection[str]) -> None:
        name, agent = arm.name, arm.agent
        for key in _NOT_READ_ONLY:
            if getattr(keys, key):
                cause = (
                    f"Arm '{name}' sets `{key}`, but hunters get only the planted copy and read-only tools."
                )
                raise InputError(cause, "Remove it.")
        needed = _TURNS_A_STEP * len(arm.steps)
        if isinstance(agent, AgentArm) and agent.max_turns < needed:
            cause = f"The {len(arm.steps)} steps of '{name}' would share only {agent.max_turns} turns."
            raise InputError(cause, f"Set max_turns to {needed} or more for every arm, or use fewer steps.")
        if isinstance(agent, ExternalArm) and arm.steps:
            cause = f"Arm '{name}' has steps, whose shared budget cannot be kept with an external agent."
            raise InputError(cause, "Remove `agent`, or use single briefs.")
        _agent_type(arm).check(agent, keys, functions)

    async def describe(self) -> ArmFacts:
        return await self._agent.describe()

    async def prepare(self) -> None:
        await self._agent.prepare()

    async def run(self, session: Session) -> Ended:
        brief = split_brief(self.arm.brief)[1]
        if isinstance(self._agent, Agent):
            return await self._in_steps(self._agent, brief, session)
        session.prompt = paragraphs(brief, session.prompt)
        return await self._agent.run(session)

    async def _in_steps(self, agent: Agent, brief: str, session: Session) -> Ended:
        """Steps share the turns and the deadline that a single brief has to itself."""
        steps = in_order(self.arm.steps) or [Step(name="", brief="")]
        left = agent.arm.max_turns
        emit = session.emit

        def counting(event: Event) -> None:
            nonlocal left
            if isinstance(event, TurnStarted):
                left -= 1
            emit(event)

        session.emit = counting
        ended: dict[str, Ended] = {}
        for done, step in enumerate(steps):
            earlier = [f"Findings of {name}:\n{ended[name].answer or '(none)'}" for name in step.after]
            system = paragraphs(agent.system, brief, split_brief(step.brief)[1])
            prompt = paragraphs(session.prompt, *earlier)
            share = replace(agent.arm, max_turns=left // (len(steps) - done))
            ended[step.name] = outcome = await converse(
                agent.model, agent.tools, share, session, system=system, prompt=prompt, step=step.name
            )
            if step.name and outcome.status != "done":
                emit(Note("info", f"The step '{step.name}' gave no findings. {outcome.reason}"))
        followed = {name for step in steps for name in step.after}
        last = [outcome for name, outcome in ended.items() if name not in followed]
        answers = [outcome.answer.splitlines() for outcome in last if outcome.status == "done"]
        if len(last) == 1 or not answers:
            return last[0]
        # By turns, so that the cap on findings falls on all the last steps alike.
        return Ended("done", "\n".join(filter(None, itertools.chain(*itertools.zip_longest(*answers)))))
