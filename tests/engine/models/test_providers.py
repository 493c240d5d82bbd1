import subprocess
import sys

import pytest

from armlab.engine.core.errors import InputError
from armlab.engine.core.messages import TokenCounts
from armlab.engine.core.spec import PriceSpec, ProviderSpec
from armlab.engine.models.prices import cost_of, price_of
from armlab.engine.models.providers import require_key, resolve

URL = "http://127.0.0.1:9/v1"


def test_a_name_keeps_its_slashes():
    endpoint = resolve("openrouter/qwen/qwen3:free", None, {})
    assert (endpoint.provider, endpoint.name) == ("openrouter", "qwen/qwen3:free")


def test_a_missing_key_names_its_variable():
    with pytest.raises(InputError, match="export ZAI_API_KEY"):
        require_key(resolve("zai/glm-5.3-flash", None, {}))


@pytest.mark.parametrize(("spec", "url"), [("zai/m", URL), ("ollama/m", None), ("other/m", URL), ("m", URL)])
def test_no_key_is_needed_with_a_base_url_or_on_this_machine(spec, url):
    endpoint = resolve(spec, url, {})
    assert (endpoint.name, require_key(endpoint)) == ("m", None)


def test_a_key_that_cannot_be_a_header_is_refused_unseen(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-first\nsecond")
    with pytest.raises(InputError, match="line break") as raised:
        require_key(resolve("openai/m", None, {}))
    assert "sk-first" not in str(raised.value)


def test_users_define_providers_and_a_redefined_preset_loses_its_key():
    providers = {
        "work": ProviderSpec(base_url=URL, protocol="messages", key_env="WORK_KEY", dialect="zai"),
        "openai": ProviderSpec(base_url=URL),
    }
    work = resolve("work/m", None, providers)
    assert (work.protocol, work.dialect, work.key_env, work.key_required) == (
        "messages",
        "zai",
        "WORK_KEY",
        True,
    )
    assert resolve("openai/m", None, providers).key_env is None


@pytest.mark.parametrize("given", [f"{URL}/", f" {URL}/chat/completions", f"{URL}/messages/"])
def test_a_pasted_route_is_dropped_from_the_base_url(given):
    assert resolve("openai/m", given, {}).base_url == URL


@pytest.mark.parametrize(
    ("spec", "url", "message"),
    [
        ("antropic/m", None, "Did you mean 'anthropic'"),
        ("gpt-5", None, "openai/gpt-5"),
        ("openai", URL, "openai/NAME"),
        ("openai/", None, "openai/NAME"),
        ("", None, "PROVIDER/NAME"),
        ("local", URL, "embedded"),
        ("odd/m", None, "unknown dialect"),
        ("openai/m", "localhost:8000/v1", "not a base URL"),
        ("openai/m", "http://localhost:port/v1", "not a base URL"),
        ("openai/m", "http://[::1/v1", "not a base URL"),
        ("openai/m", "http://me:secret@localhost/v1", "password"),
        ("openai/m", "http://localhost/v1?api_key=secret", "key"),
    ],
)
def test_bad_input_names_the_fix(spec, url, message):
    with pytest.raises(InputError, match=message) as raised:
        resolve(spec, url, {"odd": ProviderSpec(base_url=URL, dialect="klingon")})
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize(
    ("spec", "listed_as"),
    [
        ("zai/glm-5.3-flash", "zai"),
        ("anthropic/claude-sonnet-4-5", "anthropic"),
        ("openai-responses/gpt-5", "openai"),
        ("gemini/gemini-2.5-flash", "google"),
        ("openrouter/openai/gpt-4o", "openrouter"),
    ],
)
@pytest.mark.parametrize("size", [1000, 200_000, 200_001])
@pytest.mark.parametrize("url", [None, URL])
def test_a_frozen_price_costs_what_the_price_list_says(spec, listed_as, size, url):
    from genai_prices import Usage, calc_price

    endpoint = resolve(spec, url, {})
    usage = Usage(input_tokens=size, output_tokens=50, cache_read_tokens=600, cache_write_tokens=100)
    tokens = TokenCounts(input=size, output=50, cache_read=600, cache_write=100)
    expected = calc_price(usage, endpoint.name, provider_id=listed_as).total_price
    assert cost_of(price_of(endpoint, {}), tokens) == pytest.approx(float(expected))


def test_a_users_price_comes_first():
    price = price_of(resolve("openai/gpt-5", None, {}), {"openai/gpt-5": PriceSpec(input=2, output=10)})
    assert price.source == "set"
    assert cost_of(price, TokenCounts(input=1_000_000, output=100_000, cache_read=900_000)) == 3


@pytest.mark.parametrize("spec", ["openai/no-such-model", "ollama/gpt-oss", "local"])
def test_an_unknown_price_is_unknown(spec):
    assert price_of(resolve(spec, None, {}), {}) is None


def test_the_price_list_is_not_loaded_for_a_model_it_cannot_know():
    code = f"""
import sys
from armlab.engine.models.prices import price_of
from armlab.engine.models.providers import resolve
for name in ("scripted", "mock", "test-model", "fake"):
    assert price_of(resolve("openai/" + name, {URL!r}, {{}}), {{}}) is None
    assert "genai_prices" not in sys.modules, name
"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr == ""
