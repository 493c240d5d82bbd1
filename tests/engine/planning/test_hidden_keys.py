import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from armlab.engine.planning.hidden_keys import keys_of, with_keys
from armlab.engine.running.launch import launch
from tests.support import mcp_server
from tests.support.lab import (
    ARMLAB,
    CORPUS,
    armlab,
    create,
    model_flags,
    run_set,
    until,
    write_set,
)
from tests.support.scripted import Fail, Say

WHOAMI = [Say(calls=[("whoami", {})]), Say("Three.")]
KEYS = {"TOKEN": "t0ken-in-front-4821", "flag": "k3y-behind-a-flag-77", "GH_PAT": "pat-passed-on-9917"}
KEYS |= {"database": "db-passw0rd-3310", "short": "zq9x7"}
TOY = f"{sys.executable} {mcp_server.__file__}"
SERVER = f"TOKEN={KEYS['TOKEN']} PW={KEYS['short']} {TOY} --api-key {KEYS['flag']}"


def server_saw(server):
    replies = (text for seen in server.requests for text in seen.tool_results)
    return [json.loads(text)["env"] for text in replies if text.startswith("{")]


@pytest.mark.parametrize("word", ["postgres", "placeholder", "my-own-stand-in"])
async def test_a_stand_in_for_a_key_is_sent_run_and_stored_as_written(
    tmp_path, store, server, monkeypatch, word
):
    monkeypatch.setenv("PGPASSWORD", word)
    monkeypatch.setenv("OPENAI_API_KEY", word)
    arms = (
        f'[arms.{word}.mcp.db]\ncommand = "{sys.executable}"\nargs = ["{word}_mcp.py"]\nenv = ["PGPASSWORD"]'
    )
    folder = write_set(tmp_path, tasks=1, top=f'prompt_prefix = "About {word}."', arms=arms)
    shutil.copy(mcp_server.__file__, folder / f"{word}_mcp.py")
    server.script = Say(f"It uses {word}.")
    run = await run_set(store, folder, server, trust=True)
    assert f"About {word}." in str(server.requests[0].items)
    assert [(each.arm, each.answer) for each in store.sessions.of_run(run)] == [(word, f"It uses {word}.")]
    assert store.runs.manifest(run).hidden_keys == {}


async def test_a_real_key_in_a_prompt_is_sent_and_not_stored(tmp_path, store, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", key := "real-k3y-in-a-prompt-0042")
    corpus = CORPUS | {"deploy.sh": key}
    run = await run_set(
        store, write_set(tmp_path, top=f'prompt_prefix = "Is {key} valid?"', corpus=corpus), server
    )
    assert key in str(server.requests[0].items)
    assert key not in store.runs.manifest_json(run)
    assert any("deploy.sh" in warning for warning in store.runs.manifest(run).warnings)


def test_keys_reach_the_server_and_no_file_or_output(tmp_path, server, monkeypatch):
    monkeypatch.setenv("GH_PAT", KEYS["GH_PAT"])
    monkeypatch.setenv("DATABASE_URL", f"postgres://app:{KEYS['database']}@db.test/shop")
    server.script = WHOAMI
    folder = write_set(tmp_path, tasks=1, top='env = ["GH_PAT", "DATABASE_URL"]')
    command = ["run", folder, "--trust", "--mcp", SERVER, *model_flags(server)]
    outputs = [armlab(*command, "--dry-run", "--format", each).output for each in ("text", "json")]
    outputs.append(armlab(*command).output)
    [env] = server_saw(server)
    assert (env["TOKEN"], env["PW"], env["GH_PAT"]) == (KEYS["TOKEN"], KEYS["short"], KEYS["GH_PAT"])
    outputs += [
        armlab("report", "last", "--format", each).output for each in ("json", "html", "csv", "markdown")
    ]
    outputs += [armlab("export", "last", name).output for name in ("out.armlab", "out.jsonl")]
    files = [*tmp_path.glob("*.*"), *Path(os.environ["ARMLAB_HOME"]).rglob("*")]
    everything = "".join([*outputs, *(file.read_text("latin-1") for file in files if file.is_file())])
    long_keys = [key[:12] for key in KEYS.values() if len(key) > 8]
    assert [key for key in [*long_keys, f"PW={KEYS['short']}"] if key in everything] == []


async def test_a_run_with_keys_is_launched_and_another_process_says_what_it_needs(tmp_path, store, server):
    server.script = Fail(401)
    run = await create(store, write_set(tmp_path, tasks=1), server, mcp=SERVER)
    needed = {"ARMLAB_KEY_TOKEN": "TOKEN", "ARMLAB_KEY_PW": "short", "ARMLAB_KEY_API_KEY": "flag"}
    refused = subprocess.run([*ARMLAB, "resume", run], capture_output=True, text=True, check=False)
    assert (refused.returncode, set(re.findall(r"ARMLAB_KEY\w+", refused.stderr))) == (2, set(needed))
    server.script = WHOAMI
    launch(store, run)
    await until(lambda: not store.runs.get(run).live)
    assert store.runs.get(run).status == "done"
    assert server_saw(server)[0]["TOKEN"] == KEYS["TOKEN"]


async def test_a_key_that_a_variable_holds_needs_nothing_more_on_resume(tmp_path, store, server, monkeypatch):
    monkeypatch.setenv("MY_GH_TOKEN", KEYS["TOKEN"])
    command = f"TOKEN={KEYS['TOKEN']} {sys.executable} {mcp_server.__file__}"
    run = await create(store, write_set(tmp_path, tasks=1), server, mcp=command)
    monkeypatch.setattr("armlab.engine.planning.hidden_keys._given", {})
    server.script = WHOAMI
    assert subprocess.run([*ARMLAB, "resume", run], capture_output=True, check=False).returncode == 0
    assert server_saw(server)[0]["TOKEN"] == KEYS["TOKEN"]


async def test_hiding_is_undone_exactly_and_fills_in_nothing_that_a_set_spells(
    tmp_path, store, server, monkeypatch
):
    monkeypatch.setenv("OPENAI_API_KEY", "other-k3y-5510")
    arms = """
    [arms.a]
    append_system = "[key:OPENAI_API_KEY] other-k3y-5510"
    env = ["TOKEN=first-k3y-1"]
    [arms.b]
    env = ["TOKEN=second-k3y-2", "URL=https://example.test/mcp?apikey=third%2Bk3y"]
    """
    run = await create(store, write_set(tmp_path, arms=arms), server, trust=True)
    stored = store.runs.manifest(run)
    assert "k3y" not in store.runs.manifest_json(run)
    whole = with_keys(stored, keys_of(stored, run))
    assert whole.arms["a"].append_system == "[key:OPENAI_API_KEY] other-k3y-5510"
    assert whole.arms["a"].env == ("TOKEN=first-k3y-1",)
    assert whole.arms["b"].env == ("TOKEN=second-k3y-2", "URL=https://example.test/mcp?apikey=third%2Bk3y")


def test_an_error_does_not_quote_the_key_of_a_url(tmp_path, server):
    url = f"{server.origin}/mcp?api_key=k3y-in-a-query-61"
    result = armlab("run", write_set(tmp_path), "--mcp", url, *model_flags(server))
    assert (result.exit_code, "api_key=" in result.output, "k3y-in" in result.output) == (2, True, False)


def test_a_key_in_a_servers_header_is_not_shown(tmp_path, server):
    headers = {"Authorization": "Bearer k3y-in-a-header", "X-Team": "search-team"}
    servers = {"docs": {"type": "http", "url": f"{server.origin}/mcp", "headers": headers}}
    (file := tmp_path / "servers.json").write_text(json.dumps({"mcpServers": servers}))
    command = ["run", write_set(tmp_path), "--mcp", file, *model_flags(server)]
    plan = armlab(*command, "--dry-run", "--format", "json").stdout
    assert ("k3y" in plan, "Bearer [key:" in plan, "search-team" in plan) == (False, True, True)


async def test_a_run_with_a_password_in_a_url_can_be_reported(tmp_path, store, server):
    run = await create(
        store, write_set(tmp_path, top='env = ["DB=postgres://app:pw-k3y-1@db.test/x"]'), server
    )
    for format_ in ("text", "json", "html"):
        shown = armlab("report", run, "--format", format_)
        assert (shown.exit_code, "pw-k3y" in shown.output) == (0, False)
