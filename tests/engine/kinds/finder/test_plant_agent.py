import json
import re

from tests.support.scripted import Say
from tests.support.targets import hunter

SLIPS = {"read_": ("limit or MAX_SIZE", "limit"), "write_": ("await ", ""), "wrap_": (">=", ">")}


def planter(edits):
    def script(seen):
        if "edit" not in seen.tools:
            return hunter(seen)
        path, name = re.search(r"Function: (\S+).*\n\n.*def ([a-z]+_)", seen.prompt).groups()
        tries = edits(*SLIPS[name])
        if seen.turn >= len(tries):
            return Say("done: I planted it at pkg/elsewhere.py:1")
        old, new = tries[seen.turn]
        return Say(calls=[("edit", {"path": path, "oldText": old, "newText": new})])

    return script


def test_code_checks_the_agents_edits_and_makes_the_key_by_diffing(briefs, server, target):
    server.script = planter(lambda old, new: [(old, f"{new} ((("), (old, new), ("def ", "async def ")])
    before = (target / "pkg/m0.py").read_bytes()
    result = briefs("--planter", "agent", plants=9, sharp="Be SHARP, zebra.", b="Find dropped guards, zebra.")
    data = json.loads(result.stdout)

    assert (data["k"], data["ranking"][0]["caught"], data["plant_agent"]["attempts"]) == (9, 9, 9)
    assert all(len(re.findall(r"(?m)^[-+] ", plant["diff"])) == 2 for plant in data["plants"])
    assert (target / "pkg/m0.py").read_bytes() == before
    asked = [seen for seen in server.requests if "edit" in seen.tools]
    assert not any("zebra" in json.dumps(seen.body) for seen in asked)
    assert {re.match(r"Defect: ([\w-]+)", seen.prompt)[1] for seen in asked} <= set(data["held_out"])
    refused, accepted, second = next(seen for seen in asked if seen.turn == 3).tool_results
    assert ("no longer parses" in refused, accepted, "already in place" in second) == (
        True,
        "Accepted.",
        True,
    )


def test_the_agent_cannot_plant_what_a_brief_names(briefs, server):
    server.script = planter(lambda old, new: [(old, new)])
    data = json.loads(briefs("--planter", "agent", plants=9, a="Mind each await.", b="Look.").stdout)
    assert data["k"] == 9
    assert data["plant_agent"]["attempts"] > 9
    assert not any(re.search(r"(?m)^-.*await", plant["diff"]) for plant in data["plants"])


def test_an_agent_that_cannot_plant_is_stopped_early(briefs, server):
    server.script = "I would rather not."
    result = briefs("--planter", "agent", a="Look.", b="See.")
    assert result.exit_code == 3
    assert "made no plant" in result.stderr
    assert len(server.requests) < 20
