import asyncio
import json
import shutil

import pytest
from click.testing import CliRunner

import armlab
from armlab.cli.main import main
from armlab.engine.core.errors import InputError
from armlab.engine.mining.mine import Mining
from armlab.engine.mining.review import drop_task, edit_task, keep_task, list_tasks
from tests.support.histories import shop
from tests.support.lab import armlab_json, model_flags
from tests.support.scripted import Say

pytestmark = pytest.mark.usefixtures("no_checkers")


@pytest.fixture
def repo(tmp_path):
    return shop(tmp_path / "repo", fixes=8)


def test_the_command_writes_a_set_that_passes_its_check_and_leaves_the_repository_alone(repo):
    (repo.folder / "shop/steps.py").touch()  # A plain `git status` would now rewrite the index.
    before = repo.contents()
    done = CliRunner().invoke(main, ["mine", str(repo.set), "--repo", str(repo.folder), "--format", "json"])
    said = json.loads(done.stdout)
    assert said["added"] == {"history": 8} and "--test-command" in said["skipped"]["impact"]
    assert repo.contents() == before
    assert armlab.load_set(repo.set).arms == ("baseline", "symbols")
    assert CliRunner().invoke(main, ["check", str(repo.set), "--strict"]).exit_code == 0


def test_the_seed_decides_which_tasks_are_taken(repo):
    def mined(seed):
        shutil.rmtree(repo.set, ignore_errors=True)
        repo.mine(tasks=3, seed=seed)
        return (repo.set / "tasks.md").read_text()

    assert mined(1) == mined(1) != mined(2)


def test_mining_again_adds_tasks_and_keeps_edits_marks_and_rejections(repo):
    file = repo.set / "tasks.md"
    repo.mine(tasks=4)
    first = list_tasks(file)
    keep_task(file, "1.1")
    edit_task(file, "1.2", prompt="Where?\n\n### Not a heading", names=["shop/other.py::f"])
    drop_task(file, "1.3")
    by_hand = file.read_text().partition("### 1.4")[0].replace("# Tasks", "# Our tasks")
    file.write_bytes(b"\xef\xbb\xbf" + by_hand.replace("\n", "\r\n").encode())
    with (repo.set / "set.toml").open("a") as settings:
        settings.write("# mine\n")

    assert armlab.mine(repo.set).added == {"history": 4}
    kept, edited, *new = list_tasks(file)
    assert kept.reviewed and (kept.prompt, kept.evidence) == (first[0].prompt, first[0].evidence)
    assert edited.prompt == "Where?\n\n### Not a heading" and edited.reviewed
    assert (edited.names, edited.files) == (("shop/other.py::f",), ("shop/other.py",))
    assert "`f` in `shop/other.py`" in edited.answer
    assert [(task.id, task.reviewed) for task in new] == [(f"1.{n}", False) for n in range(5, 9)]
    assert not {task.mined_from for task in new} & {task.mined_from for task in first}
    assert "# Our tasks" in file.read_text() and (repo.set / "set.toml").read_text().endswith("# mine\n")
    assert not keep_task(file, "1.1", reviewed=False).reviewed


@pytest.mark.parametrize("change", [{"answer": "Yes.\n\n### 1.9 More"}, {"prompt": " "}, {"names": ["f"]}])
def test_an_edit_that_would_be_misread_changes_nothing(repo, change):
    repo.mine(tasks=2)
    before = (repo.set / "tasks.md").read_text()
    with pytest.raises(InputError):
        edit_task(repo.set / "tasks.md", "1.1", **change)
    assert (repo.set / "tasks.md").read_text() == before


def test_a_written_set_gets_a_category_of_its_own(repo):
    CliRunner().invoke(main, ["init", str(repo.set), "--repo", str(repo.folder)])
    written = repo.tasks()
    repo.mine(tasks=2)
    assert [task.prompt for task in repo.tasks()[:-2]] == [task.prompt for task in written]
    assert [task.id for task in repo.tasks("history")] == ["2.1", "2.2"]


async def test_an_interrupt_keeps_what_was_found(repo):
    def progress(text):
        if text.startswith("Reading change 4 "):
            job.cancel()

    job = asyncio.ensure_future(Mining(repo.set, repo.folder).run(progress))
    with pytest.raises(asyncio.CancelledError):
        await job
    assert len(armlab.load_set(repo.set).tasks) == 3


def test_a_shallow_clone_gives_what_it_has_and_says_so(repo, tmp_path):
    repo.git("clone", "--depth=3", repo.folder.as_uri(), str(tmp_path / "shallow"))
    mined = armlab.mine(repo.set, repo=tmp_path / "shallow")
    assert mined.total == 2 and "git fetch --unshallow" in mined.notes[0]


def test_a_partial_clone_is_not_made_to_fetch(repo, tmp_path):
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", "--filter=blob:none", repo.folder.as_uri(), str(tmp_path / "partial"))
    repo.folder = tmp_path / "partial"
    before = repo.contents()
    with pytest.raises(InputError, match="partial clone"):
        repo.mine()
    assert repo.contents() == before


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"kind": "finder"}, "cannot be mined"),
        ({"tasks": 0}, "1 or more"),
        ({"test_command": "pytest 'a"}, "quotes"),
        ({"test_command": "cd a && pytest"}, "not run by a shell"),
    ],
)
def test_bad_options_are_named(repo, options, said):
    with pytest.raises(InputError, match=said):
        repo.mine(**options)


def test_a_set_about_another_repository_is_refused(repo, tmp_path):
    repo.mine(tasks=1)
    with pytest.raises(InputError, match="is not the folder"):
        armlab.mine(repo.set, repo=tmp_path)


def test_an_arm_sees_the_code_before_the_change_and_nothing_of_the_truth(tmp_path, server):
    repo = shop(tmp_path / "small", fixes=1)
    repo.set = repo.folder / "sets/shop"
    repo.mine()
    repo.commit("Keep the set", {})
    server.script = [Say(calls=[("grep", {"pattern": "return|Mined"})]), Say("An answer.")]
    report = armlab.run(repo.set, model="openai/scripted", base_url=server.url)
    sent = str(server.requests)
    assert {each.metric for each in report.comparisons if each.primary} == {"answer_f1"}
    assert report.status == "done" and "return 'a'" in sent.replace("\\", "")
    assert "return 0" not in sent and "tasks.md" not in sent and repo.tasks()[0].mined_from[-12:] not in sent


def test_a_mined_set_is_graded_by_code_and_says_where_it_came_from(repo, server):
    repo.mine()
    first = keep_task(repo.set / "tasks.md", "1.1")
    server.script = Say(f"```answer\n{first.names[0]}\n```")
    report = armlab_json("run", repo.set, *model_flags(server))
    assert report["primary"] == "answer_f1"
    assert {each["task"] for each in report["sessions"] if each["grade"] == "correct"} == {"1.1"}
    assert set(report["controls"]) == {"most_changed", "bm25", "grep"}
    assert "8 tasks mined from the repository; 1 of them reviewed by a person." in report["labels"]
    assert [label for label in report["labels"] if "may have seen its history" in label]


def test_a_mined_set_feeds_the_token_benchmark_with_each_changes_own_words(repo):
    repo.mine()
    report = armlab_json("tokens", repo.set, "--skip-ripgrep")
    rows = [row for row in report["rows"] if row["pipeline"] == "symbols"]
    assert len(rows) == 8
    assert not [row for row in rows if "describes a change" in row["query"] or "Which" in row["query"]]
    assert report["pipelines"]["query-blind"]["recall_at_10k"] == 1  # The truth is the changed file.
