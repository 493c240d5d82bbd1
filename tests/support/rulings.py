"""Sets and runs for the tests of criteria and pairs."""

import json

from tests.support.lab import ARMS, armlab_json, model_flags, write_set
from tests.support.staged import finished_run

CRITERIA = ("It gives the count.", "It cites a line.", "It names the backoff.")


def write_criteria_set(parent, tasks=2, answer=None, **options):
    folder = write_set(parent, **options)
    rows = [
        {"id": f"t{n}", "prompt": f"How does client {n} retry?", "criteria": CRITERIA}
        | ({"answer": answer} if answer else {})
        for n in range(1, tasks + 1)
    ]
    (folder / "tasks.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    toml = folder / "set.toml"
    toml.write_text(toml.read_text().replace("tasks.md", "tasks.jsonl"))
    return folder


def by_arm(record):
    return (
        "It retries."
        if record.arm == "baseline"
        else f"It makes 3 attempts (src/retry.py:{record.repetition})."
    )


async def open_questions(store, parent, tasks=8, answer=by_arm, arms=ARMS, top=""):
    """A cost-only run, whose tasks have no canonical answer."""
    folder = write_set(parent, tasks=tasks, answer="", arms=arms, top=top)
    return await finished_run(store, folder, answer, cost_only=True)


def judged(store, run, server, *flags):
    return armlab_json("judge", run, *flags, *model_flags(server), "--store", store.path)
