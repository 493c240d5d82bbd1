import json
import signal
import socket
import subprocess
import sys
import threading

import pytest

from armlab.cli.main import COMMANDS
from tests.support.lab import ARMLAB, armlab, armlab_json, model_flags, wait_for, write_set
from tests.support.scripted import Fail, Say, in_order


def test_the_pilot_runs_as_its_method_says(server):
    server.script = [Say(calls=[("grep", {"pattern": "retry"})]), Say("An answer.")]
    report = armlab_json("run", "pilot", *model_flags(server))
    sessions = report["sessions"]
    assert (report["run"]["set"], report["run"]["status"], len(sessions)) == ("pilot", "done", 16)
    arms = [session["arm"] for session in sessions]
    assert all(first != second for first, second in zip(arms[:8], arms[8:], strict=True))
    assert server.peak == 1
    assert len({request.system for request in server.requests}) == 1
    assert {each["verdict"] for each in report["comparisons"]} == {"too_few_tasks"}
    assert armlab_json("report", "last") == armlab_json("resume", "last") == report
    assert [run["id"] for run in armlab_json("runs")["runs"]] == [report["run"]["id"]]


def test_a_task_file_runs_with_the_baseline_and_symbols_arms(tmp_path, server):
    folder = write_set(tmp_path)
    report = armlab_json(
        "run", "--task-set", folder / "tasks.md", "--repo", folder / "corpus", *model_flags(server)
    )
    assert {session["arm"] for session in report["sessions"]} == {"baseline", "symbols"}
    assert {len(request.tools) for request in server.requests} == {4, 7}


def test_a_dry_run_sends_and_stores_nothing(tmp_path, server):
    plan = armlab_json("run", write_set(tmp_path), "--dry-run", *model_flags(server))
    assert [each["arm"] for each in plan["sessions"]] == ["baseline", "candidate", "candidate", "baseline"]
    assert plan["hosts"] == [f"127.0.0.1:{server.port}"]
    assert (server.connections, (tmp_path / "store.sqlite").exists()) == (0, False)


def test_a_fatal_failure_exits_3_with_the_report_and_the_way_on(tmp_path, server):
    server.script = in_order(Say("Three."), Fail(401, "Incorrect API key"), Say("Three."))
    result = armlab("run", write_set(tmp_path), *model_flags(server), "--format", "json")
    assert result.exit_code == 3
    assert json.loads(result.stdout)["run"]["status"] == "stopped"
    assert "Incorrect API key" in result.stderr
    assert "armlab resume" in result.stderr
    assert armlab_json("resume", "last")["run"]["status"] == "done"


def test_an_endpoint_that_is_down_is_named(tmp_path):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        result = armlab(
            "run", write_set(tmp_path), "--model", "openai/x", "--base-url", f"http://{address}/v1"
        )
    assert result.exit_code == 3
    assert address in result.stderr.partition("The run stopped.")[2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run"], "nothing to run"),
        (["run", "pilto"], "Did you mean 'pilot'"),
        (["run", "pilot", "--arms", "nope"], "no arm 'nope'"),
        (["run", "pilot", "--model", "openai/gpt-5"], "OPENAI_API_KEY"),
        (["run", "pilot", "--store", "."], "is a folder"),
        (["resume", "last"], "There is no store"),
        (["import", "absent.armlab"], "There is no file"),
        ([], "needs a terminal"),
    ],
)
def test_bad_input_exits_2_with_its_cause(arguments, message):
    result = armlab(*arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_an_unknown_tool_is_named_with_the_nearest(tmp_path):
    result = armlab("run", write_set(tmp_path, arms='[arms.a]\ntools = ["grepp"]'))
    assert result.exit_code == 2
    assert "Did you mean 'grep'" in result.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGHUP])
def test_ctrl_c_or_a_closed_terminal_exits_130_and_the_run_resumes(tmp_path, store, server, number):
    gate = threading.Event()
    server.script = in_order(Say("Three."), Say("Three.", gate=gate))
    command = [*ARMLAB, "run", write_set(tmp_path), *model_flags(server)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        wait_for(lambda: server.count == 2)
        process.send_signal(number)
        said = process.stderr.read()
    gate.set()
    assert (process.returncode, "armlab resume" in said, "Traceback" in said) == (130, True, False)
    assert store.runs.newest()[0].status == "interrupted"
    assert [session["attempt"] for session in armlab_json("resume", "last")["sessions"]] == [1, 2, 1, 1]


def test_no_key_reaches_the_store_the_output_or_an_export(tmp_path, server, monkeypatch):
    key = "sk-test-0123456789abcdefghij"
    monkeypatch.setenv("OPENAI_API_KEY", key)
    server.script = in_order(
        Say(f"Your key is {key}, I see.", chunks=12, rate=40), Fail(401, f"Bad key {key}")
    )
    outputs = [armlab("run", write_set(tmp_path), *model_flags(server)).output]
    assert key in server.requests[0].headers["authorization"]
    outputs += [armlab("report", "last", "--format", each).output for each in ("json", "html", "csv")]
    outputs += [armlab("export", "last", name).output for name in ("out.armlab", "out.jsonl")]
    outputs += [path.read_bytes().decode("latin-1") for path in tmp_path.glob("*.*")]
    lines = map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())
    outputs.append("".join(line["text"] for line in lines if line.get("type") == "text"))
    assert outputs[-1] == "Your key is [key], I see."
    assert not any(key in output for output in outputs)


def test_deleting_needs_a_yes_and_pruning_spares_runs_and_models(tmp_path, server):
    from armlab.engine.system.paths import cache_dir

    kept, deleted = (
        armlab_json("run", write_set(tmp_path), *model_flags(server))["run"]["id"] for _ in range(2)
    )
    assert armlab("delete", deleted).exit_code == 2
    assert armlab("delete", deleted, "--yes").exit_code == 0
    for name in ("models", "index"):
        (cache_dir() / name).mkdir(parents=True)
        (cache_dir() / name / "file").write_bytes(b"12345")
    assert armlab_json("prune")["freed_bytes"][str(cache_dir() / "index")] == 5
    assert [path.name for path in cache_dir().iterdir()] == ["models"]
    assert [run["id"] for run in armlab_json("runs")["runs"]] == [kept]


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_takes_a_store(name):
    assert "--store FILE" in armlab(name, "--help").stdout


def test_help_imports_nothing_heavy():
    code = "import sys, armlab.cli.main as m; m.main(['-h'], standalone_mode=False); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"textual", "httpx", "numpy", "sqlite_utils", "tiktoken", "msgspec", "asyncio"}
