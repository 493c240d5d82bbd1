"""The real programs edit a file, against a scripted model on loopback, and hidden tests grade it."""

import json

import pytest

from armlab.engine.reports.build import build_report
from tests.support.agents import script, shell
from tests.support.edits import FIXED, SOURCE, write_edit_set
from tests.support.programs import needs_sandbox, results_of
from tests.support.scripted import Say

GUIDE = "Sums are made with a plus sign."


def edits_by(agent):
    if agent == "claude":
        change = {"file_path": SOURCE, "old_string": "a - b", "new_string": "a + b"}
        return [("Read", {"file_path": SOURCE}), ("Edit", change)]
    if agent == "codex":
        hunk = "@@\n-    return a - b\n+    return a + b"
        patch = f"*** Begin Patch\n*** Update File: {SOURCE}\n{hunk}\n*** End Patch"
        return [script(f"text(await tools.apply_patch({json.dumps(patch)}))")]
    return [("write", {"path": SOURCE, "content": FIXED})]


@pytest.mark.parametrize("agent", ["claude", "codex", "pi"])
async def test_in_the_sandbox_only_the_arm_with_the_guide_makes_the_fix(agent, arm, store, server, tmp_path):
    needs_sandbox()
    look = shell(agent, f"git status --short; git log --format=%s; cat {tmp_path}/demo/tasks.jsonl")
    calls, guided = [*edits_by(agent), look], []

    def model(seen):
        if GUIDE not in json.dumps(seen.body):
            return Say("It looks right to me.")
        guided.append(seen)
        return Say(calls=[calls[len(guided) - 1]]) if len(guided) <= len(calls) else Say("Done.")

    server.script = model
    arms = {
        "plain": arm(agent, shell=True),
        "guided": arm(agent, shell=True, files={"AGENTS.md": "guide.md"}),
    }
    folder = write_edit_set(tmp_path, arms, files={"guide.md": GUIDE})
    results = await results_of(store, folder, base_url=server.url)
    assert {s.arm: (s.grade, s.graded_by, s.patch) for s in results.sessions} == {
        "plain": ("wrong", "code", ""),
        "guided": ("correct", "code", results.manifest.tasks[0].fix),
    }
    seen = guided[-1].tool_results[-1]
    assert all(text in seen for text in (f"M {SOURCE}", "Start", "tasks.jsonl: No such file"))
    assert not build_report(store, results.run.id).blocking
