"""A run that stopped early, as the other commands show it."""

import pytest

from tests.support.lab import armlab, armlab_json, model_flags, write_set
from tests.support.scripted import Fail, Say

STOPS = 'primary = "total_tokens"\nstop_early = true\nseed = 1'


def saves(seen):
    number = int("".join(filter(str.isdigit, seen.prompt)))
    return Say("3", usage=(500 + number if "Be " in seen.system else 1000, 10))


@pytest.fixture
def stopped(tmp_path, server):
    server.script, folder = saves, write_set(tmp_path, tasks=30, top=STOPS)
    return lambda *flags: armlab_json("run", folder, *model_flags(server), *flags)["run"]["id"]


def test_compare_says_which_run_stopped(stopped):
    labels = armlab_json("compare", stopped(), stopped("--no-stop-early"))["labels"]
    assert any(label.startswith("Before: Stopped early") for label in labels)


def test_another_baseline_shows_no_look_at_the_planned_one_and_no_primary(stopped):
    stopped()
    planned, other = armlab("report", "last"), armlab("report", "last", "--baseline", "candidate")
    for words in ("Looks at", "(primary)"):
        assert words in planned.stdout and words not in other.stdout
    assert "Stopped early" in other.stdout


def test_an_unfinished_import_learns_of_the_stop(tmp_path, server):
    server.script = lambda seen: Fail(401) if seen.number == 5 else saves(seen)
    assert armlab("run", write_set(tmp_path, tasks=30, top=STOPS), *model_flags(server)).exit_code == 3
    for _ in range(2):
        armlab("export", "last", "run.armlab")
        armlab("import", "run.armlab", "--store", "other.sqlite")
        here = armlab_json("resume", "last")
    assert here["run"]["stopped_early"]
    assert armlab_json("report", "last", "--store", "other.sqlite") == here


def test_reuse_does_not_stop_on_the_tasks_that_were_left_when_others_were_lost(tmp_path, server):
    def losing(step):
        return lambda seen: step if "Be " in seen.system and seen.prompt[-7] in "37" else saves(seen)

    folder, server.script = write_set(tmp_path, tasks=30, top=STOPS), losing(Fail(400))
    assert armlab("run", folder, *model_flags(server)).exit_code == 3
    server.script = losing(Say("3", usage=(100_000, 10)))
    report = armlab_json("run", folder, *model_flags(server), "--reuse", "last")
    primary = report["comparisons"][0]
    assert (report["reuse"]["to_run"], primary["verdict"], primary["looks"]) == (6, "unclear", 2)
