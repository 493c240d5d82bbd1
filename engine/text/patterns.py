"""Compiling regular expressions that a user or a model wrote."""

import re

import regex

MOST_REPEATS = 100_000

_COUNT = re.compile(r"\\.|(?P<group>[)\s]?)\{(?P<count>\d{1,18})\d*[,}]", re.DOTALL)


def _repeats(pattern: str) -> int:
    """No fewer than the compiler unrolls. Counts side by side add up; a group's multiplies those in it."""
    total = 0
    for found in _COUNT.finditer(pattern):
        if found["count"] and total <= MOST_REPEATS:
            count = max(int(found["count"]), 1)
            total = max(total, 1) * count if found["group"] else total + count
    return total


def compile_pattern(pattern: str, flags: int = 0) -> regex.Pattern[str]:
    """Raises ValueError with the reason, also for counted repeats that would fill the memory."""
    if _repeats(pattern) > MOST_REPEATS:
        raise ValueError(f"it is over the limit of {MOST_REPEATS:,} counted repeats")
    try:
        return regex.compile(pattern, flags)
    except (regex.error, KeyError, OverflowError, RecursionError) as error:
        raise ValueError(str(error)) from None
