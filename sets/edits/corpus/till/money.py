"""Amounts are whole cents, never floats."""

import re

from till.errors import TillError


def parse(text):
    """The text "12.50" is 1250."""
    found = re.fullmatch(r"(\d+)(?:\.(\d{1,2}))?", text.strip())
    if not found:
        raise TillError(f"{text!r} is not an amount")
    return int(found[1]) * 100 + int(found[2] or 0)


def show(cents):
    """1250 is shown as 12.50."""
    return f"{cents // 100}.{cents % 100:02d}"


def percent_of(cents, percent):
    """Half a cent is rounded up, as on every bill that the shop has printed."""
    return (cents * percent + 50) // 100
