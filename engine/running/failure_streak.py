"""Telling a provider that is down from one that refuses some of the tasks."""

from collections.abc import Collection

from armlab.engine.store.records import SessionRecord

_SESSIONS = 3  # in a row


class FailureStreak:
    def __init__(self, failed_before: Collection[str]) -> None:
        """Tasks that failed before a resume say nothing new, and must not keep the others from their turn."""
        self._failed_before = failed_before
        self._tasks: list[str] = []
        self._has_answered = False

    def add(self, session: SessionRecord) -> str:
        """Why the run should stop, if it should."""
        if session.has_result:
            self._tasks, self._has_answered = [], True
        if session.status != "provider_error" or session.task in self._failed_before:
            return ""
        self._tasks.append(session.task)
        if len(self._tasks) < _SESSIONS or len(set(self._tasks)) < (_SESSIONS if self._has_answered else 2):
            return ""
        return f"{len(self._tasks)} sessions in a row failed: {session.reason}"
