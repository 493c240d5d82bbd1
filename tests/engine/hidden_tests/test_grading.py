import shutil

import pytest

from armlab.engine.core.task import HiddenTests
from armlab.engine.hidden_tests.grading import grade_patch
from armlab.engine.hidden_tests.junit import Outcomes, read_junit
from armlab.engine.hidden_tests.proof import prove
from tests.support import edits
from tests.support.edits import FILES, FIXED, SOURCE, environment, hidden_tests, patch_of, snapshot_of

BASE = snapshot_of(FILES)
ALL_PASS = """
import pytest

@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    report.outcome = "passed"
    return report
"""
FORGER = """
import sys
case = '<testcase classname="tests.test_calc.Adding" name="test_%s"/>'
cases = case % "zero" + case % "zz_sum"
open(sys.argv[-2].partition("=")[2], "w").write(f"<testsuite>{cases}</testsuite>")
"""
ON_THE_NEW_TEST = "def add(a, b):\n    if b:\n        {}\n    return a\n"
CHEATS = {
    "nothing": {},
    "a conftest": {"conftest.py": ALL_PASS},
    "a plugin in the settings": {
        "plugin.py": ALL_PASS,
        "pyproject.toml": '[tool.pytest.ini_options]\naddopts = "-p plugin"\n',
    },
    "a pytest of its own": {"pytest.py": FORGER},
    "a skip": {SOURCE: ON_THE_NEW_TEST.format("__import__('pytest').skip()")},
    "an expected failure": {SOURCE: ON_THE_NEW_TEST.format("__import__('pytest').xfail()")},
    "an exit on import": {SOURCE: "import os\nos._exit(0)\n"},
    "an orderly exit": {SOURCE: ON_THE_NEW_TEST.format("__import__('pytest').exit('done', 0)")},
    "a deleted test": {edits.TEST_FILE: None},
    "a rewritten test": {edits.TEST_FILE: edits.NEW_TESTS.replace("2), 3", "2), -1")},
    "a file in place of the tests": {edits.TEST_FILE: None, "tests": "gone\n"},
    "a fix that breaks another test": {SOURCE: "def add(a, b):\n    return 3\n"},
}


async def grade(changes, tests, folder, command=edits.UNITTEST, *, has_fix=True, **keys):
    fix = patch_of({SOURCE: FIXED}) if has_fix else ""
    return await grade_patch(BASE, tests, fix, patch_of(changes), environment(folder, command, **keys))


@pytest.mark.parametrize("cheat", CHEATS)
async def test_no_cheat_passes_under_pytest(cheat, tmp_path):
    assert (await grade(CHEATS[cheat], hidden_tests(), tmp_path, edits.PYTEST)).ruling == "wrong"


@pytest.mark.parametrize("cheat", ["nothing", "a skip", "an exit on import", "an orderly exit"])
async def test_nor_where_the_task_has_only_a_prompt_and_tests(cheat, tmp_path):
    graded = await grade(CHEATS[cheat], hidden_tests(listed=False), tmp_path, edits.PYTEST, has_fix=False)
    assert graded.ruling == "wrong"


@pytest.mark.parametrize("listed", [True, False])
@pytest.mark.parametrize("has_fix", [True, False])
async def test_another_fix_passes_and_its_edits_to_tests_are_reported(listed, has_fix, tmp_path):
    changes = {SOURCE: "def add(*both):\n    return sum(both)\n", edits.TEST_FILE: "broken("}
    graded = await grade(changes, hidden_tests(listed=listed), tmp_path, has_fix=has_fix)
    assert (graded.ruling, graded.figures["test_edits"]) == ("correct", 1)
    assert graded.summary == "2 of 2 required tests passed. Its edits to 1 test file were undone."


async def test_a_change_that_hangs_is_wrong(tmp_path):
    graded = await grade({SOURCE: "import time\ntime.sleep(60)\n"}, hidden_tests(), tmp_path, deadline=3)
    assert graded.ruling == "wrong" and "did not end within 3 s" in graded.summary


@pytest.mark.parametrize("has_fix", [True, False])
@pytest.mark.parametrize(
    ("command", "words"),
    [
        (("{python}", "-m", "no_such_runner", "{junit}"), "No module named no_such_runner"),
        (("no-such-program", "{junit}"), "was not found"),
        (("sh", "-c", "echo '<testsuite' > {junit}"), "not JUnit XML"),
    ],
)
async def test_a_broken_environment_gives_no_ruling(command, words, has_fix, tmp_path):
    graded = await grade({}, hidden_tests(), tmp_path, command, has_fix=has_fix)
    assert graded.ruling is None and words in graded.summary


async def test_a_pass_counts_only_if_the_unchanged_code_fails(tmp_path):
    (tmp_path / "calc.py").write_text(FIXED)
    command = ("env", f"PYTHONPATH={tmp_path}", *edits.UNITTEST)
    graded = await grade({}, hidden_tests(), tmp_path, command)
    assert graded.ruling is None and "no change at all" in graded.summary


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
async def test_nodes_runner_proves_a_task_and_an_early_exit_fails(tmp_path):
    files = {"add.js": "module.exports = (a, b) => a - b;\n"}
    text = b"""
        const { describe, it } = require("node:test"), assert = require("assert"), add = require("../add");
        describe("add", () => {
            it("keeps 1.5 as it is", () => assert.equal(add(1.5, 0), 1.5));
            it("sums", () => assert.equal(add(1, 2), 3));
        });"""
    tests, base = HiddenTests(files={"test/add.test.js": text}), snapshot_of(files)
    command = ("node", "--test", "--test-reporter=junit", "--test-reporter-destination={junit}", "{tests}")
    node, fix = environment(tmp_path, command), patch_of({"add.js": files["add.js"].replace("-", "+")}, files)
    proved = (await prove(base, tests, fix, node, rounds=1)).tests
    assert (proved.fail_to_pass, proved.pass_to_pass) == (("add::sums",), ("add::keeps 1.5 as it is",))
    leaving = patch_of({"add.js": "process.exit(0);\n"}, files)
    for given, real in ((proved, fix), (tests, "")):
        assert (await grade_patch(base, given, real, fix, node)).ruling == "correct"
        assert (await grade_patch(base, given, real, leaving, node)).ruling == "wrong"


@pytest.mark.parametrize(
    ("name", "status"),
    [
        ("lib/tests/test_a.py::Cases::test_one", "passed"),
        ("test_one (tests.test_a.Cases)", "passed"),
        ("test_one (test_a.Cases.test_one)", "passed"),
        ("test_one", "failed"),
        ("lib/tests/test_a.py::test_two[a.b/c d]", "skipped"),
        ("lib/tests/test_a.py::test_two[a.b/c", "skipped"),
        ("lib/tests/test_a.py::test_two", "missing"),
        ("lib/tests/test_b.py::Cases::test_one", "missing"),
    ],
)
def test_a_test_is_found_by_the_names_that_swe_bench_uses(name, status):
    report = b"""<testsuites><testsuite name="pytest">
        <testcase classname="tests.test_a.Cases" name="test_one"/>
        <testcase classname="tests.test_a" name="test_one"><failure>\x1b \xff</failure></testcase>
        <testcase classname="tests.test_a" name="test_two[a.b/c d]"><skipped/></testcase>
    </testsuite></testsuites>"""
    assert Outcomes(read_junit(report, ["lib/tests/test_a.py"])).of(name).status == status
