import sys

import pytest

from armlab.engine.core.errors import InputError
from armlab.engine.core.task import HiddenTests
from armlab.engine.hidden_tests.environment import open_environment
from armlab.engine.hidden_tests.proof import prove
from armlab.engine.hidden_tests.settings import EditSettings
from tests.support import edits
from tests.support.edits import FILES, FIXED, SOURCE, environment, hidden_tests, patch_of, snapshot_of

BASE = snapshot_of(FILES)


@pytest.mark.parametrize("command", [edits.PYTEST, edits.UNITTEST], ids=["pytest", "unittest"])
async def test_a_proof_measures_the_lists_that_a_task_lacks(command, tmp_path):
    tests = HiddenTests(patch=patch_of({edits.TEST_FILE: edits.NEW_TESTS}))
    proof = await prove(BASE, tests, patch_of({SOURCE: FIXED}), environment(tmp_path, command), rounds=1)
    assert proof.fault == ""
    assert (proof.tests.fail_to_pass, proof.tests.pass_to_pass) == (edits.FAIL_TO_PASS, edits.PASS_TO_PASS)


@pytest.mark.parametrize(
    ("files", "fix", "cause", "words"),
    [
        ({}, {SOURCE: edits.BUGGY + "# Later.\n"}, "fails after", "test_zz_sum failed"),
        ({SOURCE: FIXED}, {SOURCE: FIXED + "# Later.\n"}, "passes before", "passes before the real fix"),
        ({}, {"conftest.py": "pass\n"}, "patch", "only tests and their settings"),
    ],
)
@pytest.mark.parametrize("listed", [True, False])
async def test_a_task_that_shows_nothing_is_not_proved(files, fix, cause, words, listed, tmp_path):
    files = FILES | files
    tests = hidden_tests(listed=listed)
    proof = await prove(snapshot_of(files), tests, patch_of(fix, files), environment(tmp_path))
    assert proof.cause == cause and words in proof.fault


async def test_tests_of_code_that_is_installed_elsewhere_are_found_out(tmp_path):
    (tmp_path / "today").mkdir()
    (tmp_path / "today" / "calc.py").write_text(FIXED)
    command = ("env", f"PYTHONPATH={tmp_path / 'today'}", *edits.UNITTEST)
    proof = await prove(BASE, hidden_tests(), patch_of({SOURCE: FIXED}), environment(tmp_path, command))
    assert proof.cause == "elsewhere" and "not the copy's" in proof.fault


async def test_the_copy_comes_before_an_editable_install(tmp_path):
    (tmp_path / "calc.py").write_text(FIXED)
    installed = environment(tmp_path, env=[f"PYTHONPATH={tmp_path}"])
    assert not (await prove(BASE, hidden_tests(), patch_of({SOURCE: FIXED}), installed, rounds=1)).fault


async def test_a_failure_in_the_third_round_is_flakiness(tmp_path):
    count = tmp_path / "count"
    fix = f"{FIXED}print(end='x', file=open({str(count)!r}, 'a'), flush=True)\n"
    fix += f"assert len(open({str(count)!r}).read()) < 3\n"
    proof = await prove(BASE, hidden_tests(), patch_of({SOURCE: fix}), environment(tmp_path))
    assert proof.cause == "flaky" and "round 3" in proof.fault


async def test_prepare_runs_once_and_the_tests_get_what_it_built(tmp_path):
    build = f"echo >> {tmp_path}/runs; echo 'N = 1' > src/calc/_version.py; mkdir {{env}}/bin; "
    build += f"ln -s {sys.executable} {{env}}/bin/own-python"
    settings = EditSettings(prepare=("sh", "-c", build), test_command=("own-python", *edits.UNITTEST[1:]))
    fix = patch_of({SOURCE: f"from calc._version import N\n{FIXED}"})
    for _ in range(2):
        built = await open_environment(settings, tmp_path, BASE)
        assert (await prove(BASE, hidden_tests(), fix, built, rounds=1)).fault == ""
    assert (tmp_path / "runs").read_text() == "\n"


async def test_a_failed_prepare_is_quoted_and_not_kept(tmp_path):
    settings = EditSettings(prepare=("sh", "-c", "echo no lock file >&2; exit 4"))
    for _ in range(2):
        with pytest.raises(InputError, match="ended with code 4: no lock file"):
            await open_environment(settings, tmp_path, BASE)
