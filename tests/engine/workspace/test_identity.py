import sys

import pytest

from armlab.engine.core.arms import resolve_arm
from armlab.engine.core.errors import InputError
from armlab.engine.core.spec import ArmSpec, CorpusSpec, McpSpec, SetSpec
from armlab.engine.reports.render import render
from armlab.engine.reports.two_runs import compare_runs
from armlab.engine.workspace.identity import arm_identity
from armlab.engine.workspace.source_files import source_hashes
from tests.support.lab import create, run_set, write_set

FILES = {
    "server.py": "import util\nfrom engine import rank  # over the corpus\n",
    "util.py": "",
    "engine/rank.py": "",
    "engine/calls.log": "",
    "unrelated/other.py": "",
    "corpus/app.py": "",
    "report.txt": "",
    "plugin/skills/x/SKILL.md": "",
    "plugin/node_modules/a.js": "",
}
SERVER = ["engine/rank.py", "server.py", "util.py"]
SKILL = ["plugin/skills/x/SKILL.md"]


def hashed(folder, **keys):
    for path, text in FILES.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    spec = SetSpec(arms={"a": ArmSpec(**keys)}, corpora={"default": CorpusSpec(path="corpus")})
    return list(source_hashes(resolve_arm("a", spec, folder=str(folder))))


@pytest.mark.parametrize(
    ("keys", "files"),
    [
        ({}, []),
        ({"mcp": {"m": McpSpec(command="python", args=("server.py", "plugin", "{set}/corpus"))}}, SERVER),
        ({"mcp": {"m": McpSpec(command="python", args=("-m", "server"), env=("PYTHONPATH={set}",))}}, SERVER),
        ({"pipeline": "command", "command": ("python", "{set}/server.py", "x/" * 3000)}, SERVER),
        ({"agent": "claude", "args": ("--plugin-dir={set}/plugin",)}, SKILL),
        ({"agent": "claude", "brief": "Look.", "args": ("--plugin-dir", "{set}/plugin")}, SKILL),
        ({"home": {".claude/skills": "plugin/skills"}}, SKILL),
        ({"sources": ("unrelated", "report.txt")}, ["report.txt", "unrelated/other.py"]),
    ],
)
def test_the_files_that_define_an_arm(tmp_path, keys, files):
    assert hashed(tmp_path, **keys) == files


def test_a_source_that_is_not_there_is_an_error(tmp_path):
    with pytest.raises(InputError, match="`sources` of arm 'a' names gone"):
        hashed(tmp_path, sources=("gone",))


async def test_an_identity_follows_the_files_and_not_the_name_or_the_place(tmp_path, store, server):
    async def identity(parent, name, guide):
        arms = f'[arms.{name}]\nfiles = {{ "NOTES.md" = "guide.md" }}\n'
        folder = write_set(tmp_path / parent, arms=arms)
        (folder / "guide.md").write_text(guide)
        return arm_identity(store.runs.manifest(await create(store, folder, server)).arms[name]).hash

    assert await identity("x", "a", "One.") == await identity("y", "b", "One.")
    assert await identity("x", "a", "One.") != await identity("x", "a", "Two.")


async def test_compare_names_an_edited_module_and_says_what_it_cannot_see(tmp_path, store):
    arms = f'[arms.mine]\nagent = "command"\ncommand = ["{sys.executable}", "agent.py"]\n'
    folder = write_set(tmp_path, tasks=1, arms=arms)
    toml = folder / "set.toml"
    toml.write_text(toml.read_text().replace('system = "Cite."', ""))
    (folder / "agent.py").write_text("import words\nprint(words.ANSWER)\n")
    runs = []
    for answer in ("Three.", "Three.", "Three, I think."):
        (folder / "words.py").write_text(f"ANSWER = {answer!r}\n")
        runs.append(await run_set(store, folder, trust=True))
    same, edited = compare_runs(store, *runs[:2]), compare_runs(store, *runs[1:])
    assert [change["setting"] for change in edited.data["changes"]] == ["mine: words.py"]
    assert any("mine: words.py" in alert for alert in edited.alerts)
    assert any("cannot see an edit to code that mine loads" in label for label in same.labels)
    assert "the same corpus and settings" not in render(same, "markdown", store)
