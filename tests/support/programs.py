"""Other people's programs, and a toy MCP server, as arms of a test's set.

The real programs are those of .ci/package.json, installed in .ci/tools. No other copy is ever used.
Pi needs a newer Node than Debian has: where the machine's is older, .ci/run puts one in BIN.
"""

import json
import os
import shutil
import sys
from pathlib import Path

import psutil
import pytest

from armlab.engine.system.bubblewrap import why_no_sandbox
from tests.support.lab import run_set, write_set

BIN = Path(__file__).parents[2] / ".ci" / "tools" / "node_modules" / ".bin"
TOY = Path(__file__).with_name("mcp_server.py")
_REQUIRED = bool(os.environ.get("ARMLAB_REQUIRE_PROGRAMS"))


# Both of Pi's packages call their program `pi`.
_PROGRAMS = {
    "pi": BIN.parent / "@earendil-works/pi-coding-agent/dist/bundle/cli.js",
    "old-pi": BIN.parent / "@mariozechner/pi-coding-agent/dist/cli.js",
}


def installed(name):
    program = _PROGRAMS.get(name, BIN / name)
    if not program.exists():
        (pytest.fail if _REQUIRED else pytest.skip)(
            f"{name} is not in .ci/tools: .ci/run installs it with npm"
        )
    return str(program)


def system_program(name):
    if not shutil.which(name):
        (pytest.fail if _REQUIRED else pytest.skip)(
            f"{name} is not on the PATH: .ci/run installs it with apt"
        )


def toy(*flags, **keys):
    return {"command": sys.executable, "args": ["-S", str(TOY), *flags], **keys}


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {_toml(item)}" for key, item in value.items()) + "}"
    return json.dumps(value)


def arms_toml(arms):
    return "".join(
        f"\n[arms.{name}]\n" + "".join(f"{key} = {_toml(value)}\n" for key, value in arm.items())
        for name, arm in arms.items()
    )


def set_of(parent, arms, *, tasks=1, files=None, **more):
    folder = write_set(parent, tasks=tasks, arms=arms_toml(arms), **more)
    for path, text in (files or {}).items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
        if text.startswith("#!"):
            (folder / path).chmod(0o755)
    return folder


async def results_of(store, folder, server=None, **options):
    return store.results(await run_set(store, folder, server, trust=True, **options))


def events_of(store, session, kind=object):
    return [stored.event for stored in store.events.of_session(session.id) if isinstance(stored.event, kind)]


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def needs_sandbox():
    if cause := why_no_sandbox():
        (pytest.fail if _REQUIRED else pytest.skip)(f"{cause}: .ci/run installs it with apt")
