import json
import shutil

import pytest

from tests.support.lab import armlab, armlab_json, model_flags, write_set
from tests.support.scripted import Say
from tests.support.task_files import CASES

SET = """
corpus = "."
tasks = "ledger/evals/evals.json"
[arms.baseline]
remove = ["*.csv"]
[arms.plain]
[arms.skill]
files = {"skills/ledger" = "ledger"}
"""


def test_an_input_reaches_every_arm_for_its_task_and_no_other_task(tmp_path, server):
    folder = tmp_path / "shop"
    (folder / "ledger/evals/files").mkdir(parents=True)
    shutil.copy(CASES / "skill-evals.json", folder / "ledger/evals/evals.json")
    files = {
        "set.toml": SET,
        "a.py": "x = 1",
        "ledger/SKILL.md": "Add up.",
        "ledger/evals/files/orders.csv": "sum,4711",
    }
    for path, text in files.items():
        (folder / path).write_text(text)
    server.script = [Say(calls=[("grep", {"pattern": "sum,"})]), Say("Done.")]
    armlab_json("run", folder, *model_flags(server))
    results = [
        (seen.prompt, json.dumps(seen.items[-1]))
        for seen in server.requests
        if "sum," in json.dumps(seen.items)
    ]
    first = "Total the attached orders.\n\nInput files: evals/files/orders.csv"
    assert (
        sorted((prompt, result.count("4711")) for prompt, result in results)
        == [(first, 1)] * 3 + [("Which port is used?", 0)] * 3
    )


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ("../outside.txt", "outside its folder"),
        ("link.txt", "not in the task file's folder"),
        ("missing.txt", "not in the task file's folder"),
        (".env", "a likely secret"),
        ("tasks.md", "holds expectations"),
        ("src", "both a file and a folder"),
    ],
)
def test_an_input_is_confined(tmp_path, server, written, said):
    folder = write_set(tmp_path)
    for file in (tmp_path / "outside.txt", folder / ".env", folder / "src"):
        file.write_text("KEY=1")
    (folder / "link.txt").symlink_to(tmp_path / "outside.txt")
    (folder / "tasks.md").write_text(
        f"### 1.1 T\n**Prompt**: Q?\n**Answer**: A\n**Input files**: {written}\n"
    )
    for result in (armlab("check", folder), armlab("run", folder, *model_flags(server))):
        assert (result.exit_code, said in result.output) == (2, True)
    assert server.requests == []
