"""The report's part on hidden tests, and the check that they could run."""

from collections.abc import Iterator, Sequence
from statistics import fmean

from armlab.engine.analysis.checks.evidence import Evidence
from armlab.engine.analysis.figures import GRADE, counted_sessions, grouped, ids, mean, some_names
from armlab.engine.core.blocks import Cell, Table
from armlab.engine.core.checks import Check
from armlab.engine.core.events import Evaluated
from armlab.engine.core.metrics import format_figure
from armlab.engine.hidden_tests.grading import TEST_EDITS, TESTS_PASSED, TESTS_REQUIRED
from armlab.engine.kinds.base import Section
from armlab.engine.store.records import (
    GRADING_FAILED,
    GRADING_SECONDS,
    REGRADED_NOTE,
    Results,
    SessionRecord,
    last_graded_under,
)
from armlab.engine.text.strings import one_line, plural

LINES_CHANGED = "lines_changed"


def _could_not_be_tested(session: SessionRecord) -> bool:
    return bool(session.metrics.get(GRADING_FAILED)) and session.grade is None


def broken_environment(evidence: Evidence) -> Iterator[Check]:
    sessions = [session for side in evidence.sides for session in side.sessions]
    for run, broken in grouped(filter(_could_not_be_tested, sessions), lambda session: session.run).items():
        events = (stored.event for stored in reversed(evidence.store.events.of_session(broken[0].id)))
        cause = next((event.summary for event in events if isinstance(event, Evaluated)), "")
        tasks = list(dict.fromkeys(session.task for session in broken))
        yield Check(
            "broken-environment",
            None,
            "blocking",
            f"The tests' environment is broken, so {plural(len(broken), 'session')} on "
            f"{'task' if len(tasks) == 1 else 'tasks'} {some_names(tasks, 3)} got no grade. "
            f"{one_line(cause, 500)} Mend it, then: armlab regrade {run} "
            "(with --set SET if you changed [edit])",
            (GRADE,),
        )


def _count(sessions: Sequence[SessionRecord]) -> Cell:
    return Cell(f"{len(sessions):,}", ids(sessions))


def _row(arm: str, sessions: Sequence[SessionRecord]) -> tuple[Cell | str, ...]:
    tested = [session for session in sessions if session.grade and session.metrics.get(TESTS_REQUIRED)]
    shares = [(s.metrics[TESTS_PASSED] or 0) / (s.metrics[TESTS_REQUIRED] or 1) for s in tested]
    solved = [session for session in sessions if session.grade == "correct"]
    graded = [session for session in sessions if session.grade]
    lines, seconds = mean(sessions, LINES_CHANGED), mean(sessions, GRADING_SECONDS)
    return (
        arm,
        Cell(f"{len(solved):,} of {len(graded):,}" if graded else "–", ids(graded)),
        Cell(f"{fmean(shares):.0%}" if shares else "–", ids(tested)),
        _count([session for session in sessions if session.patch == ""]),
        _count([session for session in sessions if session.metrics.get(TEST_EDITS)]),
        "–" if lines is None else f"{lines:,.1f}",
        "–" if seconds is None else format_figure(seconds, "seconds"),
    )


def _labels(results: Results, sessions: Sequence[SessionRecord]) -> Iterator[str]:
    overruled = 0
    for session in sessions:
        if session.grade and (required := session.metrics.get(TESTS_REQUIRED)):
            overruled += session.grade != (
                "correct" if session.metrics[TESTS_PASSED] == required else "wrong"
            )
    if overruled:
        yield f"A person overruled the tests on {plural(overruled, 'patch', 'patches')}."
    if regradings := results.notes.get(REGRADED_NOTE):
        changed = plural(sum(each["changed"] for each in regradings), "ruling")
        same = last_graded_under(results.manifest, results.notes) == results.manifest.spec.settings
        how = "" if same else ", under other [edit] keys"
        yield f"The patches were tested again{how}; {changed} changed."


def _alerts(results: Results, sessions: Sequence[SessionRecord]) -> Iterator[str]:
    graded = grouped((session for session in sessions if session.grade), lambda session: session.task)
    doubtful = [
        task
        for task, own in graded.items()
        if not results.manifest.task_by_id[task].fix and all(session.grade == "wrong" for session in own)
    ]
    if doubtful:
        yield (
            f"No session solved {some_names(doubtful, 5)}, and with no real fix nothing shows that the tests "
            "can pass. Read their output."
        )


def edit_section(results: Results) -> Section:
    arms = counted_sessions(results)
    sessions = [session for own in arms.values() for session in own]
    if not sessions or results.manifest.cost_only:
        return Section()
    table = Table(
        "Hidden tests",
        ("", "solved", "tests passed", "no change", "edited tests", "lines changed", "grading"),
        tuple(_row(arm, own) for arm, own in arms.items()),
        note="Edits to tests and their settings are undone before grading, which is in no session's time. "
        "The last two columns are means.",
    )
    edited = {arm: [s.id for s in own if s.metrics.get(TEST_EDITS)] for arm, own in arms.items()}
    return Section(
        alerts=tuple(_alerts(results, sessions)),
        labels=tuple(_labels(results, sessions)),
        blocks=(table,),
        data={"edited_tests": edited},
    )
