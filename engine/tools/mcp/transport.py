"""How the SDK's client reaches a server."""

import asyncio
import contextlib
import json
from collections.abc import AsyncIterator, Callable, Collection, Mapping

import anyio
import httpx2
from mcp import types
from mcp.client._transport import TransportStreams
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage

from armlab.engine.core import limits
from armlab.engine.models.providers import is_loopback
from armlab.engine.system.processes import OutputTooLong, Process
from armlab.engine.text.strings import storable


def _message(line: str) -> SessionMessage | None:
    try:
        return SessionMessage(types.jsonrpc_message_adapter.validate_json(line, by_name=False))
    except ValueError:
        pass
    try:  # JavaScript writes half of a surrogate pair where it cuts a string, which pydantic refuses.
        mended = storable(json.dumps(json.loads(line), ensure_ascii=False))
        return SessionMessage(types.jsonrpc_message_adapter.validate_json(mended, by_name=False))
    except (ValueError, RecursionError):
        return None


@contextlib.asynccontextmanager
async def over_stdio(
    process: Process, on_stray: Callable[[str], None], on_end: Callable[[str], None]
) -> AsyncIterator[TransportStreams]:
    """The SDK's own stdio transport would leave a server running when armlab is killed."""
    to_client, incoming = anyio.create_memory_object_stream[SessionMessage | Exception](0)
    outgoing, from_client = anyio.create_memory_object_stream[SessionMessage](0)

    async def read() -> None:
        with to_client, contextlib.suppress(anyio.BrokenResourceError):
            try:
                async for data in process.lines():
                    line = data.decode(errors="replace").strip()
                    if message := _message(line):
                        await to_client.send(message)
                    elif line:
                        on_stray(line)
            except OutputTooLong:
                on_end(f"sent a reply over the limit of {limits.STREAM_BYTES // limits.MIB} MiB")
                return
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(process.wait(), 2)
            on_end("closed its output" if process.code is None else f"ended with code {process.code}")

    async def write() -> None:
        async for sent in from_client:
            line = sent.message.model_dump_json(by_alias=True, exclude_unset=True)
            if not process.stdin.is_closing():
                process.stdin.write(line.encode() + b"\n")

    tasks = [asyncio.create_task(read()), asyncio.create_task(write())]
    try:
        yield incoming, outgoing
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
        for stream in (to_client, incoming, outgoing, from_client):
            stream.close()


def _http_client(
    url: str, headers: Mapping[str, str], on_refusal: Callable[[int], None], methods: Collection[str]
) -> httpx2.AsyncClient:
    async def watch(response: httpx2.Response) -> None:
        if response.request.method in methods and response.status_code >= 400:
            on_refusal(response.status_code)

    return httpx2.AsyncClient(
        headers=headers,
        timeout=None,  # Each request has the server's `timeout`.
        event_hooks={"response": [watch]},
        # A client that is given its transport takes no proxy, and a proxy cannot reach our loopback.
        transport=httpx2.AsyncHTTPTransport() if is_loopback(url) else None,
    )


@contextlib.asynccontextmanager
async def over_http(
    url: str, headers: Mapping[str, str], on_refusal: Callable[[int], None]
) -> AsyncIterator[TransportStreams]:
    async with (
        _http_client(url, headers, on_refusal, ["POST"]) as client,  # A server is free to refuse the GET.
        streamable_http_client(
            url, http_client=client, max_sse_event_size=limits.STREAM_BYTES, keep_open_on_network_error=True
        ) as streams,
    ):
        yield streams


@contextlib.asynccontextmanager
async def over_sse(
    url: str, headers: Mapping[str, str], on_refusal: Callable[[int], None]
) -> AsyncIterator[TransportStreams]:
    """The transport of the protocol's first version."""

    def client(*_: object, **__: object) -> httpx2.AsyncClient:
        return _http_client(url, headers, on_refusal, ["GET", "POST"])

    async with sse_client(
        url, httpx_client_factory=client, max_sse_event_size=limits.STREAM_BYTES
    ) as streams:
        yield streams
