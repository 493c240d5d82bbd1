"""What holds for every external agent, shown with a shell script as the agent."""

import json
import sys

import pytest

from armlab.engine.core import events as ev
from armlab.engine.core import limits
from armlab.engine.core.errors import InputError
from armlab.engine.reports.build import build_report
from tests.support.programs import events_of, is_alive, results_of, set_of, toy
from tests.support.scripted import Say


def sh(script, *arguments, **keys):
    return {"agent": "command", "command": ["sh", "-c", script, "-", *arguments], **keys}


@pytest.fixture(autouse=True)
def private_temporary_folder(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("temporary")
    monkeypatch.setattr("tempfile.tempdir", str(folder))
    yield
    assert not list(folder.glob("armlab-work-*"))


@pytest.fixture
def run(store, tmp_path):
    return lambda arms, **more: results_of(store, set_of(tmp_path, arms, **more))


async def test_a_command_gets_the_prompt_as_text_and_its_usage_is_unknown(run):
    prefix = "$(echo no) {home} `x`"
    arms = {
        "stdin": sh("cat"),
        "argument": sh('printf "%s|%s" "$1" "$2"', "{system}", "{prompt}"),
        "file": sh('cat "$1"', "{prompt_file}"),
    }
    sessions = (await run(arms, top=f"prompt_prefix = '{prefix}'")).sessions
    prompt = f"{prefix}\n\nHow many attempts does client 1 make?"
    assert [s.answer for s in sessions] == [f"Cite.\n\n{prompt}", f"Cite.|{prompt}", f"Cite.\n\n{prompt}"]
    assert {sessions[0].metrics[name] for name in ("total_tokens", "cost_usd", "tool_calls")} == {None}


async def test_a_session_has_its_own_copy_a_clean_home_and_only_named_variables(run, store, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", "made-up-secret")
    monkeypatch.setenv("UNNAMED", "leaked")
    script = 'ls -A . ~; touch new ~/new; echo "$MY_TOKEN$UNNAMED $PWD/src/retry.py:1"'
    results = await run({"a": sh(script, env=["MY_TOKEN"])}, tasks=2)
    for session in results.sessions:
        assert "new" not in session.answer and session.answer.endswith("[key] src/retry.py:1")
        assert "made-up-secret" not in repr(events_of(store, session))


async def test_the_deadline_ends_the_agents_children_and_keeps_its_output(run, store):
    [session] = (
        await run({"a": sh("sleep 600 & echo $!; echo stuck >&2; wait")}, top="deadline = 1")
    ).sessions
    assert session.status == "timeout"
    assert not is_alive(int(events_of(store, session, ev.Text)[0].text))
    assert events_of(store, session, ev.Note) == [ev.Note("stderr", "stuck")]


async def test_a_crash_or_endless_output_is_flagged(run, monkeypatch):
    monkeypatch.setattr(limits, "STREAM_BYTES", 1000)
    crashed, endless = (await run({"a": sh("echo half; echo oops >&2; exit 4"), "b": sh("yes")})).sessions
    assert (crashed.status, crashed.answer) == ("provider_error", "") and "code 4: oops" in crashed.reason
    assert endless.failed and "over the limit" in endless.flags[0]


async def test_a_baseline_that_runs_the_tool_under_test_from_the_path_is_flagged(run, store):
    keys = {"env": ["PATH={set}/bin:/usr/bin:/bin"]}
    arms = {"baseline": sh("finder", forbid=["finder"], **keys), "candidate": sh("finder", **keys)}
    results = await run(arms, files={"bin/finder": "#!/bin/sh\necho found\n"})
    assert [(s.answer, len(s.flags)) for s in results.sessions] == [("found", 1), ("found", 0)]
    assert any(
        "baseline" in alert and "Ran `finder`" in alert
        for alert in build_report(store, results.run.id).alerts
    )


async def test_setup_runs_once_and_each_session_starts_from_what_it_left(run, tmp_path):
    setup = "#!/bin/sh\necho ran >> $1/count; cat AGENTS.md > index; echo home > ~/made\n"
    changes = {"files": {"AGENTS.md": "notes.md"}, "remove": ["docs/"], "setup": ["./setup.sh", "{set}"]}
    script = "ls; cat index ~/made; rm -f index"
    files = {"setup.sh": setup, "notes.md": "notes\n"}
    results = await run({"plain": sh(script), "changed": sh(script, **changes)}, tasks=2, files=files)
    assert {(s.arm, " ".join(s.answer.split())) for s in results.sessions} == {
        ("plain", "docs src"),
        ("changed", "AGENTS.md index src notes home"),
    }
    assert (tmp_path / "demo" / "count").read_text() == "ran\n"
    assert "setup.sh" in results.manifest.facts["changed"].setup["default"].sha256


async def test_armlabs_own_tools_see_what_setup_made(store, server, tmp_path):
    server.script = [Say(calls=[("read", {"path": "MAP.md"})]), Say("Done.")]
    await results_of(store, set_of(tmp_path, {"a": {"setup": ["sh", "-c", "ls src > MAP.md"]}}), server)
    assert server.requests[-1].tool_results == ["1: retry.py"]


CLIENT = """
import asyncio, json, sys, mcp
async def main():
    for name, server in json.load(open(sys.argv[1]))["mcpServers"].items():
        async with mcp.Client(server["url"]) as client:
            [tool] = (await client.list_tools()).tools
            reply = await client.call_tool(tool.name, {"query": "MAX_ATTEMPTS"})
            print(name, tool.name, reply.content[0].text.splitlines()[0])
asyncio.run(main())
"""


async def test_a_command_reaches_the_arms_servers_and_a_shared_ones_paths_are_its_own(run):
    arm = {"agent": "command", "command": [sys.executable, "client.py", "{mcp_config}"]}
    arm["mcp"] = {"toy": toy(tools=["search"], shared=True)}
    [session] = (await run({"a": arm}, files={"client.py": CLIENT})).sessions
    assert session.answer == "toy search src/retry.py:1: MAX_ATTEMPTS = 3"


@pytest.mark.parametrize(
    ("arm", "said"),
    [
        ({"agent": "claud"}, "Did you mean 'claude'"),
        ({"agent": "claude", "command": ["no-such-program"]}, "not installed"),
        ({"agent": "claude", "env": ["PATH=/nowhere"]}, "npm install"),
        ({"agent": "claude", "command": ["true"]}, "claude setup-token"),
        ({"agent": "codex", "command": ["true"]}, "CODEX_AUTH_JSON"),
        ({"agent": "pi", "command": ["true"], "tools": ["read"]}, "told its model"),
        ({"agent": "pi", "command": ["true"], "tools": ["read"], "model": "zai/glm"}, "ZAI_API_KEY"),
        ({"agent": "pi", "command": ["true"], "tools": [], "extensions": ["no.ts"]}, "no.ts does not exist"),
        ({"agent": "claude", "command": ["true"], "model": "openai/gpt"}, "Messages API"),
        ({"agent": "codex", "command": ["true"], "model": "anthropic/x"}, "Responses API"),
        ({"agent": "claude", "model": "local"}, "embedded model"),
        ({"agent": "claude", "tools": ["Bash"]}, "shell = true"),
        ({"agent": "claude", "tools": ["raed"]}, "Did you mean 'read'"),
        ({"agent": "codex", "tools": ["read"]}, "only a shell"),
        ({"agent": "codex", "temperature": 0}, "`temperature`"),
        (sh("true", mcp={"toy": toy()}), "mcp_config"),
        (sh("true", setup=["sh", "-c", "echo no disk >&2; exit 2"]), "code 2: no disk"),
    ],
)
async def test_what_cannot_work_is_refused_before_a_run_is_stored(run, store, monkeypatch, arm, said):
    monkeypatch.delenv("CODEX_ACCESS_TOKEN", raising=False)
    monkeypatch.delenv("CODEX_AUTH_JSON", raising=False)
    with pytest.raises(InputError, match=said):
        await run({"a": arm})
    assert store.runs.count() == 0


@pytest.mark.parametrize(("url", "given"), [({}, "token"), ({"base_url": "http://127.0.0.1:1/v1"}, "")])
async def test_a_subscriptions_token_goes_only_to_its_own_provider(run, tmp_path, monkeypatch, url, given):
    monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", "token")
    script = f'printf %s "$CLAUDE_CODE_OAUTH_TOKEN" > {json.dumps(str(tmp_path / "given"))}'
    results = await run({"a": sh(script) | {"agent": "claude", **url}})
    assert (tmp_path / "given").read_text() == given
    assert results.run.status == "stopped" and "before it began" in results.run.reason
