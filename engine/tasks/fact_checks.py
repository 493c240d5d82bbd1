"""Fact checks: patterns that a good answer should match. They screen, and never become a grade."""

import regex

from armlab.engine.core.task import Task

_SECONDS = 1.0


def _found(pattern: str, answer: str) -> bool | None:
    try:
        return bool(regex.search(pattern, answer, regex.IGNORECASE, timeout=_SECONDS))
    except (TimeoutError, regex.error):
        return None


def check_facts(task: Task, answer: str) -> dict[str, bool | None]:
    """Whether each pattern is found, ignoring case. None where a pattern ran away."""
    return {pattern: _found(pattern, answer) for pattern in task.fact_checks}


def fact_score(task: Task, answer: str) -> float | None:
    found = list(check_facts(task, answer).values())
    return found.count(True) / len(found) if found and None not in found else None
