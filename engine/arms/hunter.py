"""A hunter: an agent that follows a brief, or several in steps, over one shard."""

import itertools
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from armlab.engine.arms.agent import Agent, converse
from armlab.engine.arms.base import ArmType
from armlab.engine.arms.briefs import in_order, split_brief
from armlab.engine.core.arms import AgentArm, ExternalArm, HunterArm
from armlab.engine.core.errors import InputError
from armlab.engine.core.events import Ended, Event, Note, TurnStarted
from armlab.engine.core.facts import ArmFacts
from armlab.engine.core.protocols import Arm
from armlab.engine.core.session import Session
from armlab.engine.core.spec import ArmSpec, Step
from armlab.engine.text.strings import paragraphs
from armlab.engine.workspace.context import ArmContext

# With any of these a hunter could reach the original, or files that the other hunters lack.
_NOT_READ_ONLY = ("shell", "write", "mcp", "setup", "files", "remove", "home", "extensions")
_TURNS_A_STEP = 2  # one to read and one to answer


@dataclass(frozen=True)
class Hunter:
    arm: HunterArm
    agent: Agent

    async def run(self, session: Session) -> Ended:
        """Steps share the turns and the deadline that a single brief has to itself."""
        agent = self.agent.arm
        steps = in_order(self.arm.steps) or [Step(name="", brief="")]
        left = agent.max_turns
        emit = session.emit

        def counting(event: Event) -> None:
            nonlocal left
            left -= isinstance(event, TurnStarted)
            emit(event)

        session.emit = counting
        ended: dict[str, Ended] = {}
        for done, step in enumerate(steps):
            earlier = [f"Findings of {name}:\n{ended[name].answer or '(none)'}" for name in step.after]
            ended[step.name] = outcome = await converse(
                self.agent.model,
                self.agent.tools,
                replace(agent, max_turns=left // (len(steps) - done)),
                session,
                system=paragraphs(
                    agent.system_prompt, split_brief(self.arm.brief)[1], split_brief(step.brief)[1]
                ),
                prompt=paragraphs(session.prompt, *earlier),
                step=step.name,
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


@dataclass(frozen=True)
class ExternalHunter:
    agent: Arm
    brief: str

    async def run(self, session: Session) -> Ended:
        session.prompt = paragraphs(self.brief, session.prompt)
        return await self.agent.run(session)


@dataclass(frozen=True)
class HunterType(ArmType[HunterArm]):
    agent_type: ArmType[Any]

    def check(self, arm: HunterArm, keys: ArmSpec, functions: Collection[str]) -> None:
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
        self.agent_type.check(agent, keys, functions)

    async def describe(self, context: ArmContext[HunterArm]) -> ArmFacts:
        return await self.agent_type.describe(_of_agent(context))

    async def open(self, context: ArmContext[HunterArm]) -> Arm:
        agent = await self.agent_type.open(_of_agent(context))
        if isinstance(agent, Agent):
            return Hunter(context.arm, agent)
        return ExternalHunter(agent, split_brief(context.arm.brief)[1])


def _of_agent(context: ArmContext[HunterArm]) -> ArmContext[AgentArm | ExternalArm]:
    return ArmContext(
        arm=context.arm.agent, snapshot=context.snapshot, run=context.run, corpus=context.corpus
    )
