"""What the real services refuse, by the model that a request names. Any other name is refused nothing.

The rules come from the vendors' SDKs and from errors that their users have reported, and not from calls of
ours. A message keeps the words by which a client can tell that error from another.
"""

import re

IDENTITY_KEY = "sk-ant-identity-linked"  # a key that belongs to no one workspace
_NO_OFF = r"gpt-[6-9]|gpt-5(-mini|-nano)?$"
_CHAT_FIELDS = {"messages", "reasoning_effort", "max_tokens", "max_completion_tokens", "seed", "stop"}
_CHAT_FIELDS |= {"verbosity", "response_format", "frequency_penalty", "presence_penalty"}


def refusal(seen):
    """The status, message and code of the first rule that the request breaks, or None."""
    model = seen.body.get("model") or ""
    for family, rules in ((r"gpt-\d", _openai), ("claude-", _anthropic), ("glm-5", _zai)):
        if re.match(family, model):
            return next(((400, message, "invalid_request_error") for message in rules(seen, model)), None)
    return None


def _combined(seen):
    for tool in seen.offered:
        described = tool.get("function", tool)
        schema = described.get("parameters") or described.get("input_schema") or {}
        if {"anyOf", "oneOf", "allOf"} & schema.keys():
            yield described["name"]


def _openai(seen, model):
    body, chat = seen.body, seen.protocol == "chat"
    effort = body.get("reasoning_effort") if chat else (body.get("reasoning") or {}).get("effort")
    reasons = not model.startswith("gpt-4")
    levels = ["low", "medium", "high"]
    if not re.match(_NO_OFF, model):
        levels.insert(0, "none")
    elif model.startswith("gpt-5"):
        levels.insert(0, "minimal")
    if not chat:
        yield from (f"Unknown parameter: '{name}'." for name in _CHAT_FIELDS & body.keys())
    if effort and not reasons:
        yield "Unsupported parameter: 'reasoning.effort' is not supported with this model."
    if effort in ("none", "minimal") and effort not in levels:
        yield f"Unsupported value: reasoning effort '{effort}'. Supported values are: {levels}."
    if chat and reasons and "max_tokens" in body:
        yield "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
    if chat and body.get("tools") and effort != "none" and re.match(r"gpt-(5\.[6-9]|[6-9])", model):
        yield f"Function tools with reasoning_effort are not supported for {model} here: use /v1/responses."
    if body.get("temperature", 1) != 1 and re.match(_NO_OFF, model):
        yield "Unsupported parameter: 'temperature' is not supported with this model."
    for name in _combined(seen):
        yield f"Invalid schema for function '{name}': no 'oneOf'/'anyOf'/'allOf' at the top level."


def _anthropic(seen, model):
    body = seen.body
    if seen.headers.get("x-api-key") == IDENTITY_KEY and "anthropic-workspace-id" not in seen.headers:
        yield "anthropic-workspace-id is required with an identity-linked API key."
    if seen.protocol == "messages" and "max_tokens" not in body:
        yield "max_tokens: Field required"
    if (body.get("thinking") or {}).get("type") == "disabled":
        refused = '"thinking.type.disabled" is not supported for this model. Use'
        if re.match(r"claude-sonnet-5-[5-9]", model):
            yield f'{refused} "thinking.type.between_tools" for the least.'
        if re.match(r"claude-(fable|mythos|opus-5-[5-9])", model):
            yield f'{refused} "thinking.type.adaptive" and "output_config.effort".'
    for name in _combined(seen):
        yield f"{name}: input_schema does not support oneOf, allOf, or anyOf at the top level"


def _zai(seen, model):
    is_off = (seen.body.get("thinking") or {}).get("type") == "disabled"
    is_level = seen.body.get("reasoning_effort", "max") in ("low", "high", "max")
    if model.startswith("glm-5.3") and (is_off or not is_level):
        yield "This model's thinking cannot be disabled; use low, high, or max."
