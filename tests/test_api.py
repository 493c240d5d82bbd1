import json
from pathlib import Path

import pytest

import armlab
from tests.support.lab import write_set
from tests.support.scripted import Fail, Say, in_order


def lookup(name: str, folder: Path, limit: int | None = None) -> dict:
    """Find where a name is set."""
    if name == "boom":
        raise KeyError(name)
    return {
        "lines": [line for line in (folder / "src/retry.py").read_text().splitlines() if name in line][:limit]
    }


@pytest.fixture
def options(server):
    return {"model": "openai/scripted", "base_url": server.url, "arms": ["mine"], "tasks": ["1.1"]}


@pytest.fixture
def mine(tmp_path):
    return armlab.load_set(write_set(tmp_path)).with_arm("mine", tools=[lookup], temperature=0)


def test_a_function_is_a_tool_whose_arguments_are_checked(mine, server, options):
    calls = [("lookup", arguments) for arguments in ({"name": "MAX"}, {"name": 1}, {"name": "boom"})]
    server.script = [Say(calls=calls), Say("Three.")]
    (session,) = armlab.run(mine, **options).sessions
    assert server.requests[0].body["tools"][0]["function"] == {
        "name": "lookup",
        "description": "Find where a name is set.",
        "parameters": {
            "type": "object",
            "properties": {"name": {"type": "string"}, "limit": {"type": "integer"}},
            "required": ["name"],
        },
    }
    good, invalid, failed = server.requests[1].tool_results
    assert json.loads(good) == {"lines": ["MAX_ATTEMPTS = 3"]}
    assert ("Expected `str`" in invalid, "KeyError" in failed) == (True, True)
    assert (session.metrics["validation_failures"], session.metrics["tool_errors"]) == (1, 1)


def test_a_stopped_run_resumes_when_given_its_functions(mine, server, options):
    server.script = in_order(Fail(401), Say("Three."))
    stopped = armlab.run(mine, **options)
    assert (stopped.status, armlab.runs()) == ("stopped", [stopped.id])
    with pytest.raises(armlab.ArmlabError, match="Python function 'lookup'"):
        armlab.resume()
    assert armlab.resume(functions=[lookup]).sessions[0].attempt == 2
    assert "Three." in stopped.render("html")


async def test_run_works_inside_an_event_loop(mine, options):
    assert armlab.run(mine, **options).status == "done"


def test_bad_input_is_an_armlab_error(mine, options):
    def spread(*words):
        return words

    with pytest.raises(armlab.ArmlabError, match="temperature"):
        mine.with_arm("other", temprature=1)
    with pytest.raises(armlab.ArmlabError, match="no name of its own"):
        mine.with_arm("other", tools=[lambda: 1])
    with pytest.raises(armlab.ArmlabError, match=r"cannot fill in `\*words`"):
        armlab.run(mine.with_arm("mine", tools=[spread]), **options)
    with pytest.raises(armlab.ArmlabError, match="repetitions"):
        armlab.run(mine, repetitions="two", **options)
    assert armlab.runs() == []
