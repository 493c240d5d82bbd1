import asyncio
import json
import shlex
import sys

import pytest
from click.testing import CliRunner

import armlab
from armlab.cli.main import main
from armlab.engine.core.errors import InputError
from armlab.engine.core.spec import CorpusSpec
from armlab.engine.mining.candidates import MiningOptions
from armlab.engine.mining.edits import miner, settings
from armlab.engine.mining.mine import Mining
from armlab.engine.mining.repository import Repository
from armlab.engine.mining.review import drop_task, edit_task, list_tasks
from armlab.engine.planning.sandboxing import is_sandboxed
from tests.support.edits import UNITTEST
from tests.support.programs import needs_sandbox

HEAD = "import os, time, unittest\nimport shop\n\nclass Shop(unittest.TestCase):\n"
SAID = "Make `fee` two coins for each order"


@pytest.fixture(autouse=True)
def no_sandbox(monkeypatch):
    """Some of the mined tests count their runs in a file outside their copy."""
    monkeypatch.setattr(settings, "is_sandboxed", lambda spec: False)


def suite(**bodies):
    return HEAD + "".join(f"    def test_{name}(self):\n        {body}\n" for name, body in bodies.items())


def change(repo, source="def fee():\n    return 2\n", message=SAID, **bodies):
    repo.commit("Start", {"shop.py": "def fee():\n    return 1\n", "tests/test_shop.py": suite(old="pass")})
    tests = suite(old="pass", **(bodies or {"fee": "assert shop.fee() == 2"}))
    return repo.commit(message, {"shop.py": source, "tests/test_shop.py": tests})


def rises(repo, count):
    for fee in range(count + 1):
        files = {"shop.py": f"FEE = {fee}\n", "tests/test_shop.py": suite(fee=f"assert shop.FEE == {fee}")}
        repo.commit(f"Make `FEE` {fee} coins for each order", files)


def mine(repo, **options):
    return repo.mine(**{"kind": "edit", "test_command": UNITTEST} | options)


def tasks_of(repo):
    return list_tasks(repo.set / "tasks.yaml")


def test_the_command_writes_a_set_that_check_proves_and_leaves_the_repository_alone(repo):
    commit = change(repo)
    before = repo.contents()
    flags = ["--repo", str(repo.folder), "--kind", "edit", "--test-command", shlex.join(UNITTEST)]
    done = CliRunner().invoke(main, ["mine", str(repo.set), *flags, "--format", "json"])
    assert json.loads(done.stdout)["added"] == {"edit": 1} and "0 of 80 proved" in done.stderr
    assert repo.contents() == before
    (task,) = tasks_of(repo)
    assert task.prompt.endswith(SAID) and task.rev == repo.git("rev-parse", f"{commit}^")
    assert "+    return 2" in task.fix and "test_shop" not in task.fix and "test_fee" in task.tests.patch
    checked = CliRunner().invoke(main, ["check", str(repo.set), "--trust", "--strict"])
    assert checked.exit_code == 0, checked.output


def test_the_lists_hold_only_tests_that_the_real_fix_passes_every_time(repo, tmp_path):
    runs = tmp_path / "runs"
    unsteady = f"open('{runs}', 'a').write('x'); assert os.path.getsize('{runs}') != 5"
    change(repo, fee="assert shop.fee() == 2", broken="assert False", unsteady=unsteady)
    mine(repo)
    tests = tasks_of(repo)[0].tests
    assert tests.fail_to_pass == ("tests/test_shop.py::Shop::test_fee",)
    assert tests.pass_to_pass == ("tests/test_shop.py::Shop::test_old",)
    assert runs.read_text() == "x" * 6


@pytest.mark.parametrize(
    ("written", "reason"),
    [
        ({"message": "Refactor how the fee of an order is found"}, "1 chores"),
        ({"message": "Fix the broken charge on some orders"}, "1 described too briefly"),
        ({"fee": "assert shop.fee() > 0"}, "1 with tests that pass before"),
        ({"fee": "assert shop.fee() == 3"}, "1 with tests that do not pass with the real fix"),
        ({"fee": "time.sleep(0 if shop.fee() == 2 else 60)"}, "1 with tests that hang"),
        (
            {"source": "def levy():\n    return 2\n", "fee": "assert shop.levy()"},
            "1 with tests that need a name",
        ),
        # The tests had the word already, so only running them shows that the name is new.
        ({"source": "def test_old():\n    return 2\n", "fee": "assert shop.test_old()"}, "need a name"),
    ],
)
def test_a_change_that_makes_no_fair_task_is_left_out_and_counted(repo, monkeypatch, written, reason):
    if "hang" in reason:
        monkeypatch.setattr(settings, "DEADLINE", 4)
    change(repo, **written)
    with pytest.raises(InputError, match=reason):
        mine(repo)
    assert not repo.set.exists()


def test_a_test_that_cannot_pass_in_gradings_sandbox_is_not_required(repo, monkeypatch):
    needs_sandbox()
    monkeypatch.setattr(settings, "is_sandboxed", is_sandboxed)
    change(repo, fee="assert shop.fee() == 2", outside=f"open('{repo.folder}/shop.py').close()")
    mine(repo)
    assert tasks_of(repo)[0].tests.pass_to_pass == ("tests/test_shop.py::Shop::test_old",)


def test_a_test_that_needs_the_fix_only_at_times_is_flaky(repo, tmp_path):
    runs = tmp_path / "runs"
    change(
        repo, fee=f"open('{runs}', 'a').write('x'); assert shop.fee() == 2 or os.path.getsize('{runs}') > 5"
    )
    with pytest.raises(InputError, match="1 with flaky tests"):
        mine(repo)


def test_tests_that_load_the_checkout_prove_nothing(repo):
    change(repo, fee="assert shop.fee() == 2")
    start = f"import sys, runpy; sys.path.insert(0, '{repo.folder}'); import shop; del sys.argv[0]; "
    command = ["{python}", "-Bc", start + "runpy.run_path(sys.argv[0], run_name='__main__')", *UNITTEST[1:]]
    with pytest.raises(InputError, match="the code under test is not the copy's"):
        mine(repo, test_command=command)


def test_an_environment_that_runs_no_test_ends_the_mining_early(repo, monkeypatch):
    monkeypatch.setattr(miner, "_PATIENCE", 2)
    rises(repo, 4)
    with pytest.raises(InputError, match=r"tests of 2 changes in a row.*No module named absent"):
        mine(repo, test_command=[sys.executable, "-m", "absent", "{junit}"])


def test_pytest_is_told_where_to_report_and_what_to_run(repo):
    change(repo)
    repository = Repository(repo.folder, CorpusSpec(), print)
    options = MiningOptions(tasks=1, seed=0, test_command=[sys.executable, "-m", "pytest", str(repo.folder)])
    found = settings.settings_for(options, repository).test_command
    assert found == (sys.executable, "-m", "pytest", ".", "--junitxml={junit}", "{tests}")


@pytest.mark.parametrize(
    ("command", "said"), [((), "proved by running"), ("make test", "JUnit"), ("absent/pytest", "not found")]
)
def test_a_command_that_cannot_prove_a_task_is_refused(repo, command, said):
    change(repo)
    with pytest.raises(InputError, match=said):
        mine(repo, test_command=command)


def test_mining_again_keeps_edits_and_rejections_and_runs_no_command_unasked(repo):
    rises(repo, 3)
    file = repo.set / "tasks.yaml"
    mine(repo, tasks=2)
    first, second = tasks_of(repo)
    edit_task(file, first.id, prompt="Raise the fee.")
    drop_task(file, second.id)
    with pytest.raises(InputError, match="would run"):
        mine(repo, test_command=())
    with pytest.raises(InputError, match="another command"):
        mine(repo, test_command=["{python}", "{junit}"])

    assert armlab.mine(repo.set, kind="edit", trust=True).added == {"edit": 1}
    edited, new = tasks_of(repo)
    assert (edited.prompt, edited.reviewed, edited.fix) == ("Raise the fee.", True, first.fix)
    assert new.id not in (first.id, second.id) and not new.reviewed

    set_file = repo.set / "set.toml"
    set_file.write_text(set_file.read_text().replace("[edit]", '[edit]\nprepare = ["false"]'))
    with pytest.raises(InputError, match="would run false"):
        mine(repo)


def test_the_seed_decides_which_tasks_are_taken(repo):
    rises(repo, 6)

    def mined(seed, folder):
        repo.set = repo.set.with_name(folder)
        mine(repo, tasks=1, seed=seed)
        return (repo.set / "tasks.yaml").read_text()

    assert mined(1, "a") == mined(1, "b") != mined(0, "c")


async def test_an_interrupt_keeps_what_was_proved(repo):
    rises(repo, 3)

    def progress(text):
        if text.startswith("1 of 80 proved. Testing"):
            job.cancel()

    job = asyncio.ensure_future(
        Mining(repo.set, repo.folder, kind="edit", test_command=UNITTEST).run(progress)
    )
    with pytest.raises(asyncio.CancelledError):
        await job
    assert len(armlab.load_set(repo.set).tasks) == 1
