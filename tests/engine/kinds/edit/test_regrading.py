import json
import subprocess

import pytest

import armlab as api
from armlab.engine.core.errors import InputError
from armlab.engine.running.patch_grading import regrade
from armlab.engine.running.runner import execute
from armlab.engine.sets.loading import load_set
from tests.support.edits import FIXING, SOURCE, UNCONFINED, UNITTEST, shell_arm, swe_bench_row, write_edit_set
from tests.support.lab import ARMLAB, armlab, armlab_json, create, wait_for


def counted(tmp_path):
    return {
        "idle": shell_arm("echo Done."),
        "fixer": shell_arm(f"{FIXING}; echo >> {tmp_path}/sessions; true"),
    }


def grades(report):
    return {session["arm"]: session["grade"] for session in report["sessions"]}


def test_a_broken_environment_blocks_the_run_until_it_is_graded_again(tmp_path):
    folder = write_edit_set(
        tmp_path, counted(tmp_path), command=["{python}", "-m", "pytset", "{junit}"], top=UNCONFINED
    )
    report = json.loads(armlab("run", folder, "--trust", "--format", "json").stdout)
    [check] = [check for check in report["checks"] if check["level"] == "blocking"]
    assert check["id"] == "broken-environment" and "No module named pytset" in check["message"]
    assert grades(report) == {"idle": None, "fixer": None}
    assert armlab("regrade", "last").exit_code == 3

    write_edit_set(tmp_path, counted(tmp_path))
    assert "not yet trusted" in armlab("regrade", "last", "--set", folder).stderr
    report = armlab_json("regrade", "last", "--set", folder, "--trust")
    assert grades(report) == {"idle": "wrong", "fixer": "correct"}
    assert not [check for check in report["checks"] if check["level"] == "blocking"]
    assert any("under other [edit] keys" in label for label in report["labels"])
    # Under the run's own, broken command, the rulings stand.
    assert grades(api.regrade().data) == grades(report)
    assert (tmp_path / "sessions").read_text() == "\n"


async def test_a_run_regraded_under_other_keys_goes_on_by_reuse_alone(tmp_path, store):
    folder = write_edit_set(tmp_path, counted(tmp_path), top=UNCONFINED)
    run = await create(store, folder, trust=True)
    await execute(store, run)
    store.runs.end(run, "interrupted")
    await regrade(store, run)
    assert (await execute(store, run)).status == "done"

    store.runs.end(run, "interrupted")
    write_edit_set(tmp_path, counted(tmp_path), top=UNCONFINED, table="deadline = 77")
    await regrade(store, run, load_set(str(folder)), trust=True)
    with pytest.raises(InputError, match=f"--reuse {run}"):
        await execute(store, run)


def test_a_runner_that_is_killed_while_grading_loses_no_session(tmp_path):
    stall = f'test -e {tmp_path}/testing || {{ touch {tmp_path}/testing; sleep 60; }}; exec "$@"'
    arms = {"fixer": counted(tmp_path)["fixer"]}
    folder = write_edit_set(tmp_path, arms, command=["sh", "-c", stall, "sh", *UNITTEST], top=UNCONFINED)
    with subprocess.Popen([*ARMLAB, "run", folder, "--trust"], stderr=subprocess.DEVNULL) as runner:
        wait_for((tmp_path / "testing").exists)
        runner.kill()
    assert grades(armlab_json("resume", "last")) == {"fixer": "correct"}
    assert (tmp_path / "sessions").read_text() == "\n"


def test_an_export_can_be_graded_elsewhere_once_it_is_trusted(tmp_path):
    api.run(write_edit_set(tmp_path, counted(tmp_path)), trust=True)
    armlab("export", "last", "run.armlab")
    armlab("import", "run.armlab", "--store", "other.sqlite")
    assert "not yet trusted" in armlab("regrade", "last", "--store", "other.sqlite").stderr
    again = armlab("regrade", "last", "--store", "other.sqlite", "--trust")
    assert "Graded 2 patches; 0 rulings changed." in again.stderr

    armlab("export", "last", "predictions.jsonl", "--predictions", "fixer")
    assert json.loads((tmp_path / "predictions.jsonl").read_text()) == {
        "instance_id": "calc-1",
        "model_name_or_path": "fixer",
        "model_patch": swe_bench_row()["patch"],
    }


def test_changed_tests_take_an_amendment_and_grade_the_reused_patches_anew(tmp_path):
    arms = {"breaker": shell_arm(f"sed -i.old 's/a - b/3/' {SOURCE}; echo >> {tmp_path}/sessions")}
    assert grades(api.run(write_edit_set(tmp_path, arms, top=UNCONFINED), trust=True).data) == {
        "breaker": "wrong"
    }
    folder = write_edit_set(tmp_path, arms, rows=[swe_bench_row(PASS_TO_PASS=[])], top=UNCONFINED)
    assert "--amend" in armlab("run", folder, "--trust").stderr
    again = api.run(folder, trust=True, amend="Too strict.", reuse="last")
    assert grades(again.data) == {"breaker": "correct"} and (tmp_path / "sessions").read_text() == "\n"


def test_a_trial_shows_each_ruling_and_finds_a_broken_environment(tmp_path):
    assert (
        "correct: 1 file, +1 −1"
        in armlab("try", write_edit_set(tmp_path, counted(tmp_path)), "--trust").stdout
    )
    broken = write_edit_set(tmp_path, counted(tmp_path), command=["false", "{junit}"])
    assert [check["id"] for check in api.trial(broken, trust=True).data["checks"]] == ["broken-environment"]


def test_grading_again_asks_only_for_the_keys_of_the_tests(tmp_path, monkeypatch):
    arms = {"fixer": shell_arm(FIXING, env=["ARM_TOKEN=tok-0123456789abcdef"])}
    api.run(write_edit_set(tmp_path, arms, table='env = ["DB_TOKEN=tok-fedcba9876543210"]'), trust=True)
    monkeypatch.setattr("armlab.engine.planning.hidden_keys._given", {})  # as in another process
    assert "Set ARMLAB_KEY_DB_TOKEN (for DB_TOKEN), and grade it again." in armlab("regrade", "last").stderr
    monkeypatch.setenv("ARMLAB_KEY_DB_TOKEN", "tok-fedcba9876543210")
    assert "Graded 1 patch" in armlab("regrade", "last").stderr


@pytest.mark.parametrize(
    "afterwards", ["true", "mkdir -p {env}; : > {env}/../built"], ids=["gone", "rebuilt"]
)
def test_a_patch_is_tested_again_if_the_environment_is_pruned_under_it(tmp_path, afterwards):
    prune = f"touch {tmp_path}/pruned; mv $(dirname {{env}}) {tmp_path}/old; {afterwards}; exit 1"
    command = ["sh", "-c", f'[ -e {tmp_path}/pruned ] || {{ {prune}; }}; exec "$@"', "sh", *UNITTEST]
    arms = {"fixer": shell_arm(FIXING)}
    folder = write_edit_set(tmp_path, arms, command=command, table='prepare = ["true"]', top=UNCONFINED)
    assert grades(api.run(folder, trust=True).data) == {"fixer": "correct"}
