"""Anthropic's Messages API."""

from typing import Any

import msgspec
from msgspec import Struct

from armlab.engine.core.messages import AssistantMessage, Message, Request, ToolCall, UserMessage
from armlab.engine.models.providers import BEARER_TOKEN
from armlab.engine.models.wire.base import KNOWN_FIELD, Choice, Fields, Wire, given, thinking_off, thinking_on
from armlab.engine.models.wire.codec import arguments_object, arguments_text, decode
from armlab.engine.models.wire.reader import (
    Count,
    OnDelta,
    PartialCall,
    Reader,
    Stop,
    StreamError,
)
from armlab.engine.models.wire.schemas import offered

_VERSION = "2023-06-01"
_CACHED = {"cache_control": {"type": "ephemeral"}}
_LIMITS = (32_000, 8192, 4096)  # The API demands a limit, and refuses one above the model's own.
_LEAST_BUDGET, _USUAL_BUDGET = 1024, 4000
_THINKING_OFF = thinking_off(
    {"thinking": {"type": "disabled"}},
    ("between_tools", {"thinking": {"type": "between_tools"}}),
    (KNOWN_FIELD, {"thinking": {"type": "adaptive"}, "output_config": {"effort": "low"}}),
)


def _text_blocks(text: str) -> list[Fields]:
    """The API refuses a block with nothing to read."""
    return [{"type": "text", "text": text}] if text.strip() else []


def _blocks(message: Message) -> list[Fields]:
    if isinstance(message, UserMessage):
        return _text_blocks(message.text)
    if isinstance(message, AssistantMessage):
        calls = [_tool_use(call) for call in message.calls]
        return list(message.echo or _text_blocks(message.text) + calls)
    failed = {"is_error": True} if message.failed and message.text else {}
    return [{"type": "tool_result", "tool_use_id": message.call_id, "content": message.text, **failed}]


def _tool_use(call: ToolCall) -> Fields:
    arguments = arguments_object(call.arguments) or {}
    return {"type": "tool_use", "id": call.id, "name": call.name, "input": arguments}


class _OutputDetails(Struct):
    thinking_tokens: Count = None


class _Usage(Struct):
    input_tokens: Count = None
    output_tokens: Count = None
    cache_read_input_tokens: Count = None
    cache_creation_input_tokens: Count = None
    output_tokens_details: _OutputDetails | None = None


class _Part(Struct, gc=False):
    """A content block, or a change to one."""

    type: str = ""
    text: str | None = None
    thinking: str | None = None
    signature: str | None = None
    data: str | None = None  # of redacted thinking
    id: str | None = None
    name: str | None = None
    input: Any = None
    partial_json: str | None = None
    stop_reason: str | None = None


class _Message(Struct):
    type: str = ""
    content: list[_Part] | None = None
    stop_reason: str | None = None
    usage: _Usage | None = None
    error: Any = None
    model: Any = None


class _Event(Struct, gc=False):
    type: str = ""
    index: int = 0
    delta: _Part | None = None
    content_block: _Part | None = None
    message: _Message | str | None = None
    usage: _Usage | None = None
    error: Any = None


_EVENT, _MESSAGE = msgspec.json.Decoder(_Event), msgspec.json.Decoder(_Message)
_STOPS: dict[str, Stop] = {"max_tokens": "length", "refusal": "refusal"}


class _Block:
    def __init__(self, start: _Part) -> None:
        self.start = start
        self.text: list[str] = []
        self.signature = ""
        self.call = PartialCall(start.id or "", start.name or "", self.text)


class _MessagesReader(Reader):
    def __init__(self, on_delta: OnDelta) -> None:
        super().__init__(on_delta)
        self._blocks: list[_Block] = []
        self._open: dict[int, _Block] = {}
        self._usage = _Usage()

    def event(self, data: bytes) -> None:
        event = decode(_EVENT, data)
        if event.error or event.type == "error":
            raise StreamError(data)
        if event.type == "content_block_delta" and event.delta:
            if event.index not in self._open:
                self._start(event.index, _Part(event.delta.type.removesuffix("_delta")))
            self._extend(self._open[event.index], event.delta)
        elif event.type == "content_block_start" and event.content_block:
            self._start(event.index, event.content_block)
        elif event.type == "message_start":
            self.understood = True
            if isinstance(event.message, _Message):
                self.served_by(event.message.model)
            if isinstance(event.message, _Message) and event.message.usage:
                self._usage = msgspec.structs.replace(event.message.usage, output_tokens=None)
        elif event.type == "message_delta":
            self._end(event.delta.stop_reason if event.delta else None, event.usage)
        elif event.type == "message_stop":
            self.closed = True

    def whole(self, data: bytes) -> None:
        message = decode(_MESSAGE, data)
        self.served_by(message.model)
        if message.error or message.type == "error":
            raise StreamError(data)
        self.understood = message.content is not None
        for index, part in enumerate(message.content or ()):
            self._start(index, part)
        self._end(message.stop_reason, message.usage)

    def _start(self, index: int, part: _Part) -> None:
        self.understood = True
        self._open[index] = block = _Block(part)
        self._blocks.append(block)
        if part.type == "tool_use":
            self.calls.append(block.call)
        self._extend(block, part)

    def _extend(self, block: _Block, part: _Part) -> None:
        if part.text:
            self.say(part.text)
        elif part.thinking:
            self.think(part.thinking)
        elif part.input:
            part.partial_json = arguments_text(part.input)
        block.text.append(part.text or part.thinking or part.partial_json or "")
        block.signature = part.signature or block.signature

    def _end(self, reason: str | None, usage: _Usage | None) -> None:
        if reason == "model_context_window_exceeded":
            raise StreamError(b"the answer reached the end of the context window")
        if reason:
            self.stop = _STOPS.get(reason, "end")
        # Later figures are running totals, and those left out still stand.
        later = given(**msgspec.structs.asdict(usage)) if usage else {}
        if not later.get("input_tokens") and not later.get("cache_read_input_tokens"):
            later.pop("input_tokens", None)
        usage = self._usage = msgspec.structs.replace(self._usage, **later)
        read, written = usage.cache_read_input_tokens, usage.cache_creation_input_tokens
        self.count(
            (usage.input_tokens or 0) + (read or 0) + (written or 0),
            usage.output_tokens,
            cache_read=read,
            cache_write=written,
            reasoning=(usage.output_tokens_details or _OutputDetails()).thinking_tokens,
        )

    def echo(self) -> list[Fields]:
        """Every block in its place: signed thinking must come back unchanged and in order."""
        blocks = []
        for block in self._blocks:
            text, kind = "".join(block.text), block.start.type
            if kind == "text":
                blocks += _text_blocks(text)
            elif kind == "thinking":
                blocks.append({"type": kind, "thinking": text, "signature": block.signature})
            elif kind == "redacted_thinking":
                blocks.append({"type": kind, "data": block.start.data})
            elif kind == "tool_use":
                blocks.append(_tool_use(block.call.finished()))
        return blocks


class MessagesWire(Wire):
    title = "Messages"
    route = "/messages"
    reader = _MessagesReader

    def headers(self, key: str | None) -> dict[str, str]:
        headers = {"anthropic-version": _VERSION}
        if self.endpoint.key_env == BEARER_TOKEN:
            return headers | super().headers(key)
        headers |= given(**{"x-api-key": key})
        if "//api.anthropic.com/" in str(self.endpoint.base_url):
            return headers
        return headers | super().headers(key)  # Gateways often take only a bearer token.

    def body(self, request: Request) -> Fields:
        turns: list[Fields] = []
        for message in request.messages:
            role = "assistant" if isinstance(message, AssistantMessage) else "user"
            blocks = _blocks(message)
            if turns and turns[-1]["role"] == role:
                turns[-1]["content"] += blocks
            elif blocks:
                turns.append({"role": role, "content": blocks})
        system = _text_blocks(request.system)
        if request.tools and "cache_control" not in request.extra:
            # Other sessions share the first prefix, and the next turn the second. A request without
            # tools has no next turn, so a cache write would only cost more.
            for blocks in (system, turns[-1]["content"] if turns else []):
                blocks[-1:] = [block | _CACHED for block in blocks[-1:]]
        tools = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
            for tool in map(offered, request.tools)
        ]
        shape = {"type": "json_schema", "schema": request.schema}
        return given(
            model=self.endpoint.name,
            system=system or None,
            messages=turns,
            tools=tools or None,
            temperature=request.temperature,
            max_tokens=request.max_tokens,
            output_config={"format": shape} if request.schema else None,
            stream=True,
        )

    def choices(self, request: Request) -> list[Choice]:
        choices = []
        if not request.max_tokens:
            choices.append(Choice("limit", "max_tokens", tuple({"max_tokens": size} for size in _LIMITS)))
        if request.thinking:
            budget = max(request.max_tokens // 2, _LEAST_BUDGET) if request.max_tokens else _USUAL_BUDGET
            adaptive = {"thinking": {"type": "adaptive", "display": "summarized"}}
            budgeted = {"thinking": {"type": "enabled", "budget_tokens": budget}}
            choices.append(thinking_on(adaptive, budgeted))
        elif request.thinking is not None:
            choices.append(_THINKING_OFF)
        return choices
