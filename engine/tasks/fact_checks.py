"""Fact checks: patterns that a good answer should match. They screen, and never become a grade."""

import regex

from armlab.engine.core.task import Task

_SECONDS = 1.0


def _search(pattern: str, answer: str) -> regex.Match[str] | None:
    return regex.search(pattern, answer, regex.IGNORECASE, timeout=_SECONDS)


def matched_text(pattern: str, answer: str) -> str:
    """What a pattern first matches. Empty if that is nothing, or it ran away."""
    try:
        found = _search(pattern, answer)
    except (TimeoutError, regex.error):
        return ""
    return found[0].strip() if found else ""


def _found(pattern: str, answer: str) -> bool | None:
    try:
        return bool(_search(pattern, answer))
    except (TimeoutError, regex.error):
        return None


def check_facts(task: Task, answer: str) -> dict[str, bool | None]:
    """Whether each pattern is found, ignoring case. None where a pattern ran away."""
    return {pattern: _found(pattern, answer) for pattern in task.fact_checks}


def fact_score(task: Task, answer: str) -> float | None:
    found = list(check_facts(task, answer).values())
    return found.count(True) / len(found) if found and None not in found else None
