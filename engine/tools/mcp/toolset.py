"""An arm's MCP servers: fresh ones for each session, and those that its sessions share."""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any

import msgspec

from armlab.engine.core.errors import InputError, ProviderError
from armlab.engine.core.events import Note
from armlab.engine.core.manifest import Manifest, digest
from armlab.engine.core.protocols import Tool
from armlab.engine.core.session import Session
from armlab.engine.core.spec import ArmSpec
from armlab.engine.corpus.sources import locate
from armlab.engine.text.tokens import count_tokens
from armlab.engine.tools.mcp.server import Server
from armlab.engine.tools.mcp.tool import McpTool, chosen_tools
from armlab.engine.tools.registry import tool_names
from armlab.engine.workspace.context import RunContext
from armlab.engine.workspace.place import Place
from armlab.engine.workspace.workspace import Workspace, off_the_clock, open_workspace

_INSTALLS_FROM = {"--project", "--from", "--prefix"}  # where uv and npm find the server itself


def instructions_of(tools: Sequence[McpTool]) -> str:
    servers = dict.fromkeys(tool.server for tool in tools)
    return "\n\n".join(filter(None, ((server.client.instructions or "").strip() for server in servers)))


def note_clashes(tools: Sequence[McpTool], session: Session) -> None:
    for tool in tools:
        if tool.spec.name != tool.wanted_name:
            clash = (
                f"The MCP server '{tool.server.name}' has a tool '{tool.wanted_name}', and that name is taken"
            )
            session.emit(
                Note("flag", f"{clash}, so it is offered as '{tool.spec.name}'. `prefix` sets the names.")
            )


def _original_given(server: Server, manifest: Manifest) -> str:
    """A warning if the server is pointed, as by `$PWD`, at a corpus's own folder or one above it."""
    if server.place is None:
        return ""
    specs = [spec for spec in manifest.spec.corpora.values() if spec.path]
    originals = [Path(os.path.realpath(locate(spec, Path(manifest.folder)))) for spec in specs]
    words = [*server.command[1:], *server.spec.env]
    for before, word in zip(["", *words], words, strict=False):
        flag, _, given = word.rpartition("=")
        if _INSTALLS_FROM & {before, flag} or not os.path.isabs(given) or not os.path.isdir(given):  # noqa: PTH117, PTH112 (never raises)
            continue
        if any(original.is_relative_to(os.path.realpath(given)) for original in originals):
            return (
                f"The MCP server '{server.name}' is given {given}, not its copy of the corpus, so it can "
                "read the expectations and change your files. Write {corpus} in its place."
            )
    return ""


def _own_tools(spec: ArmSpec) -> set[str]:
    if spec.pipeline:
        return set()
    return {
        *tool_names(spec),
        *["bash"] * (spec.shell or spec.agent == "codex"),
        *["edit", "write"] * spec.write,
    }


class McpTools:
    def __init__(self, context: RunContext, arm: str, workspace: Workspace) -> None:
        self._context = context
        self._arm = arm
        self._specs = context.manifest.arms[arm].mcp
        self._workspace = workspace
        self._shared: dict[tuple[str, str], Server] = {}
        self._lock = asyncio.Lock()

    async def start(
        self, name: str, corpus: str, stack: AsyncExitStack, place: Place | None = None
    ) -> Server:
        spec = self._specs[name]
        if spec.command and place is None:
            place = await stack.enter_async_context(self._workspace.place(corpus))
        return await stack.enter_async_context(Server(name, spec, place if spec.command else None).running())

    async def shared(self, name: str, corpus: str) -> Server:
        """One that has crashed or hung is replaced, so that later sessions do not pay for it."""
        async with self._lock:
            server = self._shared.get((name, corpus))
            if server is None or not await server.is_usable():
                server = self._shared[name, corpus] = await self.start(name, corpus, self._context.stack)
            return server

    @asynccontextmanager
    async def _servers(self, session: Session, place: Place | None) -> AsyncIterator[list[McpTool]]:
        servers: list[Server] = []
        try:
            async with AsyncExitStack() as stack:
                tools: list[McpTool] = []
                taken = _own_tools(self._context.manifest.arms[self._arm])
                try:
                    for name, spec in self._specs.items():
                        if spec.shared:
                            server = await self.shared(name, session.corpus)
                        else:
                            server = await self.start(name, session.corpus, stack, place)
                            place = place or server.place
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
        recorded = self._context.manifest.facts.get(self._arm, {}).get("mcp", {}).get(server.name)
        if recorded and (recorded["tools"], recorded["version"]) != (_names(tools), _identity(server)[1]):
            changed = "has other tools, or another version, than the manifest records"
            session.emit(Note("flag", f"The MCP server '{server.name}' {changed}."))
        if warning := _original_given(server, self._context.manifest):
            session.emit(Note("flag", warning))
        return tools

    @asynccontextmanager
    async def connected(self, session: Session, place: Place | None = None) -> AsyncIterator[list[McpTool]]:
        """The servers' tools for one session. Fresh servers run in `place`, or in a copy of their own."""
        async with off_the_clock(session, self._servers(session, place)) as tools:
            yield tools

    @asynccontextmanager
    async def session(self, session: Session) -> AsyncIterator[tuple[list[Tool], str]]:
        """The tools, and the servers' instructions for the system prompt."""
        async with self.connected(session) as tools:
            note_clashes(tools, session)
            yield list(tools), instructions_of(tools)


async def open_mcp(context: RunContext, arm: str) -> McpTools:
    workspace = await open_workspace(context, arm)
    servers = McpTools(context, arm, workspace)
    for name, spec in context.manifest.arms[arm].mcp.items():
        if spec.shared:
            context.progress(f"Starting the MCP server '{name}'")
            started = time.monotonic()
            for corpus in workspace.corpora:
                await servers.shared(name, corpus)
            context.timings[f"start-up of MCP server {name} in {arm}"] = time.monotonic() - started
    return servers


def _names(tools: Sequence[McpTool]) -> list[str]:
    return [tool.spec.name for tool in tools]


def _identity(server: Server) -> tuple[str, str]:
    info = server.client.server_info
    return (info.name, info.version) if info else ("", "")


async def _facts(server: Server, tools: Sequence[McpTool]) -> dict[str, Any]:
    name, version = _identity(server)
    specs = [tool.spec for tool in tools]
    instructions = instructions_of(tools)
    return {
        "name": name,
        "version": version,
        "protocol": server.client.protocol_version,
        "tools": _names(tools),
        "all_tools": [tool.name for tool in server.tools],
        "schemas_sha256": digest([specs, instructions]),
        "schema_tokens": count_tokens(msgspec.json.encode(specs).decode() + instructions),
        "sha256": await asyncio.to_thread(server.place.hashes, server.command) if server.place else {},
    }


async def describe_mcp(context: RunContext, arm: str) -> dict[str, Any]:
    """Each server's facts, by its name in the set. Starts each once."""
    spec = context.manifest.arms[arm]
    workspace = await open_workspace(context, arm)
    servers = McpTools(context, arm, workspace)
    taken = _own_tools(spec)
    facts = {}
    for name in spec.mcp:
        context.progress(f"Starting the MCP server '{name}' to list its tools")
        async with AsyncExitStack() as stack:
            server = await servers.start(name, next(iter(workspace.corpora)), stack)
            if warning := _original_given(server, context.manifest):
                context.progress(f"Warning: {warning}")
            facts[name] = await _facts(server, chosen_tools(server, taken))
    return facts
