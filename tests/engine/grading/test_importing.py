from pathlib import Path

import pytest

from armlab.engine.core.errors import InputError
from armlab.engine.grading.importing import import_grades
from armlab.engine.grading.judge import answers_to_judge
from armlab.engine.store.records import Grade
from tests.support.judging import answered as answered
from tests.support.lab import armlab
from tests.support.reported import by_arm, store_run


def importing(answered, text, encoding="utf-8"):
    store, run = answered
    sessions = store.results(run).sessions
    failed = next(session.id for session in sessions if session.failed)
    path = Path("grades.csv")
    path.write_bytes(
        text.format(*(one.id for one in sessions if one.gradable), failed=failed).encode(encoding)
    )
    return import_grades(store, run, path, "ada")


def standing(answered):
    store, run = answered
    return [(grade.ruling, grade.note) for grade in store.grades.standing(run) if not grade.judge]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ('session,grade,note\n{0},correct,"café, yes"\n{1},partial,\n{2},wrong,\n{3},,\n', "utf-8"),
        (
            "Session;Grade;Note\r\n{0};Correct;café, yes\r\n{1};PARTIAL;\r\n{2};Incorrect;\r\n;;\r\n",
            "utf-8-sig",
        ),
        ("My grades\n\nnote\tscore\tsession id\ncafé, yes\t1\t{0}\n\t0,5\t{1}\n\t0\t{2}\n", "utf-16"),
    ],
)
def test_grades_import_as_people_save_them_and_only_once(answered, text, encoding):
    assert importing(answered, text, encoding).added == 3
    assert standing(answered) == [("correct", "café, yes"), ("partial", ""), ("wrong", "")]
    again = importing(answered, text, encoding)
    assert (again.added, again.unchanged) == (0, 3)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("{1},great", "'great' is no grade"),
        ("{1},2", "'2' is no grade"),
        ("{1},nan", "is no grade"),
        ("nonesuch,wrong", "has no session 'nonesuch'"),
        (",wrong", "names no session"),
        ("{0},wrong", "Line 2 grades this session correct"),
    ],
)
def test_one_bad_row_imports_nothing_and_is_named(answered, row, message):
    with pytest.raises(InputError, match=f"grades.csv:3: .*{message}"):
        importing(answered, f"session,grade\n{{0}},correct\n{row}\n")
    assert standing(answered) == []


def test_a_session_without_an_answer_stays_wrong(answered):
    imported = importing(answered, "session,grade\n{failed},correct\n")
    assert imported.added == 0
    assert "stays wrong" in imported.warnings[0]


def test_an_edited_report_imports_only_the_edits(answered):
    store, run = answered
    for session, ruling in zip(store.results(run).sessions, ("correct", "partial"), strict=False):
        store.grades.add(Grade(session=session.id, grader="a/judge", ruling=ruling, judge=True))
    report = armlab("report", run, "--format", "csv").stdout
    Path("edited.csv").write_text(report.replace(",partial,", ",wrong,"))
    assert armlab("grade", run, "--import", "edited.csv").exit_code == 0
    first, second = store.results(run).sessions[:2]
    assert (first.graded_by, second.graded_by, second.grade, second.blind) == (
        "a/judge",
        "tester",
        "wrong",
        False,
    )


def test_an_old_export_undoes_no_later_grade(answered):
    store, run = answered
    first, second, third = [one.id for one in store.results(run).sessions if one.gradable][:3]
    store.grades.add(
        *(Grade(session=id, grader="a/judge", ruling="correct", judge=True) for id in (first, second)),
        Grade(session=third, grader="ada", ruling="correct"),
    )
    armlab("report", run, "--out", "old.csv")
    store.grades.add(
        *(Grade(session=id, grader="ada", ruling="wrong") for id in (first, third)),
        Grade(session=second, grader="b/judge", ruling="wrong", judge=True),
    )
    assert import_grades(store, run, Path("old.csv"), "ada").added == 0
    assert [store.sessions.get(id).grade for id in (first, second, third)] == ["wrong"] * 3


def test_a_cost_only_run_takes_no_grades_that_its_report_would_hide(answered):
    store, _ = answered
    run = store_run(store, by_arm({}, {}), cost_only=True)
    with pytest.raises(InputError, match="cost only"):
        import_grades(store, run, Path("grades.csv"), "ada")
    with pytest.raises(InputError, match="cost only"):
        answers_to_judge(store.results(run))


def test_an_export_edited_back_to_an_earlier_grade_is_an_edit(answered):
    store, run = answered
    id = next(one.id for one in store.results(run).sessions if one.gradable)
    store.grades.add(*(Grade(session=id, grader="ada", ruling=ruling) for ruling in ("correct", "partial")))
    report = armlab("report", run, "--format", "csv").stdout
    Path("edited.csv").write_text(report.replace(",partial,", ",correct,"))
    assert import_grades(store, run, Path("edited.csv"), "ada").added == 1
    assert store.sessions.get(id).grade == "correct"
