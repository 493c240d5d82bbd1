"""No arm has an advantage that the set did not give it, as seen through the Python API."""

import json

import pytest

import armlab
from armlab.engine.models.client import HttpModel
from tests.support.programs import set_of
from tests.support.scripted import Say


def run(folder, server, **options):
    return armlab.run(folder, model="openai/scripted", base_url=server.url, trust=True, **options)


def test_every_arm_gets_the_same_seed_for_a_task_and_repetition(tmp_path, server, monkeypatch):
    seeds = {"Arm a.": [], "Arm b.": []}
    reply = HttpModel.reply

    async def spy(model, request, on_delta):  # Only the embedded model sends a request's seed on.
        seeds[request.system].append(request.seed)
        return await reply(model, request, on_delta)

    monkeypatch.setattr(HttpModel, "reply", spy)
    server.script = "Three."
    folder = set_of(tmp_path, {"a": {"system": "Arm a."}, "b": {"system": "Arm b."}}, tasks=2)
    run(folder, server, repetitions=2, parallel=1)
    assert seeds["Arm a."] == seeds["Arm b."]
    assert len(set(seeds["Arm a."])) == 4


@pytest.mark.model
@pytest.mark.timeout(900)
def test_equal_arms_sample_the_same_answers_from_the_embedded_model(tmp_path):
    arm = {"tools": [], "temperature": 1.5, "max_tokens": 24}
    folder = set_of(tmp_path, {"a": arm, "b": arm})
    sessions = armlab.run(folder, model="local/tiny", repetitions=2, seed=1).sessions
    first, second = ([session.answer for session in sessions if session.arm == name] for name in "ab")
    assert first == second
    assert first[0] != first[1]


def test_a_folder_in_an_arms_files_arrives_without_the_task_file(tmp_path, server):
    folder = set_of(tmp_path, {"a": {"files": {"kit": "."}}}, files={"hint.md": "Look in src.\n"})
    shared = tmp_path / "code"  # What an arm adds is left out of the corpus, so that must lie elsewhere.
    (folder / "corpus").rename(shared)
    server.script = [Say(calls=[("grep", {"pattern": "."}), ("find", {"pattern": "*"})]), Say("Done.")]
    run(armlab.load_set(folder, repo=shared), server)
    seen = json.dumps(server.requests[-1].tool_results)
    assert "Look in src." in seen
    assert [secret for secret in ("tasks.md", "Canonically") if secret in seen] == []


def test_an_arms_files_cannot_name_the_task_file(tmp_path, server):
    folder = set_of(tmp_path, {"a": {"files": {"notes.md": "tasks.md"}}})
    with pytest.raises(armlab.ArmlabError, match=r"tasks\.md, which holds expectations"):
        run(folder, server)
    assert server.count == 0
