from pathlib import Path

import pytest

from tests.support.lab import armlab, armlab_json, model_flags
from tests.support.scripted import ScriptedServer

CODE = "".join(
    f"def cost_{name}(price, count):\n    if count < 1:\n        return 0\n    return price * count + 1\n\n\n"
    for name in "abcdefgh"
)


@pytest.mark.parametrize("own_repo", [False, True])
@pytest.mark.parametrize("kind", ["qa", "retrieval", "finder"])
def test_a_new_set_is_clean_and_runs_as_it_is(kind, own_repo):
    if own_repo:
        Path("costs.py").write_text(CODE)
    armlab_json("init", "sets/new", "--kind", kind, *["--repo", "."] * own_repo)
    assert armlab_json("check", "new")["warnings"] == []
    with ScriptedServer("Nothing.") as server:
        report = armlab_json("run", "new", *model_flags(server) * (kind != "retrieval"))
    assert report["run"]["status"] == "done"
    assert {session["status"] for session in report["sessions"]} == {"done"}


def test_a_corpus_without_code_gets_true_tasks_too():
    Path("docs").mkdir()
    Path("docs/notes.txt").write_text("\nDeploy on Fridays only.\n")
    armlab_json("init", "new", "--repo", "docs")
    found = armlab_json("check", "new", "--strict")
    assert (found["tasks"][0]["answer"], found["verified"]) == ("In `notes.txt`, at line 2.", 1)


@pytest.mark.parametrize("existing", ["tasks.md", "corpus"])
def test_nothing_is_written_where_a_file_exists(existing):
    Path("new").mkdir()
    Path("new", existing).write_text("mine")
    result = armlab("init", "new")
    assert (result.exit_code, "already exists" in result.stderr) == (2, True)
    assert [(file.name, file.read_text()) for file in Path("new").iterdir()] == [(existing, "mine")]


def test_a_missing_repo_leaves_no_folder_behind():
    assert armlab("init", "new", "--repo", "gone").exit_code == 2
    assert not Path("new").exists()
