import asyncio
import itertools
import json
import socket
import threading
import time
from email.utils import formatdate

import pytest

from armlab.engine.core import limits
from armlab.engine.core.errors import ContextOverflow, FatalError, ProviderError
from armlab.engine.core.events import Retried, Text, Usage, Waited
from armlab.engine.models.connect import open_model
from armlab.engine.models.providers import resolve
from armlab.engine.models.turn import RATE_LIMIT_RETRIES, RETRIES
from armlab.engine.text.tokens import encoding
from tests.support.asking import SPECS, Asker, asking
from tests.support.scripted import Fail, Raw, Say, in_order
from tests.support.scripted_wire import sse

WORD = {"choices": [{"delta": {"content": "word "}}]}
STOP = {"choices": [{"delta": {}, "finish_reason": "stop"}]}
GEMINI_LIMIT = "You exceeded your current quota, please check your plan and billing details."


def body(value, status=200):
    return Raw(json.dumps(value).encode(), status, "application/json")


async def test_a_rate_limit_is_waited_out_off_the_clock():
    async with (
        asking(in_order(Fail(429, headers={"Retry-After": "1"}), "ok")) as asker,
        asker.session.deadline(0.95),
    ):
        assert (await asker.ask()).message.text == "ok"
    [waited] = asker.of(Waited)
    assert waited.reason == "rate_limit"
    assert waited.seconds >= 0.99
    assert len(asker.of(Usage)) == 1


@pytest.mark.parametrize(
    "step",
    [
        Fail(429, headers={"retry-after": formatdate(0, usegmt=True)}),
        Fail(429, headers={"retry-after": "nan", "retry-after-ms": "soon"}),
        Fail(429, f"{GEMINI_LIMIT} Please retry in 3.2s."),
        Fail(429, "Rate limit reached on tokens per min. Add a payment method at /account/billing."),
        Fail(429, "Rate limit reached. See /settings/billing to upgrade."),
        Fail(500),
        Fail(529, "Overloaded"),
        Fail(503, "Loading model"),
        Fail(503, "The billing service is unavailable."),
        Raw(b"<html><title>502 Bad Gateway</title></html>", 502, "text/html"),
        Raw(b"", 500, then="drop"),
        Raw(b""),
        Raw(sse(WORD)),
        Raw(sse(WORD, {"error": {"message": "Provider disconnected", "code": 502}})),
        Raw(sse(WORD, {"choices": [{"delta": {}, "finish_reason": "error"}]}, "[DONE]")),
        Raw(sse(WORD) + b"error: it broke\n\n"),
        Raw(sse(WORD) + b"event: error\ndata: it broke\n\n" + sse("[DONE]")),
        body({"error": "try later"}),
    ],
)
async def test_a_passing_failure_is_retried(step):
    async with asking(in_order(step, "ok")) as asker:
        assert (await asker.ask()).message.text == "ok"
    assert len(asker.of(Retried)) == 1


@pytest.mark.parametrize(
    ("protocol", "event"),
    [
        ("messages", {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}),
        ("responses", {"type": "error", "code": "server_error", "message": "Overloaded"}),
        ("responses", {"type": "response.failed", "response": {"error": {"message": "Overloaded"}}}),
    ],
)
async def test_an_error_inside_a_stream_is_retried_in_each_protocol(protocol, event):
    async with asking(in_order(Raw(sse(event)), "ok"), protocol) as asker:
        await asker.ask()
    assert "Overloaded" in asker.of(Retried)[0].reason


@pytest.mark.parametrize(
    ("step", "requests"),
    [
        (Fail(500), RETRIES + 1),
        (Fail(429, headers={"retry-after": "0"}), RATE_LIMIT_RETRIES + 1),
        (Fail(400, "Bad image"), 1),
        (Fail(403, "Your input was flagged by moderation"), 1),
        (Fail(500, headers={"x-should-retry": "false"}), 1),
    ],
)
async def test_retries_end(step, requests):
    async with asking(step) as asker:
        with pytest.raises(ProviderError, match=step.message):
            await asker.ask()
    assert asker.server.count == requests


@pytest.mark.parametrize(
    ("step", "fix"),
    [
        (Fail(401), "set OPENAI_API_KEY"),
        (Fail(403), "OPENAI_API_KEY"),
        (body([{"error": {"code": 400, "message": "API key not valid."}}], 400), "OPENAI_API_KEY"),
        (Fail(429, GEMINI_LIMIT, "insufficient_quota", {"retry-after": "1"}), "quota"),
        (Fail(429, "Insufficient balance or no resource package."), "quota"),
        (Fail(429, "Quota exceeded."), "quota"),
        (Fail(400, "Your credit balance is too low."), "quota"),
        (Fail(402), "quota"),
        (Raw(sse({"error": {"code": "insufficient_quota"}})), "quota"),
        (Fail(429, headers={"retry-after": "7200"}), "Try again"),
        (Fail(404, "The model `scripted` does not exist", "model_not_found"), "model named 'scripted'"),
        (Fail(404, "model: scripted", "not_found_error"), "model named"),
        (Fail(400, "scripted is not a valid model ID"), "model named"),
        (Fail(400, "`temperature` is deprecated for this model."), "setting"),
        (Fail(400, "Function tools are not supported here. Use /v1/responses."), "openai-responses/scripted"),
        (Fail(404, "Not Found"), "base URL"),
        (Raw(b"", 308, headers={"location": "/elsewhere"}), "/elsewhere"),
        (Raw(b"<!doctype html><h1>Welcome</h1>", content_type="text/html"), "base URL"),
        (body({"hello": "world"}), "base URL"),
        (Raw(sse({"type": "message_start"}, {"type": "message_stop"})), "base URL"),
        (Raw(bytes(range(256)) * 10), "base URL"),
    ],
)
async def test_a_fatal_failure_names_its_fix_at_once(step, fix):
    async with asking(step) as asker:
        with pytest.raises(FatalError) as raised:
            await asker.ask()
    assert fix in raised.value.fix
    assert str(raised.value).isprintable()
    assert (asker.server.count, raised.value.exit_code) == (1, 3)


@pytest.mark.parametrize(
    "step",
    [
        Fail(400, "Too much.", "context_length_exceeded"),
        Fail(400, "prompt is too long: 210000 tokens > 200000 maximum"),
        Fail(400, "request (6021 tokens) exceeds the available context size (4096 tokens)"),
        Fail(400, "The input token count (9) exceeds the maximum number of tokens allowed (8)."),
        Fail(500, "Context size has been exceeded."),
        Fail(413),
        Raw(sse({"error": {"message": "Your input exceeds the context window of this model."}})),
        Raw(sse(WORD, {"choices": [{"finish_reason": "model_context_window_exceeded"}]})),
    ],
)
async def test_context_overflow_is_told_apart(step):
    async with asking(step) as asker:
        with pytest.raises(ContextOverflow):
            await asker.ask()
    assert asker.server.count == 1


@pytest.mark.parametrize("protocol", SPECS)
async def test_the_key_is_sent_and_never_shown(protocol, monkeypatch):
    key = "sk-" + "0123456789" * 40
    monkeypatch.setenv("OPENAI_API_KEY", key)
    monkeypatch.setenv("ANTHROPIC_API_KEY", key)
    async with asking(Fail(401, f"Incorrect key: {key}"), protocol) as asker:
        with pytest.raises(FatalError, match=r"Incorrect key: \[key\]\. Check the key in"):
            await asker.ask()
    assert key in asker.server.requests[0].headers["x-api-key" if protocol == "messages" else "authorization"]


async def test_an_endpoint_that_is_down_is_fatal():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/v1"
        async with open_model(resolve("openai/m", url, {})) as model:
            with pytest.raises(FatalError, match=f"Cannot reach openai/m at {url}: connection refused"):
                await Asker(model).ask()


async def test_an_endpoint_that_goes_down_is_fatal():
    async with asking("ok") as asker:
        await asker.ask()
        asker.server.__exit__()
        with pytest.raises(FatalError, match="Cannot reach"):
            await asker.ask()


async def test_a_proxy_is_not_used_for_this_machine(monkeypatch):
    async with asking(Fail(407)) as proxy, asking("ok") as asker:
        monkeypatch.setenv("ALL_PROXY", proxy.server.origin)
        await asker.ask()
    assert (proxy.server.count, asker.server.count) == (0, 1)


async def test_a_request_cut_off_by_the_deadline_still_costs_tokens():
    async with asking(Say("The port is", then="stall")) as asker:
        task = asyncio.create_task(asker.ask())
        while len(asker.of(Text)) < 3:
            await asyncio.sleep(0.005)
        task.cancel()
        await asyncio.wait([task])
        asker.server.script = "ok"
        assert (await asker.ask()).message.text == "ok"
    assert (asker.of(Usage)[0].estimated, asker.of(Usage)[0].tokens.output) == (True, 3)


async def test_a_silent_server_is_given_up(monkeypatch):
    monkeypatch.setattr("armlab.engine.models.pool.SILENCE_S", 0.3)
    async with asking(in_order(Say(gate=threading.Event()), "ok")) as asker:
        assert (await asker.ask()).message.text == "ok"
    assert "sent nothing" in asker.of(Retried)[0].reason


@pytest.mark.parametrize("then", ["stall", "drop"])
@pytest.mark.parametrize("ending", [[STOP], [STOP, "[DONE]"]])
async def test_a_finished_answer_stands_whatever_the_connection_does(then, ending, monkeypatch):
    monkeypatch.setattr("armlab.engine.models.client._USAGE_GRACE_S", 0.05)
    async with asking(Raw(sse(WORD, *ending), then=then)) as asker:
        assert (await asker.ask()).message.text == "word "
    assert asker.server.count == 1


async def test_an_early_finish_reason_does_not_cut_the_answer_short(monkeypatch):
    monkeypatch.setattr("armlab.engine.models.client._USAGE_GRACE_S", 0.5)
    early = sse({"choices": [{"delta": {"content": "a"}, "finish_reason": "stop"}]})

    def slowly():
        for _ in range(30):
            time.sleep(0.02)
            yield early

    async with asking(Raw(slowly())) as asker:
        assert (await asker.ask()).message.text == "a" * 30


async def test_loading_the_vocabulary_for_an_estimate_is_off_the_clock():
    encoding.cache_clear()
    async with asking(Say("ok", usage=None)) as asker:
        await asker.ask()
    assert [waited.reason for waited in asker.of(Waited)] == ["startup"]
    assert encoding.cache_info().misses == 1


@pytest.mark.parametrize("part", [sse(WORD) * 200, b"x" * 9000, b": ping\n\n" * 900], ids=len)
async def test_an_endless_stream_ends_at_the_limit(part, monkeypatch):
    monkeypatch.setattr(limits, "STREAM_BYTES", limits.MIB)
    async with asking(Raw(itertools.repeat(part))) as asker:
        with pytest.raises(ProviderError, match="limit of 1 MiB"):
            await asker.ask()
    assert asker.server.count == 1


async def test_an_endless_error_is_not_read_to_its_end():
    async with asking(Raw(itertools.repeat(b"[" * 9000), 401)) as asker:
        with pytest.raises(FatalError, match="HTTP 401"):
            await asker.ask()
