"""The plan names the host that gets the corpus, and no other."""

import pytest

from armlab.engine.core.errors import InputError
from tests.support.lab import armlab, draft, model_flags, run_set, write_set

URL = "http://127.0.0.1:9/v1"


@pytest.mark.parametrize(
    "top",
    [f'model = "openai/m"\nbase_url = "{URL}"', f'model = "work/m"\n[providers.work]\nbase_url = "{URL}"'],
)
def test_an_address_that_the_command_line_displaced_is_not_named(tmp_path, top):
    folder = write_set(tmp_path, top=top)
    assert URL in draft(folder).commands[0]
    drafted = draft(folder, model="anthropic/claude-haiku-4-5")
    assert (drafted.hosts, drafted.commands) == (["api.anthropic.com"], [])


async def test_a_gateways_token_goes_to_the_gateway_alone(store, server, tmp_path, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.origin)
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "gateway-7c6a180b3689")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-ant-own-e99a18c428cb")
    folder = write_set(tmp_path, tasks=1, top='model = "anthropic/m"')
    drafted = draft(folder)
    assert drafted.hosts == [f"127.0.0.1:{server.port}"]
    assert "ANTHROPIC_BASE_URL is set" in " ".join(drafted.notices)
    assert draft(folder, base_url=URL).design.endpoints["baseline"].key_env == "ANTHROPIC_API_KEY"
    await run_set(store, folder)
    sent = server.requests[0]
    assert (sent.path, sent.headers["authorization"]) == ("/v1/messages", "Bearer gateway-7c6a180b3689")
    assert "x-api-key" not in sent.headers


def test_openai_speaks_responses_only_at_its_own_address(tmp_path, monkeypatch):
    def spoken(folder, **options):
        return {(each.protocol, each.base_url) for each in draft(folder, **options).design.endpoints.values()}

    own, top = "https://api.openai.com/v1", 'model = "openai/gpt-4.1"'
    folder = write_set(tmp_path, top=top)
    assert spoken(folder) == spoken(folder, base_url=own) == {("responses", own)}
    assert spoken(folder, base_url=URL) == {("chat", URL)}
    seeded = write_set(tmp_path, name="seeded", top=top, arms="[arms.a]\n[arms.b]\nextra = { seed = 1 }")
    assert spoken(seeded) == {("chat", own)}
    monkeypatch.setenv("OPENAI_BASE_URL", URL)
    assert spoken(folder) == {("chat", URL)}
    monkeypatch.setenv("OPENAI_BASE_URL", "localhost")
    with pytest.raises(InputError, match="OPENAI_BASE_URL"):
        draft(folder)


async def test_a_header_needs_trust_and_its_value_is_never_stored(store, server, tmp_path, monkeypatch):
    top = f'model = "work/m"\n[providers.work]\nbase_url = "{server.url}"\nheaders = {{ api-key = "%s" }}'
    with pytest.raises(InputError, match=r"\$\{VARIABLE\}") as refusal:
        draft(write_set(tmp_path, top=top % "a87ff679a2f3e71d"))
    assert "a87ff679a2f3e71d" not in str(refusal.value)
    folder = write_set(tmp_path, tasks=1, top=top % "${GATE}")
    assert draft(folder).commands == [f"send corpus text to {server.url}, given GATE"]
    with pytest.raises(InputError, match="export GATE"):
        await run_set(store, folder, trust=True)
    monkeypatch.setenv("GATE", "a87ff679a2f3e71d")
    await run_set(store, folder, trust=True)
    assert server.requests[0].headers["api-key"] == "a87ff679a2f3e71d"
    assert not any(
        b"a87ff679a2f3e71d" in file.read_bytes() for file in tmp_path.glob("store.sqlite*") if file.is_file()
    )


def test_a_model_with_no_known_price_says_how_to_give_one(server, tmp_path):
    fix = '[prices."openai/scripted"]'
    ran = armlab("run", write_set(tmp_path, tasks=1), *model_flags(server))
    assert fix in ran.stderr and fix in ran.stdout
    priced = write_set(tmp_path, tasks=1, top=f"{fix}\ninput = 1\noutput = 2")
    assert "No price" not in armlab("run", priced, *model_flags(server)).output


def test_the_plan_warns_of_ollamas_small_context(tmp_path):
    assert "OLLAMA_CONTEXT_LENGTH" in str(draft(write_set(tmp_path), model="ollama/qwen3:8b").notices)
