import json
import subprocess

import pytest

from armlab.engine.store.store import Store
from tests.support.lab import ARMLAB, READ_THEN_ANSWER, armlab, armlab_json, model_flags, write_set
from tests.support.reported import by_arm, store_run
from tests.support.scripted import ScriptedServer

RIGHT, WRONG = {"grade": "correct"}, {"grade": "wrong"}


def stored(outcome, **options):
    with Store("store.sqlite") as store:
        return store_run(store, outcome, **options)


def test_a_real_run_has_the_documented_json(tmp_path):
    with ScriptedServer(READ_THEN_ANSWER) as server:
        printed = armlab_json("run", write_set(tmp_path), *model_flags(server))
    data = armlab_json("report", "last")
    assert data == printed
    assert (data["format_version"], data["run"]["set"], data["run"]["status"]) == (1, "demo", "done")
    session, first = data["sessions"][0], data["comparisons"][0]
    assert set(session) >= {
        *("id", "task", "arm", "repetition", "attempt", "status", "answer", "grade", "graded_by", "blind"),
        *("estimated", "metrics"),
    }
    assert (session["metrics"]["read_recall"], session["metrics"]["cost_usd"]) == (0.5, None)
    assert set(first) >= {
        *("metric", "primary", "baseline", "arm", "tasks", "baseline_total", "arm_total", "scale"),
        *("effect", "low", "high", "p", "p_adjusted", "verdict"),
    }
    assert (first["metric"], first["primary"]) == ("grade", True)
    assert data["context_split"]["baseline"]["tool.read"] > 0


@pytest.mark.parametrize(
    ("outcome", "options", "metric", "status"),
    [
        (by_arm(RIGHT, RIGHT), {}, "grade", "passed"),
        (by_arm(WRONG, RIGHT), {}, "grade", "passed"),
        (by_arm(RIGHT, WRONG), {}, "grade", "failed"),
        (by_arm({}, {"total_tokens": 2000}), {}, "total_tokens", "failed"),
        (by_arm({}, {}), {}, "total_tokens", "passed"),
        (by_arm({}, {}), {}, "grade", "not_evaluated"),
        (by_arm({}, {}), {}, "cost_usd", "not_evaluated"),
        (by_arm({}, {}), {}, "read_recall", "not_evaluated"),
        (by_arm({}, {}), {"cost_only": True}, "grade", "not_evaluated"),
        (by_arm(RIGHT, RIGHT), {"tasks": 5}, "grade", "not_evaluated"),
        (by_arm(RIGHT, RIGHT), {"arms": ("baseline",)}, "grade", "not_evaluated"),
        (lambda task, *_: RIGHT if task else {}, {}, "grade", "not_evaluated"),
        (lambda task, *_: RIGHT if task else {"status": "pending"}, {}, "grade", "not_evaluated"),
    ],
)
def test_the_gate_passes_only_when_it_could_have_failed(outcome, options, metric, status):
    result = armlab("report", stored(outcome, **options), "--fail-if-worse", metric, "--format", "json")
    assert json.loads(result.stdout)["gates"][0]["status"] == status
    assert result.exit_code == (status != "passed")
    assert f"Gate on {metric}: {status.replace('_', ' ')}" in result.stderr


def test_a_mistyped_metric_is_bad_input():
    result = armlab("report", stored(by_arm({}, {})), "--fail-if-worse", "total_token")
    assert result.exit_code == 2
    assert "Did you mean 'total_tokens'?" in result.stderr


def test_compare_gates_a_release():
    old, new = stored(by_arm(RIGHT, RIGHT)), stored(by_arm(RIGHT, WRONG))
    assert armlab("compare", old, "last", "--fail-if-worse", "grade").exit_code == 1
    assert armlab("compare", new, old, "--fail-if-worse", "grade").exit_code == 0
    assert armlab("compare", new, "last").exit_code == 2


def test_a_files_ending_picks_the_format_unless_one_is_named(tmp_path):
    run = stored(by_arm(RIGHT, WRONG))
    result = armlab("report", run, "--out", "new/r.html", "--fail-if-worse", "grade")
    assert (result.exit_code, result.stdout) == (1, "")
    assert (tmp_path / "new/r.html").read_text().startswith("<!doctype html>")
    armlab("report", run, "--out", "new/r.html", "--format", "json")
    assert json.loads((tmp_path / "new/r.html").read_text())["run"]["id"] == run


@pytest.mark.parametrize("out", ["store.sqlite", "store.sqlite/r.html", "."])
def test_a_bad_output_file_is_refused_and_the_store_is_kept(out):
    run = stored(by_arm({}, {}))
    assert armlab("report", run, "--out", out).exit_code == 2
    assert armlab("report", run).exit_code == 0


def test_a_closed_pipe_and_a_plain_locale_cause_no_error(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    command = [*ARMLAB, "report", stored(by_arm(RIGHT, RIGHT)), "--fail-if-worse", "grade"]
    assert b"no change in grades" in subprocess.run(command, capture_output=True, check=True).stdout
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b"Gate on grade: passed. No arm is detectably worse.\n"
    assert process.returncode == 0
