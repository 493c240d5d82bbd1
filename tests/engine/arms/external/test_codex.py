import base64
import json
import time

import pytest

from armlab.engine.arms.external.codex_login import lent
from armlab.engine.core import events as ev
from armlab.engine.core.errors import InputError
from tests.support.agents import ANSWER, script
from tests.support.lab import CORPUS
from tests.support.programs import events_of, results_of, set_of, toy
from tests.support.scripted import Say

LONG = CORPUS | {"src/retry.py": "MAX_ATTEMPTS = 3\n" * 5000}
CAT = "const {output} = await tools.exec_command({cmd: 'cat src/retry.py'});"


@pytest.mark.parametrize(("printed", "recall"), [("output.length", 0), ("output + output", 0.5)])
async def test_what_is_recorded_is_what_its_model_saw(arm, store, server, tmp_path, printed, recall):
    server.script = [Say(calls=[script(f"{CAT} text({printed})")]), Say(calls=[script("text(1)")]), ANSWER]
    folder = set_of(tmp_path, {"a": arm("codex")}, corpus=LONG)
    [session] = (await results_of(store, folder, base_url=server.url)).sessions
    seen = server.requests[-1].tool_results
    assert [each.text for each in events_of(store, session, ev.ToolReturned) if not each.in_script] == seen
    expected = {"tool_result_bytes": len("".join(seen).encode()), "calls.exec": 2, "calls.bash": 1}
    expected |= {"turns": 3, "read_recall": recall}
    assert {name: session.metrics[name] for name in expected} == expected


async def test_a_model_that_calls_tools_directly_is_recorded_as_it_was_answered(arm, store, server, tmp_path):
    calls = [("exec_command", {"cmd": "cat src/retry.py"}), ("exec_command", {"cmd": "false"})]
    server.script = [Say(calls=calls), ANSWER]
    folder = set_of(tmp_path, {"a": arm("codex", model="openai/gpt-5.5")}, corpus=LONG)
    [session] = (await results_of(store, folder, base_url=server.url)).sessions
    results = events_of(store, session, ev.ToolReturned)
    assert [each.text for each in results] == server.requests[-1].tool_results
    assert [(each.name, each.outcome) for each in results] == [("bash", "ok"), ("bash", "error")]
    assert session.metrics["read_recall"] == 0.5


async def test_scripts_that_call_no_tool_still_meet_the_turn_limit(arm, store, server, tmp_path):
    server.script = Say(calls=[script("text(1)")], delay=0.05)
    table = arm("codex", max_turns=2, mcp={"toy": toy()})
    [session] = (await results_of(store, set_of(tmp_path, {"a": table}), base_url=server.url)).sessions
    assert session.status == "turn_limit"


async def test_thinking_off_is_the_least_that_its_model_takes(arm, store, server, tmp_path):
    server.script = ANSWER
    folder = set_of(tmp_path, {"a": arm("codex", thinking=False)})
    [session] = (await results_of(store, folder, base_url=server.url)).sessions
    assert [seen.body["reasoning"]["effort"] for seen in server.requests] == ["low"]
    assert session.status == "done" and "`low`" in session.flags[0]


def login(seconds_left=None, **more):
    claims = base64.urlsafe_b64encode(json.dumps({"exp": time.time() + (seconds_left or 0)}).encode())
    token = "opaque" if seconds_left is None else f"e30.{claims.decode().rstrip('=')}.c2ln"
    return json.dumps({"tokens": {"access_token": token, "refresh_token": "single-use"}, **more})


@pytest.mark.parametrize(
    ("written", "said"),
    [
        (lambda: login(-60), "has expired"),
        (lambda: login(400), "about to expire"),
        (lambda: login(last_refresh="2025-01-01T00:00:00.123456789Z"), "codex login"),
        (lambda: "~/.codex/auth.json", "does not hold"),
        (lambda: "[]", "does not hold"),
    ],
)
async def test_a_login_that_a_session_would_renew_is_refused(store, tmp_path, monkeypatch, written, said):
    monkeypatch.setenv("CODEX_AUTH_JSON", written())
    with pytest.raises(InputError, match=said):
        await results_of(store, set_of(tmp_path, {"a": {"agent": "codex", "command": ["true"]}}))
    assert store.runs.count() == 0


async def test_a_session_never_holds_the_refresh_token(store, tmp_path, monkeypatch):
    monkeypatch.setenv("CODEX_AUTH_JSON", login(86400))
    dump = f'(env; cat "$CODEX_HOME/auth.json") > {tmp_path}/given'
    await results_of(store, set_of(tmp_path, {"a": {"agent": "codex", "command": ["sh", "-c", dump]}}))
    given = (tmp_path / "given").read_text()
    assert given.count("access_token") == 2 and "single-use" not in given
    assert lent('{"OPENAI_API_KEY": "k"}') == '{"OPENAI_API_KEY": "k"}'
