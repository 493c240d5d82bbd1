import pytest

from armlab.engine.core.blocks import Badge
from armlab.engine.core.task import Task
from armlab.engine.reports.standings import overall, reservations, standings
from armlab.engine.reports.task_matrix import task_matrix
from armlab.engine.reports.two_runs import compare_runs
from tests.support.reported import by_arm, report_of, store_run

RIGHT, WRONG = {"grade": "correct"}, {"grade": "wrong"}
COST_ONLY = {"cost_only": True, "primary": "total_tokens"}


@pytest.mark.parametrize(
    ("outcome", "options", "badge"),
    [
        (by_arm(WRONG, RIGHT), {}, Badge("better", "good")),
        (by_arm(RIGHT, WRONG), {}, Badge("worse", "bad")),
        (by_arm(RIGHT, RIGHT), {}, Badge("unclear", "open")),
        (by_arm(RIGHT, RIGHT), {"tasks": 40, "spec": {"margin": 10}}, Badge("no worse", "good")),
        (by_arm(WRONG, RIGHT), {"tasks": 3}, Badge("too few tasks", "open")),
        (by_arm({}, {}), {}, Badge("not graded", "none")),
        (by_arm({}, {}), {"primary": "cost_usd"}, Badge("no figures", "none")),
        (by_arm({}, {"total_tokens": 10}), COST_ONLY, Badge("better in total tokens", "good")),
        (by_arm(RIGHT, RIGHT), {"arms": ("baseline",)}, Badge("one arm", "none")),
        (lambda *_: {"status": "pending"}, {}, Badge("no result", "none")),
    ],
)
def test_a_run_has_one_outcome_in_words(store, outcome, options, badge):
    assert overall(report_of(store, outcome, **options)) == badge


def test_a_blocked_comparison_shows_no_effect(store):
    report = report_of(store, by_arm(WRONG, {"grade": {"ruling": "correct", "grader": "bob"}}))
    (standing,) = standings(report)
    assert (standing.badge.text, standing.effect, overall(report).text) == ("blocked", "", "blocked")


def test_a_loss_leads_among_several_arms(store):
    grades = {"baseline": "partial", "up": "correct", "down": "wrong"}
    report = report_of(store, lambda task, arm, _: {"grade": grades[arm]}, arms=tuple(grades))
    assert overall(report) == Badge("1 worse, 1 better", "bad")


def test_a_verdict_says_that_it_is_provisional_and_a_judges(store):
    def outcome(task, arm, repetition):
        ruling = "wrong" if arm == "baseline" else "correct"
        return {"grade": {"ruling": ruling, "judge": True}} if task < 7 else {}

    report = report_of(store, outcome)
    assert overall(report).text == "better so far"
    assert reservations(report) == "provisional: 14 of 16 graded; model-labelled"


def test_tasks_come_worst_loss_first_and_unfinished_last(store):
    ranked = [{"status": "pending"}, {}, {"grade": "partial"}, RIGHT, WRONG, WRONG]
    baseline = [RIGHT, RIGHT, {"grade": "partial"}, WRONG, {"grade": "partial"}, RIGHT]
    report = report_of(store, lambda task, arm, _: (ranked if arm == "ranked" else baseline)[task], tasks=6)
    found = [(each.task.id, each.letter) for each in task_matrix(report)]
    assert found == [("t5", "c"), ("t4", "c"), ("t3", "a"), ("t2", "b"), ("t0", None), ("t1", None)]


def test_using_more_is_the_loss_where_less_is_better(store):
    used = [500, 1500, 4000]
    report = report_of(
        store,
        lambda task, arm, _: {"total_tokens": used[task]} if arm == "ranked" else {},
        tasks=3,
        **COST_ONLY,
    )
    assert [each.task.id for each in task_matrix(report)] == ["t2", "t1", "t0"]


def test_two_runs_list_only_the_tasks_that_were_paired(store):
    runs = [store_run(store, by_arm(RIGHT, RIGHT), tasks=count) for count in (2, 3)]
    matrix = task_matrix(compare_runs(store, *runs))
    assert [each.task.id for each in matrix] == ["t0", "t1"]
    assert [sessions[0].run for sessions in matrix[0].sessions.values()] == runs * 2


def test_a_verdict_on_criteria_is_provisional_until_all_are_ruled_on(store):
    def outcome(task, arm, repetition):
        return {"grade": {"ruling": "correct", "criteria": (arm == "ranked",) if task < 7 else ()}}

    tasks = [Task(id=f"t{n}", prompt=f"Q{n}?", criteria=("A.",)) for n in range(10)]
    report = report_of(store, outcome, tasks=tasks, primary="criteria_met")
    assert "provisional: criteria ruled on for 14 of 20" in report.headline
    assert overall(report).text == "better so far"
