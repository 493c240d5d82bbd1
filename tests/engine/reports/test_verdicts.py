"""The rules of a fair comparison, from stored sessions to the verdict."""

import pytest

from armlab.engine.reports.build import build_report
from armlab.engine.reports.gate import check_gate
from armlab.engine.reports.render import render
from armlab.engine.store.records import Grade
from tests.support.reported import by_arm, comparison, report_of, store_run

RIGHT, WRONG = {"grade": "correct"}, {"grade": "wrong"}


def cheaper(task, arm, repetition):
    return RIGHT | {"total_tokens": 1000 if arm == "baseline" else 600 + 20 * task}


def test_the_lead_says_what_was_found_and_what_it_would_take(store):
    report = report_of(store, cheaper)
    assert report.headline == (
        "There was no change in grades with ranked (8/8 to 8/8), and a loss of 31 points is not ruled out. "
        "On a typical task ranked used 33% fewer tokens (95%: 29% to 37%; exploratory)."
    )
    assert "About 80 to 200 tasks would detect 10 points." in render(report, "markdown", store)
    tokens = comparison(report, "total_tokens")
    assert (tokens.scale, tokens.verdict) == ("ratio", "better")
    assert (tokens.baseline_total, tokens.arm_total) == (8000, 5360)


@pytest.mark.parametrize(
    "failure", [{"status": s} for s in ("timeout", "turn_limit", "context_overflow")] + [{"answer": " "}]
)
def test_a_failure_counts_as_wrong_and_its_cost_counts_too(store, failure):
    report = report_of(store, by_arm(RIGHT, failure | {"total_tokens": 5000}))
    assert (comparison(report, "grade").effect, comparison(report, "grade").verdict) == (-1, "worse")
    assert comparison(report, "total_tokens").arm_total == 40_000
    assert "In ranked, 8 of 8 sessions failed and count as wrong" in report.alerts[0]


def test_a_provider_failure_is_no_result(store):
    lost = {"status": "provider_error", "total_tokens": 1}
    report = report_of(store, lambda task, arm, rep: lost if (task, arm) == (0, "ranked") else RIGHT)
    assert (comparison(report, "grade").tasks, comparison(report, "total_tokens").effect) == (7, 1)
    assert "unfinished run" in report.headline
    assert any("armlab resume" in alert for alert in report.alerts)


def test_a_cancelled_session_takes_its_task_out_of_every_arm(store):
    def outcome(task, arm, repetition):
        return {"status": "cancelled"} if (task, arm, repetition) == (3, "other", 2) else RIGHT

    report = report_of(store, outcome, arms=("baseline", "ranked", "other"), reps=2)
    assert {c.tasks for c in report.comparisons if c.metric in ("grade", "total_tokens")} == {7}
    assert [arm["sessions"] for arm in report.data["arms"]] == [14, 14, 14]
    assert any("cancelled: task t3" in label for label in report.labels)


def test_failures_alone_give_no_grade_verdict_while_answers_are_ungraded(store):
    def outcome(task, arm, repetition):
        return {"status": "timeout"} if arm == "ranked" and (task < 7 or repetition == 1) else {}

    report = report_of(store, outcome, reps=2)
    grade = comparison(report, "grade")
    assert (grade.tasks, grade.effect, grade.verdict) == (0, None, "too_few_tasks")
    assert [arm["means"]["grade"] for arm in report.data["arms"]] == [None, None]
    assert "provisional: 15 of 32 graded" in report.headline


def test_failures_do_not_outweigh_answers_that_wait_for_a_grade(store):
    def outcome(task, arm, repetition):
        return {} if task >= 7 else RIGHT if arm == "baseline" else {"status": "timeout"}

    grade = comparison(report_of(store, outcome, tasks=20), "grade")
    assert grade.p < 0.05
    assert (grade.verdict, "26 ungraded answers" in grade.withheld) == ("unclear", True)


def test_a_verdict_stands_when_no_ungraded_answer_could_overturn_it(store):
    def outcome(task, arm, repetition):
        return {} if task == 0 else RIGHT if arm == "baseline" else {"status": "timeout"}

    assert comparison(report_of(store, outcome, tasks=20), "grade").verdict == "worse"


def test_a_graded_answer_stands_for_the_ungraded_ones_of_its_task(store):
    report = report_of(store, lambda task, arm, rep: [{"status": "timeout"}, RIGHT, {}, {}][rep - 1], reps=4)
    assert {task["means"]["grade"] for task in report.data["tasks"]} == {0.75}


def test_an_unknown_figure_is_never_zero(store):
    report = report_of(store, by_arm({"cost_usd": 2.5}, {"cost_usd": None}))
    cost = comparison(report, "cost_usd")
    assert (cost.tasks, cost.effect, cost.arm_total, cost.p) == (0, None, None, None)
    assert report.data["arms"][1]["totals"]["cost_usd"] is None
    assert "$2.50 unknown" in " ".join(render(report, "text", store).split())


def test_a_persons_grade_outranks_a_judges_and_says_if_it_was_not_blind(store):
    run = store_run(store, by_arm(RIGHT, {}))
    ranked = [session.id for session in store.sessions.of_run(run) if session.arm == "ranked"]
    store.grades.expose(ranked[:1], "bo", "opened")
    store.grades.add(*(Grade(session=session, grader="bo", ruling="wrong") for session in ranked))
    store.grades.add(
        *(Grade(session=session, grader="j", ruling="correct", judge=True) for session in ranked)
    )
    report = build_report(store, run)
    assert comparison(report, "grade").effect == -1
    assert "1 of 16 grades was not blind." in report.labels
    assert report.data["judges"][0]["compared"] == 8


def test_a_fact_check_never_becomes_a_grade(store):
    report = report_of(store, by_arm({"fact_score": 0.0}, {"fact_score": 1.0}))
    assert comparison(report, "grade").tasks == 0
    assert "screening only" in comparison(report, "fact_score").label
    assert report.headline.startswith("No verdict yet")


def test_repetitions_do_not_stand_in_for_tasks(store):
    report = report_of(store, by_arm(WRONG, RIGHT), tasks=4, reps=10)
    grade = comparison(report, "grade")
    assert (grade.tasks, grade.p, grade.verdict, grade.arm_total) == (4, 0.125, "too_few_tasks", 40)
    text = render(report, "text", store)
    assert "Too few tasks for a verdict" in text
    assert "Per task" in text


def test_many_repetitions_of_a_split_decision_stay_unclear(store):
    report = report_of(store, lambda t, arm, rep: RIGHT if (t < 6) == (arm == "ranked") else WRONG, reps=10)
    grade = comparison(report, "grade")
    assert (grade.effect, grade.verdict) == (0.5, "unclear")
    assert grade.low <= 0 < grade.high
    assert grade.tasks_needed > 8


def test_holm_takes_a_bare_verdict_from_one_of_several_arms(store):
    def outcome(task, arm, repetition):
        return RIGHT if arm == "ranked" else WRONG

    assert comparison(report_of(store, outcome, tasks=6), "grade").verdict == "better"
    grade = comparison(report_of(store, outcome, tasks=6, arms=("baseline", "ranked", "other")), "grade")
    assert (grade.p, grade.p_adjusted, grade.verdict) == (0.03125, 0.0625, "unclear")


def test_one_metric_is_primary_and_the_rest_are_exploratory(store):
    report = report_of(store, cheaper, primary="total_tokens")
    assert [c.metric for c in report.comparisons if c.primary] == ["total_tokens"]
    assert report.headline.startswith(
        "On a typical task ranked used 33% fewer tokens (95%: 29% to 37%). There "
    )
    assert "every other comparison is exploratory" in report.labels[-1]
    assert not any("verdict" in row for row in report.data["tasks"] + report.data["categories"])


def test_no_saving_is_claimed_when_the_total_rose(store):
    def outcome(task, arm, repetition):
        usual, large = (1000, 100_000) if arm == "baseline" else (500 + task, 130_000)
        return RIGHT | {"total_tokens": usual if task else large}

    report = report_of(store, outcome, tasks=12)
    tokens = comparison(report, "total_tokens")
    assert tokens.high < 1
    assert (tokens.verdict, tokens.withheld) == ("unclear", "the total rose")
    assert "no saving: the total rose" in report.headline


def test_no_saving_is_claimed_when_more_sessions_failed(store):
    def outcome(task, arm, repetition):
        failure = {"status": "turn_limit", "grade": None} if (task, arm) == (0, "ranked") else {}
        return cheaper(task, arm, repetition) | failure

    tokens = comparison(report_of(store, outcome), "total_tokens")
    assert (tokens.verdict, tokens.withheld) == ("unclear", "more sessions failed (1 against 0)")


def test_no_saving_is_claimed_from_only_the_sessions_whose_cost_is_known(store):
    def outcome(task, arm, repetition):
        return {"cost_usd": 1.0 if arm == "baseline" else 0.5 if repetition == 1 else None}

    cost = comparison(report_of(store, outcome, reps=2), "cost_usd")
    assert (cost.verdict, cost.withheld) == ("unclear", "the figure is unknown for 8 sessions")


def test_a_nested_models_tokens_are_said_beside_a_saving(store):
    headline = report_of(store, by_arm({}, {"total_tokens": 500, "nested_tokens": 9000})).headline
    assert "50% fewer tokens" in headline
    assert "; a model inside its tools used 72,000 tokens besides." in headline


def test_cached_and_uncached_tokens_are_both_said_when_they_disagree(store):
    cached = {"total_tokens": 1000, "cache_read_tokens": 800, "uncached_tokens": 200}
    fresh = {"total_tokens": 700, "cache_read_tokens": 400, "uncached_tokens": 300}
    assert "50% fewer cached tokens but 50% more uncached" in report_of(store, by_arm(cached, fresh)).headline
    assert "cached" not in report_of(store, by_arm(cached, fresh | {"uncached_tokens": 100})).headline


def test_every_hurt_task_is_listed_even_when_the_arm_wins(store):
    def outcome(task, arm, repetition):
        return RIGHT if task == 40 or (task < 30) == (arm == "baseline") else WRONG

    report = report_of(store, outcome, tasks=250)
    hurt = [f"t{n}" for n in range(30)]
    assert comparison(report, "grade").verdict == "better"
    assert (report.data["classes"][0]["hurt"], report.data["classes"][0]["no_difference"]) == (hurt, ["t40"])
    for format in ("text", "markdown", "html"):
        assert f"Hurt: {', '.join(hurt)}." in " ".join(render(report, format, store).split())


def test_a_cost_only_run_classes_tasks_by_a_tenth_of_their_tokens(store):
    def outcome(task, arm, repetition):
        return {"total_tokens": 1000 if arm == "baseline" else (800, 1050, 1200)[task]}

    report = report_of(store, outcome, tasks=3, cost_only=True, primary="total_tokens")
    assert [task["class"] for task in report.data["tasks"] if task["arm"] == "ranked"] == ["a", "b", "c"]
    assert "grade" not in {c.metric for c in report.comparisons}
    assert "quality not measured" in report.headline


def test_one_arm_has_figures_and_no_comparison(store):
    report = report_of(store, cheaper, arms=("baseline",))
    assert report.comparisons == []
    assert report.headline == (
        "Only baseline ran, so there is nothing to compare. "
        "Means over its 8 sessions: grade 1.00, total tokens 1,000."
    )


def test_each_figure_leads_to_its_sessions(store):
    report = report_of(store, cheaper, reps=2)
    tables = {getattr(block, "title", ""): block for block in report.blocks}
    sessions = {session.id: (session.task, session.arm) for session in report.results.sessions}
    assert [sessions[s] for s in tables["Per task"].rows[3][-1].sessions] == [("t1", "ranked")] * 2
    behind = {sessions[s] for s in tables["Per category"].rows[0][-1].sessions}
    assert behind == {(f"t{n}", "baseline") for n in (0, 2, 4, 6)}


@pytest.mark.parametrize(("baseline_estimated", "verdict"), [(False, "unclear"), (True, "better")])
def test_an_estimate_is_no_saving_on_a_providers_count(store, baseline_estimated, verdict):
    def outcome(task, arm, repetition):
        return cheaper(task, arm, repetition) | {"estimated": arm == "ranked" or baseline_estimated}

    assert comparison(report_of(store, outcome), "total_tokens").verdict == verdict


@pytest.mark.parametrize("estimated", ["baseline", "ranked"])
def test_an_estimate_against_a_providers_count_neither_fails_nor_passes_a_gate(store, estimated):
    def dearer(task, arm, repetition):
        return {"total_tokens": 1000 if arm == "baseline" else 1400 + task, "estimated": arm == estimated}

    report = report_of(store, dearer)
    assert comparison(report, "total_tokens").verdict == "unclear"
    assert "used 40% more tokens" in report.headline
    assert "but that is no verdict: one side's tokens are an estimate" in report.headline
    assert check_gate(report, "total_tokens").status == "not_evaluated"
    assert check_gate(report, "wall_s").status == "passed"


def test_with_three_arms_the_caveats_and_the_gate_cover_them_all(store):
    report = report_of(store, lambda *_: {}, arms=("baseline", "a", "b"))
    assert [line.endswith("[provisional: 0 of 24 graded]") for line in report.headline.split("\n")] == [
        True
    ] * 2
    assert check_gate(report, "grade").reason == "24 sessions have no grade."
