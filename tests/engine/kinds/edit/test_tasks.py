import csv
import json
import sys

import pytest

import armlab as api
from armlab.engine.sets.loading import load_set
from armlab.engine.system.paths import package_dir
from tests.support import edits
from tests.support.edits import FIXED, SOURCE, patch_of, shell_arm, swe_bench_row, write_edit_set, write_files
from tests.support.lab import armlab, armlab_json

ARMS = {"a": shell_arm(edits.FIXING)}


def test_check_proves_tasks_only_when_it_is_trusted(tmp_path):
    rows = [swe_bench_row(), swe_bench_row("idle", patch=patch_of({"NOTES": "Later.\n"}))]
    command = ["sh", "-c", f'echo >> {tmp_path}/runs; exec "$@"', "sh", *edits.UNITTEST]
    folder = write_edit_set(tmp_path, ARMS, rows=rows, command=command, top=edits.UNCONFINED)
    untrusted = armlab_json("check", folder)
    assert untrusted["proved"] == [] and "--trust" in untrusted["warnings"][0]
    assert "not yet trusted" in armlab("run", folder).stderr and not (tmp_path / "runs").exists()

    trusted = json.loads(armlab("check", folder, "--trust", "--format", "json").stdout)
    assert trusted["proved"] == ["calc-1"]
    [error] = trusted["errors"]
    assert "tasks.jsonl:2: Task idle: With the real fix" in error
    assert len((tmp_path / "runs").read_text()) == 3 * 2 + 2


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"command": []}, "has no test command"),
        ({"command": ["pytest"]}, "{junit}"),
        ({"rows": [swe_bench_row(FAIL_TO_PASS='["a", ')]}, "FAIL_TO_PASS must be a list"),
        ({"rows": [swe_bench_row(test_patch="Not a patch.")]}, "hidden tests does not apply"),
        ({"rows": [{"prompt": "Mend it."}]}, "has no hidden tests"),
        ({"rows": [swe_bench_row(hidden="nowhere")]}, "no hidden tests here"),
    ],
)
def test_a_fault_of_the_set_is_named(keys, words, tmp_path):
    result = armlab("check", write_edit_set(tmp_path, ARMS, **keys))
    assert result.exit_code == 2 and words in result.stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_rows_in_a_spreadsheets_csv_read_as_in_json(encoding, tmp_path):
    ends_in_empty_lines = patch_of({"a": "2\n\n\n"}, {"a": "1\n\n\n"})
    row = swe_bench_row(patch=ends_in_empty_lines)
    folder = write_edit_set(tmp_path, ARMS, rows=[row])
    [expected] = load_set(str(folder)).tasks
    with (tmp_path / "rows.csv").open("w", encoding=encoding, newline="") as file:
        csv.writer(file).writerows(zip(*row.items(), strict=True))
    [task] = load_set(str(folder), task_file=tmp_path / "rows.csv").tasks
    assert (task.tests, task.fix) == (expected.tests, expected.fix)


def test_a_task_by_hand_is_a_prompt_and_a_folder_of_tests(tmp_path):
    files = {
        "tasks/sum/prompt.md": "add() subtracts.",
        f"tasks/sum/hidden/{edits.TEST_FILE}": edits.NEW_TESTS,
    }
    folder = write_edit_set(tmp_path, {"idle": shell_arm("echo Done."), **ARMS}, files=files)
    assert "has no real fix" in armlab("check", folder, "--trust").stderr
    assert {s.arm: s.grade for s in api.run(folder, trust=True).sessions} == {"idle": "wrong", "a": "correct"}
    write_files(folder, {"tasks/sum/fix.patch": patch_of({SOURCE: FIXED}).replace("\n", "\r\n")})
    assert armlab_json("check", folder, "--trust")["proved"] == ["sum"]
    write_files(folder, {"tasks/__pycache__/left.pyc": ""})
    assert armlab("check", folder).exit_code == 0
    write_files(folder, {"tasks/sum/fix.patch": patch_of({SOURCE: FIXED}) + "\0"})
    assert "fix.patch: This is not text." in armlab("check", folder).output


def test_a_new_set_is_proved_as_it_is():
    armlab("init", "mine", "--kind", "edit")
    assert "1 task proved. No problems." in armlab("check", "mine", "--trust").stdout


def test_every_bundled_task_is_solved_by_its_real_fix_and_none_by_doing_nothing():
    tasks = (package_dir() / "sets/edits/tasks").iterdir()
    fixes = {(task / "prompt.md").read_text().strip(): (task / "fix.patch").read_bytes() for task in tasks}
    script = f"""
import subprocess, sys
given = sys.stdin.read()
for prompt, fix in {fixes!r}.items():
    if prompt in given:
        subprocess.run(["git", "apply"], input=fix, check=True)
"""
    bundled = api.load_set("edits").with_arm("idle", **shell_arm("echo Done."))
    bundled = bundled.with_arm("real", agent="command", command=[sys.executable, "-S", "-c", script])
    report = api.run(bundled, arms=["idle", "real"], parallel=2)
    grades = [(session.arm, session.grade) for session in report.sessions]
    assert sorted(grades) == [("idle", "wrong")] * 10 + [("real", "correct")] * 10
    assert report.comparisons[0].verdict == "better" and report.data["checks"] == []
