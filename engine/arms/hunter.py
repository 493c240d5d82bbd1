"""A hunter: an agent that follows a brief, or several in steps, over one shard."""

import itertools
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from armlab.engine.arms.agent import DEFAULT_TURNS, Agent, converse, open_agent
from armlab.engine.arms.base import ArmType, arm_type
from armlab.engine.arms.briefs import in_order, split_brief
from armlab.engine.core.errors import InputError
from armlab.engine.core.events import Ended, Event, Note, TurnStarted
from armlab.engine.core.protocols import Arm
from armlab.engine.core.session import Session
from armlab.engine.core.spec import ArmSpec, Step
from armlab.engine.workspace.context import RunContext

# With any of these a hunter could reach the original, or files that the other hunters lack.
_NOT_READ_ONLY = ("shell", "write", "mcp", "setup", "files", "remove", "home", "extensions")
_TURNS_A_STEP = 2  # one to read and one to answer


def _joined(*texts: str | None) -> str:
    return "\n\n".join(filter(None, texts))


@dataclass(frozen=True)
class Hunter:
    agent: Agent

    async def run(self, session: Session) -> Ended:
        """Steps share the turns and the deadline that a single brief has to itself."""
        spec = self.agent.spec
        steps = in_order(spec.steps) or [Step(name="", brief="")]
        left = spec.max_turns or DEFAULT_TURNS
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
                replace(spec, max_turns=left // (len(steps) - done)),
                session,
                system=_joined(
                    spec.system_prompt, *(split_brief(b or "")[1] for b in (spec.brief, step.brief))
                ),
                prompt=_joined(session.prompt, *earlier),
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
        session.prompt = _joined(self.brief, session.prompt)
        return await self.agent.run(session)


def _agent_type(spec: ArmSpec) -> ArmType:
    return arm_type(replace(spec, brief=None, steps=()))


class HunterType(ArmType):
    def check(self, name: str, spec: ArmSpec, functions: tuple[str, ...]) -> None:
        for key in _NOT_READ_ONLY:
            if getattr(spec, key):
                cause = (
                    f"Arm '{name}' sets `{key}`, but hunters get only the planted copy and read-only tools."
                )
                raise InputError(cause, "Remove it.")
        if spec.steps and spec.agent:
            cause = f"Arm '{name}' has steps, whose shared budget cannot be kept with an external agent."
            raise InputError(cause, "Remove `agent`, or use single briefs.")
        if spec.steps and (spec.max_turns or DEFAULT_TURNS) < (needed := _TURNS_A_STEP * len(spec.steps)):
            cause = f"The {len(spec.steps)} steps of '{name}' would share only {spec.max_turns} turns."
            raise InputError(cause, f"Set max_turns to {needed} or more for every arm, or use fewer steps.")
        _agent_type(spec).check(name, spec, functions)

    async def describe(self, context: RunContext, name: str) -> dict[str, Any]:
        return await _agent_type(context.manifest.arms[name]).describe(context, name)

    async def open(self, context: RunContext, name: str) -> Arm:
        spec = context.manifest.arms[name]
        if spec.agent:
            return ExternalHunter(
                await _agent_type(spec).open(context, name), split_brief(spec.brief or "")[1]
            )
        return Hunter(await open_agent(context, name))


ARM_TYPE = HunterType()
