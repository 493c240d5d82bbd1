"""Whether two names mean one model."""

import functools
import re

_FAMILIES = ("haiku", "sonnet", "opus")
_VERSION = re.compile(
    r"(?:[-@](?:20\d\d-?\d\d-?\d\d|\d\d-20\d\d|\d\d-\d\d|\d{4}|00\d|latest|preview|v\d:\d)|:[a-z]+|\.gguf|\[1m\])+$"
)


def undated(name: str) -> str:
    """Without its provider or folder, and without a date or a tag such as `:latest`."""
    return _VERSION.sub("", name.lower().rpartition("/")[2])


@functools.lru_cache(maxsize=256)
def same_model(asked: str, served: str) -> bool:
    """Claude Code's short names stand for any model of that family."""
    ours, theirs = (re.split(r"[-._:]", undated(name)) for name in (asked, served))
    return ours == theirs or (len(ours) == 1 and ours[0] in _FAMILIES and ours[0] in theirs)
