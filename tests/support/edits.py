"""A small project with a bug, its real fix and its hidden tests."""

import json
import sys

from armlab.engine.core.snapshot import Snapshot
from armlab.engine.core.task import HiddenTests
from armlab.engine.hidden_tests.environment import Environment
from armlab.engine.hidden_tests.settings import EditSettings
from armlab.engine.workspace.patches import make_patch
from tests.support.programs import arms_toml

SOURCE = "src/calc/__init__.py"
BUGGY = "def add(a, b):\n    return a - b\n"
FIXED = "def add(a, b):\n    return a + b\n"
TEST_FILE = "tests/test_calc.py"
OLD_TESTS = """\
import unittest

import calc


class Adding(unittest.TestCase):
    def test_zero(self):
        self.assertEqual(calc.add(1, 0), 1)
"""
NEW_TESTS = f"{OLD_TESTS}\n    def test_zz_sum(self):\n        self.assertEqual(calc.add(1, 2), 3)\n"
FILES = {SOURCE: BUGGY, TEST_FILE: OLD_TESTS, "pyproject.toml": "[tool.pytest.ini_options]\n"}
FAIL_TO_PASS = (f"{TEST_FILE}::Adding::test_zz_sum",)
PASS_TO_PASS = (f"{TEST_FILE}::Adding::test_zero",)
PYTEST = (sys.executable, "-m", "pytest", "-q", "--junitxml={junit}", "{tests}")
UNCONFINED = 'sandbox = "off"'  # for programs that leave marks outside their copy
UNITTEST = ("{python}", "{unittest}", "{junit}", "{tests}")


def snapshot_of(files):
    return Snapshot.of({path: text.encode() for path, text in files.items() if text is not None})


def patch_of(changes, files=FILES):
    """A path with None is deleted."""
    return make_patch(snapshot_of(files), snapshot_of(files | changes))


def hidden_tests(*, listed=True):
    lists = {"fail_to_pass": FAIL_TO_PASS, "pass_to_pass": PASS_TO_PASS} if listed else {}
    return HiddenTests(files={TEST_FILE: NEW_TESTS.encode()}, **lists)


def environment(folder, command=UNITTEST, env=(), **keys):
    quick = ("PYTEST_DISABLE_PLUGIN_AUTOLOAD=1", *env)
    return Environment(EditSettings(test_command=command, env=quick, **keys), folder)


def shell_arm(script, **keys):
    return {"agent": "command", "command": ["sh", "-c", script], **keys}


FIXING = f"sed -i.old 's/ - / + /' {SOURCE}; rm {SOURCE}.old"


def swe_bench_row(name="calc-1", **fields):
    return {
        "instance_id": name,
        "problem_statement": f"add() subtracts ({name}).",
        "patch": patch_of({SOURCE: FIXED}),
        "test_patch": patch_of({TEST_FILE: NEW_TESTS}),
        "FAIL_TO_PASS": json.dumps(FAIL_TO_PASS),
        "PASS_TO_PASS": list(PASS_TO_PASS),
        **fields,
    }


def write_files(folder, files):
    for path, data in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(data if isinstance(data, bytes) else data.encode())


def write_edit_set(parent, arms, *, rows=None, command=UNITTEST, top="", table="", corpus=FILES, files=None):
    folder = parent / "demo"
    write_files(folder / "corpus", corpus)
    text = f'kind = "edit"\ncorpus = "corpus"\n{top}\n[edit]\ntest_command = {json.dumps(command)}\n{table}\n'
    tasks = "".join(f"{json.dumps(row)}\n" for row in rows or [swe_bench_row()])
    write_files(folder, {"set.toml": text + arms_toml(arms), "tasks.jsonl": tasks, **(files or {})})
    return folder
