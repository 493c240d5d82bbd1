"""What a provider's error means for the run: try again, end the session, or stop."""

import json
import math
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any

from armlab.engine.core.arms import Endpoint
from armlab.engine.core.errors import ContextOverflow, FatalError, ProviderError, WrongSetting
from armlab.engine.system import secrets
from armlab.engine.text.strings import one_line

URL_FIX = "Check the base URL: it goes up to and including /v1."

_OVERFLOW = re.compile(
    r"context[_ ](length|size|window|limit)|maximum context|(prompt|input|request) is too long"
    r"|prompt too long|input token count.*exceeds|maximum (prompt|model) length|prompt exceeds max"
    r"|exceeded model token limit|reduce the length of the messages|request_too_large"
)
_QUOTA = re.compile(
    r"insufficient[_ ](quota|balance|credits?|funds)|credit balance|exceeded your current quota"
    r"|billing_(error|hard_limit|not_active)|quota.exceeded|payment required"
    r"|(quota|credits?) (is |has been |are )?(exhausted|spent|depleted)|exhausted.{0,20}quota|out of credits"
    r"|(spend(ing)?|usage) limit|per[- ]?day"
)
_PASSING = re.compile(r"per[- ]?min|retry in \d|try again in [\d.]+m?s\b")
_KEY = re.compile(r"api[_ -]?key.{0,20}(invalid|not valid|expired)|(invalid|incorrect).{0,3}api[_ -]?key")
_NO_MODEL = re.compile(
    r'model_not_found|(unknown|invalid|no such|not a valid) model\b|"model: '
    r"|\bmodels?\b.{0,120}(not found|not exist)|no models loaded"
)
_SETTING = re.compile(
    r"unsupported[_ ](parameter|value)|(unknown|unrecognized) (request )?(parameter|argument|field|name)"
    r"|not support|extra inputs are not permitted|requires --|is deprecated|may only be set to"
)
# An error inside a stream has no status of its own, so its type stands in for one.
_STATUS_OF = {
    "authentication_error": 401,
    "permission_error": 403,
    "rate_limit": 429,
    "invalid_request": 400,
    "invalid_prompt": 400,
}


class Unreachable(ProviderError):
    """No connection could be made. It is fatal once that has lasted `patience_s`."""

    def __init__(self, reason: str, fix: str, patience_s: float) -> None:
        super().__init__(reason, retryable=True)
        self.fix = fix
        self.patience_s = patience_s


class SettingRefused(WrongSetting):
    """The model does not take something that the request asks for, such as a temperature."""


class Reworded(ProviderError):
    """The server refused a field that armlab can word otherwise, and the next request will."""

    def __init__(self, reason: str, *, flag: bool) -> None:
        super().__init__(reason, retryable=True, retry_after=0)
        self.flag = flag  # The arm no longer gets what the set asked for.


def failure(endpoint: Endpoint, status: int | None, body: str, headers: Mapping[str, str]) -> Exception:
    """The exception for an error response, or with no status, for an error inside a stream."""
    body = secrets.redact(body)
    message, code = read_error(body)
    text = body.lower()
    said = f"HTTP {status}" if status else "an error in its reply"
    cause = f"{endpoint.spec} at {endpoint.base_url} answered with {said}"
    cause += f": {message.rstrip('.')}." if message else "."
    status = status or code or next((number for name, number in _STATUS_OF.items() if name in text), 500)

    if status == 403 and re.search("moderation|flagged", text):
        return ProviderError(cause)
    if status == 402 or (_QUOTA.search(text) and _is_spent(status, text, headers)):
        return FatalError(
            cause, "The account's quota or credit is spent: add to it, or wait until it renews."
        )
    if status < 500 and "anthropic-workspace-id" in text:
        return WrongSetting(cause, _workspace_fix(endpoint))
    if status in (401, 403) or _KEY.search(text):
        return FatalError(cause, _key_fix(endpoint))
    if status in (413, 429) and "request too large" in text and _PASSING.search(text):
        # It is larger than all that the account may send in a minute, so no wait helps.
        return ProviderError(f"{cause} Raise the account's limit, or lower `max_tokens` or `max_tool_bytes`.")
    if status == 429:
        return ProviderError(cause, retryable=True, rate_limited=True, retry_after=_retry_after(headers))
    if status == 413 or _OVERFLOW.search(text):
        return ContextOverflow(message or cause)
    if status < 500 and "not support" not in text and _NO_MODEL.search(text):
        return WrongSetting(cause, f"Check that the provider has a model named '{endpoint.name}'.")
    if status == 404 and "no endpoints" in text:  # OpenRouter has the model, but no host that will do.
        wanted = "takes tools" if "tool" in text else "the account's settings allow"
        return SettingRefused(cause, f"Choose a model with an endpoint that {wanted}.")
    if 300 <= status < 400:
        moved = one_line(secrets.redact(headers.get("location", "another address")))
        return WrongSetting(cause, f"It points to {moved}, and armlab follows no redirect. {URL_FIX}")
    if status in (400, 404, 422) and _SETTING.search(text):
        return SettingRefused(cause, _setting_fix(endpoint, text))
    if status in (404, 405, 407, 410, 501):
        return WrongSetting(cause, URL_FIX)
    passing = status >= 500 or status in (408, 409)
    retryable = {"true": True, "false": False}.get(headers.get("x-should-retry", ""), passing)
    return ProviderError(cause, retryable=retryable, retry_after=_retry_after(headers))


def _is_spent(status: int, text: str, headers: Mapping[str, str]) -> bool:
    """Limits that pass in a minute are worded much like a spent quota, and link to the billing page."""
    if "insufficient_quota" in text or "perday" in text:
        return True
    return not _PASSING.search(text) and _retry_after(headers) is None and status != 401


def _key_fix(endpoint: Endpoint) -> str:
    if not endpoint.key_env:
        return "It wants a key: name the key's variable as `key_env` in a [providers] table."
    if secrets.read(endpoint.key_env):
        return f"Check the key in {endpoint.key_env}, and that it may use this model."
    return f"It wants a key: set {endpoint.key_env}."


def _workspace_fix(endpoint: Endpoint) -> str:
    return (
        f"Name the key's workspace in config.toml: under [providers.{endpoint.provider or 'anthropic'}], "
        'write headers = { anthropic-workspace-id = "wrkspc_..." }.'
    )


def _setting_fix(endpoint: Endpoint, text: str) -> str:
    if "responses" in text and endpoint.protocol == "chat":
        return f"Use --model openai-responses/{endpoint.name}."
    return "Change that setting of the arm (`temperature`, `thinking`, `extra` or its tools), or the model."


def read_error(body: str) -> tuple[str, int | None]:
    """An error's message, and the HTTP status that it names, in any of the usual shapes."""
    value: Any
    try:
        value = json.loads(body)
    except (ValueError, RecursionError):
        title = re.search("<title>([^<]*)", body, re.IGNORECASE)
        return one_line(title[1] if title else body, 300), None
    code = None
    while isinstance(value, dict | list) and value:
        if isinstance(value, list):
            value = value[0]
            continue
        if isinstance(value.get("code"), int) and 400 <= value["code"] < 600:
            code = value["code"]
        if isinstance(value.get("metadata"), dict) and (raw := value["metadata"].get("raw")):
            # OpenRouter's own message is only "Provider returned error".
            return read_error(raw if isinstance(raw, str) else json.dumps(raw))[0], code
        value = next((value[key] for key in ("error", "message", "detail") if value.get(key)), None)
    return one_line(value if isinstance(value, str) else body, 300), code


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        value = headers.get(name, "")
        try:
            seconds = float(value) * unit
        except ValueError:
            try:
                seconds = parsedate_to_datetime(value).timestamp() - time.time()
            except (ValueError, OverflowError):
                continue
        if math.isfinite(seconds):
            return max(seconds, 0)
    return None
