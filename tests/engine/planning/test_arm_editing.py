import pytest

from armlab.engine.core.loaded_set import RunOptions
from armlab.engine.planning.arm_editing import ArmEdit
from armlab.engine.sets.loading import load_set
from tests.support.lab import ARMS, write_set

SERVER = 'mcp.code = { command = "sh", args = ["../serve.sh"], env = ["TOKEN"], timeout = 5 }\n'


@pytest.fixture
def file(tmp_path):
    return write_set(tmp_path / "sets", arms=ARMS + SERVER) / "set.toml"


def change(file, **typed):
    edit = ArmEdit(file, RunOptions(), like="candidate", replaces="candidate")
    return edit.save(edit.shown | typed)


def candidate(file):
    return load_set(str(file)).spec.arms["candidate"]


@pytest.mark.parametrize(
    ("field", "text"),
    [
        ("name", "baseline"),
        ("name", "a b"),
        ("mcp", "no-such-program"),
        ("mcp", "missing.json"),
        ("setup", "a && b"),
        ("guide", "sets"),
        ("skill", "sets"),
        ("model", "nobody/x"),
        ("agent", "clod"),
        ("tools", "raed"),
    ],
)
def test_a_problem_is_laid_at_its_field_and_nothing_is_written(file, field, text):
    before = file.read_text()
    assert list(change(file, description="Sound", append_system="Sound.", **{field: text})) == [field]
    assert file.read_text() == before


def test_saving_with_no_change_changes_nothing(file):
    before = file.read_text()
    assert change(file) == {}
    assert file.read_text() == before


def test_a_changed_command_keeps_the_servers_other_keys(file):
    assert change(file, mcp="A=1 sh ../serve.sh --fast") == {}
    server = candidate(file).mcp["code"]
    assert (server.args, server.env, server.timeout) == (("../serve.sh", "--fast"), ("TOKEN", "A=1"), 5)


def test_typed_paths_start_at_the_working_directory(file, tmp_path):
    (tmp_path / "notes.md").write_text("Look in src.")
    (tmp_path / ".mcp.json").write_text('{"mcpServers": {"theirs": {"command": "srv"}}}')
    assert change(file, guide="notes.md", mcp=".mcp.json") == {}
    assert candidate(file).files == {"AGENTS.md": "../../notes.md"}
    assert list(candidate(file).mcp) == ["theirs"]
    shown = ArmEdit(file, RunOptions(), like="candidate").shown
    assert (shown["guide"], shown["mcp"]) == ("notes.md", ".mcp.json")


def test_a_skill_moves_to_where_a_new_agent_looks(file, tmp_path):
    (tmp_path / "map").mkdir()
    (tmp_path / "map" / "SKILL.md").touch()
    assert change(file, skill="map/SKILL.md", agent="claude") == {}
    assert change(file, agent="codex") == {}
    assert list(candidate(file).home) == [".agents/skills/map"]


def test_another_arms_fault_does_not_stop_a_change(file):
    file.write_text(file.read_text().replace('"read"', '"raed"', 1))
    assert change(file, description="Sound") == {}
    assert candidate(file).description == "Sound"
