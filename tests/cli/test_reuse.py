import gzip
import re
import shutil
import sqlite3
from collections import Counter
from contextlib import closing

import pytest

import armlab as api
from tests.support.checked import QUERY_SERVER, searching, with_server
from tests.support.format_fixture import FORMATS
from tests.support.lab import ARMS, armlab, armlab_json, model_flags, write_set
from tests.support.scripted import Fail, Say

PRICED = '[prices."openai/scripted"]\ninput = {}\noutput = 0'


@pytest.fixture
def run(tmp_path, server):
    """Writes the set anew, runs it, and gives its report with the number of `requests` that it made."""
    server.script = lambda seen: Say("It makes 3 attempts.", usage=(saving(seen), 10))

    def go(*flags, command="run", **keys):
        before, folder = server.count, write_set(tmp_path, **keys)
        report = armlab_json(command, folder, "--trust", *model_flags(server), *flags)
        return report | {"requests": server.count - before}

    return go


def saving(seen):
    """The candidate saves tokens, by a share that differs from task to task."""
    number = int("".join(filter(str.isdigit, seen.prompt)))
    return 500 + 10 * number if "Be " in seen.system else 1000


def reasons(report):
    return {each["arm"]: each["runs"] for each in report["reuse"]["arms"] if each["runs"]}


def comparison(report, metric="total_tokens", arm="candidate"):
    return next(c for c in report["comparisons"] if (c["metric"], c["arm"]) == (metric, arm))


def test_each_session_is_paid_for_once_through_the_whole_loop(run):
    first = run(tasks=8)
    assert (first["requests"], first["reuse"]) == (16, None)
    for session in first["sessions"]:
        api.grade(session["id"], "correct")

    changed = ARMS.replace("Be brief.", "Be terse.")
    second = run("--reuse", "last", tasks=8, arms=changed)
    assert (second["requests"], second["run"]["look"]) == (8, 1)
    assert reasons(second) == {"candidate": {"the arm changed: append_system": 8}}
    assert Counter((s["arm"], s["reused_from"], s["grade"]) for s in second["sessions"]) == {
        ("baseline", first["run"]["id"], "correct"): 8,
        ("candidate", None, None): 8,
    }
    assert comparison(second)["p_adjusted"] == comparison(second)["p"]

    assert armlab("delete", first["run"]["id"], "--yes").exit_code == 0
    third = run("--reuse", "last", tasks=11, arms=changed)
    assert (third["requests"], third["run"]["look"]) == (6, 2)
    assert reasons(third) == {arm: {"the task is new": 3} for arm in ("baseline", "candidate")}
    assert comparison(third)["p_adjusted"] == 2 * comparison(third)["p"]
    assert comparison(third)["verdict"] == "better" and third["checks"] == []

    assert armlab("delete", second["run"]["id"], "--yes").exit_code == 0
    fourth = run("--reuse", "last", "--reps", 2, tasks=11, arms=changed)
    assert (fourth["requests"], comparison(fourth)["looks"]) == (22, 3)
    assert sum(session["grade"] == "correct" for session in fourth["sessions"]) == 8
    assert "It makes 3 attempts." in armlab("show", "last", "1.1").stdout


def test_a_second_look_can_cost_the_verdict_and_the_interval_agrees(run):
    top = 'primary = "total_tokens"'
    assert comparison(run(tasks=6, top=top))["verdict"] == "better"
    same = run("--reuse", "last", tasks=6, top=top)
    assert (same["requests"], same["run"]["look"], comparison(same)["verdict"]) == (0, 1, "better")
    grown = comparison(run("--reuse", "last", "--reps", 2, tasks=6, top=top))
    assert (grown["p_adjusted"], grown["verdict"], grown["high"]) == (0.0625, "unclear", None)


def test_a_second_look_lowers_the_worst_case(run):
    def graded(report):
        for session in report["sessions"]:
            api.grade(session["id"], "correct")
        return comparison(api.report().data, "grade")["worst_case"]

    once = graded(run(tasks=8))
    assert graded(run("--reuse", "last", "--reps", 2, tasks=8)) < once - 0.03


def test_a_new_arm_is_a_first_look_and_leaves_the_old_comparison_as_it_was(run):
    run(tasks=7)
    report = run("--reuse", "last", tasks=7, arms=ARMS + '[arms.third]\nappend_system = "Be quick."')
    assert reasons(report) == {"third": {"the arm is new": 7}}
    assert [comparison(report, arm=arm)["looks"] for arm in ("candidate", "third")] == [1, 1]
    grown = run("--reuse", "last", tasks=8, arms=ARMS + '[arms.fourth]\nappend_system = "Be short."')
    assert ["second look" in line for line in grown["headline"].split("\n")] == [True, False]


def test_time_gets_no_verdict_and_passes_no_gate(run):
    run(tasks=6)
    report = run("--reuse", "last", "--rerun", "candidate", tasks=6)
    assert report["requests"] == 6
    assert comparison(report, "wall_s")["withheld"] == "reused sessions ran at another time"
    assert any("not interleaved" in label for label in report["labels"])
    assert "not evaluated" in armlab("report", "last", "--fail-if-worse", "wall_s").stderr


def test_an_edit_beside_a_server_runs_its_arm_again_and_the_dry_run_knows(run, tmp_path, server):
    (tmp_path / "server").mkdir()
    script, helper = tmp_path / "server" / "main.py", tmp_path / "server" / "ranking.py"
    shutil.copy(QUERY_SERVER, script)
    helper.write_text("TOP = 5\n")
    server.script, arms = searching("search"), with_server("works").replace(str(QUERY_SERVER), str(script))
    run(arms=arms)
    planned = run("--reuse", "last", "--dry-run", arms=arms)
    assert planned["reuse"]["to_run"] == 0 and "--rerun candidate" in planned["reuse"]["notes"][0]
    helper.write_text("TOP = 9\n")
    planned, report = run("--reuse", "last", "--dry-run", arms=arms), run("--reuse", "last", arms=arms)
    assert reasons(planned) == reasons(report) == {"candidate": {"the arm changed: ../server/ranking.py": 2}}
    assert (planned["requests"], report["requests"]) == (0, 4)
    assert {(s["arm"], s["reused"]) for s in planned["sessions"]} == {
        ("baseline", True),
        ("candidate", False),
    }


@pytest.mark.parametrize(
    ("flags", "keys", "why"),
    [
        (["--deadline", 20], {}, "the deadline was 300 s"),
        (["--model", "openai/other"], {}, "the arm changed: model, endpoint"),
        ([], {"corpus": {"src/retry.py": "MAX_ATTEMPTS = 4\n"}}, "the corpus changed"),
    ],
)
def test_nothing_is_reused_across_a_change(run, flags, keys, why):
    run()
    report = run("--reuse", "last", *flags, **keys)
    assert (report["requests"], reasons(report)["baseline"]) == (4, {why: 2})


def test_a_renamed_arm_is_reused_and_a_twin_runs_for_itself(run):
    run(arms="[arms.baseline]\n")
    report = run("--reuse", "last", arms="[arms.plain]\n[arms.twin]\n")
    assert reasons(report) == {"twin": {"it is a copy of another arm or task": 2}}


def test_an_amended_task_keeps_its_answers_and_no_grade(run, store):
    for session in run()["sessions"]:
        api.grade(session["id"], "correct")
    report = run("--reuse", "last", "--amend", "A typo.", answer="Four.")
    assert (report["requests"], {session["grade"] for session in report["sessions"]}) == (0, {None})


def test_reusing_amended_answers_again_does_not_hide_the_amendment(run):
    run()
    amendment = run("--reuse", "last", "--amend", "A typo.", answer="Four.")["amendment"]
    assert run("--reuse", "last", answer="Four.")["amendment"] == amendment
    assert amendment["reason"] == "A typo."
    assert run("--reuse", "last", "--rerun", "baseline,candidate", answer="Four.")["amendment"] is None


def test_a_margin_given_to_run_is_the_runs_own(run, tmp_path):
    for session in run("--margin", 15, tasks=6, top="margin = 5")["sessions"]:
        api.grade(session["id"], "correct")
    assert comparison(armlab_json("report", "last"), "grade")["margin"] == 15
    refused = armlab("run", tmp_path / "demo", "--margin", 100)
    assert refused.exit_code == 2 and "margin" in refused.stderr


def test_grades_by_code_come_along_unless_the_names_changed(tmp_path, server):
    server.script = Say("```answer\nsrc/a.py::one\n```")
    folder = write_set(tmp_path, corpus={"src/a.py": "def one(): ...\ndef two(): ...\n"})
    (folder / "set.toml").write_text(f'corpus = "corpus"\ntasks = "tasks.csv"\n{ARMS}')
    options = {"model": "openai/scripted", "base_url": server.url}
    (folder / "tasks.csv").write_text("id,prompt,names\na,First?,src/a.py::one\nb,Second?,src/a.py::one\n")
    api.run(folder, **options)
    (folder / "tasks.csv").write_text("id,prompt,names\na,First?,src/a.py::one\nb,Second?,src/a.py::two\n")
    report = api.run(folder, reuse="last", amend="Wrong name.", **options)
    assert {(s.task, s.grade, s.graded_by, bool(s.reused_from)) for s in report.sessions} == {
        ("a", "correct", "code", True),
        ("b", "wrong", "code", False),
    }


def test_a_judge_is_not_asked_again_and_what_a_grader_saw_is_remembered(run, server, store):
    server.script = lambda seen: Say(
        '{"reason": "Same.", "grade": "correct"}' if "judge" in seen.body["model"] else "3"
    )
    first = run("--judge", "openai/judge")
    armlab("show", "last", "1.1")
    second = run("--reuse", "last", "--judge", "openai/judge")
    assert (first["requests"], second["requests"]) == (8, 0)
    store.runs.delete(first["run"]["id"])
    ids = {session["id"]: session["task"] for session in second["sessions"]}
    assert {each.session for each in store.grades.judgements(second["run"]["id"])} == ids.keys()
    assert {task for session, task in ids.items() if store.grades.exposed(session, "tester")} == {"1.1"}
    assert {record.id for record in store.sessions.search("3")} == ids.keys()
    assert all(store.sessions.get(session).trace for session in ids)


def test_reused_spend_is_outside_the_cap_and_at_todays_prices(run, tmp_path, server):
    run(tasks=6, top=PRICED.format(1000))
    report = run("--reuse", "last", "--max-cost", 4, tasks=7, top=PRICED.format(2000))
    assert (report["run"]["status"], report["requests"]) == ("done", 2)
    assert {s["metrics"]["cost_usd"] for s in report["sessions"] if s["arm"] == "baseline"} == {2}
    folder = write_set(tmp_path, tasks=12, top=PRICED.format(2000))
    capped = armlab("run", folder, "--reuse", "last", "--max-cost", 4, *model_flags(server))
    assert (capped.exit_code, server.count) == (3, 14 + 3)


def test_a_failure_is_reused_and_a_lost_session_is_not(run, tmp_path, server):
    working = server.script
    server.script = lambda seen: Say("") if "client 1" in seen.prompt else Fail(401, "No.")
    assert armlab("run", write_set(tmp_path), *model_flags(server)).exit_code == 3
    server.script = working
    report = run("--reuse", "last")
    assert reasons(report)["baseline"] == {"that run did not finish it": 1}
    assert [session["grade"] for session in report["sessions"]] == ["wrong", "wrong", None, None]


def test_a_resumed_session_can_be_reused(run, tmp_path, server):
    working, server.script = server.script, Fail(401, "No.")
    armlab("run", write_set(tmp_path), *model_flags(server))
    server.script = working
    armlab_json("resume", "last")
    report = run("--reuse", "last")
    assert (report["requests"], report["discarded"][0]["attempts"]) == (0, 1)


def test_reuse_in_place_of_a_resume_keeps_what_the_lost_attempts_cost(run, tmp_path, server):
    working = server.script

    def burning(seen):
        if "Be " not in seen.system or "client 2" not in seen.prompt:
            return working(seen)
        return Fail(400, "No.") if seen.turn else Say(calls=[("ls", {})], usage=(20_000, 5))

    server.script = burning
    armlab("run", write_set(tmp_path, tasks=9), *model_flags(server))
    stopped = armlab("run", tmp_path / "demo", "--reuse", "last", *model_flags(server))
    assert stopped.exit_code == 3
    second = armlab_json("report", "last")["run"]["id"]
    server.script = working
    report = run("--reuse", second, tasks=9)
    assert (report["requests"], report["discarded"][0]["attempts"]) == (1, 2)
    assert [check["id"] for check in report["checks"]] == ["discarded-spend"]
    assert comparison(report)["verdict"] == "unclear"
    afresh = run("--reuse", second, "--rerun", "candidate", tasks=9)
    assert (afresh["discarded"], afresh["checks"]) == ([], [])


def test_an_imported_run_is_reused_from_another_folder(run, tmp_path, server):
    run()
    armlab("export", "last", "old.armlab")
    armlab("import", "old.armlab", "--store", "ci.sqlite")
    shutil.copytree(tmp_path / "demo", tmp_path / "elsewhere" / "demo")
    flags = ["--reuse", "last", "--store", "ci.sqlite", *model_flags(server)]
    assert armlab_json("run", "elsewhere/demo", *flags)["reuse"]["reused"] == server.count == 4


def test_a_run_of_the_first_format_gives_nothing_and_says_why(run, tmp_path):
    (tmp_path / "store.sqlite").write_bytes(gzip.decompress((FORMATS / "v1.sqlite.gz").read_bytes()))
    with closing(sqlite3.connect(tmp_path / "store.sqlite")) as db:
        (old,) = db.execute("select id from runs where kind = 'qa' and status = 'done'").fetchone()
    report = run("--reuse", old, "--amend", "Another set of one name.")
    assert report["requests"] == 4 and "an older armlab" in min(reasons(report)["baseline"])


def test_a_trial_is_never_reused(run, tmp_path, server):
    trial = run(command="try")["run"]["id"]
    result = armlab("run", tmp_path / "demo", "--reuse", trial, *model_flags(server))
    assert (result.exit_code, server.count) == (2, 2) and "never reused" in result.stderr


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--rerun", "candidate"], "goes with --reuse"),
        (["--reuse", "last", "--rerun", "candidat"], "candidate"),
        (["--reuse", ""], "is empty"),
        (["--reuse", "nothing"], "has no run"),
    ],
)
def test_a_wrong_flag_costs_nothing(tmp_path, server, flags, said):
    result = armlab("run", write_set(tmp_path), *flags, *model_flags(server))
    assert (result.exit_code, server.count) == (2, 0) and said in result.stderr


def test_a_grown_run_can_stop_early(run):
    top = 'primary = "total_tokens"'
    run(tasks=5, top=top)
    report = run("--reuse", "last", "--stop-early", "--seed", 1, tasks=40, top=top)
    assert (report["run"]["stopped_early"], report["requests"]) == (True, 2 * (12 - 5))
    assert (comparison(report)["tasks"], comparison(report)["looks"]) == (12, 2)


def test_reusing_a_run_that_stopped_early_is_the_same_look_until_it_grows(run):
    keys = {"tasks": 30, "top": 'primary = "total_tokens"\nstop_early = true'}
    first = run("--seed", 1, **keys)
    assert first["run"]["stopped_early"] and "done, stopped early" in armlab("runs").stdout
    for _ in range(2):
        again = run("--reuse", "last", **keys)
        assert (again["requests"], again["run"]["look"]) == (0, 1)
        assert comparison(again)["p"] == comparison(first)["p"]
    assert comparison(run("--reuse", "last", "--no-stop-early", **keys))["looks"] == 2


def test_progress_names_the_next_look_though_reused_sessions_are_ahead_of_it(run, tmp_path, server):
    keys = {"tasks": 30, "top": 'primary = "tool_calls"'}
    run(**keys)
    folder = write_set(tmp_path, arms=ARMS.replace("brief", "terse"), **keys)
    said = armlab("run", folder, "--reuse", "last", "--stop-early", *model_flags(server)).stderr
    assert re.findall(r"At (\d+) tasks.* look at (\d+)", said)[:2] == [("12", "17"), ("17", "24")]


def test_the_plan_prices_what_will_run_and_says_from_what(run, tmp_path, server):
    keys = {"tasks": 4, "top": PRICED.format(1000)}
    assert run("--dry-run", **keys)["estimate"]["cost_usd"] is None
    assert not (tmp_path / "store.sqlite").exists()
    run(command="try", **keys)
    baseline = run("--dry-run", **keys)["estimate"]["arms"]["baseline"]
    assert baseline["cost_usd"] == 4 and "armlab try" in baseline["basis"]
    earlier = run(**keys)["run"]["id"]
    run(command="try", **keys)
    folder = write_set(tmp_path, arms=ARMS.replace("brief", "terse"), **keys)
    grown = armlab("run", folder, "--reuse", earlier, "--reps", 2, "--arms", "baseline", *model_flags(server))
    assert f"from 4 earlier sessions in run {earlier}" in grown.stderr
    for flags in (["--dry-run"], []):
        said = armlab("run", folder, "--reuse", earlier, *flags, *model_flags(server)).output
        assert f"Reusing 4 sessions of run {earlier}; 4 to run." in said
        assert "Estimate for 4 sessions: cost $2.10" in said
        assert f"4 earlier sessions in run {earlier}, before the arm changed" in said
    assert (
        api.plan(folder, reuse="last", model="openai/scripted", base_url=server.url)["estimate"]["cost_usd"]
        == 0
    )


def test_runs_that_did_not_count_each_other_are_each_a_look(run, tmp_path):
    for name in ("one", "two"):
        elsewhere = ["--store", tmp_path / f"{name}.sqlite"]
        run(*elsewhere)
        armlab("export", "last", tmp_path / f"{name}.armlab", *elsewhere)
        armlab("import", tmp_path / f"{name}.armlab")
    assert run()["run"]["look"] == 3


TOKENS_FIRST = 'primary = "total_tokens"'
THIRD = ARMS + '[arms.third]\nappend_system = "Hello."'


def test_keeping_only_the_arm_that_won_does_not_shed_the_correction_for_the_others(run):
    keys = {"tasks": 6, "top": TOKENS_FIRST, "arms": THIRD}
    first = comparison(run(**keys))
    for _ in range(2):
        report = run("--reuse", "last", "--arms", "baseline,candidate", **keys)
        assert (comparison(report)["p_adjusted"], comparison(report)["verdict"]) == (0.0625, "unclear")
        assert any("1 comparison" in label for label in report["labels"])
    assert first["p_adjusted"] == 0.0625
    assert "could not have failed" in armlab("report", "last", "--fail-if-worse", "total_tokens").stderr
    afresh = run("--reuse", "last", "--arms", "baseline,candidate", "--rerun", "candidate", **keys)
    assert comparison(afresh)["verdict"] == "better"


def test_nor_does_it_shed_the_correction_of_a_margin(run):
    keys = {"tasks": 8, "top": "margin = 33", "arms": THIRD}
    for session in run(**keys)["sessions"]:
        api.grade(session["id"], "wrong" if session["arm"] == "third" else "correct")
    first = comparison(armlab_json("report", "last"), "grade")
    again = comparison(run("--reuse", "last", "--arms", "baseline,candidate", **keys), "grade")
    assert again["worst_case"] > -0.33 and (first["no_worse"], again["no_worse"]) == (False, False)


def test_a_pairing_or_a_primary_metric_chosen_for_old_sessions_is_another_look(run):
    first = run(tasks=6, arms=THIRD)["run"]["id"]
    for flags, top in ((["--arms", "third,candidate,baseline"], ""), ([], TOKENS_FIRST)):
        report = run("--reuse", first, *flags, tasks=6, arms=THIRD, top=top)
        assert (report["requests"], comparison(report)["looks"] > 1) == (0, True)


def test_a_margin_chosen_for_old_sessions_says_so(run):
    def is_said(*flags):
        return any("margin was set after" in label for label in run("--reuse", "last", *flags)["labels"])

    run("--margin", 5)
    assert [is_said("--margin", points) for points in (5, 40, 40)] == [False, True, True]
    assert not is_said("--margin", 40, "--rerun", "candidate")


@pytest.mark.parametrize(("top", "looks"), [(TOKENS_FIRST, 2), ("", 1)])
def test_a_cost_only_run_is_a_look_at_all_but_grades(run, top, looks):
    run("--cost-only", tasks=6, top=top)
    assert comparison(run("--reuse", "last", tasks=7, top=top))["looks"] == looks


def test_a_run_that_grew_and_then_stopped_early_is_reused_as_the_same_look(run):
    run(tasks=5, top=TOKENS_FIRST)
    grown = run("--reuse", "last", "--stop-early", "--seed", 1, tasks=40, top=TOKENS_FIRST)
    again = run("--reuse", "last", "--stop-early", tasks=40, top=TOKENS_FIRST)
    assert (again["requests"], comparison(again)) == (0, comparison(grown))
