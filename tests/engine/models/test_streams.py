"""Reading replies, however servers shape and cut them."""

import contextlib
import itertools
import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from armlab.engine.core.errors import ProviderError
from armlab.engine.core.messages import Request
from armlab.engine.models.client import WIRES
from armlab.engine.models.providers import resolve
from armlab.engine.models.wire.codec import EventSplitter, encode
from armlab.engine.models.wire.reader import StreamError
from tests.support.asking import SPECS
from tests.support.scripted_wire import Say, Seen, Tokens, frames, sse

RECORDED = Path(__file__).with_name("recorded")  # from llama.cpp's server
cut_points = st.lists(st.integers(0, 10_000), max_size=40)


def wire(protocol):
    return WIRES[protocol](resolve(SPECS[protocol], None, {}))


def read(stream, protocol="chat", cuts=()):
    reader, splitter = wire(protocol).reader(lambda delta: None), EventSplitter()
    ends = sorted({0, len(stream), *(cut % (len(stream) + 1) for cut in cuts)})
    for start, end in itertools.pairwise(ends):
        reader.feed(splitter.feed(stream[start:end]))
    reader.feed(splitter.finish())
    return reader.reply() if reader.complete else None


def scripted(say, protocol):
    return frames(say, Seen(protocol, "", {}, {"model": "m"}, 0, 1), Tokens(1000, 7, 900))


def deltas(*values, usage=None):
    chunks = [{"choices": [{"delta": value}]} for value in values]
    return sse(*chunks, {"choices": [{"delta": {}, "finish_reason": "stop"}], "usage": usage}, "[DONE]")


def call(name=None, arguments=None, **fields):
    return {"tool_calls": [{"function": {"name": name, "arguments": arguments}, **fields}]}


def sent_back(reply, protocol="chat"):
    body = wire(protocol).body(Request(system="", messages=(reply.message,)))
    return json.loads(encode(body.get("messages") or body["input"]))


@pytest.mark.parametrize("protocol", SPECS)
@settings(max_examples=60)
@given(st.text(), st.text(), st.text(), st.sampled_from([b"\n", b"\r\n", b"\r"]), cut_points)
def test_a_stream_may_be_cut_at_any_byte(protocol, text, reasoning, path, newline, cuts):
    stream = b"".join(scripted(Say(text, [("read", {"path": path})], reasoning), protocol))
    lines = [
        b"data:" + encode(json.loads(line[5:])) if line.startswith(b"data: {") else line  # as raw UTF-8
        for line in stream.split(b"\n")
    ]
    reply = read(newline.join(lines), protocol, cuts)
    assert (reply.message.text, reply.message.reasoning) == (text, reasoning)
    assert [json.loads(one.arguments) for one in reply.message.calls] == [{"path": path}]
    assert (reply.tokens.input, reply.tokens.output) == (1000, 7)


@pytest.mark.parametrize("protocol", SPECS)
def test_a_stream_that_stops_early_is_never_a_shorter_reply(protocol):
    stream = b"".join(scripted(Say("The port is 8080.", [("read", {"path": "a"})]), protocol))
    whole = read(stream, protocol).message
    replies = [read(stream[:end], protocol) for end in range(0, len(stream), 13)]
    assert {reply.message.text for reply in replies if reply} <= {whole.text}
    assert {reply.message.calls for reply in replies if reply} <= {whole.calls}
    assert replies.count(None) > len(replies) / 2


@pytest.mark.parametrize(
    ("name", "stop", "arguments", "tokens"),
    [
        ("chat-toolcall", "tool_calls", True, (146, 30, 9)),
        ("messages-toolcall", "tool_calls", True, (146, 30, 145)),
        ("chat-toolcall-truncated", "length", False, None),
    ],
)
def test_recorded_streams_read_the_same_byte_by_byte(name, stop, arguments, tokens):
    stream, protocol = (RECORDED / f"{name}.sse").read_bytes(), name.partition("-")[0]
    reply = read(stream, protocol)
    assert read(stream, protocol, range(len(stream))) == reply
    [made] = reply.message.calls
    assert (reply.stop, made.name, made.arguments.endswith("}")) == (stop, "search", arguments)
    assert tokens in (None, (reply.tokens.input, reply.tokens.output, reply.tokens.cache_read))


def test_a_recorded_stream_without_usage_has_unknown_tokens():
    reply = read((RECORDED / "chat-no-usage.sse").read_bytes())
    assert reply.message.text
    assert reply.tokens is None


A, B = '{"path":"a"}', '{"path":"b"}'
TWO_CALLS = {
    "no index": [call("read", A, id="1"), call("read", B, id="2")],
    "both at index 0": [call("read", A, id="1", index=0), call("read", B, id="2", index=0)],
    "no id": [call("read", A, index=0), call("read", B, index=1)],
    "neither": [call("read", A), call("read", B)],
    "one id for both": [call("read", A, id="1", index=0), call("read", B, id="1", index=1)],
    "objects": [call("read", {"path": "a"}, id="1"), call("read", {"path": "b"}, id="2")],
    "pieces at index 0": [
        *(call("read", "", id="1", index=0), call(None, A, index=0)),
        *(call("read", "", id="2", index=0), call("", B, id="", index=0)),
    ],
    "interleaved": [
        *(call("read", A[:4], id="1", index=0), call("read", B[:4], id="2", index=1)),
        *(call(None, A[4:], index=0), call(None, B[4:], index=1)),
    ],
    "interleaved by id": [
        *(call("read", A[:4], id="1"), call("read", B[:4], id="2")),
        *(call(None, A[4:], id="1"), call(None, B[4:], id="2")),
    ],
    "name and id repeated": [
        *(call("read", A[:4], id="1", index=0), call("read", A[4:], id="1", index=0)),
        *(call("read", "", id="1", index=0), call("read", B, id="2", index=1)),
    ],
    "a new id on each piece": [
        *(call("read", A[:4], id="1", index=0), call(None, A[4:], id="x", index=0)),
        call("read", B, id="2", index=1),
    ],
}


@pytest.mark.parametrize("pieces", TWO_CALLS.values(), ids=TWO_CALLS)
def test_two_calls_are_two_calls(pieces):
    calls = read(deltas(*pieces)).message.calls
    assert [(one.name, one.arguments) for one in calls] == [("read", A), ("read", B)]
    assert len({one.id for one in calls} - {""}) == 2


def test_usage_in_a_last_chunk_without_choices_is_recorded():
    usage = {"choices": [], "usage": {"prompt_tokens": 10, "completion_tokens": 2}}
    tokens = read(sse({"choices": [{"delta": {"content": "a"}, "finish_reason": "stop"}]}, usage)).tokens
    assert (tokens.input, tokens.output, tokens.cache_read) == (10, 2, None)


def test_usage_is_read_in_each_providers_form():
    usage = {"prompt_tokens": 10, "completion_tokens": 2.0, "total_tokens": 30, "prompt_cache_hit_tokens": 8}
    reply = read(deltas({"content": "a"}, usage=usage | {"cost": 0.25}))
    assert (reply.tokens.output, reply.tokens.cache_read, reply.cost_usd) == (20, 8, 0.25)


@pytest.mark.parametrize(
    "stream",
    [
        b"\xef\xbb\xbf" + deltas({"content": "ok"}),
        b": waiting\n\nretry: 5\nid: 1\n\ndata: ping\n\ndata:\n\n" + deltas({"content": "ok"}),
        deltas({"content": "o"}, {"content": "k"}).replace(b"\n\n", b"\n"),
        deltas({"content": "ok"}).replace(b'"delta"', b'\ndata: "delta"'),
        deltas({"content": "ok"}).rstrip(),
        deltas({"content": "ok"}) + sse({"choices": [{"delta": {"content": "late"}}]}),
        deltas(
            {"content": None, "tool_calls": [{"index": 0}]}, {"content": [{"type": "text", "text": "ok"}]}
        ),
        deltas({"content": "<th"}, {"content": "ink>hm</think>\n\nok"}),
        sse({"choices": [{"delta": {"content": "ok"}}, {"index": 1, "delta": {"content": "no"}}]}, "[DONE]"),
    ],
)
def test_liberties_that_servers_take_are_read(stream):
    reply = read(stream)
    assert (reply.message.text, reply.message.calls) == ("ok", ())


def test_a_character_split_between_events_is_whole_again():
    assert read(deltas({"content": "a\ud83d"}, {"content": "\ude42b"})).message.text == "a🙂b"


def test_a_broken_event_fails_the_request_and_leaves_no_hole():
    with pytest.raises(ProviderError, match="cannot be read"):
        read(b'data: {"choices": [{"delta": {"content": "not \n\n' + deltas({"content": "safe"}))


def test_signed_reasoning_goes_back_as_gemini_and_openrouter_gave_it():
    signed = {"google": {"thought_signature": "s"}}
    detail = {"type": "reasoning.text", "index": 0}
    stream = deltas(
        {"reasoning": "a", "reasoning_details": [detail | {"text": "a"}]},
        {"reasoning": "b", "reasoning_details": [detail | {"text": "b", "signature": "t"}]},
        call("read", A, id="1", extra_content=signed),
    )
    [message] = sent_back(read(stream))
    assert message["reasoning"] == "ab"
    assert message["reasoning_details"] == [detail | {"text": "ab", "signature": "t"}]
    assert message["tool_calls"][0]["extra_content"] == signed


def test_anthropics_blocks_go_back_in_their_order():
    blocks = [
        {"type": "thinking", "thinking": "", "signature": "s"},
        {"type": "tool_use", "id": "1", "name": "ls", "input": {}},
        {"type": "redacted_thinking", "data": "xyz"},
        {"type": "text", "text": "and"},
    ]
    starts = [{"type": "content_block_start", "index": n, "content_block": b} for n, b in enumerate(blocks)]
    reply = read(sse(*starts, {"type": "something_new"}, {"type": "message_stop"}), "messages")
    assert reply.message.calls[0].arguments == "{}"
    assert sent_back(reply, "messages") == [{"role": "assistant", "content": blocks}]


def test_a_responses_message_keeps_its_phase():
    content = [{"type": "output_text", "text": "Looking.", "annotations": []}]
    item = {"type": "message", "role": "assistant", "content": content, "phase": "commentary"}
    unusable = {"type": "reasoning", "id": "rs_1", "summary": []}
    reply = read(sse({"type": "response.completed", "response": {"output": [unusable, item]}}), "responses")
    assert sent_back(reply, "responses") == [item]


def mutations(value):
    """`value` with each of its parts in turn replaced by something of another type."""
    yield from (None, "x", -1, 1e30, True, [], [None], {}, {"type": {}})
    if isinstance(value, dict):
        yield from (value | {key: other} for key, item in value.items() for other in mutations(item))
    elif isinstance(value, list) and value:
        yield from ([other, *value[1:]] for other in mutations(value[0]))


@pytest.mark.parametrize("protocol", SPECS)
def test_a_field_of_the_wrong_type_is_a_reply_or_a_provider_error(protocol):
    events = scripted(Say("a", [("read", "{")], "b"), protocol)
    replies = 0
    for index, event in enumerate(events):
        for other in mutations(json.loads(event.partition(b"data: ")[2].replace(b"[DONE]", b"0"))):
            stream = b"".join([*events[:index], b"data: %b\n\n" % encode(other), *events[index + 1 :]])
            with contextlib.suppress(ProviderError, StreamError):
                if reply := read(stream, protocol):
                    replies += bool(sent_back(reply, protocol))
    assert replies > 100
