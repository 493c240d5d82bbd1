import json
import sys
from pathlib import Path

import pytest

from tests.support.lab import armlab, armlab_json, write_set

FAULTY = """\
### 1.1 No answer
**Prompt**: How many attempts? And why?

### 1.1 Again
**Prompt**: Where is the back-off?
**Canonical answer**: It is `BACKOFF`, which
`RetryPolicy` reads in `src/policy.py`.
**Relevant files**: `retry.py`
**Fact checks**: `jitter`
**Verify**:
- `grep {"pattern": "BACKOFF"}` shows `BACKOFF = 3.0`
- `read {"path": "gone.py"}` shows `x`
- `gerp {"pattern": "x"}` shows `x`
"""


def checked(*arguments):
    result = armlab("check", *arguments, "--format", "json")
    return result.exit_code, json.loads(result.stdout)


def with_tasks(tmp_path, text, **options):
    folder = write_set(tmp_path, **options)
    (folder / "tasks.md").write_text(text)
    return folder


def test_a_sound_set_lists_its_tasks_and_makes_no_store(tmp_path):
    found = armlab_json("check", write_set(tmp_path), "--strict")
    assert (found["format_version"], found["errors"], found["warnings"]) == (1, [], [])
    assert {key: found["tasks"][0][key] for key in ("id", "category", "prompt", "answer")} == {
        "id": "1.1",
        "category": "Retries",
        "prompt": "How many attempts does client 1 make?",
        "answer": "Canonically 3 attempts.",
    }
    assert armlab("check", "demo").stdout == "demo: 2 tasks in 1 category, 2 arms. No problems.\n"
    assert not Path("store.sqlite").exists()


def test_one_pass_reports_every_fault_with_its_line(tmp_path):
    code, found = checked(with_tasks(tmp_path, FAULTY))
    errors = [
        (1, "no canonical answer"),
        (4, "Duplicate task id"),
        (11, "does not show `BACKOFF = 3.0`"),
        (12, "gone.py"),
        (13, "Did you mean 'grep'"),
    ]
    warnings = [
        (2, "several questions"),
        (7, "`RetryPolicy`"),
        (7, "`src/policy.py`"),
        (8, "Did you mean 'src/retry.py'"),
        (9, "its own answer fails"),
    ]
    assert code == 2
    for messages, wanted in ((found["errors"], errors), (found["warnings"], warnings)):
        for message, (line, said) in zip(messages, wanted, strict=True):
            assert message.startswith(f"demo/tasks.md:{line}: ")
            assert said in message


def test_absent_silences_a_name_only_while_it_is_absent(tmp_path):
    task = "### 1.1 T\n**Prompt**: What breaks?\n**Canonical answer**: There is no `Policy.jitter`.\n"
    folder = with_tasks(tmp_path, task)
    assert (armlab("check", folder).exit_code, armlab("check", folder, "--strict").exit_code) == (0, 1)
    (folder / "tasks.md").write_text(task + "**Absent**: `jitter`\n")
    assert checked(folder)[1]["warnings"] == []
    (folder / "corpus/new.py").write_text("jitter = 1\n")
    assert "lists `jitter` as absent, but the corpus has it" in checked(folder)[1]["warnings"][0]


def test_verify_has_the_symbol_tools_and_cannot_see_the_answers(tmp_path):
    Path("a.py").write_text("def add_item(): ...\n")
    Path("t.md").write_text(
        "### 1.1 T\n**Prompt**: Where?\n**Canonical answer**: `add_item`, plainly.\n"
        '**Verify**: `search_symbols {"query": "add item"}` shows `a.py:1`\n'
        '**Verify**: `grep {"pattern": "plainly"}` shows `No matches`\n'
    )
    assert armlab_json("check", "t.md", "--repo", ".")["verified"] == 2


def test_a_task_file_can_be_checked_away_from_its_corpus():
    Path("t.csv").write_text("question,answer\nWhere?,In `src/a.py`\n")
    (warning,) = armlab_json("check", "t.csv")["warnings"]
    assert "pass --repo" in warning


def test_an_arms_fault_gets_its_line(tmp_path):
    code, found = checked(
        write_set(tmp_path, arms='[arms.a]\n[arms.b]\ndescription = "x"\ntools = ["gerp"]\n')
    )
    assert (code, found["errors"]) == (
        2,
        ["demo/set.toml:8: Arm 'b' names an unknown tool 'gerp'. Did you mean 'grep'?"],
    )


def test_a_set_may_leave_its_model_to_the_command_line(tmp_path):
    arms = '[arms.a]\nbase_url = "http://127.0.0.1:9/v1"\n[arms.b]\nagent = "claude"\n'
    assert checked(write_set(tmp_path, arms=arms))[1]["errors"] == []


def test_check_runs_none_of_the_sets_commands(tmp_path):
    mark = tmp_path / "ran"
    program, args = json.dumps(sys.executable), f'"-c", {json.dumps(f"open({str(mark)!r}, chr(119))")}'
    arms = f"[arms.a]\nsetup = [{program}, {args}]\nmcp.m = {{ command = {program}, args = [{args}] }}\n"
    task = "### 1.1 T\n**Prompt**: Why?\n**Canonical answer**: So.\n**Verify**: `lookup {}` shows `x`\n"
    code, found = checked(with_tasks(tmp_path, task, arms=arms))
    assert (code, mark.exists()) == (0, False)
    assert "was not run" in found["warnings"][0]


def test_a_retrieval_set_keeps_a_query_whose_top_hit_is_elsewhere(tmp_path):
    corpus = {"a.py": "def add_item(): ...\n", "b.py": "def pay(): ...\n"}
    task = "### 1.1 T\n**Prompt**: add_item\n**Relevant files**: `b.py`, `c.py`\n"
    folder = with_tasks(tmp_path, task, corpus=corpus)
    (folder / "set.toml").write_text('kind = "retrieval"\ncorpus = "corpus"\n')
    code, found = checked(folder)
    assert (code, len(found["tasks"])) == (0, 1)
    assert ["top hit" in found["warnings"][0], "'c.py'" in found["warnings"][1]] == [True, True]


def test_sets_lists_the_users_and_the_bundled(tmp_path):
    write_set(tmp_path / "sets", top='description = "Mine \\u001b[2J"')
    listed = {each["name"]: each for each in armlab_json("sets")["sets"]}
    assert (listed["demo"]["bundled"], listed["pilot"]["bundled"], listed["pilot"]["kind"]) == (
        False,
        True,
        "qa",
    )
    assert "Mine ␛[2J" in armlab("sets").stdout


@pytest.mark.parametrize("name", ["pilot", "pilot-ranking", "code-map"])
def test_the_small_bundled_sets_are_clean(name):
    assert armlab_json("check", name)["warnings"] == []
