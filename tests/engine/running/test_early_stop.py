import json
import re

import pytest

from tests.support.lab import ARMS, armlab, armlab_json, model_flags, write_set
from tests.support.scripted import Fail, Say

THIRD = '[arms.third]\nappend_system = "Be kind."\n'


def model(seen):
    """The candidate is always right and the baseline never. The judge knows."""
    body = json.dumps(seen.body)
    if seen.body["model"] == "judge":
        return Say(json.dumps({"reason": "So.", "grade": "correct" if "Quite right" in body else "wrong"}))
    return Say(
        f"{'Quite right' if 'Be brief' in body else 'Not so'}, {re.search(r'client .*?make', body)[0]}."
    )


@pytest.fixture
def run(tmp_path, server):
    server.script = model

    def command(*flags, **keys):
        folder = write_set(tmp_path, **{"tasks": 40} | keys)
        return (
            "run",
            folder,
            *model_flags(server),
            "--judge",
            "openai/judge",
            "--stop-early",
            "--seed",
            1,
            *flags,
        )

    return command


def done(report):
    return [each for each in report["sessions"] if each["status"] == "done"]


@pytest.mark.parametrize("parallel", [1, 7])
def test_one_command_goes_from_set_to_verdict_and_pays_for_nothing_beyond_the_look(run, server, parallel):
    report = armlab_json(*run("--parallel", parallel, "--reps", 2))
    assert (report["run"]["status"], report["run"]["stopped_early"]) == ("done", True)
    assert (report["comparisons"][0]["verdict"], report["comparisons"][0]["tasks"]) == ("better", 12)
    assert server.count == 12 * 2 * 2 * 2  # arms, repetitions, and the judge
    assert {each["status"] for each in report["sessions"]} == {"done", "skipped"}
    assert {each["graded_by"] for each in done(report)} == {"openai/judge"}
    assert {each["task"] for each in done(report)} != {f"1.{n}" for n in range(1, 13)}
    assert report["checks"] == []
    assert [label for label in report["labels"] if "after 12 of 40 tasks" in label]
    assert not [label for label in report["labels"] if "Skipped" in label]


def test_it_goes_on_while_any_arm_is_unsettled_and_a_margin_settles_an_equal_one(run):
    whole = armlab_json(*run(arms=ARMS + THIRD))
    assert (whole["run"]["stopped_early"], len(done(whole))) == (False, 120)
    assert [look["tasks"] for look in whole["looks"]] == [12, 17, 24, 34]
    within = armlab_json(*run(arms=ARMS + THIRD, top="margin = 20"))
    assert within["run"]["stopped_early"] and 12 < within["comparisons"][0]["tasks"] < 40
    assert [each["no_worse"] for each in within["comparisons"][:2]] == [True, True]


def test_it_never_stops_under_a_blocking_check(run, server):
    def calls_as_text(seen):
        """The baseline's answers are calls that the server failed to parse, so it loses every task."""
        if seen.body["model"] == "judge" or "Be brief" in json.dumps(seen.body):
            return model(seen)
        return Say('<tool_call>{"name": "read", "arguments": {"path": "src/retry.py"}}</tool_call>')

    server.script = calls_as_text
    report = armlab_json(*run(tasks=20))
    assert (report["run"]["stopped_early"], len(done(report))) == (False, 40)
    assert [look["blocked_by"] for look in report["looks"]] == ["calls-as-text"] * 2


def test_a_failing_judge_stops_the_run_and_a_resume_reaches_the_same_stop(run, server):
    server.script = lambda seen: (
        Fail(401) if seen.body["model"] == "judge" and server.count > 10 else model(seen)
    )
    first = armlab(*run())
    assert first.exit_code == 3 and "The judge openai/judge failed" in first.output
    server.script = model
    report = armlab_json("resume", "last")
    assert report["run"]["stopped_early"]
    assert [each["grade"] is not None for each in done(report)] == [True] * 24
    assert sum(seen.body["model"] != "judge" for seen in server.requests) == 24


def test_a_judge_that_fails_on_the_last_answer_leaves_the_run_to_be_resumed(run, server):
    server.script = lambda seen: Fail(401) if server.count >= 4 else model(seen)
    assert armlab(*run("--no-stop-early", tasks=1)).exit_code == 3
    server.script = model
    assert [each["grade"] for each in armlab_json("resume", "last")["sessions"]] == ["wrong", "correct"]


def test_without_grades_as_it_goes_it_is_refused(tmp_path, server):
    result = armlab("run", write_set(tmp_path, tasks=20), *model_flags(server), "--stop-early")
    assert (result.exit_code, server.count) == (2, 0)
    assert "--judge" in result.output


def test_the_plan_names_the_looks_and_the_judges_host(run):
    plan = armlab_json(*run("--dry-run", "--judge", "anthropic/claude-x"))
    assert "api.anthropic.com" in plan["hosts"]
    assert [notice for notice in plan["notices"] if "after 12, 17, 24, 34 of" in notice]
