"""Reading a Chat Completions reply, with the liberties that compatible servers take."""

from typing import Any

import msgspec
from msgspec import Struct

from armlab.engine.core.messages import AssistantMessage
from armlab.engine.models.wire.base import Fields
from armlab.engine.models.wire.codec import arguments_object, arguments_text, decode
from armlab.engine.models.wire.reader import (
    Count,
    OnDelta,
    PartialCall,
    Reader,
    Stop,
    StreamError,
    TokenDetails,
)


class _Function(Struct, gc=False):
    name: str | None = None
    arguments: Any = None  # text, though some servers send the object


class _Call(Struct, gc=False):
    index: int | None = None
    id: str | None = None
    function: _Function | None = None
    extra_content: Any = None  # Gemini's thought signature


class _Delta(Struct, gc=False):
    content: str | list[Fields] | None = None
    refusal: str | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    reasoning_details: list[Fields] | None = None  # OpenRouter's signed reasoning
    tool_calls: list[_Call] | None = None


class _Choice(Struct, gc=False):
    index: int | None = None
    delta: _Delta | None = None
    message: _Delta | None = None
    finish_reason: str | None = None


class _Usage(Struct, gc=False):
    prompt_tokens: Count = None
    completion_tokens: Count = None
    total_tokens: Count = None
    prompt_tokens_details: TokenDetails | None = None
    completion_tokens_details: TokenDetails | None = None
    prompt_cache_hit_tokens: Count = None  # DeepSeek
    cost: Any = None  # OpenRouter, in US dollars
    is_byok: Any = None  # The user's own key paid the model's maker, and `cost` is only OpenRouter's fee.
    cost_details: Any = None


class _Chunk(Struct, gc=False):
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    error: Any = None
    object: str | None = None
    model: Any = None


_CHUNK = msgspec.json.Decoder(_Chunk)
_STOPS: dict[str, Stop] = {"length": "length", "content_filter": "refusal", "sensitive": "refusal"}
_FAILED = {"error", "abort", "network_error", "insufficient_system_resource", "model_context_window_exceeded"}


def _dollars(value: Any) -> float:
    return float(value) if isinstance(value, int | float) and 0 < value < 1e6 else 0.0


def _stated_cost(usage: _Usage) -> float | None:
    if not usage.is_byok:
        return _dollars(usage.cost)
    details = usage.cost_details if isinstance(usage.cost_details, dict) else {}
    upstream = _dollars(details.get("upstream_inference_cost"))
    return upstream + _dollars(usage.cost) if upstream else None


def _has_failed(finish_reason: str) -> bool:
    """Gemini drops a call that its model garbled, and says so within a longer reason."""
    return finish_reason in _FAILED or "MALFORMED_FUNCTION_CALL" in finish_reason.upper()


class ChatReader(Reader):
    def __init__(self, on_delta: OnDelta) -> None:
        super().__init__(on_delta)
        self._by_index: dict[int | None, PartialCall] = {}
        self._reasoning_field = ""
        self._details: list[Fields] = []
        self._refused = False

    def event(self, data: bytes) -> None:
        if len(data) < 12 and data.strip() == b"[DONE]":
            self.closed = True
            return
        chunk = decode(_CHUNK, data)
        if chunk.error or chunk.object == "error":
            raise StreamError(data)
        self.served_by(chunk.model)
        for choice in chunk.choices or ():
            if choice.index:
                continue
            self.understood = True
            if delta := choice.delta or choice.message:
                self._delta(delta, whole=choice.delta is None)
            if choice.finish_reason and _has_failed(choice.finish_reason):
                raise StreamError(f"it stopped with '{choice.finish_reason}'".encode())
            if choice.finish_reason:
                self.stop = _STOPS.get(choice.finish_reason, "refusal" if self._refused else "end")
        if chunk.usage:
            self._usage(chunk.usage)

    def _delta(self, delta: _Delta, *, whole: bool) -> None:
        if delta.reasoning_content is not None:
            self._reasoning_field = "reasoning_content"
        elif delta.reasoning:
            self._reasoning_field = self._reasoning_field or "reasoning"
        if thought := delta.reasoning_content or delta.reasoning:
            self.think(thought)
        self._refused = self._refused or bool(delta.refusal)
        if isinstance(delta.content, list):
            self._parts(delta.content)
        elif text := delta.content or delta.refusal:
            self.say(text)
        for detail in delta.reasoning_details or ():
            self._detail(detail)
        for piece in delta.tool_calls or ():
            if whole:
                self._by_index.clear()
            self._call(piece, whole=whole)

    def _parts(self, parts: list[Fields]) -> None:
        for part in parts:
            text, thoughts = part.get("text"), part.get("thinking")
            if isinstance(text, str):
                self.say(text)
            elif isinstance(thoughts, list):
                self.think("".join(str(one.get("text", "")) for one in thoughts if isinstance(one, dict)))

    def _detail(self, detail: Fields) -> None:
        """A signature covers a block's whole text, so the pieces are joined as they were signed."""
        last = self._details[-1] if self._details else {}
        key = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(str(detail.get("type")))
        if key and all(last.get(same) == detail.get(same) for same in ("type", "index")):
            joined = f"{last.get(key) or ''}{detail.get(key) or ''}"
            last.update({name: value for name, value in detail.items() if value}, **{key: joined})
        else:
            self._details.append(detail)

    def _call(self, piece: _Call, *, whole: bool) -> None:
        function = piece.function or _Function()
        call = None if whole else self._continued(piece, function)
        if call is None:
            if not (piece.id or function.name or function.arguments):
                return
            call = PartialCall()
            self.calls.append(call)
        self._by_index[piece.index] = self._by_index[None] = call
        call.id = call.id or piece.id or ""
        call.echo = call.echo or piece.extra_content
        if function.name and function.name != call.name:
            call.name += function.name
        if function.arguments is not None:
            call.arguments.append(arguments_text(function.arguments))

    def _continued(self, piece: _Call, function: _Function) -> PartialCall | None:
        """The call that a piece belongs to. Servers leave out, repeat or reuse both `index` and `id`."""
        call = self._by_index.get(piece.index)
        if call is None and self.calls and not function.name:
            # Some number each piece anew. Only a call that is still open can go on.
            latest = self._by_index[None]
            is_open = arguments_object("".join(latest.arguments)) is None
            is_blank = not str(function.arguments or "").strip()
            goes_on = piece.id == latest.id if piece.id else is_open or is_blank
            return latest if goes_on else None
        if call and piece.id and call.id and piece.id != call.id:
            same_id = next((known for known in self.calls if known.id == piece.id), None)
            return same_id or (None if function.name else call)
        if call and function.name and call.name and arguments_object("".join(call.arguments)) is not None:
            return None if function.arguments or not piece.id else call
        return call

    def _usage(self, usage: _Usage) -> None:
        read = usage.prompt_tokens_details or TokenDetails()
        output = usage.completion_tokens
        if output is not None and usage.prompt_tokens and usage.total_tokens:
            # Gemini and xAI count reasoning in the total alone, and charge for it as output.
            output = max(output, usage.total_tokens - usage.prompt_tokens)
        self.count(
            usage.prompt_tokens,
            output,
            cache_read=usage.prompt_cache_hit_tokens if read.cached_tokens is None else read.cached_tokens,
            cache_write=read.cache_write_tokens,
            reasoning=(usage.completion_tokens_details or TokenDetails()).reasoning_tokens,
        )
        self.cost_usd = _stated_cost(usage) or self.cost_usd

    def echo(self) -> Fields:
        echo: Fields = {}
        if self._details:
            echo["reasoning_details"] = self._details
        if self._reasoning_field:
            echo[self._reasoning_field] = "".join(self._reasoning)
        if beside := {call.id: call.echo for call in self.calls if call.echo}:
            echo["calls"] = beside
        return echo

    def message(self) -> AssistantMessage:
        """A server without a reasoning parser leaves the thoughts in the text. They are not the answer."""
        message = super().message()
        opened = message.text.lstrip()
        if not opened.startswith("<think>"):
            return message
        thoughts, _, text = opened.removeprefix("<think>").partition("</think>")
        echo = {**message.echo, "content": message.text}
        return AssistantMessage(text.lstrip(), message.reasoning + thoughts.strip(), message.calls, echo)
