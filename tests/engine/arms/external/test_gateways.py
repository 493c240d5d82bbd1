"""Keys and headers reach the host that the plan names, through each real agent."""

import pytest

from armlab.engine.running.runner import execute
from tests.support.agents import ANSWER, PIS
from tests.support.lab import create, draft
from tests.support.programs import results_of, set_of
from tests.support.scripted import Say


async def test_a_providers_key_and_headers_are_sent(agent, arm, store, server, tmp_path, monkeypatch):
    monkeypatch.setenv("WORK_KEY", "sk-work-5d41402abc4b")
    monkeypatch.setenv("WORK_TEAM", "!team $one")
    protocol = {"claude": "messages", "codex": "responses"}.get(agent, "chat")
    top = f"""[providers.work]
        base_url = "{server.url}"
        protocol = "{protocol}"
        key_env = "WORK_KEY"
        headers = {{ X-Team = "${{WORK_TEAM}}" }}"""
    server.script = ANSWER
    folder = set_of(tmp_path, {"a": arm(agent, model="work/m")}, top=top)
    assert draft(folder).hosts == [f"127.0.0.1:{server.port}"]
    await results_of(store, folder)
    sent = server.requests[0].headers
    assert sent["x-team"] == "!team $one"
    assert sent.get("x-api-key", sent.get("authorization")).removeprefix("Bearer ") == "sk-work-5d41402abc4b"


@pytest.mark.parametrize(("agent", "model"), [("claude", "sonnet"), *((pi, "anthropic/m") for pi in PIS)])
async def test_a_gateways_token_goes_to_the_gateway(agent, model, arm, store, server, tmp_path, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.origin)
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "gateway-7c6a180b3689")
    server.script = ANSWER
    folder = set_of(tmp_path, {"a": arm(agent, model=model)})
    assert draft(folder).hosts == [f"127.0.0.1:{server.port}"]
    await results_of(store, folder)
    assert server.requests[0].headers["authorization"] == "Bearer gateway-7c6a180b3689"


async def test_a_run_does_not_change_hosts_when_the_variable_is_gone(store, server, tmp_path, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.origin)
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "gateway-7c6a180b3689")
    run = await create(store, set_of(tmp_path, {"a": {"agent": "claude", "command": ["true"]}}), trust=True)
    monkeypatch.delenv("ANTHROPIC_BASE_URL")
    await execute(store, run)
    assert "no longer names" in store.runs.get(run).reason


async def test_a_model_that_thinks_all_the_same_is_flagged(arm, store, server, tmp_path):
    server.script = Say("3", reasoning="Hm.")
    table = arm("claude", thinking=False)
    del table["model"]
    [session] = (await results_of(store, set_of(tmp_path, {"a": table}), base_url=server.url)).sessions
    assert "thinking = false" in session.flags[0]
