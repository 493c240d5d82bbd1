"""One row for each session. An unknown figure is an empty cell, and every row carries the caveats."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence

from armlab.engine.analysis.figures import GRADE, grouped
from armlab.engine.reports.report import Report
from armlab.engine.store.records import Grade
from armlab.engine.text.strings import printable

_BEFORE = (
    *("run", "session", "task", "category", "arm", "repetition", "attempt", "status", "counted"),
    *("grade", "score", "graded_by", "blind", "estimated"),
)
_AFTER = ("flags", "reason", "answer", "labels", "alerts", "limits", "reused_from")
_RULINGS = ("criteria", "marks", "remarks")
_FORMULA_STARTS = tuple("=+-@＝＋－＠")


def write(report: Report) -> Iterator[str]:
    sessions = (session for results in report.runs for session in results.sessions)
    measured = {name for session in sessions for name in session.metrics}
    compared = [metric.name for metric in report.metrics if metric.name != GRADE]
    metrics = [*compared, *sorted(measured.difference(compared), key=lambda name: ("." in name, name))]
    counting = {session for side in report.sides for session in side.ids}
    limits = report.results.manifest.spec.limits
    caveats = [" ".join(lines) for lines in (report.labels, report.alerts, limits)]
    yield _row((*_BEFORE, *metrics, *_AFTER, *_RULINGS))
    for results in report.runs:
        noted = grouped(results.noted, lambda grade: grade.session)
        for s in results.sessions:
            category = results.manifest.task_by_id[s.task].category
            counted = s.id in counting
            yield _row(
                (
                    *(s.run, s.id, s.task, category, s.arm, s.repetition, s.attempt, s.status, counted),
                    *(s.grade, s.value(GRADE), s.graded_by, s.blind, s.estimated),
                    *(s.metrics.get(name) for name in metrics),
                    *("; ".join(s.flags), s.reason, results.answer(s), *caveats, s.reused_from),
                    *_rulings(results.ticked.get(s.id), noted.get(s.id, [])),
                )
            )


def _rulings(ticked: Grade | None, noted: Sequence[Grade]) -> tuple[str, str, str]:
    """The notes are `remarks`, since importing this file reads a column `note` as a new one."""
    return (
        "; ".join("met" if met else "not met" for met in ticked.criteria) if ticked else "",
        "; ".join(dict.fromkeys(mark for grade in noted for mark in grade.marks)),
        "; ".join(grade.note for grade in noted if grade.note),
    )


def _row(values: Iterable[object]) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="\n").writerow(map(_cell, values))
    return line.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        return value
    text = printable(value)
    # A leading apostrophe makes a spreadsheet show the text, and not run it as a formula.
    return "'" + text if text.startswith("\t") or text.lstrip().startswith(_FORMULA_STARTS) else text
