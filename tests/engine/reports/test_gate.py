import pytest

from armlab.engine.core.errors import InputError
from armlab.engine.core.task import Task
from armlab.engine.reports.build import build_report
from armlab.engine.reports.gate import check_gate
from armlab.engine.reports.two_runs import compare_runs
from tests.support.reported import by_arm, report_of, store_run

RIGHT = {"grade": "correct"}
WITH_CRITERIA = [Task(id=f"t{n}", prompt=f"Q{n}?", criteria=("A.",)) for n in range(8)]


def ticked(met):
    return {"grade": {"ruling": "correct" if met else "wrong", "criteria": (met,)}}


@pytest.mark.parametrize("metric", ["criteria_met", "fact_score"])
def test_no_score_passes_against_a_baseline_that_never_scored(store, metric):
    nothing = ticked(False) | {"fact_score": 0.0}
    gate = check_gate(report_of(store, by_arm(nothing, nothing), tasks=WITH_CRITERIA), metric)
    assert gate.status == "not_evaluated" and "scored on only 0" in gate.reason


def test_an_early_look_needs_more_tasks_that_could_be_lost(store):
    def gate(scored):
        def outcome(task, arm, repetition):
            if task >= 12:
                return {"status": "skipped"}
            return {"grade": "correct" if task < scored else "wrong"}

        first = tuple(f"t{n}" for n in range(12))
        return check_gate(report_of(store, outcome, tasks=100, looks=(12, 100), first_tasks=first), "grade")

    assert (gate(7).status, gate(12).status) == ("not_evaluated", "passed")


def test_a_metric_without_figures_is_not_put_down_to_a_cost_only_run(store):
    first, second = (store_run(store, by_arm(RIGHT, RIGHT)) for _ in range(2))
    alone = build_report(store, first)
    assert "--pairs" in check_gate(alone, "preference").reason
    for report in (compare_runs(store, first, second), build_report(store, first, baseline="ranked")):
        assert "planned baseline" in check_gate(report, "preference").reason
    with pytest.raises(InputError, match="compares no metric"):
        check_gate(alone, "criteria_met")
