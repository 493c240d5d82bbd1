import asyncio
import json
import logging
import signal
from contextlib import asynccontextmanager
from types import SimpleNamespace

import httpx2
import pytest
from mcp import Client, MCPError, types
from mcp.server import MCPServer

from armlab.engine.arms.external.bridge import Offer, Relay, bridge, call_key
from armlab.engine.core.errors import FatalError, InvalidCall, ToolError
from armlab.engine.core.messages import ToolSpec
from armlab.engine.core.protocols import ToolOutput
from armlab.engine.core.session import Session
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.core.task import Span

SESSION = Session(prompt="", snapshot=Snapshot.of({}), emit=lambda event: None)
SHOWN = (Span("a.py", 1, 2),)
ERRORS = {"invalid": InvalidCall("Bad path."), "error": ToolError("No luck."), "fatal": FatalError("No key.")}


class Echo:
    spec = ToolSpec("echo", "Says it back.", {"type": "object"})

    def __init__(self):
        self.hanging, self.cut_off = asyncio.Event(), False

    async def call(self, arguments, session):
        if arguments["text"] in ERRORS:
            raise ERRORS[arguments["text"]]
        if arguments["text"] == "hang":
            self.hanging.set()
            try:
                await asyncio.Future()
            finally:
                self.cut_off = True
        return ToolOutput(arguments["text"], shown=SHOWN)


@pytest.fixture
def offer():
    return Offer({"say": Echo()}, SESSION, "Be kind.")


@pytest.fixture(params=["legacy", "auto"])
def connect(request, monkeypatch):
    """A client that shakes hands as the agents do today, and one of the newest protocol."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    @asynccontextmanager
    async def connect(offer):
        async with bridge({"one": offer}) as urls, Client(urls["one"], mode=request.param) as client:
            yield client

    return connect


async def post(url, text):
    params = {"name": "say", "arguments": {"text": text}}
    message = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
    async with httpx2.AsyncClient(trust_env=False) as client:
        return await client.post(url, content=message, headers={"content-type": "application/json"})


async def test_an_offer_is_listed_and_called_and_its_errors_keep_their_sort(offer, connect):
    async with connect(offer) as client:
        assert client.instructions == "Be kind." and not client.server_capabilities.resources
        [tool] = (await client.list_tools()).tools
        assert (tool.name, tool.description) == ("say", "Says it back.")
        assert (await client.call_tool("say", {"text": "żółć"})).content[0].text == "żółć"
        assert (await client.call_tool("say", {"text": "error"})).is_error
        with pytest.raises(MCPError, match="Bad path") as refusal:
            await client.call_tool("say", {"text": "invalid"})
    assert refusal.value.code == types.INVALID_PARAMS
    assert offer.shown[call_key("say", {"text": "żółć"})] == SHOWN


async def test_a_relay_passes_on_resources_and_moves_a_shared_servers_paths(connect):
    real = MCPServer("notes", version="2.1")
    real.resource("note://first", name="first")(lambda: "Mind the gap.")
    real.resource("note://by/{name}", name="by")(lambda name: name)

    async def result(arguments, session):
        assert arguments == {"path": "/shared/a.py"}
        return types.CallToolResult(content=[types.TextContent(text="/shared/b.py")])

    async with Client(real) as upstream:
        server = SimpleNamespace(
            client=upstream, ask=lambda sent: sent, place=SimpleNamespace(corpus="/shared")
        )
        listed = types.Tool(name="a.b", title="Kept", input_schema={"type": "object"})
        tool = SimpleNamespace(server=server, wanted_name="a_b", listed=listed, result=result)
        async with connect(Relay([tool], SESSION, SimpleNamespace(corpus="/own"))) as client:
            assert (client.server_info.name, client.server_info.version) == ("notes", "2.1")
            assert [(tool.name, tool.title) for tool in (await client.list_tools()).tools] == [
                ("a_b", "Kept")
            ]
            assert (await client.call_tool("a_b", {"path": "/own/a.py"})).content[0].text == "/own/b.py"
            [resource] = (await client.list_resources()).resources
            assert (await client.read_resource(resource.uri)).contents[0].text == "Mind the gap."
            assert len((await client.list_resource_templates()).resource_templates) == 1


async def test_only_the_random_path_on_loopback_answers_and_only_for_the_session(offer):
    async with bridge({"one": offer, "two": offer}) as urls:
        origin, _, path = urls["one"].rpartition("/")
        assert origin.startswith("http://127.0.0.1:") and len(path) >= 32 and urls["one"] != urls["two"]
        for url in (origin, f"{origin}/mcp", f"{origin}/one", urls["one"][:-1]):
            assert (await post(url, "hello")).status_code == 404
        assert not offer.shown
        assert (await post(urls["two"], "hello")).status_code == 200
    with pytest.raises(httpx2.ConnectError):
        await post(urls["one"], "hello")


async def test_the_signal_handlers_and_the_terminal_are_left_alone(offer, capfd, monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])  # pytest's own would hide what is logged
    before = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    async with bridge({"one": offer}) as urls, httpx2.AsyncClient(trust_env=False) as client:
        assert (await client.post(urls["one"], content="{")).status_code == 400
        reader, writer = await asyncio.open_connection("127.0.0.1", httpx2.URL(urls["one"]).port)
        writer.write(b"not HTTP\r\n\r\n")
        assert b"400" in await reader.read()
        writer.close()
        assert [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)] == before
    assert capfd.readouterr() == ("", "")


async def test_a_fatal_error_of_a_tool_ends_the_session(offer):
    with pytest.raises(ExceptionGroup) as raised:
        async with bridge({"one": offer}) as urls:
            await post(urls["one"], "fatal")
            await asyncio.Future()
    assert raised.group_contains(FatalError, match="No key")


async def test_a_call_under_way_ends_with_the_session(offer):
    async with bridge({"one": offer}) as urls:
        call = asyncio.create_task(post(urls["one"], "hang"))
        await offer.tools["say"].hanging.wait()
    assert offer.tools["say"].cut_off
    await asyncio.gather(call, return_exceptions=True)


async def test_a_call_that_is_not_valid_text_is_refused_and_the_session_goes_on(offer):
    async with bridge({"one": offer}) as urls:
        assert (await post(urls["one"], "cut \ud83d")).json()["error"]["code"] == types.PARSE_ERROR
        assert "result" in (await post(urls["one"], "whole")).json()
