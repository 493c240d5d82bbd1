"""armlab's own agent: a model, a prompt and tools, in a loop."""

import asyncio
from collections.abc import Collection, Mapping
from contextlib import AsyncExitStack

from msgspec.structs import replace

from armlab.engine.arms.base import ArmType
from armlab.engine.arms.context_files import guide_text
from armlab.engine.core.arms import AgentArm
from armlab.engine.core.errors import InputError
from armlab.engine.core.events import Ended, Note, Prompted, ToolCalled, TurnStarted
from armlab.engine.core.facts import ArmFacts, EmbeddedFacts
from armlab.engine.core.messages import Message, Request, ToolCall, ToolMessage, UserMessage
from armlab.engine.core.protocols import Model, Tool
from armlab.engine.core.session import Session
from armlab.engine.core.spec import ArmSpec
from armlab.engine.models.embedded.catalog import describe
from armlab.engine.models.providers import EMBEDDED
from armlab.engine.models.turn import ask
from armlab.engine.text.strings import paragraphs, suggest
from armlab.engine.tools.base import call_tool
from armlab.engine.tools.editing import NEEDS, editing_tools
from armlab.engine.tools.registry import BUILT_IN, open_servers, open_tools
from armlab.engine.workspace.workspace import open_workspace

_REFUSED = "The provider's content filter, or a refusal by the model, ended the reply."
_EXTERNAL_KEYS = ("command", "args", "extensions", "forbid", "block")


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
        if reply.stop == "refusal" and not reply.message.calls:
            return Ended("done", reply.message.text.strip(), _REFUSED)
        if not reply.message.calls:
            return Ended("done", reply.message.text.strip())
        for call in reply.message.calls:
            session.emit(ToolCalled(call.id, call.name, call.arguments))
        if turn < turns and any(call.name in NEEDS for call in reply.message.calls):
            # One after another, since each may depend on what the last one changed.
            messages += [reply.message, *[await run(call) for call in reply.message.calls]]
        elif turn < turns:
            async with asyncio.TaskGroup() as group:
                results = [group.create_task(run(call)) for call in reply.message.calls]
            messages += [reply.message, *(result.result() for result in results)]
    return Ended("turn_limit", reason=f"Still calling tools after {turns} turns.")


class Agent(ArmType[AgentArm]):
    @staticmethod
    def check(arm: AgentArm, keys: ArmSpec, functions: Collection[str]) -> None:
        known = (*BUILT_IN, *functions)
        for tool in arm.tools:
            if tool in NEEDS and tool not in known:
                if not getattr(arm, NEEDS[tool]):
                    cause = f"Arm '{arm.name}' names the tool '{tool}' but is read-only."
                    raise InputError(cause, f"Set {NEEDS[tool]} = true.")
            elif tool not in known:
                raise InputError(f"Arm '{arm.name}' names an unknown tool '{tool}'.", suggest(tool, known))
        for key in _EXTERNAL_KEYS:
            if getattr(keys, key):
                cause = f"Arm '{arm.name}' sets `{key}`, which only an external agent can honour."
                raise InputError(cause, "Remove it, or give the arm an `agent`.")

    async def describe(self) -> ArmFacts:
        facts, endpoint = await super().describe(), self.arm.endpoint
        if not endpoint or endpoint.provider != EMBEDDED:
            return facts
        model = describe(endpoint.name)
        embedded = EmbeddedFacts(title=model.title, revision=model.revision, quantization=model.quantization)
        return replace(facts, embedded=embedded)

    async def prepare(self) -> None:
        assert self.arm.endpoint
        self._servers = await open_servers(self.context)
        workspace = await open_workspace(self.context)
        self._editing = editing_tools(workspace, write=self.arm.write, shell=self.arm.shell)
        functions = self.context.run.functions
        others = tuple(tool for tool in self.arm.tools if tool not in NEEDS or tool in functions)
        self.tools = await open_tools(self.context, others)
        self.tools |= {name: tool for name, tool in self._editing.items() if name not in self.tools}
        if self.arm.shell:  # It may use an index itself.
            await workspace.index_for_sessions()
        self._snapshot = await workspace.snapshot()  # as the arm's `setup` left it
        guide = guide_text(self._snapshot) if self.arm.context_files else ""
        self.system = paragraphs(self.arm.system_prompt, guide)
        self.model = await self.context.run.model(self.arm.endpoint)

    async def run(self, session: Session) -> Ended:
        session.snapshot = self._snapshot
        tools, system = dict(self.tools), self.system
        if self._editing:
            with session.waiting("startup"):
                await session.workspace()
        async with AsyncExitStack() as stack:
            if self._servers:
                from armlab.engine.tools.mcp.toolset import instructions_of, note_clashes

                served = await stack.enter_async_context(self._servers.connected(session))
                note_clashes(served, session)
                tools |= {tool.spec.name: tool for tool in served}
                system = paragraphs(system, instructions_of(served))
            return await converse(self.model, tools, self.arm, session, system=system, prompt=session.prompt)
