"""armlab's own agent: a model, a prompt and tools, in a loop."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from armlab.engine.arms.base import ArmType
from armlab.engine.core.errors import InputError
from armlab.engine.core.events import Ended, Note, Prompted, ToolCalled, TurnStarted
from armlab.engine.core.messages import Message, Request, ToolCall, ToolMessage, UserMessage
from armlab.engine.core.protocols import Arm, Model, Tool
from armlab.engine.core.session import Session
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.core.spec import ArmSpec
from armlab.engine.models.embedded.catalog import describe
from armlab.engine.models.providers import EMBEDDED
from armlab.engine.models.turn import ask
from armlab.engine.tools.base import call_tool
from armlab.engine.tools.functions import function_tool
from armlab.engine.tools.registry import check_tool_names, open_tools, tool_names
from armlab.engine.workspace.context import RunContext
from armlab.engine.workspace.workspace import open_workspace

if TYPE_CHECKING:
    from armlab.engine.tools.mcp.toolset import McpTools

DEFAULT_TURNS = 30
_EXTERNAL_KEYS = ("command", "args", "extensions", "shell", "write", "forbid")


async def converse(
    model: Model,
    tools: Mapping[str, Tool],
    spec: ArmSpec,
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
    turns = spec.max_turns or DEFAULT_TURNS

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
            temperature=spec.temperature,
            thinking=spec.thinking,
            max_tokens=spec.max_tokens,
            seed=session.seed,
            extra=spec.extra,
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
    spec: ArmSpec
    model: Model
    tools: Mapping[str, Tool]
    servers: "McpTools | None"
    set_up: Mapping[str, Snapshot]  # each corpus as the arm's `setup` left it

    @asynccontextmanager
    async def equipped(self, session: Session) -> AsyncIterator[tuple[Mapping[str, Tool], str]]:
        """The tools and the system prompt for one session, with its MCP servers running."""
        session.snapshot = self.set_up.get(session.corpus, session.snapshot)
        if self.servers is None:
            yield self.tools, self.spec.system_prompt
            return
        async with self.servers.session(session) as (tools, instructions):
            system = "\n\n".join(part for part in (self.spec.system_prompt, instructions) if part)
            yield {**self.tools, **{tool.spec.name: tool for tool in tools}}, system

    async def run(self, session: Session) -> Ended:
        async with self.equipped(session) as (tools, system):
            return await converse(self.model, tools, self.spec, session, system=system, prompt=session.prompt)


async def open_agent(context: RunContext, name: str) -> Agent:
    spec = context.manifest.arms[name]
    servers = None
    if spec.mcp:
        from armlab.engine.tools.mcp.toolset import open_mcp

        servers = await open_mcp(context, name)
    tools = await open_tools(context, name, tool_names(spec))
    workspace = await open_workspace(context, name)
    set_up = {corpus: await workspace.snapshot(corpus) for corpus in workspace.setups}
    return Agent(spec, await context.model(name), tools, servers, set_up)


class AgentType(ArmType):
    def check(self, name: str, spec: ArmSpec, functions: tuple[str, ...]) -> None:
        check_tool_names(name, spec, functions)
        for key in _EXTERNAL_KEYS:
            if getattr(spec, key):
                fix = "Remove it, or give the arm an `agent`."
                raise InputError(f"Arm '{name}' sets `{key}`, which only an external agent can honour.", fix)

    async def describe(self, context: RunContext, name: str) -> dict[str, Any]:
        spec = context.manifest.arms[name]
        facts: dict[str, Any] = {}
        if (endpoint := context.manifest.endpoints[name]).provider == EMBEDDED:
            model = describe(endpoint.name)
            facts["embedded"] = {key: getattr(model, key) for key in ("title", "revision", "quantization")}
        if given := [tool for tool in tool_names(spec) if tool in context.functions]:
            facts["functions"] = [function_tool(tool, context.functions[tool], {}).spec for tool in given]
        if "ranked_search" in tool_names(spec):
            from armlab.engine.tools.ranked import describe_scorer

            facts["scorer"] = describe_scorer(spec)
        if spec.mcp:
            from armlab.engine.tools.mcp.toolset import describe_mcp

            facts["mcp"] = await describe_mcp(context, name)
        return facts

    async def open(self, context: RunContext, name: str) -> Arm:
        return await open_agent(context, name)


ARM_TYPE = AgentType()
