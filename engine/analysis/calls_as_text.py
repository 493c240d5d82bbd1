"""Whether an answer is a tool call that the model server did not parse."""

import json
import re
from collections.abc import Collection, Sequence

from armlab.engine.core.events import Event, Prompted, ToolCalled

_MARKUP = re.compile(
    r"<\|?tool_calls?(?:_start)?\|?>|<function[= ]|<function_calls>|<invoke name=|\[TOOL_CALLS\]"
    r"|<\|python_tag\|>|<.tool.calls?.(?:section.)?begin.>|\bto=functions\."
)
_QUOTED = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
_OPENING_JSON = re.compile(
    r'(?:```\w*\s*)?\[?\s*\{.{0,80}?"name"\s*:\s*"([^"]+)"\s*,\s*"(?:arguments|parameters|input)"', re.DOTALL
)
_PYTHON_CALL = re.compile(
    r"(?:```\w*\s*)?\[?(?:print\(|default_api\.)*([\w-]+)\(\w+=.*\)\]?\s*(?:```)?", re.DOTALL
)
_OBJECT_START = re.compile(r'\{\s*"')
_WRAPPING = re.compile(r"(?:[\s`\]}]|</[\w:]+>)*")
_NAME_KEYS = ("name", "tool", "tool_name", "function")
_ARGUMENT_KEYS = {"arguments", "parameters", "input", "args"}
_LONGEST_CALL = 2000


def is_call(answer: str, events: Sequence[Event]) -> bool:
    """An answer may quote a call, as one about a parser would."""
    offered = {tool.name for event in events if isinstance(event, Prompted) for tool in event.tools}
    answer = answer.strip()
    if opening := _OPENING_JSON.match(answer):
        return opening[1] in offered
    if _MARKUP.search(answer):
        plain = _QUOTED.sub("", answer)
        markup = _MARKUP.search(plain)
        if markup and any(name in plain[markup.start() :] for name in offered):
            return True
    # These forms also end honest answers, so they count only if the server parsed no call of the session.
    if not offered or any(isinstance(event, ToolCalled) for event in events):
        return False
    as_python = _PYTHON_CALL.fullmatch(answer) if len(answer) <= _LONGEST_CALL else None
    return as_python[1] in offered if as_python else _ends_in_json_call(answer[-_LONGEST_CALL:], offered)


def _ends_in_json_call(text: str, offered: Collection[str]) -> bool:
    decoder = json.JSONDecoder()
    for start in _OBJECT_START.finditer(text):
        try:
            call, end = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError):
            continue
        names_a_tool = any(str(call.get(key)) in offered for key in _NAME_KEYS)
        if names_a_tool and call.keys() & _ARGUMENT_KEYS and _WRAPPING.fullmatch(text, end):
            return True
    return False
