"""Keys are read through here, so that they can be struck from whatever is stored or shown."""

import json
import os
from urllib.parse import quote

from armlab.engine.text.tokens import count_tokens

_SHORTEST = 8  # Anything shorter turns up in ordinary text by chance.
_known: dict[str, str] = {}  # each spelling of a key, and the key
_exempt: set[str] = set()


def is_ordinary_word(value: str) -> bool:
    """Such as "postgres" or "placeholder". The tokenizer's vocabulary serves as the dictionary."""
    return value.isalpha() and len(value) < 20 and count_tokens(f" {value.lower()}") == 1


def remember(secret: str) -> None:
    if len(secret) < _SHORTEST or secret in _known or secret in _exempt or is_ordinary_word(secret):
        return
    in_json = json.dumps(secret, ensure_ascii=False)[1:-1]
    in_url = quote(secret, safe="", errors="replace")
    _known.update(dict.fromkeys((secret, in_json, in_url), secret))


def exempt(value: str) -> None:
    """It was given as a key, but is also a name of the user's, which must stay as it is."""
    _exempt.add(value)
    for spelling, secret in tuple(_known.items()):
        if secret == value:
            del _known[spelling]


def spellings() -> list[str]:
    """All that is struck. The longest is first, since one key may hold another."""
    return sorted(_known, key=len, reverse=True)


def read(variable: str | None) -> str | None:
    """The key in an environment variable, or None if it is unset or empty."""
    secret = os.environ.get(variable or "", "").strip()
    remember(secret)
    return secret or None


def unfinished(text: str) -> int:
    """How many characters at the end of streamed text may be the start of a key."""
    longest = 0
    for secret in spellings():
        tail = text[-len(secret) + 1 :]
        start = tail.find(secret[0])
        while start >= 0 and not secret.startswith(tail[start:]):
            start = tail.find(secret[0], start + 1)
        longest = max(longest, len(tail) - start if start >= 0 else 0)
    return longest


def holds_key(text: str) -> bool:
    return any(secret in text for secret in spellings())


def redact(text: str) -> str:
    for secret in spellings():
        text = text.replace(secret, "[key]")
    return text
