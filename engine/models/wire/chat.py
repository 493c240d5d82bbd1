"""OpenAI's Chat Completions, and the many servers that follow it."""

from collections.abc import Callable

from msgspec.structs import asdict

from armlab.engine.core.messages import Message, Request, ToolMessage, UserMessage
from armlab.engine.models.wire.base import KNOWN_FIELD, Choice, Fields, Wire, given, thinking_off, thinking_on
from armlab.engine.models.wire.chat_reader import ChatReader
from armlab.engine.models.wire.codec import sendable
from armlab.engine.models.wire.schemas import offered


def _efforts(off: Fields, on: Fields, effort: Callable[[str], Fields]) -> tuple[Choice, Choice]:
    levels = ("minimal|mandatory", effort("minimal")), (KNOWN_FIELD, effort("low"))
    return thinking_off(off, *levels), thinking_on(on)


_EFFORT = _efforts(
    {"reasoning_effort": "none"}, {"reasoning_effort": "medium"}, lambda level: {"reasoning_effort": level}
)
_ENABLED = {"thinking": {"type": "enabled"}}
_TYPE = (
    thinking_off({"thinking": {"type": "disabled"}}, (KNOWN_FIELD, {**_ENABLED, "reasoning_effort": "low"})),
    thinking_on(_ENABLED),
)
_TEMPLATE = (
    thinking_off({"chat_template_kwargs": {"enable_thinking": False}}),
    thinking_on({"chat_template_kwargs": {"enable_thinking": True}}),
)
_THINKING = {  # off, then on
    "zai": _TYPE,
    "deepseek": _TYPE,
    "vllm": _TEMPLATE,
    "llamacpp": _TEMPLATE,
    "openrouter": _efforts(
        {"reasoning": {"enabled": False}},
        {"reasoning": {"enabled": True}},
        lambda level: {"reasoning": {"effort": level}},
    ),
}


class ChatWire(Wire):
    title = "Chat Completions"
    route = "/chat/completions"
    reader = ChatReader

    def body(self, request: Request) -> Fields:
        system = [{"role": "system", "content": request.system}] if request.system else []
        tools = [{"type": "function", "function": asdict(tool)} for tool in map(offered, request.tools)]
        shape = {"name": "reply", "strict": True, "schema": request.schema}
        return given(
            model=self.endpoint.name,
            messages=[*system, *map(_message, request.messages)],
            tools=tools or None,
            temperature=request.temperature,
            response_format={"type": "json_schema", "json_schema": shape} if request.schema else None,
            stream=True,
        )

    def choices(self, request: Request) -> list[Choice]:
        usage = {"stream_options": {"include_usage": True}}
        streaming = request.extra.get("stream", True)
        choices = [Choice("usage", "stream_options|include_usage", (usage, {}))] if streaming else []
        if request.max_tokens:
            # OpenAI's reasoning models take only the newer name, which other servers ignore in silence.
            forms = ({"max_tokens": request.max_tokens}, {"max_completion_tokens": request.max_tokens})
            choices.append(Choice("limit", "use .?max_completion_tokens", forms))
        if request.thinking is not None:
            choices.append(_THINKING.get(self.endpoint.dialect, _EFFORT)[request.thinking])
        if self.endpoint.dialect == "openrouter" and self.endpoint.name.startswith("anthropic/"):
            choices.append(Choice("cache", "cache_control", ({"cache_control": {"type": "ephemeral"}}, {})))
        return choices


def _message(message: Message) -> Fields:
    if isinstance(message, UserMessage):
        return {"role": "user", "content": message.text}
    if isinstance(message, ToolMessage):
        return {"role": "tool", "tool_call_id": message.call_id, "content": message.text}
    echo = dict(message.echo or {})
    beside = echo.pop("calls", {})
    calls = [
        {
            "id": call.id,
            "type": "function",
            "function": {"name": call.name, "arguments": sendable(call.arguments)},
            **given(extra_content=beside.get(call.id)),
        }
        for call in message.calls
    ]
    return {"role": "assistant", "content": message.text, **given(tool_calls=calls or None), **echo}
