"""An external agent as an arm."""

from collections.abc import AsyncIterator, Collection, Iterable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from typing import TYPE_CHECKING

from msgspec import structs

from armlab.engine.arms.base import ArmType
from armlab.engine.arms.external.agent_process import Running, examine, start_agent
from armlab.engine.arms.external.block import check_blocked
from armlab.engine.arms.external.bridge import Offer, Relay, bridge, call_key
from armlab.engine.arms.external.driver import Invocation
from armlab.engine.arms.external.drivers import driver_of
from armlab.engine.arms.external.forbid import Watch, forbidden_commands
from armlab.engine.core.arms import ExternalArm
from armlab.engine.core.errors import FatalError, InputError
from armlab.engine.core.events import Ended, Note, Prompted
from armlab.engine.core.facts import AgentFacts, ArmFacts
from armlab.engine.core.messages import ToolSpec
from armlab.engine.core.session import Session
from armlab.engine.core.spec import FILE_TOOLS, ArmSpec
from armlab.engine.tools.registry import BUILT_IN, open_servers, open_tools
from armlab.engine.workspace.copies import context_above
from armlab.engine.workspace.place import Place
from armlab.engine.workspace.workspace import off_the_clock, open_workspace

if TYPE_CHECKING:
    from armlab.engine.tools.mcp.tool import McpTool

OWN_SERVER = "armlab"  # under which an agent finds armlab's tools, such as ranked_search
_NEEDS = {"bash": "shell", "powershell": "shell", "edit": "write", "write": "write", "notebookedit": "write"}


def _split(arm: ExternalArm, functions: Iterable[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The arm's tools that the agent brings, and those that armlab serves to it."""
    ours = {*BUILT_IN} - {*FILE_TOOLS} | {*functions}
    brought = tuple(tool for tool in arm.tools if tool not in ours)
    return brought, tuple(tool for tool in arm.tools if tool in ours)


class ExternalAgent(ArmType[ExternalArm]):
    @staticmethod
    def check(arm: ExternalArm, keys: ArmSpec, functions: Collection[str]) -> None:
        name, driver = arm.name, driver_of(arm.agent)
        chosen, served = _split(arm, functions)
        for key in driver.refuses:
            if getattr(keys, key) not in (None, (), {}):
                cause = f"Arm '{name}' sets `{key}`, which the agent '{arm.agent}' cannot honour."
                raise InputError(cause, "Remove it, or pass the agent's own flag for it in `args`.")
        for tool in chosen:
            needed = _NEEDS.get(tool.lower())
            if needed and not getattr(arm, needed):
                cause = f"Arm '{name}' names the tool '{tool}' but is read-only."
                raise InputError(cause, f"Set {needed} = true.")
        if served and OWN_SERVER in arm.mcp:
            cause = f"Arm '{name}' names an MCP server '{OWN_SERVER}', as armlab does its own."
            raise InputError(cause, "Rename it.")
        if not all(map(str.strip, arm.forbid)):
            raise InputError(f"Arm '{name}' has an empty entry in `forbid`.", "Name a command.")
        check_blocked(arm, driver.needs(chosen))
        driver.check(arm, chosen)

    async def describe(self) -> ArmFacts:
        self.context.run.progress(f"Checking the agent of arm '{self.arm.name}'")
        facts = await self._examine()
        return structs.replace(await super().describe(), agent=facts)

    async def prepare(self) -> None:
        now = await self._examine()
        then = self.arm.facts.agent or now  # The agent may have been updated before a resume.
        self.changed = (then.version, then.sha256) != (now.version, now.sha256)
        self.served = await open_tools(self.context, _split(self.arm, self.context.run.functions)[1])
        self.servers = await open_servers(self.context)
        if self.arm.shell or "bash" in self.own_tools or not self.servers:  # It may use an index itself.
            await self.workspace.index_for_sessions()

    async def _examine(self) -> AgentFacts:
        """Find the agent, its model and its own tools, and say what it is today."""
        arm, run, recorded = self.arm, self.context.run, self.arm.facts.agent
        self.driver = driver_of(arm.agent)
        self.route = self.driver.route(arm)
        self.workspace = await open_workspace(self.context)
        # The tool that lists skills costs tokens too, so every arm gets it if any has a skill.
        has_skills = any(".claude/skills/" in path for each in run.snapshots for path in each.files)
        chosen, _ = _split(arm, run.functions)
        self.own_tools = recorded.tools if recorded else self.driver.own_tools(arm, chosen, has_skills)
        if recorded and recorded.gateway and recorded.gateway != self.route.base_url:
            raise InputError(
                f"Arm '{arm.name}' was sent to {recorded.gateway}, which the environment no longer names.",
                "Set ANTHROPIC_BASE_URL or OPENAI_BASE_URL as it was when the run began.",
            )
        async with self.workspace.place(uses_index=False) as place:
            return await examine(self.driver, Invocation(arm, self.route, place, tools=self.own_tools))

    async def run(self, session: Session) -> Ended:
        async with off_the_clock(session, self._started(session)) as running:
            await running.follow()
        return running.ending()

    @asynccontextmanager
    async def _started(self, session: Session) -> AsyncIterator[Running]:
        async with AsyncExitStack() as stack:
            place = self.workspace.at(await session.workspace())
            if above := context_above(place.root.parent):
                session.emit(
                    Note("flag", f"{above} lies above the working copy, so the agent may have read it.")
                )
            if self.changed:
                session.emit(
                    Note("flag", f"{self.driver.title} is not the version that the manifest records.")
                )
            offers: dict[str, Offer] = {OWN_SERVER: Offer(self.served, session)} if self.served else {}
            if self.servers:
                tools = await stack.enter_async_context(self.servers.connected(session))
                offers |= self._offers(tools, session, place)
            urls = await stack.enter_async_context(bridge(offers))

            stream = self.driver.stream(session, place, self.driver.title)
            caveat = self.driver.caveat(self.arm, self.route)
            if caveat:
                session.emit(Note("flag", caveat))
            stream.thinking_off = self.arm.thinking is False and not caveat
            stream.names = dict(self.driver.names)
            for server, offer in offers.items():
                stream.names |= {
                    f"mcp__{server}__{name}": tool.spec.name for name, tool in offer.tools.items()
                }
            stream.on_ready = lambda tools: self._prompted(session, tools, offers.values())
            if self.served:
                shown = offers[OWN_SERVER].shown
                stream.shown_by_bridge = lambda name, arguments: shown.get(call_key(name, arguments))
            invocation = Invocation(self.arm, self.route, place, session.prompt, self.own_tools, urls)
            watch = Watch(forbidden_commands(self.arm), session, place, self.arm.block)
            yield await stack.enter_async_context(start_agent(self.driver, invocation, stream, watch))

    def _offers(self, tools: Sequence["McpTool"], session: Session, place: Place) -> dict[str, Offer]:
        from armlab.engine.tools.mcp.toolset import instructions_of, note_clashes, offered_name

        offers: dict[str, Offer] = {}
        for server in dict.fromkeys(tool.server for tool in tools):
            own = [tool for tool in tools if tool.server is server]
            if self.driver.namespaces:
                offers[offered_name(server, [*offers, OWN_SERVER] if self.served else offers)] = Relay(
                    own, session, place
                )
            else:
                note_clashes(own, session)
                offers[server.name] = Offer(
                    {tool.spec.name: tool for tool in own}, session, instructions_of(own)
                )
        return offers

    def _prompted(self, session: Session, reported: list[str], offers: Iterable[Offer]) -> None:
        """An agent keeps the schemas of its own tools to itself, so those have only their names."""
        served = {tool.spec.name: tool.spec for offer in offers for tool in offer.tools.values()}
        names = dict.fromkeys([*(reported or self.own_tools), *served])
        specs = tuple(served.get(name) or ToolSpec(name, "", {}) for name in names)
        session.emit(Prompted(session.prompt, self.arm.system_prompt, specs))
        if reported and (missing := [tool for tool in self.own_tools if tool not in reported]):
            fix = f"It has: {', '.join(reported)}. Correct the arm's `tools`."
            raise FatalError(f"{self.driver.title} has no tool '{missing[0]}'.", fix)
