"""OpenAI's Chat Completions, and the many servers that follow it."""

from msgspec.structs import asdict

from armlab.engine.core.messages import Message, Request, ToolMessage, UserMessage
from armlab.engine.models.wire.base import Choice, Fields, Wire, given, thinking_choice
from armlab.engine.models.wire.chat_reader import ChatReader
from armlab.engine.models.wire.codec import sendable

_EFFORT = ({"reasoning_effort": "none"}, {"reasoning_effort": "medium"})
_TYPE = ({"thinking": {"type": "disabled"}}, {"thinking": {"type": "enabled"}})
_TEMPLATE = tuple({"chat_template_kwargs": {"enable_thinking": on}} for on in (False, True))
_THINKING: dict[str, tuple[Fields, ...]] = {  # off, then on
    "zai": _TYPE,
    "deepseek": _TYPE,
    "vllm": _TEMPLATE,
    "llamacpp": _TEMPLATE,
    "openrouter": ({"reasoning": {"enabled": False}}, {"reasoning": {"enabled": True}}),
}


class ChatWire(Wire):
    title = "Chat Completions"
    route = "/chat/completions"
    reader = ChatReader

    def body(self, request: Request) -> Fields:
        system = [{"role": "system", "content": request.system}] if request.system else []
        tools = [{"type": "function", "function": asdict(tool)} for tool in request.tools]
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
            form = _THINKING.get(self.endpoint.dialect, _EFFORT)[request.thinking]
            choices.append(thinking_choice(request.thinking, form))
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
