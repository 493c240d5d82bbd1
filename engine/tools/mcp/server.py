"""One running MCP server. Whatever it does wrong becomes a message, never a hang or a traceback."""

import asyncio
import contextlib
import json
import logging
from collections.abc import AsyncIterator, Awaitable, Iterator
from typing import Any, Literal, TypeVar

from mcp import Client, types
from mcp.shared.exceptions import MCPError

from armlab.engine.core.errors import ArmlabError, InputError, InvalidCall, ToolError
from armlab.engine.core.events import Note
from armlab.engine.core.spec import McpSpec
from armlab.engine.system import secrets
from armlab.engine.system.processes import Process
from armlab.engine.text.strings import one_line, storable
from armlab.engine.tools.mcp.launch import address_of, program_of
from armlab.engine.tools.mcp.transport import over_http, over_sse, over_stdio
from armlab.engine.workspace.place import Place

T = TypeVar("T")

_MOST_TOOLS = 10_000
_MOST_STRAY_LINES = 50
_PROBE_SECONDS = 2
_PERHAPS_SSE = (400, 404, 405)  # how a server of the older transport answers the newer
for _name in ("mcp", "client"):  # With no handler, the SDK's log would reach the screen.
    logging.getLogger(_name).addHandler(logging.NullHandler())


class Broken(ToolError):
    """The server, not the call, is at fault."""


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return one_line(secrets.redact(str(error.__cause__ or error) or type(error).__name__), 300)


class Server:
    def __init__(self, name: str, spec: McpSpec, place: Place | None) -> None:
        """A server on another machine has no place."""
        self.name = name
        self.spec = spec
        self.place = place
        self.command: list[str] = []
        self.tools: list[types.Tool] = []
        self.ended = ""  # how, once it can answer no more
        self._has_hung = False
        self._was_cut_off = False  # a session ended in the middle of a call
        self.client: Client
        self._process: Process | None = None
        self._stray: list[str] = []
        self._refusal = 0  # the first HTTP status with which it refused

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator["Server"]:
        """Raises InputError if it does not start."""
        ready = asyncio.get_running_loop().create_future()
        stop = asyncio.Event()
        # The SDK's cancel scopes must begin and end in one task, and must not cancel a session's.
        task = asyncio.create_task(self._serve(ready, stop))
        try:
            await asyncio.wait([ready, task], timeout=self.spec.timeout, return_when=asyncio.FIRST_COMPLETED)
            if not ready.done():
                raise self._not_started(task.result() if task.done() else None)
            yield self
        finally:
            stop.set()
            if ready.done():
                await asyncio.wait([task], timeout=3)
            task.cancel()
            await asyncio.wait([task])

    def _greetings(self) -> Iterator[tuple[str, Literal["legacy", "auto"]]]:
        """The transports and greetings to try, each if the one before has failed."""
        # Older servers stall or crash on the newer greeting, while newer ones refuse the older at once.
        yield self.spec.transport, "legacy"
        if self.spec.transport == "http":
            yield "http", "auto"
            if self._refusal in _PERHAPS_SSE:
                yield "sse", "legacy"

    async def _roots(self, context: object) -> types.ListRootsResult:
        assert self.place
        return types.ListRootsResult.model_validate({"roots": [{"uri": self.place.corpus.as_uri()}]})

    async def _serve(self, ready: asyncio.Future[None], stop: asyncio.Event) -> Exception | None:
        failure = None
        for transport, mode in self._greetings():
            try:
                async with contextlib.AsyncExitStack() as stack:
                    client = Client(
                        await self._transport(transport, stack),
                        mode=mode,
                        cache=None,
                        validate_tool_results=False,
                        list_roots_callback=self._roots if self.place else None,
                    )
                    self.client = await stack.enter_async_context(client)
                    await self._list_tools()
                    ready.set_result(None)
                    await stop.wait()
                return None
            except Exception as error:
                failure = failure or error
                if ready.done() or self.ended or isinstance(error, ArmlabError):
                    break
        self.ended = self.ended or f"failed: {_cause(failure or Exception())}"
        return failure

    async def _transport(self, transport: str, stack: contextlib.AsyncExitStack) -> Any:
        if self.spec.url:
            connect = over_sse if transport == "sse" else over_http
            return connect(*address_of(self.name, self.spec), self._keep_refusal)
        assert self.place
        program = program_of(self.name, self.spec, self.place)
        self.command = program.command
        self._process = await stack.enter_async_context(
            self.place.start(program.command, program.env, program.cwd)
        )
        return over_stdio(self._process, self._keep_stray, lambda how: setattr(self, "ended", how))

    def _keep_refusal(self, status: int) -> None:
        if not self._refusal or status in (401, 403):
            self._refusal = status

    def _keep_stray(self, line: str) -> None:
        if len(self._stray) < _MOST_STRAY_LINES:
            self._stray.append(f"(on standard output) {secrets.redact(line)[:500]}")

    async def _list_tools(self) -> None:
        page = await self.client.list_tools()
        self.tools = list(page.tools)
        while page.next_cursor and len(self.tools) < _MOST_TOOLS:
            page = await self.client.list_tools(cursor=page.next_cursor)
            self.tools += page.tools

    def _not_started(self, error: Exception | None) -> ArmlabError:
        if isinstance(error, ArmlabError):
            return error
        if error is None:
            how = f"did not answer within {self.spec.timeout:g} s"
            fix = "Check that it speaks MCP on standard input and output, or raise its `timeout`."
        else:
            how = f"answered HTTP {self._refusal}" if self._refusal else self.ended
            fix = self.place.hint if self.place else ""
        if self.spec.url:
            fix = f"Check that {self.spec.url} is up and speaks MCP, and its `key_env` or `headers`."
        said = one_line(self._take_log()[-600:], 600)
        how = how.removeprefix("failed: ") if how.startswith("failed: ") else f"it {how}"
        cause = f"The MCP server '{self.name}' did not start: {how.rstrip('.')}."
        return InputError(f"{cause} It said: {said}" if said else cause, fix)

    def _take_log(self) -> str:
        stray, self._stray = self._stray, []
        return "\n".join(filter(None, [*stray, self._process.take_stderr() if self._process else ""]))

    def take_notes(self) -> list[Note]:
        """Its standard error since the last call."""
        log = self._take_log()
        return [Note("stderr", f"MCP server '{self.name}':\n{log}")] if log else []

    async def ask(self, request: Awaitable[T]) -> T:
        """Raises ToolError: `Broken` if the server crashed or hung."""
        try:
            async with asyncio.timeout(self.spec.timeout):
                return await request
        except asyncio.CancelledError:
            self._was_cut_off = True
            raise
        except TimeoutError:
            self._has_hung = True
            raise Broken(
                f"The MCP server '{self.name}' did not answer within {self.spec.timeout:g} s."
            ) from None
        except Exception as error:
            if isinstance(error, MCPError) and not self.ended and error.code != types.CONNECTION_CLOSED:
                refused = InvalidCall if error.code == types.INVALID_PARAMS else ToolError
                raise refused(secrets.redact(error.message)) from None
            raise Broken(
                f"The MCP server '{self.name}' {self.ended or 'failed: ' + _cause(error)}."
            ) from None

    async def is_usable(self) -> bool:
        """A deadline may have come before `timeout` did, and left it stuck on that call."""
        if self._was_cut_off and not (self.ended or self._has_hung):
            self._was_cut_off = False
            try:
                await asyncio.wait_for(self.client.list_tools(), _PROBE_SECONDS)
            except Exception:
                self._has_hung = True
        return not (self.ended or self._has_hung)

    async def call(self, tool: str, arguments: dict[str, Any]) -> types.CallToolResult:
        if self.ended:
            raise Broken(f"The MCP server '{self.name}' {self.ended}.")
        sendable = json.loads(storable(json.dumps(arguments, ensure_ascii=False)))
        return await self.ask(self.client.call_tool(tool, sendable))
