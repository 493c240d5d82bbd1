import json
from collections import Counter

import pytest

from armlab.engine.core.errors import InputError
from armlab.engine.core.manifest import Design
from armlab.engine.core.spec import ArmSpec, SetSpec
from armlab.engine.core.task import Task
from armlab.engine.exchange import export_jsonl
from armlab.engine.planning.amendments import AmendmentNeeded
from armlab.engine.planning.draft import MissingAnswers
from armlab.engine.planning.plan import plan
from armlab.engine.running.jobs import session_seed
from tests.support.lab import create, draft, run_set, write_set
from tests.support.scripted import Say


def three_tasks_twice(arms):
    spec = SetSpec(arms=dict.fromkeys(arms, ArmSpec()), repetitions=2)
    tasks = tuple(Task(id=id, prompt="?") for id in "123")
    return list(plan(Design(set_name="demo", spec=spec, tasks=tasks)))


def test_arms_alternate_by_task_and_reverse_on_each_repetition():
    order = "".join(arm for _, arm, _ in three_tasks_twice("AB"))
    assert order == "ABBAAB" + "BAABBA"


def test_more_arms_take_every_place_equally_often():
    sessions = three_tasks_twice("ABC")
    assert set(Counter((arm, place % 3) for place, (_, arm, _) in enumerate(sessions)).values()) == {2}


def test_seeds_differ_by_task_and_repetition():
    assert len({session_seed(1, task, repetition) for task in "ab" for repetition in (1, 2)}) == 4


async def test_five_repetitions_are_five_requests(tmp_path, store, server):
    server.script = "Three."
    await run_set(store, write_set(tmp_path, tasks=1), server, repetitions=5, arms=("baseline",))
    assert server.count == 5


async def test_the_manifest_is_stored_before_any_request(tmp_path, store, server):
    run = await create(store, write_set(tmp_path), server)
    manifest = store.runs.manifest(run)
    assert server.count == 0
    assert manifest.tasks[0].answer == "Canonically 3 attempts."
    assert len(manifest.set_hash) == len(manifest.armlab_hash) == len(store.runs.get(run).manifest_hash) == 64
    assert list(store.snapshots.load(manifest.snapshots["default"]).files) == [
        "docs/retry.md",
        "src/retry.py",
    ]


async def test_a_task_without_an_answer_runs_only_for_cost(tmp_path, store, server):
    folder = write_set(tmp_path, answer=None)
    with pytest.raises(MissingAnswers, match=r"tasks.md:3: Task 1.1 has no canonical answer.*--cost-only"):
        draft(folder, server)
    manifest = store.runs.manifest(await run_set(store, folder, server, cost_only=True))
    assert (manifest.cost_only, manifest.primary) == (True, "total_tokens")


async def test_changing_an_answered_task_needs_a_reason(tmp_path, store, server):
    folder = write_set(tmp_path)
    await run_set(store, folder, server, tasks=("1.1",))
    write_set(tmp_path, answer="Canonically\n3   attempts.")
    await create(store, folder, server)
    write_set(tmp_path, answer="Four attempts.")
    with pytest.raises(AmendmentNeeded, match=r"task 1\.1 were"):
        await create(store, folder, server)
    amendment = store.runs.manifest(await run_set(store, folder, server, amend="miscounted")).amendment
    assert (amendment.reason, amendment.tasks) == ("miscounted", ("1.1",))
    assert store.runs.manifest(await create(store, folder, server)).amendment is None


async def test_adding_answers_after_a_cost_only_run_needs_a_reason_even_under_a_new_name(
    tmp_path, store, server
):
    await run_set(store, write_set(tmp_path, answer=None), server, cost_only=True)
    with pytest.raises(AmendmentNeeded):
        await create(store, write_set(tmp_path, name="renamed"), server)


async def test_no_expectation_reaches_the_model_even_when_the_corpus_holds_the_set(tmp_path, store, server):
    folder = write_set(tmp_path)
    toml = folder / "set.toml"
    toml.write_text(toml.read_text().replace('corpus = "corpus"', 'corpus = ".."'))
    calls = [("grep", {"pattern": "."}), ("find", {"pattern": "*"}), ("read", {"path": "demo/tasks.md"})]
    server.script = [Say(calls=calls), Say("Done.")]
    await run_set(store, folder, server)
    sent = json.dumps([request.body for request in server.requests])
    assert "MAX_ATTEMPTS" in sent
    assert not any(secret in sent for secret in ("Canonically", "3 attempts", "Relevant", "store.sqlite"))


async def test_copies_of_the_answers_inside_the_corpus_are_left_out_and_named(tmp_path, store, server):
    folder = write_set(tmp_path)
    (folder / "corpus/old.md").write_text((folder / "tasks.md").read_text())
    export_jsonl(store, await create(store, folder, server), folder / "corpus/run.jsonl")
    manifest = store.runs.manifest(await create(store, folder, server, tasks=("1.2",)))
    assert list(store.snapshots.load(manifest.snapshots["default"]).files) == [
        "docs/retry.md",
        "src/retry.py",
    ]
    assert [warning.rpartition(": ")[2] for warning in manifest.warnings] == ["run.jsonl.", "old.md."]


@pytest.mark.parametrize("touched", ["client 1 make ?", "client  1 make?", "Client 1 ever make?"])
async def test_touching_up_a_prompt_does_not_hide_a_rewritten_answer(tmp_path, store, server, touched):
    folder = write_set(tmp_path, tasks=1)
    await run_set(store, folder, server)
    tasks = folder / "tasks.md"
    tasks.write_text(tasks.read_text().replace("client 1 make?", touched))
    await create(store, folder, server)
    tasks.write_text(tasks.read_text().replace("Canonically 3", "Four"))
    with pytest.raises(AmendmentNeeded):
        await create(store, folder, server)
    tasks.write_text(tasks.read_text().replace("How many attempts does", "Which timeouts will"))
    assert store.runs.manifest(await create(store, folder, server)).amendment is None


async def test_requests_differ_only_where_the_set_says(tmp_path, store, server):
    server.script = "Three."
    folder = write_set(tmp_path, tasks=1, top='prompt_prefix = "Quickly:"\ntemperature = 0.2')
    await run_set(store, folder, server)
    baseline, candidate = (json.dumps(request.body) for request in server.requests)
    assert candidate.replace("\\n\\nBe brief.", "") == baseline != candidate
    assert server.requests[0].prompt.startswith("Quickly:\n\nHow many")
    assert [(each.arm, each.key) for each in draft(folder, server).differences] == [
        ("candidate", "append_system")
    ]


async def test_what_one_arm_adds_reaches_no_other(tmp_path, store, server):
    arms = '[arms.baseline]\n[arms.guided]\nfiles = { "AGENTS.md" = "corpus/guide.md" }\n'
    folder = write_set(tmp_path, tasks=1, arms=arms, corpus={"a.py": "x = 1\n", "guide.md": "Look in a.py\n"})
    server.script = [Say(calls=[("ls", {})]), Say("Done.")]
    await run_set(store, folder, server)
    listings = [request.tool_results[0].split() for request in server.requests if request.tool_results]
    assert [sorted(listing) for listing in listings] == [["a.py"], ["AGENTS.md", "a.py"]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"arms": ("candidat",)}, "no arm 'candidat'. Did you mean 'candidate'"),
        ({"tasks": ("9",)}, "no task '9'. Choose from: 1.1, 1.2"),
        ({"repetitions": 0}, "--reps must be above 0"),
        ({"deadline": float("nan")}, "--deadline must be above 0"),
        ({"repetitions": 900_000}, "3,600,000 sessions; the limit is 1,000,000"),
        ({"base_url": "http://127.0.0.1:1/v1"}, "no model to ask for"),
        ({"plants": 3}, "--plants is for a finder set"),
        ({"scorer": "magic"}, "Unknown scorer"),
    ],
)
def test_a_bad_choice_names_its_cause(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        draft(write_set(tmp_path), **options)
