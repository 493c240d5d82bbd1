import json
import socket
import subprocess
import sys

import pytest

from armlab.engine.core import events as ev
from armlab.engine.core.errors import InputError
from armlab.engine.reports.build import build_report
from tests.support.programs import events_of, is_alive, results_of, set_of, toy
from tests.support.scripted import Say


@pytest.fixture
def run(store, server, tmp_path):
    """Runs arms whose model makes these calls, one a turn, and then answers."""

    async def run(arms, *calls, **more):
        turns = (Say(calls=[(call, {}) if isinstance(call, str) else call]) for call in calls)
        server.script = [*turns, Say("Done.")]
        return await results_of(store, set_of(tmp_path, arms, **more), server)

    return run


def with_toy(*flags, **keys):
    return {"a": {"mcp": {"toy": toy(*flags, **keys)}}}


def returned(store, session):
    return events_of(store, session, ev.ToolReturned)


async def test_chosen_tools_and_instructions_reach_the_model_and_the_manifest(run, store, server):
    results = await run(
        with_toy(tools=["search", "big"]), ("search", {"query": "MAX"}), ("search", {"query": 1})
    )
    [session] = results.sessions
    assert server.requests[0].tools == ["read", "grep", "find", "ls", "search", "big"]
    assert server.requests[0].system == "Cite.\n\nSearch before you read."
    found, refused = returned(store, session)
    assert [str(span) for span in found.shown] == ["src/retry.py:1"] and refused.outcome == "invalid"
    facts = results.manifest.facts["a"].mcp["toy"]
    assert (facts.name, facts.version, facts.tools) == ("toy", "1.2", ("search", "big"))
    assert "mcp_server.py" in facts.sha256 and session.metrics["startup_s"] > 0


@pytest.mark.parametrize(("shared", "servers"), [(False, 2), (True, 1)])
async def test_each_session_has_a_fresh_server_unless_it_is_shared(run, store, monkeypatch, shared, servers):
    monkeypatch.setenv("NAMED", "1")
    monkeypatch.setenv("UNNAMED", "1")
    results = await run(with_toy(shared=shared, env=["NAMED", "SET={home}/x"]), "whoami", tasks=2)
    seen = [json.loads(returned(store, session)[0].text) for session in results.sessions]
    assert len({each["pid"] for each in seen}) == servers
    assert not any(is_alive(each["pid"]) for each in seen)
    env = seen[0]["env"]
    assert set(env) - {"LC_CTYPE", "CLAUDE_PROJECT_DIR"} == {
        "PATH",
        "HOME",
        "TMPDIR",
        "LANG",
        "TERM",
        "NAMED",
        "SET",
    }
    assert env["SET"] == f"{env['HOME']}/x"


async def test_a_server_that_writes_affects_no_other_session_and_not_the_original(run, store, tmp_path):
    results = await run(with_toy() | {"b": with_toy()["a"] | {"append_system": "B"}}, "vandalise")
    texts = [returned(store, session)[0].text for session in results.sessions]
    assert texts == [(tmp_path / "demo/corpus/src/retry.py").read_text()] * 2


@pytest.mark.parametrize("shared", [False, True])
async def test_a_crash_is_flagged_and_the_next_session_gets_a_working_server(run, store, shared):
    results = await run(with_toy(shared=shared), ("search", {"query": "MAX"}), "crash", "big", tasks=2)
    for session in results.sessions:
        assert [result.outcome for result in returned(store, session)] == ["ok", "error", "error"]
        assert session.status == "done" and "ended with code 7" in session.flags[0]
        assert any("out of memory" in note.text for note in events_of(store, session, ev.Note))


async def test_a_hang_ends_the_call_and_neither_the_session_nor_later_ones(run, store):
    results = await run(with_toy(timeout=2, shared=True), "big", "hang", tasks=2)
    for session in results.sessions:
        assert [result.outcome for result in returned(store, session)] == ["ok", "error"]
        assert (session.status, session.flags) == (
            "done",
            ("The MCP server 'toy' did not answer within 2 s.",),
        )


async def test_a_huge_reply_odd_text_and_chatter_all_arrive(run, store, capfd):
    [session] = (await run(with_toy("--noisy"), "big", "half_pair")).sessions
    big, odd = returned(store, session)
    assert big.cut_bytes == 150 * 1024 and big.text.endswith("[cut: 153,600 more bytes]")
    assert odd.text == "cut \ufffd"
    [log] = events_of(store, session, ev.Note)
    assert "Listening on stdio" in log.text and "chatter" in log.text and len(log.text) < 70_000
    assert capfd.readouterr() == ("", "")


async def test_a_clash_of_names_keeps_both_tools_and_is_flagged(run, store):
    results = await run(with_toy("--tool", "read"), "toy_read", ("read", {"path": "src/retry.py"}))
    theirs, ours = returned(store, results.sessions[0])
    assert theirs.text == "the server's own" and ours.opened
    assert "offered as 'toy_read'" in results.sessions[0].flags[0]


@pytest.mark.parametrize(("calls", "said"), [(["fail"] * 3, "failed"), ([], "never")])
async def test_a_tool_that_always_fails_or_is_never_called_is_said_at_the_top(run, store, calls, said):
    results = await run({"base": {}} | with_toy(tools=["fail"]), *calls)
    assert any("fail" in alert and said in alert for alert in build_report(store, results.run.id).alerts)


@pytest.mark.parametrize(
    ("table", "said"),
    [
        (toy("--die"), "ended with code 1. It said: no index found"),
        (toy("--mute", timeout=0.3), "did not answer within 0.3 s"),
        (toy(tools=["serch"]), "Did you mean 'search'"),
        ({"command": "no-such-server"}, "not installed"),
        ({"url": "http://127.0.0.1:1/mcp", "key_env": "UNSET_KEY"}, "needs UNSET_KEY"),
    ],
)
async def test_a_server_that_cannot_serve_is_found_before_a_run_is_stored(run, store, table, said):
    with pytest.raises(InputError, match=said):
        await run({"a": {"mcp": {"toy": table}}})
    assert store.runs.count() == 0


HTTP_SERVER = """
import socket, sys, uvicorn
from mcp.server.mcpserver import MCPServer
server = MCPServer("over-http", version="3")
server.tool(name="big")(lambda: "x" * 2_000_000)
app = server.streamable_http_app()
async def guarded(scope, receive, send):
    if scope["type"] != "http" or (b"authorization", b"Bearer made-up-key") in scope["headers"]:
        return await app(scope, receive, send)
    await send({"type": "http.response.start", "status": 401})
    await send({"type": "http.response.body"})
uvicorn.Server(uvicorn.Config(guarded, log_level="critical")).run([socket.socket(fileno=int(sys.argv[1]))])
"""


async def test_a_server_over_http_with_a_key(run, store, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        arms = {
            "a": {
                "mcp": {"web": {"url": f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", "key_env": "K"}}
            }
        }
        process = subprocess.Popen(
            [sys.executable, "-c", HTTP_SERVER, str(listener.fileno())], pass_fds=[listener.fileno()]
        )
    try:
        monkeypatch.setenv("K", "made-up-key")
        results = await run(arms, "big")
        monkeypatch.setenv("K", "another-key")
        with pytest.raises(InputError, match="HTTP 401"):
            await run(arms)
    finally:
        process.kill()
        process.wait()
    assert results.manifest.facts["a"].mcp["web"].name == "over-http"
    assert returned(store, results.sessions[0])[0].cut_bytes == 2_000_000 - 50 * 1024
    with pytest.raises(InputError, match="is up"):
        await run(arms)


@pytest.mark.parametrize(
    ("flags", "flagged"),
    [
        (["{set}/corpus"], True),
        (["--root={set}"], True),
        (["../demo/corpus"], True),
        (["{corpus}", "."], False),
        (["--project", "{set}/corpus"], False),
    ],
)
async def test_a_server_that_is_pointed_past_its_copy_is_flagged(run, flags, flagged):
    [session] = (await run(with_toy(*flags), "big")).sessions
    assert ["not its copy of the corpus" in flag for flag in session.flags] == [True] * flagged


async def test_a_hang_that_the_deadline_cuts_off_is_flagged_and_spares_later_sessions(
    store, server, tmp_path
):
    server.script = [Say(calls=[("big", {})]), Say(calls=[("hang", {})])]
    results = await results_of(store, set_of(tmp_path, with_toy(shared=True), tasks=2), server, deadline=1.5)
    for session in results.sessions:
        assert returned(store, session)[0].outcome == "ok"
        assert session.status == "timeout" and "cut off before it answered hang" in session.flags[0]
