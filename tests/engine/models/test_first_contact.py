"""Real model names, against a server that refuses what their providers refuse."""

import json
from contextlib import asynccontextmanager

import jsonschema
import pytest
from msgspec.structs import replace

from armlab.engine.core.errors import FatalError, ProviderError
from armlab.engine.core.events import Note, Retried
from armlab.engine.core.messages import ToolSpec
from armlab.engine.core.spec import ProviderSpec
from armlab.engine.models.connect import open_model
from armlab.engine.models.providers import resolve
from armlab.engine.models.wire.schemas import offered
from tests.support.asking import Asker, asking
from tests.support.scripted import Fail, Raw, ScriptedServer, in_order
from tests.support.scripted_rules import IDENTITY_KEY
from tests.support.scripted_wire import sse


@asynccontextmanager
async def at_its_own_address(spec, providers=None):
    """The endpoint as it resolves with no base URL, moved to a server of the test's."""
    with ScriptedServer("ok") as server:
        endpoint = replace(resolve(spec, None, providers or {}), base_url=server.url, key_required=False)
        async with open_model(endpoint) as model:
            yield Asker(model, server)


@pytest.mark.parametrize("name", ["gpt-5.6-terra", "gpt-6.2-sol", "gpt-4.1"])
async def test_openai_takes_the_first_request_with_tools(name):
    async with at_its_own_address(f"openai/{name}") as asker:
        assert (await asker.ask(max_tokens=99)).message.text == "ok"
    assert (asker.server.count, asker.server.requests[0].protocol) == (1, "responses")
    assert asker.sent["input"][0] == {"role": "developer", "content": "Be brief."}
    assert "instructions" not in asker.sent


async def test_at_another_address_openai_speaks_chat_and_a_refusal_names_the_way_out():
    async with asking("ok", "openai/gpt-6.2-sol") as asker:
        with pytest.raises(FatalError, match=r"--model openai-responses/gpt-6\.2-sol"):
            await asker.ask()


async def test_extra_fields_that_were_written_for_chat_still_work():
    async with at_its_own_address("openai/gpt-6.2-sol") as asker:
        await asker.ask(thinking=True, extra={"reasoning_effort": "high", "max_completion_tokens": 50})
    assert (asker.sent["reasoning"]["effort"], asker.sent["max_output_tokens"]) == ("high", 50)


@pytest.mark.parametrize(
    ("spec", "field", "least"),
    [
        ("openai/gpt-6.2-sol", "reasoning", {"effort": "low"}),
        ("openai/gpt-5", "reasoning", {"effort": "minimal"}),
        ("openai/gpt-4.1", "reasoning", None),
        ("zai/glm-5.3-flash", "reasoning_effort", "low"),
        ("anthropic/claude-opus-5-6", "output_config", {"effort": "low"}),
        ("anthropic/claude-sonnet-5-6", "thinking", {"type": "between_tools"}),
    ],
)
async def test_a_model_that_refuses_off_thinks_the_least_it_can_and_that_is_said(spec, field, least):
    async with at_its_own_address(spec) as asker:
        await asker.ask(thinking=False)
        await asker.ask(thinking=False)
    assert (asker.sent.get(field), asker.server.count) == (least, 3)
    [note] = asker.of(Note)
    assert note.kind == "flag" and "thinking = false" in note.text


async def test_an_identity_linked_key_is_told_its_header_and_then_works(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", IDENTITY_KEY)
    async with at_its_own_address("anthropic/claude-haiku-4-5") as asker:
        with pytest.raises(FatalError, match=r"\[providers.anthropic\].*headers"):
            await asker.ask()
    monkeypatch.setenv("WORKSPACE", "wrkspc_01")
    table = {"anthropic": ProviderSpec(headers={"anthropic-workspace-id": "${WORKSPACE}"})}
    async with at_its_own_address("anthropic/claude-haiku-4-5", table) as asker:
        assert (await asker.ask()).message.text == "ok"
    assert asker.server.requests[0].headers["anthropic-workspace-id"] == "wrkspc_01"


def branch(kind, field):
    properties = {"kind": {"const": kind}, field: {"type": "string"}}
    return {"type": "object", "properties": properties, "required": ["kind", field]}


UNION = {"oneOf": [{"$ref": "#/$defs/a"}, branch("b", "slug")], "$defs": {"a": branch("a", "id")}}


@pytest.mark.parametrize("spec", ["openai/gpt-6.2-sol", "openai-chat/gpt-4.1", "anthropic/claude-haiku-4-5"])
async def test_a_combined_schema_is_sent_as_one_object(spec):
    async with at_its_own_address(spec) as asker:
        assert (await asker.ask(tools=(ToolSpec("get", "", UNION),))).message.text == "ok"


def test_a_folded_schema_takes_all_that_the_original_does_and_keeps_what_it_can():
    folded = offered(ToolSpec("get", "", UNION)).parameters
    takes = jsonschema.Draft202012Validator(folded).is_valid
    assert takes({"kind": "a", "id": "1"}) and takes({"kind": "b", "slug": "s"})
    assert not any(map(takes, [{"id": "1"}, {"kind": "c"}, {"kind": "a", "id": 1}]))
    assert folded["description"] == "Give kind and id, or kind and slug."
    both = offered(ToolSpec("get", "", {"allOf": [branch("a", "id"), branch("a", "slug")]})).parameters
    assert both["required"] == ["kind", "id", "slug"]
    faulty = {"anyOf": [True, {"$ref": "#/$defs/a"}, {"required": 3}], "$defs": {"a": {"$ref": "#/$defs/a"}}}
    assert offered(ToolSpec("get", "", faulty)).parameters["properties"] == {}


async def test_a_request_above_the_limit_for_a_minute_is_not_tried_again():
    said = "Request too large for gpt-4o on tokens per min (TPM): Limit 30000, Requested 45000."
    async with asking(Fail(429, said, "rate_limit_exceeded")) as asker:
        with pytest.raises(ProviderError, match="Raise the account's limit"):
            await asker.ask()
    assert asker.server.count == 1


def finished(*deltas, reason="stop", **more):
    chunks = [{"choices": [{"delta": delta}]} for delta in deltas]
    return Raw(sse(*chunks, {"choices": [{"delta": {}, "finish_reason": reason}], **more}, "[DONE]"))


async def test_a_call_that_gemini_garbled_is_tried_again():
    garbled = finished(reason="function_call_filter: MALFORMED_FUNCTION_CALL")
    async with asking(in_order(garbled, "ok"), "gemini/gemini-2.5-flash") as asker:
        assert (await asker.ask()).message.text == "ok"
    assert "MALFORMED" in asker.of(Retried)[0].reason


async def test_arguments_that_go_on_under_a_new_index_are_one_call():
    pieces = [
        {"index": 0, "id": "a", "function": {"name": "read", "arguments": ""}},
        {"index": 1, "function": {"arguments": '{"path":'}},
        {"index": 2, "function": {"arguments": '"a.py"}'}},
        {"index": 3, "id": "b", "function": {"name": "read", "arguments": '{"path":'}},
        {"index": 4, "id": "", "function": {"name": "", "arguments": '"b.py"}'}},
    ]
    async with asking(finished(*({"tool_calls": [piece]} for piece in pieces))) as asker:
        calls = (await asker.ask()).message.calls
    assert [(call.id, call.arguments) for call in calls] == [
        ("a", '{"path":"a.py"}'),
        ("b", '{"path":"b.py"}'),
    ]


async def test_openrouter_gives_the_cause_of_an_error_and_not_its_wrapper():
    raw = json.dumps({"error": {"message": "The image is blank"}})
    body = {"error": {"message": "Provider returned error", "code": 400, "metadata": {"raw": raw}}}
    wrapped = Raw(json.dumps(body).encode(), 400, "application/json")
    no_tools = Fail(404, "No endpoints found that support tool use.")
    async with asking(in_order(wrapped, no_tools), "openrouter/a/m") as asker:
        with pytest.raises(ProviderError, match="HTTP 400: The image is blank"):
            await asker.ask()
        with pytest.raises(FatalError, match="an endpoint that takes tools"):
            await asker.ask()


@pytest.mark.parametrize(("byok", "upstream", "cost"), [(True, 2, 2.5), (False, 2, 0.5), (True, None, None)])
async def test_with_ones_own_key_openrouters_cost_includes_the_makers(byok, upstream, cost):
    usage = {"prompt_tokens": 9, "completion_tokens": 1, "cost": 0.5, "is_byok": byok}
    usage["cost_details"] = {"upstream_inference_cost": upstream}
    async with asking(finished({"content": "ok"}, usage=usage), "openrouter/a/m") as asker:
        assert (await asker.ask()).cost_usd == cost
