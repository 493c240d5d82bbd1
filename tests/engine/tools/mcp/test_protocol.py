"""What servers ask of a client: headers, either transport, roots, structured results and a warm-up."""

import json
import socket
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest
import uvicorn
from mcp.server.mcpserver import MCPServer

from armlab.engine.core import events as ev
from armlab.engine.core.errors import InputError
from tests.support.lab import armlab, armlab_json, model_flags, write_set
from tests.support.programs import events_of, results_of, set_of, toy
from tests.support.scripted import Say
from tests.support.web import web_server


@pytest.fixture
def replies(store, server, tmp_path):
    """What a server answers to these calls, in the last session."""

    async def replies(table, *calls, **more):
        server.script = [*(Say(calls=[call]) for call in calls), Say("Done.")]
        results = await results_of(store, set_of(tmp_path, {"a": {"mcp": {"m": table}}}, **more), server)
        return [each.text for each in events_of(store, results.sessions[-1], ev.ToolReturned)]

    return replies


@contextmanager
def shop(transport, collection=b"shop made-up-key"):
    """The URL of the SDK's own server, which refuses a request without the header."""
    mcp = MCPServer("shop", log_level="CRITICAL")
    mcp.tool(name="stock")(lambda: "7 left")
    app = mcp.sse_app() if transport == "sse" else mcp.streamable_http_app()

    async def guarded(scope, receive, send):
        if scope["type"] != "http" or (b"x-collection", collection) in scope["headers"]:
            await app(scope, receive, send)
        else:
            await send({"type": "http.response.start", "status": 401})
            await send({"type": "http.response.body"})

    web = uvicorn.Server(uvicorn.Config(guarded, log_config=None, timeout_graceful_shutdown=0))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=web.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/{'sse' if transport == 'sse' else 'mcp'}"
        finally:
            web.should_exit = True
            thread.join()


@pytest.mark.parametrize(("speaks", "written"), [("http", "http"), ("sse", "sse"), ("sse", "http")])
async def test_each_transport_sends_the_headers_and_passes_no_proxy(replies, monkeypatch, speaks, written):
    proxied = []
    with shop(speaks) as url, web_server(lambda request: proxied.append(request) or (502, b"")) as proxy:
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", proxy)
        table = {"url": url, "transport": written, "headers": {"X-Collection": "${NAME:-shop} ${SHOP}"}}
        with pytest.raises(InputError, match="needs SHOP, which is not set"):
            await replies(table)
        monkeypatch.setenv("SHOP", "another-key")
        with pytest.raises(InputError, match="HTTP 401"):
            await replies(table)
        monkeypatch.setenv("SHOP", "made-up-key")
        assert await replies(table, ("stock", {})) == ["7 left"]
    assert not proxied


def test_the_servers_of_a_file_keep_their_names_and_headers(server, tmp_path):
    server.script = [Say(calls=[("stock", {})]), Say("Done.")]
    with shop("http", b"shop") as url:
        entry = {"type": "http", "url": url, "headers": {"X-Collection": "shop"}}
        Path("servers.json").write_text(json.dumps({"mcpServers": {"shopdocs": entry}}))
        folder = write_set(tmp_path, tasks=1)
        flags = ["--task-set", folder / "tasks.md", "--repo", folder / "corpus", "--mcp", "servers.json"]
        plan = armlab_json("run", *flags, *model_flags(server), "--dry-run")
        result = armlab("run", *flags, *model_flags(server))
    assert result.exit_code == 0, result.output
    assert list(plan["arms"]["mcp"]["mcp"]) == ["shopdocs"]
    assert ["7 left"] in [request.tool_results for request in server.requests]


async def test_a_server_is_told_its_copy_by_roots_and_by_a_variable(replies):
    roots, who = map(json.loads, await replies(toy("--more"), ("roots", {}), ("whoami", {})))
    assert [root["uri"] for root in roots["roots"]] == [Path(roots["cwd"]).as_uri()]
    assert who["env"]["CLAUDE_PROJECT_DIR"] == roots["cwd"]


async def test_variables_in_a_command_are_filled_in_only_where_asked(replies, monkeypatch):
    monkeypatch.setenv("COLOUR", "red")
    words = ("--more", "${COLOUR}", "${UNSET:-blue}")
    assert await replies(toy(*words), ("argv", {})) == [json.dumps(words)]
    argv, roots = await replies(toy(*words, expand=True, cwd="{corpus}/src"), ("argv", {}), ("roots", {}))
    assert json.loads(argv) == ["--more", "red", "blue"] and json.loads(roots)["cwd"].endswith("/corpus/src")


async def test_a_structured_result_reaches_the_model_once(replies):
    cases = [
        ("", {"hit": "shop/blank.py"}, '{"hit": "shop/blank.py"}'),
        ("1 match", {"hit": "shop/terse.py"}, '1 match\n{"hit": "shop/terse.py"}'),
        ('{\n "hit": "caf\\u00e9\\n", "n": 2\n}', {"hit": "café\n", "n": 2}, None),
        ('a "b"\nc', {"result": 'a "b"\nc'}, None),
        ("b.py:2\na.py:1", {"hits": [{"path": "a.py", "line": 1}, {"path": "b.py", "line": 2}]}, None),
    ]
    sent = [
        {"content": [{"type": "text", "text": text}], "structuredContent": data} for text, data, _ in cases
    ]
    seen = await replies(toy(), *(("echo", {"query": "", "reply": reply}) for reply in sent))
    assert seen == [wanted or text for text, _, wanted in cases]


@pytest.mark.parametrize("shared", [False, True])
async def test_each_server_is_warmed_up_once_and_that_is_no_call_of_the_session(replies, shared):
    table = toy("--more", shared=shared, warmup={"tool": "remember", "arguments": {"word": "{corpus}"}})
    [words] = await replies(table, ("remember", {}), tasks=2)
    assert words.endswith("/corpus") and len(words.split()) == 1


@pytest.mark.parametrize(("tool", "said"), [("serch", "Did you mean 'search'"), ("fail", "failed: ZeroDiv")])
async def test_a_warmup_that_fails_is_found_before_a_run_is_stored(replies, store, tool, said):
    with pytest.raises(InputError, match=said):
        await replies(toy(warmup=tool))
    assert store.runs.count() == 0
