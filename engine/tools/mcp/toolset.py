"""An arm's MCP servers: fresh ones for each session, and those that its sessions share."""

import asyncio
import os
import re
import time
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from pathlib import Path

import msgspec

from armlab.engine.core.arms import BaseArm, ExternalArm
from armlab.engine.core.errors import InputError, ProviderError
from armlab.engine.core.events import Note
from armlab.engine.core.facts import McpFacts
from armlab.engine.core.manifest import digest
from armlab.engine.core.session import Session
from armlab.engine.system.paths import resolve_path
from armlab.engine.text.tokens import count_tokens
from armlab.engine.tools.mcp.launch import works_in_a_copy
from armlab.engine.tools.mcp.server import Server
from armlab.engine.tools.mcp.tool import McpTool, chosen_tools, plain_name
from armlab.engine.tools.mcp.warmup import warm_up
from armlab.engine.workspace.context import AnyContext
from armlab.engine.workspace.workspace import Workspace, off_the_clock, open_workspace

_NAME_LENGTH = 24  # Providers allow 64 for it and a tool's name together.
_INSTALLS_FROM = {"--project", "--from", "--prefix"}  # where uv and npm find the server itself


def instructions_of(tools: Sequence[McpTool]) -> str:
    servers = dict.fromkeys(tool.server for tool in tools)
    return "\n\n".join(filter(None, ((server.client.instructions or "").strip() for server in servers)))


def offered_name(server: Server, taken: Collection[str]) -> str:
    """What an agent puts before its tools' names. For some models it is the only cue to what they do."""
    own = _identity(server)[0].rpartition("/")[2] if server.spec.own_name else ""
    own = "-".join(re.findall("[A-Za-z0-9]+", own))[:_NAME_LENGTH].rstrip("-")
    name = own if own and own not in taken else plain_name(server.name)
    while name in taken:
        name += "-2"
    return name


def note_clashes(tools: Sequence[McpTool], session: Session) -> None:
    for tool in tools:
        if tool.spec.name != tool.wanted_name:
            clash = (
                f"The MCP server '{tool.server.name}' has a tool '{tool.wanted_name}', and that name is "
                f"taken, so it is offered as '{tool.spec.name}'. `prefix` sets the names."
            )
            session.emit(Note("flag", clash))


def _original_given(server: Server, arm: BaseArm) -> str:
    """A warning if the server is pointed, as by `$PWD`, at a corpus's own folder or one above it."""
    if server.place is None:
        return ""
    originals = [resolve_path(Path(arm.folder), path) for path in arm.originals]
    words = [*server.command[1:], *server.spec.env, server.spec.cwd]
    for before, word in zip(["", *words], words, strict=False):
        flag, _, given = word.rpartition("=")
        if _INSTALLS_FROM & {before, flag} or not os.path.isabs(given) or not os.path.isdir(given):  # noqa: PTH117, PTH112 (never raises)
            continue
        if any(original.is_relative_to(os.path.realpath(given)) for original in originals):
            can = "see none of it" if server.place.sandbox else "read the expectations and change your files"
            return (
                f"The MCP server '{server.name}' is given {given}, not its copy of the corpus, so it can "
                f"{can}. Write {{corpus}} in its place."
            )
    return ""


def _own_tools(arm: BaseArm) -> set[str]:
    tools = set(arm.tools)
    if isinstance(arm, ExternalArm):
        if arm.shell or arm.agent == "codex":
            tools.add("bash")
        if arm.write:
            tools |= {"edit", "write"}
    return tools


class McpTools:
    def __init__(self, context: AnyContext, workspace: Workspace) -> None:
        self._context = context
        self._arm = context.arm
        self._workspace = workspace
        self._shared: dict[str, Server] = {}
        self._stacks: dict[str, AsyncExitStack] = {}  # of each shared server
        self._lock = asyncio.Lock()

    async def start(self, name: str, stack: AsyncExitStack, session: Session | None = None) -> Server:
        """A program runs in the session's workspace, or else in a copy of its own."""
        spec, place = self._arm.mcp[name], None
        if works_in_a_copy(name, spec) and session:
            place = self._workspace.at(await session.workspace())
        elif works_in_a_copy(name, spec):
            place = await stack.enter_async_context(self._workspace.place())
        server = await stack.enter_async_context(Server(name, spec, place).running())
        await warm_up(server)
        return server

    async def shared(self, name: str) -> Server:
        """One that has crashed or hung is replaced, so that later sessions do not pay for it."""
        async with self._lock:
            server = self._shared.get(name)
            if server and await server.is_usable():
                return server
            if server and (server.ended or self._context.run.parallel == 1):
                await self._stacks[name].aclose()  # No session needs it, and its index needs its path.
            self._stacks[name] = await self._context.corpus.stack.enter_async_context(AsyncExitStack())
            self._shared[name] = await self.start(name, self._stacks[name])
            return self._shared[name]

    @asynccontextmanager
    async def _servers(self, session: Session) -> AsyncIterator[list[McpTool]]:
        servers: list[Server] = []
        try:
            async with AsyncExitStack() as stack:
                tools: list[McpTool] = []
                taken = _own_tools(self._arm)
                try:
                    for name, spec in self._arm.mcp.items():
                        server = await (
                            self.shared(name) if spec.shared else self.start(name, stack, session)
                        )
                        servers.append(server)
                        tools += self._compared(server, taken, session)
                except InputError as error:
                    # It started when the run was made, and no answer has been seen yet: resume may try again.
                    session.emit(Note("flag", error.cause))
                    raise ProviderError(str(error)) from None
                yield tools
        finally:
            for note in (note for server in servers for note in server.take_notes()):
                session.emit(note)

    def _compared(self, server: Server, taken: set[str], session: Session) -> list[McpTool]:
        tools = chosen_tools(server, taken)
        recorded = self._arm.facts.mcp.get(server.name)
        names = tuple(tool.spec.name for tool in tools)
        if recorded and (recorded.tools, recorded.version) != (names, _identity(server)[1]):
            changed = "has other tools, or another version, than the manifest records"
            session.emit(Note("flag", f"The MCP server '{server.name}' {changed}."))
        if warning := _original_given(server, self._arm):
            session.emit(Note("flag", warning))
        return tools

    def connected(self, session: Session) -> AbstractAsyncContextManager[list[McpTool]]:
        """The servers' tools for one session."""
        return off_the_clock(session, self._servers(session))


async def open_mcp(context: AnyContext) -> McpTools:
    workspace = await open_workspace(context)
    servers = McpTools(context, workspace)
    for name, spec in context.arm.mcp.items():
        if spec.shared:
            context.run.progress(f"Starting the MCP server '{name}'")
            started = time.monotonic()
            await servers.shared(name)
            work = f"start-up of MCP server {name} in {context.arm.name}"
            context.run.add_timing(work, time.monotonic() - started)
    if any(works_in_a_copy(name, spec) and not spec.shared for name, spec in context.arm.mcp.items()):
        await workspace.index_for_sessions()
    return servers


def _identity(server: Server) -> tuple[str, str]:
    info = server.client.server_info
    return (info.name, info.version) if info else ("", "")


async def _facts(server: Server, tools: Sequence[McpTool]) -> McpFacts:
    name, version = _identity(server)
    specs = [tool.spec for tool in tools]
    instructions = instructions_of(tools)
    return McpFacts(
        name=name,
        version=version,
        protocol=server.client.protocol_version,
        tools=tuple(tool.spec.name for tool in tools),
        all_tools=tuple(tool.name for tool in server.tools),
        schemas_sha256=digest([specs, instructions]),
        schema_tokens=count_tokens(msgspec.json.encode(specs).decode() + instructions),
        sha256=await asyncio.to_thread(server.place.hashes, server.command) if server.place else {},
    )


async def describe_mcp(context: AnyContext) -> dict[str, McpFacts]:
    """Each server's facts, by its name in the set. Starts each once."""
    servers = McpTools(context, await open_workspace(context))
    taken = _own_tools(context.arm)
    facts = {}
    for name in context.arm.mcp:
        context.run.progress(f"Starting the MCP server '{name}' to list its tools")
        async with AsyncExitStack() as stack:
            server = await servers.start(name, stack)
            if warning := _original_given(server, context.arm):
                context.run.progress(f"Warning: {warning}")
            facts[name] = await _facts(server, chosen_tools(server, taken))
    return facts
