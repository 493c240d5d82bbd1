"""`armlab show`: every arm's transcript of one task."""

import textwrap
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from armlab.engine.core import events as ev
from armlab.engine.core.errors import InputError, StoreError
from armlab.engine.core.metrics import format_figure
from armlab.engine.core.transcript import Call, Entry, Said, Transcript
from armlab.engine.grading.graders import grader_name
from armlab.engine.reports.report import session_data
from armlab.engine.store.records import SessionRecord
from armlab.engine.store.store import Store
from armlab.engine.text.strings import suggest

_RESULT_LINES = 20


class OneTask:
    """Making one records that the user has seen its arms, so their later grades of it are not blind."""

    def __init__(self, store: Store, run: str, task: str) -> None:
        self._store = store
        self._results = results = store.results(run, answers=False)
        tasks, arms = results.manifest.task_by_id, list(results.manifest.arms)
        if task not in tasks:
            raise InputError(f"Run {run} has no task '{task}'.", suggest(task, tasks))
        self._task = tasks[task]
        own = (session for session in results.sessions if session.task == task)
        self._sessions = sorted(own, key=lambda session: (arms.index(session.arm), session.repetition))
        started = [session.id for session in self._sessions if session.started_at]
        with suppress(StoreError):  # A store that cannot be written takes no grade either.
            store.grades.expose(started, grader_name(), "opened")

    def _events(self, session: SessionRecord) -> list[ev.Event]:
        return [stored.event for stored in self._store.events.of_session(session.id)]

    def data(self) -> dict[str, Any]:
        sessions = [session_data(self._results, s) | {"events": self._events(s)} for s in self._sessions]
        return {"run": self._results.run.id, "task": self._task, "sessions": sessions}

    def text(self) -> str:
        task = self._task
        parts = [_part(f"Task {task.id} {task.title}".strip(), task.prompt)]
        if task.reference:
            parts.append(_part("Expected", task.reference))
        if task.fix:
            parts.append(_part("The real fix", task.fix))
        for session in self._sessions:
            parts.append(f"\n== {_heading(session)}")
            for entry in Transcript(self._events(session)).entries:
                parts += _entry(entry, self._results.answer(session))
        return "\n".join(parts)


def _heading(session: SessionRecord) -> str:
    facts = [f"{session.arm} #{session.repetition}", session.status]
    if session.grade:
        facts.append(f"{session.grade} (by {session.graded_by})")
    mark = "~" if session.estimated else ""
    if (tokens := session.metrics.get("total_tokens")) is not None:
        facts.append(f"{mark}{tokens:,.0f} tokens")
    if (cost := session.metrics.get("cost_usd")) is not None:
        facts.append(mark + format_figure(cost, "usd"))
    if (seconds := session.metrics.get("wall_s")) is not None:
        facts.append(format_figure(seconds, "seconds"))
    if session.reused_from:
        facts.append(f"reused from {session.reused_from}")
    return " · ".join(facts)


def _part(title: str, text: str) -> str:
    """Indented, so that nothing a model or a tool wrote can pass for a heading."""
    body = textwrap.indent(text.strip("\n"), "    ")
    return f"{' '.join(title.split())}\n{body}".rstrip()


def _clipped(text: str) -> str:
    lines = text.split("\n")
    if len(lines) <= _RESULT_LINES + 1:
        return text
    return "\n".join(
        [*lines[:_RESULT_LINES], f"… {len(lines) - _RESULT_LINES:,} more lines: see --format json"]
    )


def _entry(entry: Entry, answer: str) -> Iterator[str]:
    match entry:
        case ev.Prompted():
            if entry.system:
                yield _part("System", _clipped(entry.system))
            if entry.tools:
                yield _part("Tools", ", ".join(tool.name for tool in entry.tools))
            yield _part(f"Prompt {entry.step}", entry.prompt)
        case Said() if not entry.void and entry.text.strip() != answer.strip():
            yield _part("Reasoning" if entry.kind == "reasoning" else "Said", entry.text)
        case Call():
            yield _part(f"Call {entry.call.name}", entry.call.arguments)
            if entry.result:
                outcome = "Result" if entry.result.outcome == "ok" else f"Result ({entry.result.outcome})"
                yield _part(outcome, _clipped(entry.result.text))
        case ev.Retrieved():
            places = (f"{p.path}:{p.start}-{p.end}" if p.start else p.path or p.text for p in entry.pieces)
            yield _part(f"Retrieved ({entry.stage})", _clipped("\n".join(places)))
        case ev.Retried():
            yield _part("Retried", entry.reason)
        case ev.Note():
            yield _part(f"Note ({entry.kind})", _clipped(entry.text))
        case ev.Changed():
            yield _part("Patch", entry.patch or "It changed nothing.")
        case ev.Evaluated():
            details = (
                f"{'pass' if each.passed else 'fail'}  {each.name} {each.remark}" for each in entry.details
            )
            title = "Graded by code" if entry.ruling else "Not graded"
            yield _part(f"{title}: {entry.summary}", "\n".join(details))
        case ev.Ended():
            yield _part("Answer" if entry.answer else f"Ended: {entry.status}", entry.answer or entry.reason)
