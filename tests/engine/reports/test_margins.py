"""Cheaper, and no worse? The headline's worst case, the margin and the gate."""

import json
import re

import pytest

import armlab as api
from armlab.engine.reports.build import build_report
from armlab.engine.reports.gate import check_gate
from armlab.engine.store.store import Store
from tests.support.lab import armlab
from tests.support.reported import by_arm, comparison, report_of, store_run

RIGHT, WRONG = {"grade": "correct"}, {"grade": "wrong"}
EQUAL = by_arm(RIGHT, RIGHT)
THREE = ("baseline", "ranked", "other")


def hurting(count, arm="ranked"):
    return lambda task, name, repetition: WRONG if name == arm and task < count else RIGHT


def test_the_headline_gives_the_fall_and_the_worst_case(store):
    def outcome(task, arm, repetition):
        return hurting(5)(task, arm, repetition) | {"total_tokens": 1000 if arm == "baseline" else 613 + task}

    report = report_of(store, outcome, tasks=15, reps=2)
    assert report.headline == (
        "Grades fell 33 points with ranked (30/30 to 20/30); that could be chance, and a loss of 58 points "
        "is not ruled out. On a typical task ranked used 38% fewer tokens (95%: 38% to 38%; exploratory)."
    )
    assert comparison(report, "grade").worst_case == pytest.approx(-0.577, abs=0.002)
    assert comparison(report, "total_tokens").worst_case is None


@pytest.mark.parametrize("tasks", [2, 8, 40])
@pytest.mark.parametrize("hurt", [0, 1, 8])
def test_a_headline_has_two_sentences_for_each_arm_whatever_there_is_to_say(store, tasks, hurt):
    def outcome(task, arm, repetition):
        cache = (800, 200) if arm == "baseline" else (400, 300)
        spent = {"total_tokens": sum(cache), "cache_read_tokens": cache[0], "uncached_tokens": cache[1]}
        return hurting(hurt)(task, arm, repetition) | spent | {"nested_tokens": 5}

    for line in report_of(store, outcome, tasks=tasks, arms=THREE, spec={"margin": 5}).headline.split("\n"):
        assert len(re.findall(r"\.(?: |$)", line)) == 2
        assert "is not ruled out" in line


@pytest.mark.parametrize(
    ("outcome", "options", "shown", "gate"),
    [
        (EQUAL, {"tasks": 30}, True, "passed"),
        (EQUAL, {"tasks": 15, "reps": 4}, False, "not_evaluated"),
        (hurting(1), {"tasks": 30}, False, "not_evaluated"),
        (hurting(10), {"tasks": 30}, False, "failed"),
        (hurting(8), {"tasks": 200}, True, "passed"),  # a real loss, but too small to matter
        (by_arm(WRONG, RIGHT), {"tasks": 5}, False, "not_evaluated"),
        (lambda task, *_: RIGHT if task else {}, {"tasks": 60}, False, "not_evaluated"),
        (lambda task, *_: RIGHT if task else {"status": "pending"}, {"tasks": 60}, False, "not_evaluated"),
        (EQUAL, {"tasks": 30, "arms": THREE}, True, "passed"),
        (hurting(3, "other"), {"tasks": 30, "arms": THREE}, False, "not_evaluated"),
    ],
)
def test_no_worse_is_said_and_passes_only_when_the_bound_shows_it(store, outcome, options, shown, gate):
    report = report_of(store, outcome, spec={"margin": 10}, **options)
    assert comparison(report, "grade").no_worse is shown
    assert ("no worse by 10 points" in report.headline) is shown
    assert check_gate(report, "grade").status == gate


def test_without_a_margin_nothing_is_called_no_worse(store):
    report = report_of(store, EQUAL, tasks=100)
    assert "no worse" not in report.headline
    assert comparison(report, "grade").no_worse is None


def test_the_tasks_that_a_margin_needs_are_a_range(store):
    report = build_report(store, store_run(store, EQUAL, tasks=15), margin=10)
    fewest, most = comparison(report, "grade").margin_tasks
    assert 15 < fewest < most
    assert f"a margin of 10 points needs about {fewest} to {most} tasks" in report.headline
    assert "The margin of 10 points was given with the report; the set has none." in report.labels


@pytest.mark.parametrize(
    ("outcome", "options", "why"),
    [
        (by_arm(RIGHT, WRONG), {"tasks": 6, "arms": THREE}, "takes 7 tasks that differ"),
        (lambda task, arm, _: RIGHT if task < 5 and arm == "baseline" else WRONG, {"tasks": 20}, "only 5"),
    ],
)
def test_a_gate_that_could_not_have_failed_is_not_evaluated(store, outcome, options, why):
    gate = check_gate(report_of(store, outcome, **options), "grade")
    assert gate.status == "not_evaluated"
    assert why in gate.reason


def test_the_margin_can_be_given_to_report_compare_and_the_api():
    with Store("store.sqlite") as store:
        old, new = (store_run(store, EQUAL, tasks=30, spec={"margin": 5}) for _ in range(2))
    for command in (("report", new), ("compare", old, new)):
        assert armlab(*command, "--fail-if-worse", "grade").exit_code == 1
        assert armlab(*command, "--fail-if-worse", "grade", "--margin", 10).exit_code == 0
        assert armlab(*command, "--fail-if-worse", "total_tokens").exit_code == 0
    for bad in ("0", "-5", "100", "nan", "ten"):
        assert armlab("report", new, "--margin", bad).exit_code == 2
    report = api.report(new, margin=10)
    assert (report.comparisons[0].no_worse, api.report(new).comparisons[0].no_worse) == (True, False)
    assert json.loads(report.render("json"))["comparisons"][0]["margin"] == 10


def test_a_change_that_could_be_chance_is_not_called_a_gain_at_worst(store):
    def outcome(task, arm, repetition):
        is_wrong = task < 9 if arm == "baseline" else 9 <= task < 11
        return WRONG if is_wrong else RIGHT

    run = store_run(store, outcome, tasks=40)
    for margin in (None, 10):
        report = build_report(store, run, margin=margin)
        assert comparison(report, "grade").worst_case > 0
        assert "could be chance" in report.headline and "gain" not in report.headline
