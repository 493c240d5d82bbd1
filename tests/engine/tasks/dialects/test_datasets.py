import json

import pytest

from armlab.engine.core.errors import InputError
from armlab.engine.core.task import Input
from tests.support.task_files import case, read


def asked(tasks):
    return [(task.prompt, task.answer) for task in tasks]


@pytest.mark.parametrize(
    ("name", "wanted"),
    [
        ("qa-pairs.xml", [("Which port does the shop listen on?", "8123"), ("Is the port < 9000?", "Yes")]),
        ("choices.jsonl", [("What is the retry limit?\n\nA) 1\nB) 3\nC) 5", "B) 3")]),
        ("langsmith.jsonl", [("Limit?", "3")]),
        (
            "instruction-and-input.jsonl",
            [
                ("Explain what this function does.\n\ndef tax(): pass", "Nothing"),
                ("What is the retry limit?\n\nretry.py", "3"),
            ],
        ),
    ],
)
def test_a_file_of_another_tool_loads_as_its_author_means_it(name, wanted):
    tasks, warnings = case(name)
    assert (asked(tasks), warnings) == (wanted, [])


def test_a_polish_spreadsheet_reads_as_typed():
    assert asked(case("windows-1250.csv")[0]) == [("Gdzie liczę podatek i zniżkę?", "W koszyku łącznie")]


def test_a_list_that_numpy_printed_keeps_its_items_apart():
    tasks, warnings = case("numpy-lists.csv")
    assert [task.files for task in tasks] == [("src/cart.py", "src/retry.py"), ("src/retry.py",)]
    assert warnings == []


def test_in_ragas_the_answer_column_is_a_models_output():
    tasks, warnings = case("ragas.csv")
    assert asked(tasks) == [("What is the limit?", "It is 3")]
    assert "'answer' is not read" in warnings[0]
    assert warnings[1:] == ["ragas.csv: Not used: 'contexts'."]


@pytest.mark.parametrize(
    ("name", "text", "prompt"),
    [
        ("t.csv", "user_input,retrieved_contexts,response,reference\nQ?,['x'],5,3\n", "Q?"),
        ("t.csv", "question,answer,ground_truths\nQ?,5,['3']\n", "Q?"),
        ("t.csv", "input_question,input_file,output_answer\nQ?,a.py,3\n", "Q?\n\nfile: a.py"),
        ("t.csv", 'inputs,outputs\n"{""ask"": ""Q?""}","{""said"": 3}"\n', "Q?"),
        ("t.json", '{"inputs": "Q?", "targets": "3"}', "Q?"),
        ("t.json", '{"inputs": {"text": "Q?"}, "outputs": {"label": "3"}}', "Q?"),
        (
            "t.json",
            '[{"inputs": {"file": "a.py", "query": "Q?"}, "outputs": {"answer": 3}}]',
            "Q?\n\nfile: a.py",
        ),
        (
            "t.yaml",
            "- inputs: {input: [{type: human, data: {content: Q?}}]}\n"
            "  outputs: {output: {type: ai, data: {content: 3}}}",
            "Q?",
        ),
        (
            "t.yaml",
            "- input: [{role: system, content: Be brief.}, "
            "{role: user, content: [{type: text, text: 'Q?'}]}]\n  target: 3",
            "Be brief.\n\nQ?",
        ),
    ],
)
def test_other_shapes_of_those_tools(name, text, prompt):
    assert asked(read(name, text)[0]) == [(prompt, "3")]


def test_a_skills_evals_give_criteria_and_inputs():
    (first, second), warnings = case("skill-evals.json")
    assert (first.answer, first.criteria) == ("A short summary.", ("Gives the total as 77 crowns",))
    assert (first.inputs, first.files) == ((Input("evals/files/orders.csv", "evals/files/orders.csv"),), ())
    assert (second.criteria, second.inputs) == (("Says that the port is 8123",), ())
    assert warnings == ["skill-evals.json: Not used: 'skill_name'."]


def test_inspects_files_are_inputs_from_a_file_or_from_their_text(tmp_path):
    (tmp_path / "a.csv").write_text("1")
    row = {"input": "Q?", "target": "3", "files": {"in.csv": "a.csv", "note.txt": "Some words"}, "setup": "x"}
    (task,), warnings = read("t.jsonl", json.dumps(row))
    assert task.inputs == (Input("in.csv", "a.csv"), Input("note.txt", text="Some words"))
    assert warnings == ["t.jsonl: Not used: 'setup'."]


@pytest.mark.parametrize(
    ("row", "said"),
    [
        ({"input": "Q?", "choices": ["1", "3"], "target": 1}, "could mean several choices"),
        ({"input": "Q?", "choices": {"label": 1, "text": 2}}, "The choices must be a list"),
        (
            {"input": [{"role": role, "content": "x"} for role in ("user", "assistant", "user")]},
            "no earlier turn",
        ),
        ({"input": [{"role": "user", "content": [{"type": "image", "image": "a.png"}]}]}, "no image"),
    ],
)
def test_what_cannot_be_asked_as_meant_is_refused(row, said):
    with pytest.raises(InputError, match=said):
        read("t.jsonl", json.dumps(row))
