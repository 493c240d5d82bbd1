import json

import pytest

from armlab.engine.core.manifest import digest
from armlab.engine.core.task import Task
from armlab.engine.planning.amendments import expectation_rows
from tests.support.judging import ruling
from tests.support.lab import armlab, armlab_json, model_flags, write_set
from tests.support.task_files import read

CRITERIA = ("Names `tax`, and no other", "Is short; cites a line")
ROW = {"prompt": "Q?", "criteria": CRITERIA, "names": ["./a.py::A.b", "c.py::d"], "inputs": ["in/a.csv"]}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.json", json.dumps([ROW])),
        (
            "t.csv",
            'prompt,Expectations,names,inputs\nQ?,"{}\n{}","a.py::A.b, c.py::d",in\\a.csv'.format(*CRITERIA),
        ),
        (
            "t.md",
            "### 1.1 T\n**Prompt**: Q?\n\n**Criteria**:\n- Names `tax`,\n  and no other\n"
            "- Is short; cites a line\n\n"
            "**Names**:\n- `a.py::A.b`\n- `c.py::d`\n\n**Inputs**: `in/a.csv`\n",
        ),
    ],
)
def test_the_fields_read_the_same_in_each_format(name, text):
    (task,), warnings = read(name, text)
    assert (task.prompt, task.criteria, task.names) == ("Q?", CRITERIA, ("a.py::A.b", "c.py::d"))
    assert ([each.path for each in task.inputs], warnings) == (["in/a.csv"], [])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.csv", "prompt,names\nA?,none\nB?,\n"),
        ("t.json", '[{"prompt": "A?", "names": []}, {"prompt": "B?", "names": null}]'),
        ("t.md", "### 1.1 A\n**Prompt**: A?\n**Names**: `none`\n### 1.2 B\n**Prompt**: B?\n"),
    ],
)
def test_no_names_differs_from_names_not_given(name, text):
    assert [task.names for task in read(name, text)[0]] == [(), None]


@pytest.mark.parametrize(
    ("written", "names"),
    [
        ("N/A", None),
        ("(none)", ()),
        ("none (`vat` does not exist)", ()),
        ("none - it was deleted", ()),
        ("a.py::f (the caller)", ("a.py::f",)),
        ("a.py::f - calls it", ("a.py::f",)),
        ("my dir/a.py::f and b.rs::B::g", ("my dir/a.py::f", "b.rs::B::g")),
        ("a.go::(c *C) Run", ("a.go::(c *C) Run",)),
    ],
)
def test_a_blank_or_a_remark_is_no_name(written, names):
    files = {"t.csv": f"prompt,names\nQ?,{written}\n"}
    if not written.startswith("my dir"):
        files["t.md"] = f"### 1.1 T\n**Prompt**: Q?\n**Names**: {written}\n"
    for name, text in files.items():
        (task,), warnings = read(name, text)
        assert (task.prompt, task.names, warnings) == ("Q?", names, [])


@pytest.mark.parametrize(
    ("written", "criteria"),
    [
        ("Must not:\n- guess\n- edit", ("Must not: guess", "Must not: edit")),
        ("- Lists:\n  - a\n  - b\n- Is short", ("Lists: a", "Lists: b", "Is short")),
        ("- **Tone**: calm\n- **Answer**: short", ("**Tone**: calm", "**Answer**: short")),
    ],
)
def test_a_criterion_keeps_what_leads_into_it(written, criteria):
    (task,), warnings = read("t.md", f"### 1.1 T\n**Prompt**: Q?\n**Criteria**:\n{written}\n**Rev**: abc\n")
    assert (task.criteria, task.answer, task.rev, warnings) == (criteria, None, "abc", [])


def test_fields_may_be_bullets_beside_the_criteria():
    text = "### 1.1 T\n- **Prompt**: Q?\n- **Criteria**:\n  - **Tone**: calm\n- **Inputs**: [it](in/a.csv)\n"
    (task,), _ = read("t.md", text)
    assert (task.criteria, [each.path for each in task.inputs]) == (("**Tone**: calm",), ["in/a.csv"])


def test_a_criterion_in_yaml_may_hold_a_colon():
    (task,), warnings = read("t.yaml", "- prompt: Q?\n  criteria:\n  - Tone: calm\n")
    assert (task.criteria, warnings) == (("Tone: calm",), [])


def test_inputs_do_not_stand_in_for_a_missing_prompt(tmp_path):
    (tmp_path / "t.yaml").write_text("- {prompt: Q?, answer: A}\n- {inputs: [a.csv], answer: A}\n")
    assert "t.yaml:2: No header names 'prompt'" in armlab("check", tmp_path / "t.yaml").stderr


def test_check_warns_of_a_name_that_its_file_lacks(tmp_path):
    folder = write_set(tmp_path)
    names = "`src/retry.py::BACKOFF(a, b)`, `src/retry.py::BACKOF`"
    (folder / "tasks.md").write_text(f"### 1.1 T\n**Prompt**: Q?\n**Names**: {names}\n")
    (warning,) = armlab_json("check", folder)["warnings"]
    assert "has no `BACKOF`" in warning


def test_an_answer_may_use_the_word_inputs_as_a_label():
    answer = "A contract.\n**Inputs**: a list of orders.\n**Name**: total"
    (task,), warnings = read("t.md", f"### 1.1 T\n**Prompt**: Q?\n**Answer**: {answer}\n")
    assert (task.answer, task.inputs, warnings) == (answer, (), [])


def test_a_task_without_them_keeps_the_hashes_that_stores_hold():
    (row,) = expectation_rows([Task(id="1", prompt="Q?", answer="A")], {"default": "s"})
    assert row == ("1", digest(["Q?"]), "s", digest([digest(["A"]), [], []]))


@pytest.mark.parametrize(
    ("before", "after", "shown"),
    [
        ("**Criteria**: Says thrice", "**Criteria**: Says twice", "Says thrice"),
        ("**Names**: none", "**Names**: src/retry.py::BACKOFF", "there is none to name"),
    ],
)
def test_they_are_expectations(tmp_path, server, before, after, shown):
    folder, task = write_set(tmp_path), "### 1.1 T\n**Prompt**: How many attempts are made?\n"
    (folder / "tasks.md").write_text(task + before)
    assert {"criteria", "names", "rev"} <= armlab_json("check", folder)["tasks"][0].keys()
    armlab_json("run", folder, *model_flags(server))
    assert not any(shown in json.dumps(request.body) for request in server.requests)
    server.script = [ruling("correct")]
    judged = armlab("judge", "last", *model_flags(server))
    if "Names" in before:
        assert "Code has graded" in judged.stderr
    else:
        assert shown in server.requests[-1].prompt
    assert shown in armlab("report", "last", "--format", "html").stdout
    (folder / "tasks.md").write_text(task + after)
    assert "--amend" in armlab("run", folder, *model_flags(server)).stderr


def test_a_copy_of_the_criteria_is_left_out_of_the_corpus(tmp_path):
    text = "### 1.1 T\n**Prompt**: How many attempts are made?\n**Criteria**: Says thrice"
    folder = write_set(tmp_path, corpus={"a.py": "x = 1", "old.md": text})
    (folder / "tasks.md").write_text(text)
    assert "old.md" in armlab_json("check", folder)["warnings"][0]
