"""A conversation with a model, in no provider's dialect."""

from typing import Any, Literal

from msgspec import Struct


class ToolSpec(Struct, frozen=True):
    name: str
    description: str
    parameters: dict[str, Any]  # JSON Schema


class ToolCall(Struct, frozen=True):
    id: str
    name: str
    arguments: str  # as the model wrote them, so perhaps not valid JSON


class UserMessage(Struct, frozen=True):
    text: str


class AssistantMessage(Struct, frozen=True):
    text: str = ""
    reasoning: str = ""
    calls: tuple[ToolCall, ...] = ()
    echo: Any = None  # what the protocol must send back unchanged, such as signed thinking blocks


class ToolMessage(Struct, frozen=True):
    call_id: str
    text: str
    failed: bool = False


Message = UserMessage | AssistantMessage | ToolMessage


class Request(Struct, frozen=True, kw_only=True):
    system: str
    messages: tuple[Message, ...]
    tools: tuple[ToolSpec, ...] = ()
    temperature: float | None = None
    thinking: bool | None = None  # None leaves the provider's default
    max_tokens: int | None = None
    schema: dict[str, Any] | None = None  # a JSON Schema for the reply, in what strict modes take
    seed: int | None = None  # used only by the embedded model; a set gives others theirs in `extra`
    extra: dict[str, Any] = {}  # laid over the request's body


class TokenCounts(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """`input` is all input, cache reads and writes included. None means the provider did not say."""

    input: int
    output: int
    cache_read: int | None = None
    cache_write: int | None = None
    reasoning: int | None = None  # part of `output`


class Reply(Struct, frozen=True):
    message: AssistantMessage
    tokens: TokenCounts | None
    stop: Literal["end", "tool_calls", "length", "refusal"] = "end"
    cost_usd: float | None = None  # only where the provider states it
    model: str = ""  # as the server names it
