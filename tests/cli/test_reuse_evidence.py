"""What comes along with a reused session, and what it means in the new run."""

import json

import pytest

import armlab as api
from tests.support.judging import ruling
from tests.support.lab import ARMS, armlab, armlab_json, model_flags, write_set
from tests.support.rulings import CRITERIA, judged, write_criteria_set
from tests.support.scripted import Say


def answer_or_prefer(seen):
    if "prefer" not in json.dumps(seen.body):
        return "Three." if "Be " in seen.system else "Five."
    return json.dumps({"reason": "", "prefer": "12"[seen.prompt.find("Three") > seen.prompt.find("Five")]})


@pytest.fixture
def run(server):
    return lambda folder, *flags: armlab_json("run", folder, *model_flags(server), *flags)


def test_preferences_need_no_expectations_and_outlive_the_older_run(run, tmp_path, server, store):
    server.script = answer_or_prefer
    folder = write_set(tmp_path, tasks=3, answer="")
    first = run(folder, "--cost-only")["run"]["id"]
    judged(store, first, server, "--pairs")
    second = run(folder, "--cost-only", "--reuse", first)["run"]["id"]
    store.runs.delete(first)
    third = run(write_set(tmp_path, tasks=3), "--reuse", second, "--amend", "Answers are written.")
    assert [(pair["won"], pair["waiting"]) for pair in third["pairs"]] == [(3, 0)]
    ids, asked = {each["id"] for each in third["sessions"]}, store.grades.judgements(third["run"]["id"])
    assert {each.session for each in asked} == {each.rival for each in asked} == ids


def test_requests_about_a_pair_stay_behind_with_the_answer_that_ran_again(run, tmp_path, server, store):
    server.script = answer_or_prefer
    judged(store, run(write_set(tmp_path))["run"]["id"], server, "--pairs")
    again = run(write_set(tmp_path, arms=ARMS.replace("brief", "terse")), "--reuse", "last")
    assert store.grades.judgements(again["run"]["id"]) == []


def test_ticks_follow_criteria_that_were_put_in_another_order(run, tmp_path, server):
    def script(seen):
        if seen.body["model"] != "judge":
            return "3"
        return json.dumps({"reason": "", "met": "yes" if CRITERIA[0] in seen.prompt else "no"})

    server.script, folder = script, write_criteria_set(tmp_path, tasks=1)
    run(folder, "--judge", "openai/judge")
    tasks = folder / "tasks.jsonl"
    tasks.write_text(json.dumps(json.loads(tasks.read_text()) | {"criteria": [*CRITERIA[1:], CRITERIA[0]]}))
    rows = run(folder, "--reuse", "last")["criteria"]
    assert {row["ruled"] for row in rows} == {1}
    assert {row["criterion"] for row in rows if row["met"]} == {CRITERIA[0]}


def test_a_reused_baseline_has_seen_the_file_that_a_new_arm_removes(run, tmp_path):
    run(write_set(tmp_path, arms="[arms.baseline]\n"))
    arms = '[arms.baseline]\n[arms.without]\nremove = ["src/retry.py"]\n'
    report = run(write_set(tmp_path, arms=arms), "--reuse", "last")
    assert (report["reuse"]["reused"], report["checks"]) == (2, [])


def test_judging_reused_answers_keeps_to_the_cost_cap(run, tmp_path, server):
    price = '[prices."openai/{}"]\ninput = {}\noutput = 0\n'
    prices = price.format("scripted", 0) + price.format("judge", 1e6)
    server.script = lambda seen: Say(
        ruling("correct") if seen.body["model"] == "judge" else "3", usage=(1, 1)
    )
    folder = write_set(tmp_path, tasks=5, top=prices)
    run(folder)
    flags = ["--reuse", "last", "--judge", "openai/judge", "--max-cost", 3]
    capped = armlab("run", folder, *flags, *model_flags(server))
    assert (capped.exit_code, server.count) == (3, 10 + 3) and "cost cap" in capped.stdout
    resumed = armlab_json("resume", "last")
    assert {each["grade"] for each in resumed["sessions"]} == {"correct"}


def test_compare_never_sets_a_session_against_its_own_copy(run, tmp_path, server):
    server.script, folder = "3", write_set(tmp_path, tasks=8)
    first = run(folder)["run"]["id"]
    run(folder, "--reuse", first)
    refused = armlab("compare", first, "last", "--fail-if-worse", "total_tokens")
    assert refused.exit_code == 2 and "same sessions" in refused.stderr

    run(folder, "--reuse", first, "--rerun", "candidate")
    report = armlab_json("compare", first, "last")
    assert {c["arm"] for c in report["comparisons"]} == {"candidate"}
    assert any("same sessions of baseline" in alert for alert in report["alerts"])

    run(folder, "--reuse", first, "--reps", 3)
    for runs, counts in (((first, "last"), (8, 16)), (("last", first), (16, 8))):
        report = armlab_json("compare", *runs)
        tokens = next(c for c in report["comparisons"] if c["metric"] == "total_tokens")
        assert (tokens["baseline_sessions"], tokens["arm_sessions"]) == counts
        assert "look" not in " ".join([report["headline"], *report["labels"]])


def test_grading_one_arm_after_the_other_was_reused_with_its_grades_is_said(run, tmp_path):
    def is_said(*flags):
        for session in run(write_set(tmp_path), *flags)["sessions"]:
            if not session["grade"]:
                api.grade(session["id"], "correct")
        return any("could tell" in label for label in armlab_json("report", "last")["labels"])

    assert not is_said()
    assert is_said("--reuse", "last", "--rerun", "candidate")
    assert is_said("--reuse", "last")
    assert not is_said("--reuse", "last", "--reps", 2)


def test_seeing_an_answer_in_one_run_unblinds_it_in_the_other(run, tmp_path, store):
    folder = write_set(tmp_path, tasks=3)
    reports = run(folder), run(folder, "--reuse", "last", "--rerun", "candidate")
    for report, task in zip(reports, ("1.1", "1.2"), strict=True):
        armlab("show", report["run"]["id"], task)
    seen = [
        {(s["task"], s["arm"]) for s in report["sessions"] if store.grades.exposed(s["id"], "tester")}
        for report in reports
    ]
    shared = {("1.1", "baseline"), ("1.2", "baseline")}
    assert seen == [shared | {("1.1", "candidate")}, shared | {("1.2", "candidate")}]
