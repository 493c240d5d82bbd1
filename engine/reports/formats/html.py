"""One self-contained page, with plots and transcripts. It runs no script and loads nothing."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from pathlib import Path

import jinja2
from markupsafe import Markup
from msgspec.structs import replace

from armlab.engine.analysis.figures import GRADE, figure, grouped
from armlab.engine.analysis.task_classes import NAMES
from armlab.engine.core.blocks import Block, Cell, Curves, Heading, Listing, Paragraph
from armlab.engine.core.transcript import Entry, Transcript
from armlab.engine.reports.formats import plots
from armlab.engine.reports.formats.rendered_answers import rendered
from armlab.engine.reports.report import Report
from armlab.engine.reports.standings import standings
from armlab.engine.reports.task_matrix import TaskResult, task_matrix
from armlab.engine.store.records import Grade, SessionRecord
from armlab.engine.store.store import Store
from armlab.engine.text.diffs import diff_lines, diff_summary
from armlab.engine.text.strings import one_line, printable

_MOST_TEXT = 20_000  # characters of one message or tool result
_MOST_TRANSCRIPTS = 50_000_000  # characters in all, past which a browser struggles
_SUMMARY = ("total_tokens", "cost_usd", "wall_s", "tool_calls")


@dataclass(frozen=True)
class _Shown:
    session: SessionRecord
    name: str
    figures: str
    grades: list[Grade]
    entries: list[Entry] | None  # None when the page has no more room


def write(report: Report, store: Store) -> Iterator[str]:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        finalize=_as_text,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    transcripts = _Transcripts(report, store)
    environment.filters.update(kind=lambda value: type(value).__name__, clip=transcripts.clip, line=one_line)
    environment.filters.update(diff_lines=diff_lines, diff_summary=diff_summary, rendered=rendered)
    environment.globals.update(plots=plots, curve_points=_curve_points, link=transcripts.link)
    return environment.get_template("report.html").generate(
        report=report,
        standings=standings(report),
        parts=dict(_parts(report.blocks)),
        tasks=transcripts.tasks,
        repetitions=transcripts.repetitions,
        classes=NAMES,
    )


def _parts(blocks: Sequence[Block]) -> Iterator[tuple[int, str]]:
    """The place and title of each block that the contents list."""
    for at, block in enumerate(blocks):
        if isinstance(block, Heading):
            yield at, block.text
        elif not isinstance(block, Paragraph | Listing) and block.title:
            yield at, block.title


def _as_text(value: object) -> object:
    """The file may be sent to a terminal too. Escaping for HTML comes after this."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _curve_points(curves: Curves) -> dict[str, list[tuple[float, float]]]:
    """Each series' points from 0 to 1 in both directions."""
    xs = [math.log(max(x, 1e-9)) if curves.log_x else x for x in curves.xs]
    start, span = min(xs, default=0), max(xs, default=0) - min(xs, default=0) or 1
    return {
        name: [((x - start) / span, y / plots.top(curves)) for x, y in zip(xs, ys, strict=True)]
        for name, ys in curves.series.items()
    }


def _has_started(session: SessionRecord) -> bool:
    return session.status not in ("pending", "skipped")


class _Transcripts:
    """Reads each session's events only when the page reaches it."""

    def __init__(self, report: Report, store: Store) -> None:
        self._report = report
        self._store = store
        self._room = _MOST_TRANSCRIPTS
        self.tasks = [
            result
            for result in task_matrix(report)
            if any(map(_has_started, chain(*result.sessions.values())))
        ]
        self._sessions = {s.id: s for results in report.runs for s in results.sessions}
        self._names = {(side.run, side.arm): side.name for side in report.sides}
        self._metrics = [metric for metric in report.metrics if metric.name in _SUMMARY] or [
            metric for metric in report.metrics[:3] if metric.name != GRADE
        ]
        grades = (grade for results in report.runs for grade in store.grades.standing(results.run.id))
        self._grades = grouped(grades, lambda grade: grade.session)

    def clip(self, text: str) -> str:
        self._room -= min(len(text), _MOST_TEXT) + 100
        if len(text) <= _MOST_TEXT:
            return text
        return f"{text[:_MOST_TEXT]}\n… {len(text) - _MOST_TEXT:,} more characters, which the lab can show"

    def link(self, cell: Cell | str) -> str | None:
        """The session that a figure leads to, when it rests on one task alone."""
        if isinstance(cell, str) or not cell.sessions:
            return None
        behind = (self._sessions.get(session) for session in cell.sessions)
        first = next(behind)
        return first.id if first and all(s and s.task == first.task for s in behind) else None

    def repetitions(self, result: TaskResult) -> Iterator[Iterator[_Shown]]:
        """For each, the arms' sessions, which stand side by side."""
        for sessions in zip_longest(*result.sessions.values()):
            if started := [session for session in sessions if session and _has_started(session)]:
                yield map(self._shown, started)

    def _shown(self, session: SessionRecord) -> _Shown:
        entries = None
        if self._room > 0:
            entries = Transcript(stored.event for stored in self._store.events.of_session(session.id)).entries
        figures = " · ".join(
            f"{metric.label} {figure(session.value(metric.name), metric, [session])}"
            for metric in self._metrics
            if session.value(metric.name) is not None
        )
        name = self._names.get((session.run, session.arm), session.arm)
        if session.answer_left_out:
            session = replace(session, answer=self._store.sessions.answer(session.id))
        return _Shown(session, name, figures, self._grades.get(session.id, []), entries)
