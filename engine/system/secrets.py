"""Keys are read through here, so that they can be struck from whatever is stored or shown."""

import os

_SHORTEST = 8  # Striking a placeholder key such as "none" would damage ordinary text.
_known: set[str] = set()


def remember(secret: str) -> None:
    if len(secret) >= _SHORTEST:
        _known.add(secret)


def read(variable: str | None) -> str | None:
    """The key in an environment variable, or None if it is unset or empty."""
    secret = os.environ.get(variable or "", "").strip()
    remember(secret)
    return secret or None


def unfinished(text: str) -> int:
    """How many characters at the end of streamed text may be the start of a key."""
    longest = 0
    for secret in tuple(_known):
        tail = text[-len(secret) + 1 :]
        start = tail.find(secret[0])
        while start >= 0 and not secret.startswith(tail[start:]):
            start = tail.find(secret[0], start + 1)
        longest = max(longest, len(tail) - start if start >= 0 else 0)
    return longest


def redact(text: str) -> str:
    for secret in tuple(_known):
        text = text.replace(secret, "[key]")
    return text
