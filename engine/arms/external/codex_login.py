"""A subscriber's login, lent to sessions that must never renew it.

A refresh token works once. A session that used it would take the new one with it, and log the user out.
"""

import base64
import json
import re
import time
from datetime import datetime
from typing import Any

from armlab.engine.core.errors import InputError
from armlab.engine.system import secrets

AUTH_FILE = "CODEX_AUTH_JSON"  # armlab's own: what a subscriber's ~/.codex/auth.json holds
EXPORT = f'`export {AUTH_FILE}="$(cat ~/.codex/auth.json)"`'
_MARGIN_S = 15 * 60  # Codex renews five minutes early, and the session has yet to run.
_UNDATED_S = 8 * 86400  # how long Codex keeps a token that does not say when it expires


def _expiry(auth: dict[str, Any]) -> float | None:
    try:
        claims = auth["tokens"]["access_token"].split(".")[1]
        return float(json.loads(base64.urlsafe_b64decode(claims + "=="))["exp"])
    except (ValueError, LookupError, TypeError):
        renewed = auth.get("last_refresh")
        return datetime.fromisoformat(renewed).timestamp() + _UNDATED_S if renewed else None


def lent(written: str) -> str:
    """The file without its refresh token. Raises InputError if Codex would want that."""
    for token in re.findall(r'"([^"\s]{24,})"', written):
        secrets.remember(token)
    try:
        auth = json.loads(written)
        if not auth.get("tokens"):  # an API key, which is never renewed
            return written
        expiry = _expiry(auth)
        auth["tokens"]["refresh_token"] = ""
    except (ValueError, TypeError, AttributeError):
        raise InputError(f"{AUTH_FILE} does not hold Codex's auth.json.", f"Run {EXPORT}.") from None
    if expiry is not None and expiry - time.time() < _MARGIN_S:
        state = "has expired" if expiry < time.time() else "is about to expire"
        raise InputError(
            f"The login in {AUTH_FILE} {state}, and a session that renewed it would log you out of Codex.",
            f"Run `codex login`, and then {EXPORT} again.",
        )
    return json.dumps(auth)
