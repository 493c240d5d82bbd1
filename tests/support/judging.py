"""A finished run for the tests of judging, agreement and imported grades."""

import json

import pytest

from armlab.engine.store.store import Store
from tests.support.lab import run_set, write_set
from tests.support.scripted import ScriptedServer


def ruling(grade, reason="Because."):
    return json.dumps({"reason": reason, "grade": grade})


def _answer(seen):
    if "client 3" in seen.prompt and "brief" in seen.system:
        return ""
    return "As the candidate arm, I say 3." if "brief" in seen.system else "It tries 5 times."


@pytest.fixture
async def answered(tmp_path):
    """The store and the run: 3 tasks and 2 arms, with 5 answers and one empty one."""
    with ScriptedServer(_answer) as server, Store(tmp_path / "store.sqlite") as store:
        yield store, await run_set(store, write_set(tmp_path, tasks=3), server)
