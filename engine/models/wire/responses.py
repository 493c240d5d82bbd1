"""OpenAI's Responses API, with nothing stored at the provider."""

from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec import Struct

from armlab.engine.core.messages import Message, Request, ToolCall, ToolMessage, UserMessage
from armlab.engine.models.providers import is_openai
from armlab.engine.models.wire.base import (
    KNOWN_FIELD,
    Choice,
    Fields,
    Wire,
    given,
    overlay,
    thinking_off,
    thinking_on,
)
from armlab.engine.models.wire.codec import arguments_text, decode, encode, sendable
from armlab.engine.models.wire.reader import (
    Count,
    OnDelta,
    PartialCall,
    Reader,
    StreamError,
    TokenDetails,
)
from armlab.engine.models.wire.schemas import offered

_THINKING_OFF = thinking_off(
    {"reasoning": {"effort": "none"}},
    ("minimal", {"reasoning": {"effort": "minimal"}}),
    (KNOWN_FIELD, {"reasoning": {"effort": "low"}}),
)
_CHAT_NAMES = {  # where a field of Chat Completions goes here
    "reasoning_effort": ("reasoning", "effort"),
    "verbosity": ("text", "verbosity"),
    "max_tokens": ("max_output_tokens",),
    "max_completion_tokens": ("max_output_tokens",),
}


def _items(message: Message) -> list[Fields]:
    if isinstance(message, UserMessage):
        return [{"role": "user", "content": message.text}]
    if isinstance(message, ToolMessage):
        return [{"type": "function_call_output", "call_id": message.call_id, "output": message.text}]
    if message.echo:
        return list(message.echo)
    said = [_said(message.text)] if message.text else []
    return said + [_call(call) for call in message.calls]


def _said(text: str) -> Fields:
    content = [{"type": "output_text", "text": text, "annotations": []}]
    return {"type": "message", "role": "assistant", "content": content}


def _call(call: ToolCall) -> Fields:
    arguments = sendable(call.arguments)
    return {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": arguments}


class _Part(Struct, omit_defaults=True):
    type: str
    text: str | None = None
    refusal: str | None = None


class _Item(Struct):
    type: str = ""
    id: str | None = None
    content: list[_Part] | None = None
    summary: list[_Part] | None = None
    encrypted_content: str | None = None
    phase: str | None = None
    call_id: str | None = None
    name: str | None = None
    arguments: Any = None

    @property
    def text(self) -> str:
        return "".join(part.text or part.refusal or "" for part in self.content or self.summary or ())


class _Usage(Struct):
    input_tokens: Count = None
    output_tokens: Count = None
    input_tokens_details: TokenDetails | None = None
    output_tokens_details: TokenDetails | None = None


class _Response(Struct):
    status: str | None = None
    output: list[_Item] | None = None
    usage: _Usage | None = None
    incomplete_details: Fields | None = None
    model: Any = None
    error: Any = None


class _Event(Struct, gc=False):
    type: str = ""
    delta: Any = None
    item: _Item | None = None
    response: _Response | None = None
    error: Any = None


_EVENT, _RESPONSE = msgspec.json.Decoder(_Event), msgspec.json.Decoder(_Response)
_TEXT = {"response.output_text.delta", "response.refusal.delta"}
_THOUGHT = {"response.reasoning_summary_text.delta", "response.reasoning_text.delta"}
_ENDS = {"response.completed", "response.incomplete", "response.failed"}


class _ResponsesReader(Reader):
    def __init__(self, on_delta: OnDelta) -> None:
        super().__init__(on_delta)
        self._items: list[_Item] = []

    def event(self, data: bytes) -> None:
        event = decode(_EVENT, data)
        kind = event.type
        if event.error or kind == "error":
            raise StreamError(data)
        self.understood = self.understood or kind.startswith("response.")
        if isinstance(event.delta, str) and event.delta:
            if kind in _TEXT:
                self.say(event.delta)
            elif kind in _THOUGHT:
                self.think(event.delta)
        elif kind == "response.reasoning_summary_part.added" and self._reasoning:
            self.think("\n\n")
        elif kind == "response.output_item.added" and event.item and event.item.type == "message":
            if self._text:
                self.say("\n\n")
        elif kind == "response.output_item.done" and event.item:
            self._items.append(event.item)
        elif kind in _ENDS:
            self._end(event.response or _Response(), kind.removeprefix("response."))

    def whole(self, data: bytes) -> None:
        response = decode(_RESPONSE, data)
        self.understood = response.output is not None
        self._end(response, response.status)

    def _end(self, response: _Response, status: str | None) -> None:
        if response.error or status == "failed":
            raise StreamError(encode(response.error or "the response failed"))
        # An item that was cut off appears only here; some servers list nothing here at all.
        self._items = max(self._items, response.output or [], key=len)
        for kind, streamed, add in (
            ("reasoning", self._reasoning, self.think),
            ("message", self._text, self.say),
        ):
            text = "".join(item.text for item in self._items if item.type == kind)
            if text and not streamed:
                add(text)
        for item in self._items:
            if item.type == "function_call":
                written = arguments_text(item.arguments)
                self.calls.append(PartialCall(item.call_id or "", item.name or "", [written]))
        self.stop = "length" if status == "incomplete" else "end"
        self.served_by(response.model)
        refused = any(part.refusal for item in self._items for part in item.content or ())
        if refused or (response.incomplete_details or {}).get("reason") == "content_filter":
            self.stop = "refusal"
        self.closed = True
        if usage := response.usage:
            read = usage.input_tokens_details or TokenDetails()
            self.count(
                usage.input_tokens,
                usage.output_tokens,
                cache_read=read.cached_tokens,
                cache_write=read.cache_write_tokens,
                reasoning=(usage.output_tokens_details or TokenDetails()).reasoning_tokens,
            )

    def echo(self) -> list[Fields]:
        items, calls = [], iter(self.calls)
        for item in self._items:
            if item.type == "function_call":
                items.append(_call(next(calls).finished()))
            elif item.type == "message" and item.text:
                items.append(_said(item.text) | given(phase=item.phase))
            elif item.type == "reasoning" and (item.encrypted_content or item.content):
                # With neither, the item could only point at something stored, and nothing is.
                kept = given(
                    id=item.id, content=item.content or None, encrypted_content=item.encrypted_content
                )
                items.append({"type": "reasoning", "summary": item.summary or [], **kept})
        plain: list[Fields] = msgspec.to_builtins(items)
        return plain


class ResponsesWire(Wire):
    title = "Responses"
    route = "/responses"
    reader = _ResponsesReader

    def extra(self, request: Request) -> Mapping[str, Any]:
        """A set for `openai/` may word its fields for Chat Completions, which it speaks elsewhere."""
        if self.endpoint.provider != "openai":
            return request.extra
        fields: Fields = {}
        for name, value in request.extra.items():
            for key in reversed(_CHAT_NAMES.get(name, (name,))):
                value = {key: value}
            fields = overlay(fields, value)
        return fields

    def body(self, request: Request) -> Fields:
        # Strict mode, the default here, would make every optional argument required.
        tools = [
            {"type": "function", **msgspec.structs.asdict(tool), "strict": False}
            for tool in map(offered, request.tools)
        ]
        shape = {"type": "json_schema", "name": "reply", "strict": True, "schema": request.schema}
        instructions = request.system or None
        items = [item for message in request.messages for item in _items(message)]
        # OpenAI's newest models do not cache `instructions`. Other servers may not know the role.
        if instructions and (is_openai(self.endpoint.base_url) or "gpt-" in self.endpoint.name):
            items.insert(0, {"role": "developer", "content": instructions})
            instructions = None
        return given(
            model=self.endpoint.name,
            instructions=instructions,
            input=items,
            tools=tools or None,
            temperature=request.temperature,
            max_output_tokens=request.max_tokens,
            text={"format": shape} if request.schema else None,
            store=False,
            stream=True,
        )

    def choices(self, request: Request) -> list[Choice]:
        encrypted = {"include": ["reasoning.encrypted_content"]}
        choices = [Choice("encrypted", r"encrypted.content|['\"`]include", (encrypted, {}))]
        if request.thinking:
            # Only verified organisations may ask for a summary.
            summarised = {"reasoning": {"effort": "medium", "summary": "auto"}}
            choices.append(thinking_on(summarised, {"reasoning": {"effort": "medium"}}))
        elif request.thinking is not None:
            choices.append(_THINKING_OFF)
        return choices
