"""What holds in all three protocols."""

import asyncio
import json
import threading

import pytest

from armlab.engine.core.events import Note, Reasoning, Retried, Text, Usage
from armlab.engine.core.messages import AssistantMessage, ToolCall, ToolMessage
from tests.support.asking import SPECS, asking
from tests.support.scripted import Fail, Say, Tokens, in_order
from tests.support.scripted_wire import SIGNATURE

every_protocol = pytest.mark.parametrize("protocol", SPECS)
CALLS = [("read", {"path": "a.py"}), ("read", {"path": "é.py"})]


def results(reply):
    return [ToolMessage(call.id, f"result {number}") for number, call in enumerate(reply.message.calls)]


@every_protocol
@pytest.mark.parametrize("plain", [False, True], ids=["stream", "plain JSON"])
async def test_text_reasoning_and_parallel_calls_arrive(protocol, plain):
    async with asking([Say("Looking.", CALLS, "Two files.", plain=plain), "8080"], protocol) as asker:
        reply = await asker.ask()
        assert "".join(event.text for event in asker.of(Text)) == reply.message.text == "Looking."
        assert "".join(event.text for event in asker.of(Reasoning)) == reply.message.reasoning == "Two files."
        assert [(call.name, json.loads(call.arguments)) for call in reply.message.calls] == CALLS
        assert reply.stop == "tool_calls"

        last = await asker.ask(reply.message, *results(reply))
        seen = asker.server.requests[-1]
        assert (last.message.text, last.stop) == ("8080", "end")
        assert (seen.system, seen.prompt, seen.tools) == ("Be brief.", "Which port?", ["read"])
        assert seen.tool_results == ["result 0", "result 1"]
        assert sum(usage.tokens.input for usage in asker.of(Usage)) == asker.server.usage.input
        assert sum(usage.tokens.output for usage in asker.of(Usage)) == asker.server.usage.output


@every_protocol
async def test_cached_tokens_are_part_of_the_input(protocol):
    async with asking(Say("ok", usage=Tokens(1000, 7, cache_read=900)), protocol) as asker:
        await asker.ask()
    [usage] = asker.of(Usage)
    assert (usage.tokens.input, usage.tokens.cache_read, usage.tokens.output) == (1000, 900, 7)
    assert not usage.estimated


@every_protocol
@pytest.mark.parametrize("reported", [None, (0, 0), (12, 0), (-5, 3)])
async def test_missing_usage_is_estimated_and_never_zero(protocol, reported):
    async with asking(Say("The port is 8080.", usage=reported), protocol) as asker:
        await asker.ask()
    [usage] = asker.of(Usage)
    assert usage.estimated
    assert usage.tokens.input > 30  # the tool's schema counts
    assert usage.tokens.output == 7


@pytest.mark.parametrize(
    ("protocol", "needed"),
    [
        ("chat", {"reasoning_content": "Two files."}),
        ("messages", {"type": "thinking", "thinking": "Two files.", "signature": SIGNATURE}),
        ("responses", {"encrypted_content": SIGNATURE}),
    ],
)
async def test_reasoning_is_sent_back(protocol, needed):
    def second(seen):
        return "8080" if json.dumps(needed)[1:-1] in json.dumps(seen.body) else Fail(400, "It is missing.")

    async with asking([Say(calls=CALLS, reasoning="Two files."), second], protocol) as asker:
        reply = await asker.ask()
        assert (await asker.ask(reply.message, *results(reply))).message.text == "8080"


@every_protocol
async def test_a_dropped_answer_is_kept_as_evidence_and_not_joined_to_the_retry(protocol):
    async with asking(in_order(Say("The port is 90", then="drop"), "8080"), protocol) as asker:
        reply = await asker.ask()
    before = asker.events[: asker.events.index(asker.of(Retried)[0])]
    assert reply.message.text == "8080"
    assert "".join(event.text for event in before if isinstance(event, Text)) == "The port is 90"
    assert [usage.estimated for usage in asker.of(Usage)] == [True, False]


@every_protocol
@pytest.mark.parametrize("arguments", ['{"path": "a.p', "[1]", '{"path": "\\ud800"}', "[" * 5000])
async def test_broken_arguments_are_kept_but_not_sent_back(protocol, arguments):
    async with asking([Say(calls=[("read", arguments)], truncated=True), "ok"], protocol) as asker:
        reply = await asker.ask()
        await asker.ask(reply.message, *results(reply))
    assert (reply.message.calls[0].arguments, reply.stop) == (arguments, "length")
    assert ('"input": {}' if protocol == "messages" else '"arguments": "{}"') in json.dumps(asker.sent)


@every_protocol
async def test_a_history_made_by_hand_is_sent(protocol):
    said = AssistantMessage("Looking.", calls=(ToolCall("c1", "read", '{"path": "a"}'),))
    async with asking("ok", protocol) as asker:
        await asker.ask(said, ToolMessage("c1", "half a pair \ud83d"))
    seen = asker.server.requests[-1]
    assert (seen.turn, seen.tool_results) == (1, ["half a pair \ufffd"])


@every_protocol
async def test_odd_text_stays_text(protocol):
    text = "a[/ \x1b[2J \0 \u2028 data: [DONE]\n\n 🙂"
    async with asking(Say(text + "\udc00", chunks=9), protocol) as asker:
        assert (await asker.ask()).message.text == text + "\ufffd"


@every_protocol
async def test_extra_fields_are_laid_over_the_body(protocol):
    async with asking("ok", protocol) as asker:
        await asker.ask(temperature=0.0, extra={"top_p": 0.5, "stream": False})
    assert (asker.sent["temperature"], asker.sent["top_p"], asker.sent["stream"]) == (0, 0.5, False)
    assert "stream_options" not in asker.sent


@pytest.mark.parametrize(
    ("spec", "field", "off", "on"),
    [
        ("openai/m", "reasoning_effort", "none", "medium"),
        ("gemini/m", "reasoning_effort", "none", "medium"),
        ("ollama/m", "reasoning_effort", "none", "medium"),
        ("zai/glm-4.7", "thinking", {"type": "disabled"}, {"type": "enabled"}),
        ("deepseek/m", "thinking", {"type": "disabled"}, {"type": "enabled"}),
        ("openrouter/a/m", "reasoning", {"enabled": False}, {"enabled": True}),
        ("vllm/m", "chat_template_kwargs", {"enable_thinking": False}, {"enable_thinking": True}),
        ("anthropic/m", "thinking", {"type": "disabled"}, {"type": "adaptive", "display": "summarized"}),
        ("openai-responses/m", "reasoning", {"effort": "none"}, {"effort": "medium", "summary": "auto"}),
    ],
)
async def test_thinking_is_set_in_each_dialect(spec, field, off, on):
    async with asking("ok", spec) as asker:
        for thinking in (False, True, None):
            await asker.ask(thinking=thinking)
    assert [seen.body.get(field) for seen in asker.server.requests] == [off, on, None]


def refusing(text, message):
    return lambda seen: Fail(400, message) if text in json.dumps(seen.body) else "ok"


async def test_a_model_that_cannot_be_told_not_to_think_runs_and_is_flagged():
    script = refusing("reasoning_effort", "Unrecognized request argument supplied: reasoning_effort")
    async with asking(script) as asker:
        await asker.ask(thinking=False)
        await asker.ask(thinking=False)
    [note] = asker.of(Note)
    assert note.kind == "flag"
    assert "thinking = false" in note.text
    assert asker.server.count == 3


@pytest.mark.parametrize(
    ("protocol", "settings", "refused", "message", "instead"),
    [
        (
            "chat",
            {"max_tokens": 9},
            '"max_tokens"',
            "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.",
            '"max_completion_tokens": 9',
        ),
        ("chat", {}, "stream_options", "stream_options: Extra inputs are not permitted", '"stream": true'),
        ("messages", {"thinking": True}, "adaptive", "adaptive thinking is not supported", "budget_tokens"),
        ("messages", {}, "32000", "max_tokens: 32000 > 8192, which is the maximum", '"max_tokens": 8192'),
        ("messages", {}, "32000", "input length and `max_tokens` exceed context limit", '"max_tokens": 8192'),
        ("responses", {"thinking": True}, "summary", "Verify to generate reasoning summaries", "medium"),
    ],
)
async def test_a_refused_field_is_worded_another_way(protocol, settings, refused, message, instead):
    async with asking(refusing(refused, message), protocol) as asker:
        await asyncio.gather(*(asker.ask(**settings) for _ in range(3)))
    assert instead in json.dumps(asker.sent)
    assert not asker.of(Note)


async def test_messages_marks_the_shared_prefix_and_the_latest_turn_for_caching():
    async with asking([Say(calls=CALLS, usage=Tokens(1000, 5, 300, 600))], "messages") as asker:
        reply = await asker.ask()
        await asker.ask(reply.message, *results(reply))
    assert (reply.tokens.input, reply.tokens.cache_read, reply.tokens.cache_write) == (1000, 300, 600)
    assert [turn["role"] for turn in asker.sent["messages"]] == ["user", "assistant", "user"]
    assert json.dumps(asker.sent).count("cache_control") == 2
    assert "cache_control" in asker.sent["system"][0]
    assert "cache_control" in asker.sent["messages"][-1]["content"][-1]


@every_protocol
async def test_connections_are_kept_and_one_serves_each_request_at_a_time(protocol):
    gate = threading.Event()

    def script(seen):
        if seen.number == 8:
            gate.set()
        return Say("ok", gate=gate)

    async with asking(script, protocol) as asker:
        for _ in range(3):
            await asyncio.gather(*(asker.ask() for _ in range(8)))
    assert (asker.server.count, asker.server.peak, asker.server.connections) == (24, 8, 8)
