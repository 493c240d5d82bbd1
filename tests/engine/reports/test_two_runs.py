import pytest

from armlab.engine.core.errors import InputError
from armlab.engine.core.facts import ArmFacts
from armlab.engine.core.spec import ArmSpec
from armlab.engine.core.task import Task
from armlab.engine.reports.render import FORMATS, render
from armlab.engine.reports.two_runs import compare_runs
from tests.support.reported import by_arm, comparison, store_run

RIGHT, WRONG = {"grade": "correct"}, {"grade": "wrong"}
GOOD = by_arm(RIGHT, RIGHT)


def tasks(numbers, **changed):
    return [
        Task(id=f"t{n}", **{"prompt": f"Q{n}?", "answer": "A"} | changed.get(f"t{n}", {})) for n in numbers
    ]


def test_each_arm_is_compared_with_its_own_earlier_self(store):
    first, second = (
        store_run(store, GOOD),
        store_run(store, by_arm(RIGHT, WRONG), arms=("ranked", "baseline")),
    )
    report = compare_runs(store, first, second)
    assert comparison(report, "grade").verdict == "worse"
    assert comparison(report, "grade", "baseline").verdict == "unclear"
    assert "100 points lower with ranked (after) than with ranked (before)" in report.headline
    assert (report.data["baseline_run"]["id"], report.data["run"]["id"]) == (first, second)
    assert report.data["changes"] == []
    for format in FORMATS:
        text = render(report, format, store)
        assert first in text and second in text


def test_tasks_pair_by_id_and_not_by_place(store):
    first = store_run(store, lambda n, *_: {"total_tokens": 100 * (n + 1)}, tasks=tasks(range(8)))
    second = store_run(store, lambda n, *_: {"total_tokens": 100 * (8 - n)}, tasks=tasks(reversed(range(8))))
    assert comparison(compare_runs(store, first, second), "total_tokens").differing == 0


def test_changed_added_and_removed_tasks_are_left_out_and_named(store):
    edited = tasks(range(1, 9), t1={"prompt": "Other?"}, t2={"answer": "B"}, t3={"title": "New", "line": 9})
    report = compare_runs(
        store, store_run(store, GOOD, tasks=tasks(range(8))), store_run(store, GOOD, tasks=edited)
    )
    assert comparison(report, "grade").tasks == 5
    assert report.data["left_out"] == {"changed": ["t1", "t2"], "removed": ["t0"], "added": ["t8"]}
    assert any("changed): t1, t2" in label for label in report.labels)


def test_a_changed_corpus_or_setting_is_said_at_the_top(store):
    first = store_run(store, GOOD, arms={"ranked": ArmSpec(model="openai/a")})
    changes = {
        "snapshots": {"default": "1" * 64},
        "spec": {"deadline": 5},
        "facts": {"ranked": ArmFacts(version="2")},
    }
    second = store_run(store, GOOD, arms={"ranked": ArmSpec(model="openai/b"), "new": ArmSpec()}, **changes)
    report = compare_runs(store, first, second)
    assert "corpus default, deadline, ranked: version, ranked: model" in report.alerts[0]
    assert "Only one run has new" in report.alerts[1]
    assert {"setting": "ranked: model", "before": "openai/a", "after": "openai/b"} in report.data["changes"]


def test_each_runs_labels_say_which_run_they_are_about(store):
    judged = {"grade": {"ruling": "correct", "judge": True, "grader": "openai/judge"}}
    labels = compare_runs(store, store_run(store, GOOD), store_run(store, by_arm(judged, {}))).labels
    assert "After: Grades are provisional: 8 of 16 graded." in labels
    assert "The runs had different graders: ann before, and openai/judge after." in labels


def test_a_cost_only_run_compares_on_cost_alone(store):
    bare = [Task(id=f"t{n}", prompt=f"Q{n}?") for n in range(8)]
    cost_only = store_run(store, by_arm({}, {}), tasks=bare, cost_only=True, primary="total_tokens")
    report = compare_runs(store, store_run(store, GOOD), cost_only)
    assert {c.metric for c in report.comparisons if c.primary} == {"total_tokens"}
    assert "quality not measured" in report.headline


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ({"set_name": "other", "tasks": 7}, "two runs of one set"),
        ({"tasks": tasks([20, 21])}, "no task with the same id"),
        ({"spec": {"kind": "finder"}}, "its own plants"),
        ({"arms": ("x", "y")}, "no arm in common"),
    ],
)
def test_runs_that_cannot_be_paired_are_refused(store, other, cause):
    with pytest.raises(InputError, match=cause):
        compare_runs(store, store_run(store, GOOD), store_run(store, GOOD, **other))


def test_a_review_or_the_order_of_criteria_changes_no_task(store):
    old = tasks(range(2), t0={"criteria": ("A.", "B.")})
    new = tasks(range(2), t0={"criteria": ("B.", "A.")}, t1={"reviewed": True, "evidence": "More."})
    report = compare_runs(store, store_run(store, GOOD, tasks=old), store_run(store, GOOD, tasks=new))
    assert report.data["left_out"]["changed"] == []


def test_criteria_written_since_a_cost_only_run_change_no_task(store):
    bare = store_run(store, by_arm({}, {}), tasks=tasks([0]), cost_only=True, primary="total_tokens")
    later = store_run(store, GOOD, tasks=tasks([0], t0={"criteria": ("A.",)}))
    assert compare_runs(store, bare, later).data["left_out"]["changed"] == []
