"""An external agent as an arm."""

from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from armlab.engine.arms.base import ArmType
from armlab.engine.arms.external.agent_process import Running, examine, start_agent
from armlab.engine.arms.external.bridge import Offer, Relay, bridge, call_key
from armlab.engine.arms.external.driver import Driver, Invocation, driver_of
from armlab.engine.arms.external.forbid import Watch, forbidden_commands
from armlab.engine.arms.external.route import Route, route_of
from armlab.engine.core.errors import FatalError, InputError
from armlab.engine.core.events import Ended, Note, Prompted
from armlab.engine.core.messages import ToolSpec
from armlab.engine.core.protocols import Arm, Tool
from armlab.engine.core.session import Session
from armlab.engine.core.spec import ArmSpec
from armlab.engine.tools.registry import FILE_TOOLS, MODULES, open_tools, tool_names
from armlab.engine.userfiles.settings import load_settings
from armlab.engine.workspace.context import RunContext
from armlab.engine.workspace.copies import context_above
from armlab.engine.workspace.place import Place
from armlab.engine.workspace.workspace import Workspace, off_the_clock, open_workspace

if TYPE_CHECKING:
    from armlab.engine.tools.mcp.tool import McpTool
    from armlab.engine.tools.mcp.toolset import McpTools

OWN_SERVER = "armlab"  # under which an agent finds armlab's tools, such as ranked_search
_NEEDS = {"bash": "shell", "powershell": "shell", "edit": "write", "write": "write", "notebookedit": "write"}


def _split(spec: ArmSpec, functions: Iterable[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The arm's tools that the agent brings, and those that armlab serves to it."""
    ours = {*MODULES} - {*FILE_TOOLS} | {*functions}
    names = tool_names(spec)
    return tuple(tool for tool in names if tool not in ours), tuple(tool for tool in names if tool in ours)


@dataclass(frozen=True, kw_only=True)
class ExternalAgent:
    spec: ArmSpec
    driver: Driver
    route: Route
    workspace: Workspace
    own_tools: tuple[str, ...]
    forbidden: Mapping[str, str]
    served: Mapping[str, Tool]
    servers: "McpTools | None" = None
    changed: bool = False  # since the run was made, as by an update before a resume

    def invocation(
        self, place: Place, prompt: str = "", servers: Mapping[str, str] | None = None
    ) -> Invocation:
        return Invocation(
            spec=self.spec,
            route=self.route,
            place=place,
            prompt=prompt,
            tools=self.own_tools,
            servers=servers or {},
        )

    async def run(self, session: Session) -> Ended:
        async with off_the_clock(session, self._started(session)) as running:
            await running.follow()
        return running.ending()

    @asynccontextmanager
    async def _started(self, session: Session) -> AsyncIterator[Running]:
        async with AsyncExitStack() as stack:
            place = await stack.enter_async_context(self.workspace.place(session.corpus))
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
                tools = await stack.enter_async_context(self.servers.connected(session, place))
                offers |= self._offers(tools, session, place)
            urls = await stack.enter_async_context(bridge(offers))

            stream = self.driver.stream(session, place, self.driver.title)
            stream.names = {**self.driver.names, **_full_names(offers)}
            stream.on_ready = lambda tools: self._prompted(session, tools, offers.values())
            if self.served:
                shown = offers[OWN_SERVER].shown
                stream.shown_by_bridge = lambda name, arguments: shown.get(call_key(name, arguments))
            invocation = self.invocation(place, session.prompt, urls)
            watch = Watch(self.forbidden, session, place)
            yield await stack.enter_async_context(start_agent(self.driver, invocation, stream, watch))

    def _offers(self, tools: Sequence["McpTool"], session: Session, place: Place) -> dict[str, Offer]:
        from armlab.engine.tools.mcp.tool import plain_name
        from armlab.engine.tools.mcp.toolset import instructions_of, note_clashes

        offers: dict[str, Offer] = {}
        for server in dict.fromkeys(tool.server for tool in tools):
            own = [tool for tool in tools if tool.server is server]
            if self.driver.namespaces:
                offers[plain_name(server.name)] = Relay(own, session, place)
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
        session.emit(Prompted(session.prompt, self.spec.system_prompt, specs))
        if reported and (missing := [tool for tool in self.own_tools if tool not in reported]):
            fix = f"It has: {', '.join(reported)}. Correct the arm's `tools`."
            raise FatalError(f"{self.driver.title} has no tool '{missing[0]}'.", fix)


def _full_names(offers: Mapping[str, Offer]) -> dict[str, str]:
    return {
        f"mcp__{server}__{name}": tool.spec.name
        for server, offer in offers.items()
        for name, tool in offer.tools.items()
    }


async def _agent(context: RunContext, name: str) -> ExternalAgent:
    spec = context.manifest.arms[name]
    driver = driver_of(spec.agent or "")
    providers = {**load_settings().providers, **context.manifest.spec.providers}
    # The tool that lists skills costs tokens too, so every arm gets it if any has a skill.
    has_skills = any(
        ".claude/skills/" in path for snapshot in context.snapshots.values() for path in snapshot.files
    )
    return ExternalAgent(
        spec=spec,
        driver=driver,
        route=route_of(spec, providers, driver.native),
        workspace=await open_workspace(context, name),
        own_tools=driver.own_tools(spec, _split(spec, context.functions)[0], has_skills),
        forbidden=forbidden_commands(name, context.manifest.arms),
        served={},
    )


async def _examined(agent: ExternalAgent, recorded: Mapping[str, Any] | None = None) -> dict[str, Any]:
    async with agent.workspace.place(next(iter(agent.workspace.corpora))) as place:
        return await examine(agent.driver, agent.invocation(place), recorded)


class ExternalType(ArmType):
    def check(self, name: str, spec: ArmSpec, functions: tuple[str, ...]) -> None:
        driver = driver_of(spec.agent or "")
        chosen, served = _split(spec, functions)
        for key in driver.refuses:
            if getattr(spec, key) not in (None, (), {}):
                fix = "Remove it, or pass the agent's own flag for it in `args`."
                raise InputError(
                    f"Arm '{name}' sets `{key}`, which the agent '{spec.agent}' cannot honour.", fix
                )
        for tool in chosen:
            if (key := _NEEDS.get(tool.lower(), "")) and not getattr(spec, key):
                raise InputError(
                    f"Arm '{name}' names the tool '{tool}' but is read-only.", f"Set {key} = true."
                )
        if served and OWN_SERVER in spec.mcp:
            raise InputError(
                f"Arm '{name}' names an MCP server '{OWN_SERVER}', as armlab does its own.", "Rename it."
            )
        if not all(map(str.strip, spec.forbid)):
            raise InputError(f"Arm '{name}' has an empty entry in `forbid`.", "Name a command.")
        driver.check(name, spec, chosen)

    async def describe(self, context: RunContext, name: str) -> dict[str, Any]:
        agent = await _agent(context, name)
        context.progress(f"Checking the agent of arm '{name}'")
        facts: dict[str, Any] = {"agent": await _examined(agent) | {"tools": list(agent.own_tools)}}
        if "ranked_search" in tool_names(agent.spec):
            from armlab.engine.tools.ranked import describe_scorer

            facts["scorer"] = describe_scorer(agent.spec)
        if agent.spec.mcp:
            from armlab.engine.tools.mcp.toolset import describe_mcp

            facts["mcp"] = await describe_mcp(context, name)
        return facts

    async def open(self, context: RunContext, name: str) -> Arm:
        agent = await _agent(context, name)
        then = context.manifest.facts.get(name, {}).get("agent", {})
        now = await _examined(agent, then)
        for fact in ("version", "sha256"):
            if then.get(fact, now.get(fact)) != now.get(fact):
                agent = replace(agent, changed=True)
        served = await open_tools(context, name, _split(agent.spec, context.functions)[1])
        if not agent.spec.mcp:
            return replace(agent, served=served)
        from armlab.engine.tools.mcp.toolset import open_mcp

        return replace(agent, served=served, servers=await open_mcp(context, name))


ARM_TYPE = ExternalType()
