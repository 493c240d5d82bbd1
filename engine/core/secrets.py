"""Keys are read through here, so that they can be struck from whatever is stored or shown."""

import os

_SHORTEST = 8  # Striking a placeholder key such as "none" would damage ordinary text.
_known: set[str] = set()


def remember(secret: str) -> None:
    if len(secret) >= _SHORTEST:
        _known.add(secret)


def read(variable: str) -> str | None:
    """The key in an environment variable, or None if it is unset or empty."""
    secret = os.environ.get(variable, "").strip()
    remember(secret)
    return secret or None


def redact(text: str) -> str:
    for secret in tuple(_known):
        text = text.replace(secret, "[key]")
    return text
