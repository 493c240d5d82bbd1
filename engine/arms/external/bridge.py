"""Serving an arm's tools to an external agent, as MCP servers on loopback, for one session.

armlab runs the arm's real servers itself and passes their messages on. So for every agent the choice of
tools, the start-up time, standard error, crashes and hangs are handled as they are for armlab's own.
"""

import asyncio
import contextlib
import json
import secrets
from collections.abc import AsyncIterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from armlab.engine.core import limits
from armlab.engine.core.errors import InvalidCall, ToolError
from armlab.engine.core.messages import ToolCall
from armlab.engine.core.protocols import Tool
from armlab.engine.core.session import Session
from armlab.engine.core.task import Span
from armlab.engine.tools.base import call_tool
from armlab.engine.workspace.place import Place

if TYPE_CHECKING:
    from armlab.engine.tools.mcp.tool import McpTool

Json = dict[str, Any]

_VERSIONS = ("2025-06-18", "2025-11-25", "2025-03-26")
_INVALID_PARAMS, _NO_METHOD, _INTERNAL = -32602, -32601, -32603


class Offer:
    """Tools that armlab runs as it would for its own agent."""

    def __init__(self, tools: Mapping[str, Tool], session: Session, instructions: str = "") -> None:
        self.tools = tools  # by the name under which each is offered
        self.shown: dict[str, tuple[Span, ...]] = {}
        self._session = session
        self._instructions = instructions

    def greeting(self) -> Json:
        told = {"instructions": self._instructions} if self._instructions else {}
        return {"serverInfo": {"name": "armlab", "version": "1"}, "capabilities": {"tools": {}}, **told}

    def listed(self, tool: Tool) -> Json:
        return {"description": tool.spec.description, "inputSchema": tool.spec.parameters}

    async def call(self, name: str, arguments: Json) -> Json:
        result = await call_tool(self.tools, ToolCall("", name, json.dumps(arguments)), self._session)
        if result.outcome == "invalid":
            raise InvalidCall(result.text.removeprefix("Error: "))
        self.shown[call_key(name, arguments)] = result.shown
        return {"content": [{"type": "text", "text": result.text}], "isError": result.outcome != "ok"}

    async def other(self, method: str, params: Json) -> Json | None:
        return None


class Relay(Offer):
    """One MCP server, whose schemas, replies and resources the agent gets as they are."""

    def __init__(self, tools: Sequence["McpTool"], session: Session, place: Place) -> None:
        self._server = tools[0].server
        self._by_name = {tool.wanted_name: tool for tool in tools}
        super().__init__(self._by_name, session, self._server.client.instructions or "")
        # A shared server works in a copy of its own, whose paths the agent may not open.
        self._ours = str(place.corpus)
        self._theirs = str((self._server.place or place).corpus)

    def greeting(self) -> Json:
        greeting, client = super().greeting(), self._server.client
        if client.server_info:
            greeting["serverInfo"] = _plain(client.server_info)
        if client.server_capabilities.resources:
            greeting["capabilities"]["resources"] = {}
        return greeting

    def listed(self, tool: Any) -> Json:
        return _plain(tool.listed)

    async def call(self, name: str, arguments: Json) -> Json:
        if name not in self._by_name:
            raise InvalidCall(f"There is no tool '{name}'.")
        moved = _moved(arguments, self._ours, self._theirs)
        try:
            result = await self._by_name[name].result(moved, self._session)
        except InvalidCall:
            raise
        except ToolError as error:
            return {"content": [{"type": "text", "text": str(error)}], "isError": True}
        return _moved(_plain(result), self._theirs, self._ours)

    async def other(self, method: str, params: Json) -> Json | None:
        client, ask = self._server.client, self._server.ask
        match method:
            case "resources/list":
                return _plain(await ask(client.list_resources(cursor=params.get("cursor"))))
            case "resources/templates/list":
                return _plain(await ask(client.list_resource_templates(cursor=params.get("cursor"))))
            case "resources/read":
                return _plain(await ask(client.read_resource(str(params.get("uri")))))
        return None


def call_key(name: str, arguments: Json) -> str:
    return json.dumps([name, arguments], sort_keys=True)


def _plain(model: Any) -> Json:
    return dict(model.model_dump(by_alias=True, mode="json", exclude_none=True))


def _moved(value: Json, old: str, new: str) -> Json:
    if old == new:
        return value
    return dict(json.loads(json.dumps(value).replace(json.dumps(old)[1:-1], json.dumps(new)[1:-1])))


async def _result(offer: Offer, method: str, params: Json) -> Json | None:
    match method:
        case "initialize":
            asked = params.get("protocolVersion")
            return {"protocolVersion": asked if asked in _VERSIONS else _VERSIONS[0], **offer.greeting()}
        case "ping":
            return {}
        case "tools/list":
            return {"tools": [offer.listed(tool) | {"name": name} for name, tool in offer.tools.items()]}
        case "tools/call":
            return await offer.call(str(params.get("name")), params.get("arguments") or {})
    return await offer.other(method, params)


async def _reply(offer: Offer, message: Json) -> Json:
    try:
        result = await _result(offer, message["method"], message.get("params") or {})
    except ToolError as error:
        code = _INVALID_PARAMS if isinstance(error, InvalidCall) else _INTERNAL
        return {"error": {"code": code, "message": str(error)}}
    return (
        {"error": {"code": _NO_METHOD, "message": "Method not found"}}
        if result is None
        else {"result": result}
    )


async def _exchange(routes: Mapping[str, Offer], reader: asyncio.StreamReader) -> tuple[str, bytes]:
    try:
        first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").strip().split("\r\n")
        method, path, _ = first.split(" ")
        headers = {name.lower(): value for name, _, value in (line.partition(":") for line in lines)}
        if path not in routes:
            return "404 Not Found", b""
        if method != "POST":
            return "405 Method Not Allowed", b""
        if (length := int(headers["content-length"])) > limits.STREAM_BYTES:
            return "413 Content Too Large", b""
        message = dict(json.loads(await reader.readexactly(length)))
    except (ValueError, KeyError, TypeError, RecursionError, EOFError, OSError, asyncio.LimitOverrunError):
        return "400 Bad Request", b""
    if "id" not in message or "method" not in message:
        return "202 Accepted", b""
    return "200 OK", json.dumps(
        {"jsonrpc": "2.0", "id": message["id"], **await _reply(routes[path], message)}
    ).encode()


@contextlib.asynccontextmanager
async def bridge(offers: Mapping[str, Offer]) -> AsyncIterator[dict[str, str]]:
    """The URL of each offer, by its name. A random path keeps out other users of the machine.

    What a tool raises beyond a ToolError, such as a refused key, is raised here, in a group.
    """
    if not offers:
        yield {}
        return
    paths = {name: f"/{secrets.token_urlsafe(24)}" for name in offers}
    routes = {paths[name]: offer for name, offer in offers.items()}
    answering: list[asyncio.Task[None]] = []

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer):
            status, body = await _exchange(routes, reader)
            head = f"HTTP/1.1 {status}\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
            writer.write(f"{head}\r\nConnection: close\r\n\r\n".encode() + body)

    async with asyncio.TaskGroup() as group:
        server = await asyncio.start_server(
            lambda reader, writer: answering.append(group.create_task(answer(reader, writer))), "127.0.0.1", 0
        )
        try:
            port = server.sockets[0].getsockname()[1]
            yield {name: f"http://127.0.0.1:{port}{path}" for name, path in paths.items()}
        finally:
            server.close()
            for task in answering:
                task.cancel()
