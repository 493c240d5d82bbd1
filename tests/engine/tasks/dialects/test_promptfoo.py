from pathlib import Path

import pytest

from armlab.engine.core.errors import InputError
from armlab.engine.sets.loading import load_set
from tests.support.task_files import case, read

CONFIG = """
description: Shop
providers: [openai:gpt-5]
prompts: [file://ask.txt]
defaultTest:
  vars: {repo: shop}
  assert: [{type: not-icontains, value: sorry}, {type: latency, threshold: 900}]
tests:
  - description: Tax
    vars: {topic: [tax, VAT], mood: calm}
    metadata: {category: Money}
    assert:
      - {type: contains-any, value: ["{{topic}}", levy]}
      - {type: javascript, value: output.length < 90}
  - file://more.csv
"""


def test_assertions_become_criteria_and_not_the_canonical_answer():
    tasks, warnings = case("promptfoo.csv")
    assert [(task.prompt, task.answer, task.criteria) for task in tasks] == [
        ("Where is tax?", None, ('The answer must contain "cart.py".',)),
        ("What is the limit?", None, ("says the limit is 3",)),
    ]
    (task,), more_warnings = case("promptfoo.yaml")
    assert (task.prompt, task.line, task.criteria) == (
        "Where is tax?",
        3,
        ('The answer must contain "cart".',),
    )
    assert warnings == more_warnings == []


def test_a_cell_with_no_type_is_the_answer():
    (task,), _ = read("t.csv", 'text,__expected1,__expected2,__suffix\nQ?,Note: 3,"contains-all: a, b",!\n')
    assert (task.prompt, task.answer, task.criteria) == (
        "Q?!",
        "Note: 3",
        ('The answer must contain all of "a", "b".',),
    )


def test_a_config_fills_its_template_and_names_what_it_leaves_out():
    Path("ask.txt").write_text("Where is {{ topic }} in {{repo}}?\n---\nFind {{topic}}.\n")
    Path("more.csv").write_text("topic,__expected\nthe port,8123\n")
    tasks, warnings = read("c.yaml", CONFIG)
    assert [task.prompt for task in tasks] == [f"Where is {it} in shop?" for it in ("tax", "VAT", "the port")]
    assert (tasks[1].title, tasks[1].category, tasks[2].answer) == ("Tax", "Money", "8123")
    assert tasks[1].criteria == (
        'The answer must not contain "sorry", in any letter case.',
        'The answer must contain any of "VAT", "levy".',
    )
    for named in ("first of the 2 prompts", "'latency'", "'javascript'", "'providers'", "'mood'"):
        assert sum(named in warning for warning in warnings) == 1
    assert "more.csv" in {file.name for file in load_set("c.yaml").own_files}


@pytest.mark.parametrize(
    ("prompt", "tests", "said"),
    [
        ("{{q}}", "file://make.py", "is a script"),
        ("{{q}}", "https://example.com/t.csv", "or a URL"),
        ("{{q}}", "[{vars: {q: 'file://../outside.txt'}}]", "not a file in this one's folder"),
        ("{{q}}", "[{vars: {q: 'file://.env'}}]", "a likely secret"),
        ("{{missing}}", "[{vars: {q: a}}]", "'missing' is undefined"),
        ("{{env.HOME}}", "[{vars: {q: a}}]", "'env' is undefined"),
        ("{{q.__class__}}", "[{vars: {q: a}}]", "unsafe"),
        ("{{q * 99999999999}}", "[{vars: {q: a}}]", "is not run"),
    ],
)
def test_a_config_runs_nothing_and_reads_nothing_beyond_its_folder(tmp_path, prompt, tests, said):
    Path("outside.txt").write_text("x")
    Path("in").mkdir()
    Path("in/.env").write_text("KEY=1")
    with pytest.raises(InputError, match=said):
        read("in/c.yaml", f"prompts: ['{prompt}']\ntests: {tests}\n")


def test_tests_with_several_variables_need_their_template():
    with pytest.raises(InputError, match="Name the promptfoo config"):
        read("t.csv", "language,body,__expected\nFrench,Hello,Bonjour\n")


def test_an_assertion_may_refer_to_another_part_of_the_config():
    config = "prompts: [Why?]\ntests: [{assert: [$ref: '#/shared/json']}]\nshared: {json: {type: Is-JSON}}"
    (task,), warnings = read("c.yaml", config)
    assert (task.criteria, warnings) == (("The answer must be valid JSON.",), [])


def test_an_assertion_under_another_header_is_not_taken_for_the_answer_in_silence():
    _, (warning,) = read("t.csv", "Question,Expected\nWhere?,contains: cart.py\nWhy?,contains: tax\n")
    assert "name the column __expected" in warning
