"""What the scripted server sees and says, in each protocol. Import these from `scripted`."""

import json
from dataclasses import astuple, dataclass

SIGNATURE = "c2lnbmVk"


@dataclass(frozen=True)
class Tokens:
    """`input` is all input, cache reads and writes included. Only Messages reports writes."""

    input: int
    output: int
    cache_read: int = 0
    cache_write: int = 0

    def __add__(self, other):
        return Tokens(*map(sum, zip(astuple(self), astuple(other), strict=True)))


class Code(str):
    """The free text of a custom tool's call, as Codex's `exec` takes a script."""


@dataclass
class Say:
    text: str = ""
    calls: object = ()  # of (name, arguments); arguments are a dict, or a string sent as it is
    reasoning: str = ""
    usage: object = "auto"  # Tokens, (input, output[, cache_read]), None for none, or a token for 4 bytes
    chunks: int = 3  # how many pieces the text comes in
    rate: float | None = None  # chunks a second
    delay: float = 0
    gate: object = None  # a threading.Event to wait for before replying
    then: str = "end"  # "drop" or "stall" after the content, with no ending and no usage
    truncated: bool = False  # it stopped at the output limit
    plain: bool = False  # one JSON body even when a stream was asked for

    def tokens(self, seen):
        if self.usage == "auto":
            said = len(self.text) + len(self.reasoning) + sum(len(str(call)) for call in self.calls)
            return Tokens(seen.size // 4, said // 4 + 1)
        return Tokens(*self.usage) if isinstance(self.usage, tuple) else self.usage


@dataclass
class Seen:
    """One request. The properties read the same in every protocol."""

    protocol: str
    path: str
    headers: dict  # names in lower case
    body: dict
    size: int
    number: int  # from 1

    @property
    def items(self):
        items = self.body.get("messages") or self.body.get("input") or []
        return [{"role": "user", "content": items}] if isinstance(items, str) else items

    @property
    def system(self):
        inline = [item.get("content") for item in self.items if item.get("role") in ("system", "developer")]
        parts = [self.body.get("system"), self.body.get("instructions"), *inline]
        return "\n".join(_text(part) for part in parts if part)

    @property
    def prompt(self):
        """All that the user said."""
        said = (_text(item["content"]) for item in self.items if item.get("role") == "user")
        return "\n".join(filter(None, said))

    @property
    def tools(self):
        """The names of the tools offered. One in a namespace is NAMESPACE__NAME, here and in `Say`."""
        return list(self.addresses)

    @property
    def offered(self):
        """The tools as they were sent. Codex puts them among the input for its current models."""
        inline = [
            tool for item in self.items if item.get("type") == "additional_tools" for tool in item["tools"]
        ]
        return [*self.body.get("tools", ()), *inline]

    @property
    def addresses(self):
        found = {}
        for tool in self.offered:
            name = tool.get("function", tool).get("name", tool.get("type"))
            if tool.get("type") != "namespace":
                found[name] = {"name": name}
            elif name == "functions":
                found |= {one["name"]: {"name": one["name"]} for one in tool["tools"]}
            else:
                inner = [one["name"] for one in tool["tools"]]
                found |= {f"{name}__{one}": {"namespace": name, "name": one} for one in inner}
        return found

    @property
    def tool_results(self):
        results = []
        for item in self.items:
            if item.get("role") == "tool" or item.get("type", "").endswith("call_output"):
                results.append(_text(item.get("content", item.get("output"))))
            elif isinstance(item.get("content"), list):
                results += [_text(b.get("content")) for b in item["content"] if b["type"] == "tool_result"]
        return results

    @property
    def turn(self):
        """How many times the model has already spoken in this conversation."""
        own = [
            item.get("role") == "assistant"
            or item.get("type") in ("function_call", "custom_tool_call", "reasoning")
            for item in self.items
        ]
        return sum(now and not before for before, now in zip([False, *own], own, strict=False))


def _text(content):
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content or ())


def _split(text, count):
    cuts = [len(text) * step // count for step in range(count + 1)]
    return [text[cuts[step] : cuts[step + 1]] for step in range(count) if cuts[step] < cuts[step + 1]]


def _calls(say, seen):
    return [
        (f"call_{seen.number}_{index}", name, given if isinstance(given, str) else json.dumps(given))
        for index, (name, given) in enumerate(say.calls)
    ]


def sse(*values):
    """Each value as one server-sent event, named by its `type` if it has one."""
    return b"".join(
        (b"event: %b\n" % value["type"].encode() if isinstance(value, dict) and "type" in value else b"")
        + b"data: %b\n\n" % (value if isinstance(value, str) else json.dumps(value)).encode()
        for value in values
    )


def frames(say, seen, tokens):
    content, ending = _STREAMS[seen.protocol](say, seen, whole(say, seen, tokens))
    return [sse(value) for value in (content + ending if say.then == "end" else content)]


def whole(say, seen, tokens):
    common = {"id": f"reply_{seen.number}", "model": seen.body.get("model")}
    return common | _WHOLES[seen.protocol](say, seen, tokens)


def _chat_whole(say, seen, tokens):
    message = {"role": "assistant", "content": say.text}
    if say.reasoning:
        message["reasoning_content"] = say.reasoning
    if say.calls:
        message["tool_calls"] = [
            {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}
            for id, name, arguments in _calls(say, seen)
        ]
    finish = "length" if say.truncated else "tool_calls" if say.calls else "stop"
    usage = tokens and {
        "prompt_tokens": tokens.input,
        "completion_tokens": tokens.output,
        "total_tokens": tokens.input + tokens.output,
        "prompt_tokens_details": {"cached_tokens": tokens.cache_read},
    }
    choice = {"index": 0, "message": message, "finish_reason": finish}
    return {"object": "chat.completion", "created": 1, "choices": [choice], "usage": usage}


def _chat_stream(say, seen, reply):
    head = {"id": reply["id"], "object": "chat.completion.chunk", "created": 1, "model": reply["model"]}

    def chunk(delta, finish=None):
        return head | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

    content = [chunk({"role": "assistant", "content": ""})]
    content += [chunk({"reasoning_content": piece}) for piece in _split(say.reasoning, 2)]
    content += [chunk({"content": piece}) for piece in _split(say.text, say.chunks)]
    for index, (id, name, arguments) in enumerate(_calls(say, seen)):
        pieces = [{"id": id, "type": "function", "function": {"name": name, "arguments": ""}}]
        pieces += [{"function": {"arguments": piece}} for piece in _split(arguments, 2)]
        content += [chunk({"tool_calls": [{"index": index, **piece}]}) for piece in pieces]
    usage = [head | {"choices": [], "usage": reply["usage"]}] if reply["usage"] else []
    return content, [chunk({}, reply["choices"][0]["finish_reason"]), *usage, "[DONE]"]


def _messages_whole(say, seen, tokens):
    blocks = [{"type": "thinking", "thinking": say.reasoning, "signature": SIGNATURE}] * bool(say.reasoning)
    blocks += [{"type": "text", "text": say.text}] * bool(say.text)
    blocks += [
        {"type": "tool_use", "id": id, "name": name, "input": given}
        for (id, name, _), (_, given) in zip(_calls(say, seen), say.calls, strict=True)
    ]
    usage = tokens and {
        "input_tokens": tokens.input - tokens.cache_read - tokens.cache_write,
        "cache_read_input_tokens": tokens.cache_read,
        "cache_creation_input_tokens": tokens.cache_write,
        "output_tokens": tokens.output,
    }
    stop = "max_tokens" if say.truncated else "tool_use" if say.calls else "end_turn"
    return {"type": "message", "role": "assistant", "content": blocks, "stop_reason": stop, "usage": usage}


def _messages_stream(say, seen, reply):
    usage = reply["usage"]
    start = reply | {"content": [], "stop_reason": None, "usage": usage and usage | {"output_tokens": 1}}
    content = [{"type": "message_start", "message": start}, {"type": "ping"}]
    for index, block in enumerate(reply["content"]):
        if block["type"] == "thinking":
            empty = {"thinking": "", "signature": ""}
            deltas = [{"type": "thinking_delta", "thinking": piece} for piece in _split(say.reasoning, 2)]
            deltas.append({"type": "signature_delta", "signature": SIGNATURE})
        elif block["type"] == "text":
            empty = {"text": ""}
            deltas = [{"type": "text_delta", "text": piece} for piece in _split(say.text, say.chunks)]
        else:
            empty, given = {"input": {}}, block["input"]
            pieces = _split(given if isinstance(given, str) else json.dumps(given), 2)
            deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]
        content.append({"type": "content_block_start", "index": index, "content_block": block | empty})
        content += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        content.append({"type": "content_block_stop", "index": index})
    last = {"type": "message_delta", "delta": {"stop_reason": reply["stop_reason"], "stop_sequence": None}}
    last["usage"] = usage and {"output_tokens": usage["output_tokens"]}
    return content, [last, {"type": "message_stop"}]


def _call_item(arguments):
    if isinstance(arguments, Code):
        return {"type": "custom_tool_call", "input": arguments}
    return {"type": "function_call", "arguments": arguments}


def _responses_whole(say, seen, tokens):
    output = []
    if say.reasoning:
        summary = [{"type": "summary_text", "text": say.reasoning}]
        output.append(
            {
                "type": "reasoning",
                "id": f"rs_{seen.number}",
                "summary": summary,
                "encrypted_content": SIGNATURE,
            }
        )
    if say.text:
        parts = [{"type": "output_text", "text": say.text, "annotations": []}]
        output.append({"type": "message", "id": f"msg_{seen.number}", "role": "assistant", "content": parts})
    output += [
        {"id": f"fc_{id}", "call_id": id} | _call_item(arguments) | seen.addresses.get(name, {"name": name})
        for id, name, arguments in _calls(say, seen)
    ]
    usage = tokens and {
        "input_tokens": tokens.input,
        "input_tokens_details": {"cached_tokens": tokens.cache_read},
        "output_tokens": tokens.output,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": tokens.input + tokens.output,
    }
    return {
        "object": "response",
        "created_at": 1,
        "status": "incomplete" if say.truncated else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if say.truncated else None,
        "output": [item | {"status": "completed"} for item in output],
        "usage": usage,
    }


def _responses_stream(say, seen, reply):
    events = [("created", {"response": reply | {"status": "in_progress", "output": [], "usage": None}})]
    for index, item in enumerate(reply["output"]):
        at = {"output_index": index, "item_id": item["id"]}
        if item["type"] == "reasoning":
            empty, at = {"summary": []}, at | {"summary_index": 0}
            inner = [("reasoning_summary_part.added", {"part": {"type": "summary_text", "text": ""}})]
            inner += [("reasoning_summary_text.delta", {"delta": part}) for part in _split(say.reasoning, 2)]
        elif item["type"] == "message":
            empty, at = {"content": []}, at | {"content_index": 0}
            inner = [("content_part.added", {"part": item["content"][0] | {"text": ""}})]
            inner += [("output_text.delta", {"delta": part}) for part in _split(say.text, say.chunks)]
            inner.append(("output_text.done", {"text": say.text}))
        elif item["type"] == "custom_tool_call":
            empty, inner = {"input": ""}, [("custom_tool_call_input.delta", {"delta": item["input"]})]
        else:
            empty = {"arguments": ""}
            inner = [("function_call_arguments.delta", {"delta": p}) for p in _split(item["arguments"], 2)]
            inner.append(("function_call_arguments.done", {"arguments": item["arguments"]}))
        events.append(("output_item.added", {"output_index": index, "item": item | empty}))
        events += [(name, at | fields) for name, fields in inner]
        events.append(("output_item.done", {"output_index": index, "item": item}))
    events.append((reply["status"], {"response": reply}))
    named = [
        {"type": f"response.{name}", "sequence_number": n, **rest} for n, (name, rest) in enumerate(events)
    ]
    return named[:-1], named[-1:]


_WHOLES = {"chat": _chat_whole, "messages": _messages_whole, "responses": _responses_whole}
_STREAMS = {"chat": _chat_stream, "messages": _messages_stream, "responses": _responses_stream}
