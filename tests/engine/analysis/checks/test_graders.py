"""Arms that were not graded alike."""

import pytest

from armlab.engine.core.task import Task
from armlab.engine.reports.build import build_report
from armlab.engine.reports.gate import check_gate
from armlab.engine.reports.render import render
from armlab.engine.reports.two_runs import compare_runs
from armlab.engine.store.records import Grade
from tests.support.reported import by_arm, comparison, report_of, store_run


def ruled(grader, ruling="correct", judge=False):
    return {"grade": {"ruling": ruling, "grader": grader, "judge": judge}}


def regrade(store, run, ruling, tasks=99, **grader):
    chosen = [session for session in store.sessions.of_run(run) if int(session.task[1:]) < tasks]
    store.grades.add(*(Grade(session=session.id, ruling=ruling(session), **grader) for session in chosen))
    return build_report(store, run)


def failed(report):
    return [(check.id, check.level) for check in report.checks]


@pytest.mark.parametrize("first", [ruled("ann", "partial"), ruled("openai/j", "partial", judge=True)])
def test_a_grader_for_each_arm_blocks_grades_alone(store, first):
    outcome = by_arm(first, ruled("bo") | {"total_tokens": 500})
    report = report_of(store, outcome, tasks=6, spec={"margin": 60})
    assert failed(report) == [("different-graders", "blocking")]
    assert (comparison(report, "grade").verdict, comparison(report, "grade").effect) == ("unclear", 0.5)
    assert comparison(report, "total_tokens").verdict == "better"
    assert "no worse" not in report.headline
    assert check_gate(report, "grade").status == "not_evaluated"


def test_graders_who_mostly_took_an_arm_each_block_and_those_who_shared_the_queue_do_not(store):
    def mostly(task, arm, repetition):
        return ruled("ann" if (arm == "baseline") == (task > 1) else "bo")

    def shared(task, arm, repetition):
        return ruled("ann" if (arm == "baseline") == (task > 7) else "bo")

    assert failed(report_of(store, mostly, tasks=20)) == [("different-graders", "blocking")]
    assert failed(report_of(store, shared, tasks=20)) == []


def test_one_answer_across_the_divide_does_not_hide_it_in_a_small_run(store):
    def outcome(task, arm, repetition):
        return ruled("ann", "wrong") if arm == "baseline" or task == 1 else ruled("bo")

    assert failed(report_of(store, outcome, tasks=7)) == [("different-graders", "blocking")]


def test_two_runs_with_a_grader_each_are_blocked(store):
    runs = [store_run(store, by_arm(ruled(name), ruled(name)), arms=("ranked",)) for name in ("ann", "bo")]
    assert failed(compare_runs(store, *runs)) == [("different-graders", "blocking")]


def test_a_spot_check_that_shows_a_lenient_judge_blocks_until_people_have_graded_all(store):
    long = ruled("j", judge=True) | {"answer": "word " * 100}
    run = store_run(store, by_arm(ruled("j", "wrong", judge=True), long), tasks=20)

    def truth(session):
        return "correct" if (session.task, session.arm) == ("t0", "ranked") else "wrong"

    report = regrade(store, run, truth, tasks=4, grader="ann")
    assert failed(report) == [("lenient-judge", "blocking")]
    assert "0.75 more lenient to ranked than to baseline" in report.alerts[0]
    assert report.data["answer_length"] == {"baseline": 10, "ranked": 500}
    assert "answer length" in render(report, "text", store)
    assert failed(regrade(store, run, truth, grader="ann")) == []


def test_a_judge_that_is_lenient_to_both_arms_raises_nothing(store):
    run = store_run(store, by_arm(ruled("j", judge=True), ruled("j", judge=True)), tasks=20)
    assert failed(regrade(store, run, lambda session: "wrong", tasks=8, grader="ann")) == []


def test_a_second_judge_that_overturns_the_first_is_shown_beside_it(store):
    run = store_run(store, by_arm(ruled("first", judge=True), ruled("first", "wrong", judge=True)))
    report = regrade(store, run, lambda session: "correct", grader="second", judge=True)
    assert failed(report) == [("judges-disagree", "warning")]
    both = "first gives baseline 1.00, ranked 0.00; second gives baseline 1.00, ranked 1.00."
    assert any(both in label for label in report.labels)


def test_criteria_that_different_graders_ticked_get_no_verdict_though_one_gave_every_grade(store):
    tasks = [Task(id=f"t{n}", prompt=f"Q{n}?", criteria=("A.",)) for n in range(8)]
    ticked = {"grade": {"ruling": "wrong", "criteria": (False,)}}
    run = store_run(store, by_arm(ticked, {"grade": "wrong"}), tasks=tasks)
    for session in store.sessions.of_run(run):
        if session.arm == "ranked":
            store.grades.add(
                Grade(session=session.id, grader="j", ruling="correct", judge=True, criteria=(True,))
            )
    report = build_report(store, run)
    assert [(check.id, check.metrics) for check in report.checks] == [
        ("different-graders", ("criteria_met",))
    ]
    assert comparison(report, "criteria_met").verdict == "unclear"
