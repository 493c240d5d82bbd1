"""Small sets and runs for tests.

folder = write_set(tmp_path, tasks=6)               # a qa set: arms `baseline` and `candidate`
with ScriptedServer(READ_THEN_ANSWER) as server, Store(tmp_path / "store.sqlite") as store:
    run = await run_set(store, folder, server)      # or create(...), then execute or launch
    result = armlab("report", run, "--format", "json", "--store", store.path)
"""

import asyncio
import json
import sys
import time

from click.testing import CliRunner

from armlab.cli.main import main
from armlab.engine.core.loaded_set import RunOptions
from armlab.engine.planning.create import create_run
from armlab.engine.planning.draft import draft_run
from armlab.engine.running.runner import execute
from armlab.engine.sets.loading import load_set
from tests.support.scripted import Say

ARMLAB = [sys.executable, "-m", "armlab"]
READ_THEN_ANSWER = [
    Say(calls=[("read", {"path": "src/retry.py"})]),
    Say("It makes 3 attempts (src/retry.py:1)."),
]
ARMS = """
[arms.baseline]
tools = ["read", "grep", "find", "ls"]

[arms.candidate]
tools = ["read", "grep", "find", "ls"]
append_system = "Be brief."
"""
CORPUS = {
    "src/retry.py": "MAX_ATTEMPTS = 3\nBACKOFF = 2.0\n",
    "docs/retry.md": "# Retries\n\nThree attempts.\n",
}


def write_set(
    parent, *, name="demo", tasks=2, top="", arms=ARMS, corpus=CORPUS, answer="Canonically 3 attempts."
):
    folder = parent / name
    for path, text in corpus.items():
        (folder / "corpus" / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / "corpus" / path).write_text(text)
    (folder / "set.toml").write_text(
        f'corpus = "corpus"\ntasks = "tasks.md"\nsystem = "Cite."\n{top}\n{arms}'
    )
    (folder / "tasks.md").write_text(
        "## Category 1: Retries\n\n"
        + "".join(
            f"### 1.{n} Attempts {n}\n\n**Prompt**: How many attempts does client {n} make?\n\n"
            + (f"**Canonical answer**: {answer}\n\n" if answer else "")
            + "**Relevant files**: `src/retry.py`, `docs/retry.md`\n**Fact checks**: `\\b3 attempts`\n\n"
            for n in range(1, tasks + 1)
        )
    )
    return folder


def draft(folder, server=None, **options):
    if server:
        options = {"model": "openai/scripted", "base_url": server.url, **options}
    return draft_run(load_set(str(folder)), RunOptions(**options))


async def create(store, folder, server=None, **options):
    return await create_run(store, draft(folder, server, **options))


async def run_set(store, folder, server=None, **options):
    run = await create(store, folder, server, **options)
    await execute(store, run)
    return run


def model_flags(server):
    return ["--model", "openai/scripted", "--base-url", server.url]


def armlab(*arguments):
    """Run a command in this process. The result has `exit_code`, `stdout` and `stderr`."""
    return CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)


def armlab_json(*arguments):
    result = armlab(*arguments, "--format", "json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def wait_for(condition, seconds=60):
    give_up = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < give_up, "the condition never held"
        time.sleep(0.01)
    return value


async def until(condition, seconds=60):
    async with asyncio.timeout(seconds):
        while not (value := condition()):
            await asyncio.sleep(0.01)
    return value
