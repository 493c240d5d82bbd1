"""A .mcp.json, as each editor writes it, given to --mcp or named in a set."""

import json
from pathlib import Path

import pytest

from armlab.engine.core.errors import InputError
from armlab.engine.core.spec import McpSpec
from armlab.engine.planning.corpora import snapshot_corpora
from armlab.engine.userfiles.mcp_json import read_servers
from armlab.engine.userfiles.notes import Notes
from tests.support.lab import CORPUS, armlab, draft, model_flags, write_set

VS_CODE = """{
  // As VS Code writes it.
  "inputs": [{"type": "promptString", "id": "api-key", "password": true}, {"id": "level", "default": "2"}],
  "servers": {
    "own": {
      "type": "stdio",
      "command": "${workspaceFolder}/.venv/bin/python",
      "args": ["dist${/}main.py", "${workspaceFolder}/src", "--port", 0, "${userHome}/notes"],
      "env": {"KEY": "${input:api-key}", "LEVEL": "${input:level}", "ME": "${env:USER}", "GONE": null},
    },
    "old": {"type": "sse", "url": "${BASE:-http://127.0.0.1:1}/sse", "headers": {"X-Key": "${env:KEY}"}},
    "off": {"command": "x", "disabled": true},
  }
}"""


def written(path, content):
    path = Path(path).absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps({"mcpServers": content}))
    return path


def test_an_editors_variables_become_armlabs_and_the_servers_own_code_is_found():
    python, script = written(".venv/bin/python", ""), written("dist/main.py", "")
    assert read_servers(written(".vscode/mcp.json", VS_CODE), Notes()) == {
        "own": McpSpec(
            command=str(python),
            args=(str(script), "{corpus}/src", "--port", "0", "${HOME}/notes"),
            env=("KEY=${API_KEY}", "LEVEL=${LEVEL:-2}", "ME=${USER}"),
            expand=True,
        ),
        "old": McpSpec(url="${BASE:-http://127.0.0.1:1}/sse", headers={"X-Key": "${KEY}"}, transport="sse"),
    }


def test_a_plugins_bare_file_is_read_and_a_key_that_is_not_used_is_named():
    notes, entry = Notes(), {"command": "srv", "args": ["${CLAUDE_PROJECT_DIR:-.}"], "colour": "red"}
    assert read_servers(written("a.json", json.dumps({"a": entry})), notes)["a"].args == ("{corpus}",)
    assert notes.warnings == ["a.json: The key 'colour' of 'a' is not used."]


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("", "names no MCP server"),
        ('{"name": "a package"}', "names no MCP server"),
        ('{"mcpServers": {"a": {"command" "x"}}}', "a.json:1: This is not valid JSON"),
        ({"a": {}}, "one of command and url"),
        ({"a": "srv"}, "The server 'a' is wrong"),
        ({"a": {"command": "x", "args": "-v"}}, "args"),
        ({"a": {"command": "x", "arg": ["-v"]}}, "Did you mean 'args'"),
        ({"a": {"type": "ws", "url": "ws://x"}}, "the type 'ws'"),
        ({"a": {"command": "x", "envFile": ".env"}}, "`envFile`, which armlab cannot honour"),
        ({"a": {"command": "${command:python.path}"}}, "Only an editor"),
        ({"a": {"command": "x", "disabled": True}}, "turned off"),
    ],
)
def test_what_cannot_be_honoured_is_named(content, said):
    with pytest.raises(InputError, match=said):
        read_servers(written("a.json", content), Notes())


def test_a_set_takes_every_server_or_one_with_keys_of_its_own(tmp_path):
    arms = """
[arms.all]
mcp = "servers.json"
[arms.one]
mcp.b = { file = "servers.json", shared = true, env = ["B=2"] }
"""
    folder = write_set(tmp_path, arms=arms)
    written(folder / "servers.json", {"a": {"command": "x"}, "b": {"command": "y", "env": {"A": "1"}}})
    drafted = draft(folder)
    assert list(drafted.design.arms["all"].mcp) == ["a", "b"]
    assert drafted.design.arms["one"].mcp == {
        "b": McpSpec(command="y", env=("A=1", "B=2"), shared=True, expand=True)
    }
    assert drafted.needs_trust and "run x" in drafted.commands
    written(folder / "servers.json", {"a": {"command": "x"}})
    with pytest.raises(InputError, match="no server 'b'"):
        draft(folder)


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        ({"command": "touch", "args": ["ran"]}, "run touch ran"),
        ({"url": "URL", "headers": {"A": "${MY_KEY}"}}, "given MY_KEY"),
    ],
)
def test_what_a_file_runs_or_is_sent_needs_trust_though_the_user_named_the_file(
    server, tmp_path, entry, said
):
    tasks = write_set(tmp_path) / "tasks.md"
    written(".mcp.json", json.dumps({"a": entry}).replace("URL", server.url))
    result = armlab("run", "--task-set", tasks, *model_flags(server), "--mcp", ".mcp.json")
    assert result.exit_code != 0 and said in result.output and "--trust" in result.output


def test_no_arm_finds_a_file_of_servers_in_the_corpus(tmp_path):
    servers = json.dumps({"mcpServers": {"a": {"command": "x"}}})
    files = dict.fromkeys([".mcp.json", ".cursor/mcp.json", "conf/mine.json", "docs/.mcp.json"], servers)
    loaded = draft(write_set(tmp_path, corpus=CORPUS | files), mcp="demo/corpus/conf/mine.json").loaded
    snapshots, _ = snapshot_corpora(loaded, loaded.tasks, lambda _: None)
    assert set(snapshots["default"].files) == {*CORPUS, "docs/.mcp.json"}


def test_a_mistyped_file_is_not_taken_for_a_command(tmp_path):
    folder = write_set(tmp_path)
    written(".mcp.json", {"a": {"command": "x"}})
    with pytest.raises(InputError, match=r"Did you mean '\.mcp\.json'"):
        draft(folder, mcp="mcp.json")
    assert draft(folder, mcp="srv --config mcp.json").design.arms["mcp"].mcp["mcp"].command == "srv"


def test_an_address_that_is_no_url_is_an_error_and_no_traceback(tmp_path):
    written("a.json", {"a": {"url": "http://[x/mcp"}})
    result = armlab("run", write_set(tmp_path), "--mcp", "a.json", "--dry-run")
    assert result.exit_code == 2 and "not a URL" in result.output
