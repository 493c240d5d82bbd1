"""Serving an arm's tools to an external agent, as MCP servers on loopback, for one session.

armlab runs the arm's real servers itself and passes their messages on. So for every agent the choice of
tools, the start-up time, standard error, crashes and hangs are handled as they are for armlab's own.
"""

import asyncio
import contextlib
import json
import logging
import secrets
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from typing import Any

import uvicorn
from mcp import types
from mcp.server import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.routing import Route, Router

from armlab.engine.core import limits
from armlab.engine.core.errors import InvalidCall, ToolError
from armlab.engine.core.messages import ToolCall
from armlab.engine.core.protocols import Tool
from armlab.engine.core.session import Session
from armlab.engine.core.task import Span
from armlab.engine.models.wire.schemas import offered
from armlab.engine.tools.base import call_tool
from armlab.engine.tools.mcp.tool import McpTool
from armlab.engine.workspace.place import Place

Json = dict[str, Any]
Handler = Callable[[Any], Awaitable[Any]]  # from a request's parameters to its result

_KEEP_ALIVE_S = 24 * 3600  # Closing an idle connection could cross with the agent's next call.
for _name in ("mcp", "uvicorn"):  # With no handler, their logs would reach the screen.
    logging.getLogger(_name).addHandler(logging.NullHandler())


class Offer:
    """Tools that armlab runs as it would for its own agent."""

    def __init__(self, tools: Mapping[str, Tool], session: Session, instructions: str = "") -> None:
        self.tools = tools  # by the name under which each is offered
        self.shown: dict[str, tuple[Span, ...]] = {}
        self.instructions = instructions
        self.info = types.Implementation(name="armlab", version="1")
        self.handlers: dict[str, Handler] = {"on_list_tools": self._list, "on_call_tool": self._call}
        self._session = session

    def _listed(self, name: str) -> types.Tool:
        spec = self.tools[name].spec
        return types.Tool(name=name, description=spec.description, input_schema=offered(spec).parameters)

    async def _list(self, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[self._listed(name) for name in self.tools])

    async def _call(self, params: types.CallToolRequestParams) -> types.CallToolResult:
        arguments = params.arguments or {}
        result = await call_tool(self.tools, ToolCall("", params.name, json.dumps(arguments)), self._session)
        if result.outcome == "invalid":
            raise InvalidCall(result.text.removeprefix("Error: "))
        self.shown[call_key(params.name, arguments)] = result.shown
        return _text_result(result.text, is_error=result.outcome != "ok")


class Relay(Offer):
    """One MCP server, whose schemas, replies and resources the agent gets as they are."""

    def __init__(self, tools: Sequence[McpTool], session: Session, place: Place) -> None:
        server, client = tools[0].server, tools[0].server.client
        self._by_name = {tool.wanted_name: tool for tool in tools}
        super().__init__(self._by_name, session, client.instructions or "")
        self.info = client.server_info or self.info
        if client.server_capabilities.resources:
            self.handlers |= {
                "on_list_resources": lambda params: server.ask(client.list_resources(cursor=params.cursor)),
                "on_list_resource_templates": lambda params: server.ask(
                    client.list_resource_templates(cursor=params.cursor)
                ),
                "on_read_resource": lambda params: server.ask(client.read_resource(params.uri)),
            }
        # A shared server works in a copy of its own, whose paths the agent may not open.
        self._ours = str(place.corpus)
        self._theirs = str((server.place or place).corpus)

    def _listed(self, name: str) -> types.Tool:
        return self._by_name[name].listed.model_copy(update={"name": name})

    async def _call(self, params: types.CallToolRequestParams) -> types.CallToolResult:
        if params.name not in self._by_name:
            raise InvalidCall(f"There is no tool '{params.name}'.")
        arguments = _moved(params.arguments or {}, self._ours, self._theirs)
        try:
            result = await self._by_name[params.name].result(arguments, self._session)
        except InvalidCall:
            raise
        except ToolError as error:
            return _text_result(str(error), is_error=True)
        fields = result.model_dump(by_alias=True, mode="json", exclude_none=True)
        return types.CallToolResult.model_validate(_moved(fields, self._theirs, self._ours))


def call_key(name: str, arguments: Json) -> str:
    return json.dumps([name, arguments], sort_keys=True)


def _text_result(text: str, *, is_error: bool) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=is_error)


def _moved(value: Json, old: str, new: str) -> Json:
    return dict(json.loads(json.dumps(value).replace(json.dumps(old)[1:-1], json.dumps(new)[1:-1])))


async def _answer(handler: Handler, params: object) -> Any:
    try:
        return await handler(params)
    except ToolError as error:
        code = types.INVALID_PARAMS if isinstance(error, InvalidCall) else types.INTERNAL_ERROR
        return types.ErrorData(code=code, message=str(error))


def _manager(offer: Offer, group: asyncio.TaskGroup) -> StreamableHTTPSessionManager:
    def in_group(handler: Handler) -> Any:
        # The SDK would turn any exception into a reply. In a task of the group, it ends the session.
        return lambda context, params: group.create_task(_answer(handler, params))

    server = Server(
        offer.info.name,
        version=offer.info.version,
        title=offer.info.title,
        instructions=offer.instructions or None,
        **{name: in_group(handler) for name, handler in offer.handlers.items()},
    )
    return StreamableHTTPSessionManager(
        server, json_response=True, stateless=True, max_request_body_size=limits.STREAM_BYTES
    )


@contextlib.asynccontextmanager
async def _serving(app: Router) -> AsyncIterator[str]:
    """The origin of `app` on loopback. uvicorn's own `serve` would take over the signal handlers."""
    config = uvicorn.Config(
        app, lifespan="off", log_config=None, timeout_keep_alive=_KEEP_ALIVE_S, timeout_graceful_shutdown=0
    )
    config.load()
    server = uvicorn.Server(config)
    server.lifespan = config.lifespan_class(config)
    # asyncio sends small replies without delay only on a socket that names its protocol.
    with socket.socket(proto=socket.IPPROTO_TCP) as listener:
        listener.bind(("127.0.0.1", 0))
        await server.startup([listener])
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            await server.shutdown()


@contextlib.asynccontextmanager
async def bridge(offers: Mapping[str, Offer]) -> AsyncIterator[dict[str, str]]:
    """The URL of each offer, by its name. A random path keeps out other users of the machine.

    What a tool raises beyond a ToolError, such as a refused key, is raised here, in a group.
    """
    if not offers:
        yield {}
        return
    paths = {name: f"/{secrets.token_urlsafe(24)}" for name in offers}
    async with asyncio.TaskGroup() as group, contextlib.AsyncExitStack() as stack:
        managers = {name: _manager(offer, group) for name, offer in offers.items()}
        routes = [Route(paths[name], manager.asgi_app) for name, manager in managers.items()]
        origin = await stack.enter_async_context(_serving(Router(routes)))
        for manager in managers.values():
            await stack.enter_async_context(manager.run())
        yield {name: origin + path for name, path in paths.items()}
