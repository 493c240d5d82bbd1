"""Whether two names mean one model."""

import functools
import re

_FAMILIES = ("haiku", "sonnet", "opus")
_BEDROCK_PREFIX = re.compile(r"^(?:[a-z-]+\.)?anthropic\.")
_VERSION = re.compile(
    r"(?:[-@](?:20\d\d-?\d\d-?\d\d|\d\d-20\d\d|\d\d-\d\d|\d{4}|00\d|latest|preview|v\d:\d)|:[a-z]+|\.gguf|\[1m\])+$"
)


def undated(name: str) -> str:
    """Without its provider or folder, and without a date or a tag such as `:latest`."""
    return _VERSION.sub("", name.lower().rpartition("/")[2])


def _words(name: str) -> list[str]:
    """Gateways write both claude-sonnet-4-5 and claude-4.5-sonnet, so the family goes first."""
    words = re.split(r"[-._:]", _BEDROCK_PREFIX.sub("", undated(name)))
    return sorted(words, key=lambda word: word not in _FAMILIES)


@functools.lru_cache(maxsize=256)
def same_model(asked: str, served: str) -> bool:
    """Claude Code's short names stand for any model of that family."""
    ours, theirs = map(_words, (asked, served))
    return ours == theirs or (len(ours) == 1 and ours[0] in _FAMILIES and ours[0] in theirs)
