"""armlab's own agent: a model, a prompt and tools, in a loop."""

import asyncio
from collections.abc import Collection, Mapping
from contextlib import AsyncExitStack
from dataclasses import dataclass
from typing import TYPE_CHECKING

from msgspec.structs import replace

from armlab.engine.arms.base import ArmType
from armlab.engine.core.arms import AgentArm
from armlab.engine.core.errors import InputError
from armlab.engine.core.events import Ended, Note, Prompted, ToolCalled, TurnStarted
from armlab.engine.core.facts import ArmFacts, EmbeddedFacts
from armlab.engine.core.messages import Message, Request, ToolCall, ToolMessage, UserMessage
from armlab.engine.core.protocols import Model, Tool
from armlab.engine.core.session import Session
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.core.spec import ArmSpec
from armlab.engine.models.embedded.catalog import describe
from armlab.engine.models.providers import EMBEDDED
from armlab.engine.models.turn import ask
from armlab.engine.text.strings import paragraphs
from armlab.engine.tools.base import call_tool
from armlab.engine.tools.registry import check_tool_names, describe_tools, open_tools
from armlab.engine.workspace.context import ArmContext
from armlab.engine.workspace.workspace import open_workspace

if TYPE_CHECKING:
    from armlab.engine.tools.mcp.toolset import McpTools

_EXTERNAL_KEYS = ("command", "args", "extensions", "shell", "write", "forbid")


async def converse(
    model: Model,
    tools: Mapping[str, Tool],
    arm: AgentArm,
    session: Session,
    *,
    system: str,
    prompt: str,
    step: str = "",
) -> Ended:
    """Ask, run the tools that the model calls, and ask again, until it answers or runs out of turns."""
    specs = tuple(tool.spec for tool in tools.values())
    session.emit(Prompted(prompt, system, specs, step))
    messages: list[Message] = [UserMessage(prompt)]
    turns = arm.max_turns

    async def run(call: ToolCall) -> ToolMessage:
        result = await call_tool(tools, call, session)
        session.emit(result)
        return ToolMessage(call.id, result.text, result.outcome != "ok")

    for turn in range(1, turns + 1):
        session.emit(TurnStarted(turn))
        request = Request(
            system=system,
            messages=tuple(messages),
            tools=specs,
            temperature=arm.temperature,
            thinking=arm.thinking,
            max_tokens=arm.max_tokens,
            seed=session.seed,
            extra=arm.extra,
        )
        reply = await ask(model, request, session)
        if reply.stop == "length":
            session.emit(Note("flag", "A reply was cut off at the limit on output tokens."))
        if not reply.message.calls:
            return Ended("done", reply.message.text.strip())
        for call in reply.message.calls:
            session.emit(ToolCalled(call.id, call.name, call.arguments))
        if turn < turns:
            async with asyncio.TaskGroup() as group:
                results = [group.create_task(run(call)) for call in reply.message.calls]
            messages += [reply.message, *(result.result() for result in results)]
    return Ended("turn_limit", reason=f"Still calling tools after {turns} turns.")


@dataclass(frozen=True)
class Agent:
    arm: AgentArm
    model: Model
    tools: Mapping[str, Tool]
    servers: "McpTools | None"
    snapshot: Snapshot  # the corpus as the arm's `setup` left it

    async def run(self, session: Session) -> Ended:
        session.snapshot = self.snapshot
        tools, system = dict(self.tools), self.arm.system_prompt
        async with AsyncExitStack() as stack:
            if self.servers:
                from armlab.engine.tools.mcp.toolset import instructions_of, note_clashes

                served = await stack.enter_async_context(self.servers.connected(session))
                note_clashes(served, session)
                tools |= {tool.spec.name: tool for tool in served}
                system = paragraphs(system, instructions_of(served))
            return await converse(self.model, tools, self.arm, session, system=system, prompt=session.prompt)


class AgentType(ArmType[AgentArm]):
    def check(self, arm: AgentArm, keys: ArmSpec, functions: Collection[str]) -> None:
        check_tool_names(arm, functions)
        for key in _EXTERNAL_KEYS:
            if getattr(keys, key):
                cause = f"Arm '{arm.name}' sets `{key}`, which only an external agent can honour."
                raise InputError(cause, "Remove it, or give the arm an `agent`.")

    async def describe(self, context: ArmContext[AgentArm]) -> ArmFacts:
        facts, endpoint = await describe_tools(context), context.arm.endpoint
        if not endpoint or endpoint.provider != EMBEDDED:
            return facts
        model = describe(endpoint.name)
        embedded = EmbeddedFacts(title=model.title, revision=model.revision, quantization=model.quantization)
        return replace(facts, embedded=embedded)

    async def open(self, context: ArmContext[AgentArm]) -> Agent:
        arm, servers = context.arm, None
        assert arm.endpoint
        if arm.mcp:
            from armlab.engine.tools.mcp.toolset import open_mcp

            servers = await open_mcp(context)
        tools = await open_tools(context, arm.tools)
        workspace = await open_workspace(context)
        snapshot = await asyncio.to_thread(workspace.snapshot)
        return Agent(arm, await context.run.model(arm.endpoint), tools, servers, snapshot)
