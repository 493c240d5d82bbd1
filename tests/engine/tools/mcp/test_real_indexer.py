"""The README's one-line experiment: real Claude Code and a real indexing server, with a scripted model."""

import json
import os
import select
import shlex
import socket
import subprocess
import sys

import pytest

from tests.support.lab import ARMLAB, CORPUS, write_set
from tests.support.programs import BIN, installed
from tests.support.scripted import Say

# It has no telemetry, and uses no embeddings unless it is told to. Its index holds absolute paths.
PACKAGE = "code-review-graph==2.3.9"
SOURCE = """def backoff_seconds(attempt):
    return 2.0**attempt


def retry_payment(attempt):
    return backoff_seconds(attempt)
"""


def model(request):
    if request.tool_results:
        return Say("It makes 3 attempts.")
    if "mcp__code-review-graph__query_graph_tool" not in request.tools:
        return Say("I do not know.")
    calls = [
        ("semantic_search_nodes_tool", {"query": "backoff_seconds"}),
        ("query_graph_tool", {"pattern": "file_summary", "target": "src/payments.py"}),
    ]
    return Say(calls=[(f"mcp__code-review-graph__{name}", arguments) for name, arguments in calls])


@pytest.mark.registry
def test_the_servers_replies_hold_what_its_index_found(server, tmp_path):
    installed("claude")
    subprocess.run(["uv", "venv", "-q", "--python", sys.executable, tmp_path / "indexer"], check=True)
    subprocess.run(["uv", "pip", "install", "-q", "--python", tmp_path / "indexer", PACKAGE], check=True)
    folder = write_set(tmp_path, tasks=3, corpus=CORPUS | {"src/payments.py": SOURCE})
    (folder / "tasks.md").rename(folder / "corpus/tasks.md")
    server.script = model
    with socket.create_server(("127.0.0.1", 0)) as proxy:  # It catches any request for another host.
        quiet = f"HTTPS_PROXY=http://127.0.0.1:{proxy.getsockname()[1]} FASTMCP_CHECK_FOR_UPDATES=off"
        line = (
            f"run --task-set tasks.md --repo . --agent claude --mcp '{quiet} code-review-graph serve' "
            f"--setup '{quiet} code-review-graph build' --parallel 2 --fresh-setup "
            f"--model anthropic/scripted --base-url {server.url} --format json"
        )
        path = os.pathsep.join([str(BIN), str(tmp_path / "indexer/bin"), os.environ["PATH"]])
        done = subprocess.run(
            [*ARMLAB, *shlex.split(line)],
            cwd=folder / "corpus",
            env=os.environ | {"PATH": path},
            capture_output=True,
            text=True,
        )
        assert not select.select([proxy], [], [], 0)[0], "the server tried to reach another host"
    assert done.returncode == 0, done.stderr
    sessions = json.loads(done.stdout)["sessions"]
    assert [(each["status"], each["flags"]) for each in sessions] == [("done", [])] * 6
    answered = [request for request in server.requests if request.tool_results]
    assert len(answered) == 3
    for request in answered:
        for reply in request.tool_results:
            found = json.JSONDecoder().raw_decode(reply)[0]["results"]
            hit = next(each for each in found if each["name"] == "backoff_seconds")
            copy = hit["file_path"].removesuffix("/src/payments.py")
            assert hit["line_start"] == 1 and f"working directory: {copy}" in json.dumps(request.body)
