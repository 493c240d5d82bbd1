import csv
import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from armlab.engine.core.errors import InputError
from tests.support.task_files import read

ROWS = [
    {
        "id": "1.1",
        "prompt": "How many tries; at most, I mean?",
        "answer": 'Three,\nsays "café".',
        "files": "a.py",
    },
    {"id": "1.10", "prompt": "Which port?", "answer": "8080", "files": "a.py, docs/b.md"},
]
WANTED = [(row["id"], row["prompt"], row["answer"], tuple(row["files"].split(", "))) for row in ROWS]


def separated(rows=ROWS, separator=",", **options):
    out = io.StringIO()
    writer = csv.DictWriter(out, list(rows[0]), delimiter=separator, lineterminator="\n", **options)
    writer.writeheader()
    writer.writerows(rows)
    return out.getvalue()


FORMATS = {
    "t.csv": separated(),
    "t.tsv": separated(separator="\t"),
    "t.json": json.dumps(ROWS, indent=1, ensure_ascii=False),
    "t.jsonl": "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS),
    "t.md": "".join(
        f"### {r['id']} T\n**Prompt**: {r['prompt']}\n"
        f"**Canonical answer**: {r['answer']}\n**Relevant files**: {r['files']}\n"
        for r in ROWS
    ),
}
FORMATS["t.xml"] = "<tasks>\n{}</tasks>\n".format(
    "".join(
        f"<task>{''.join(f'<{key}>{cell}</{key}>' for key, cell in row.items())}</task>\n" for row in ROWS
    )
)
FORMATS["t.yaml"] = "".join(
    f"- id: {r['id']}\n  prompt: {r['prompt']}\n"
    f"  answer: {json.dumps(r['answer'], ensure_ascii=False)}\n  files: {r['files']}\n"
    for r in ROWS
)
ALIASES = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 30}]\n" for n in range(9))
SAVED_AS = {
    "plain": str.encode,
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a bom": lambda text: text.encode("utf-16-be"),
    "old mac": lambda text: text.replace("\n", "\r").encode(),
    "pasted from a chat": lambda text: f"\n```text\n{text}\n```\n".encode(),
}


def summary(name, content):
    tasks, warnings = read(name, content)
    assert warnings == []
    return [(task.id, task.prompt, task.answer, task.files) for task in tasks]


@pytest.mark.parametrize("saved", SAVED_AS)
@pytest.mark.parametrize("name", FORMATS)
def test_every_format_reads_the_same_however_it_was_saved(name, saved):
    assert summary(name, SAVED_AS[saved](FORMATS[name])) == WANTED


@pytest.mark.parametrize("name", FORMATS)
def test_a_no_break_space_stays_in_prose_and_is_a_space_in_syntax(name):
    assert summary(name, FORMATS[name].replace(" ", "\xa0")) == [
        (number, prompt.replace(" ", "\xa0"), answer.replace(" ", "\xa0"), files)
        for number, prompt, answer, files in WANTED
    ]


@pytest.mark.parametrize("name", FORMATS)
def test_a_guessed_encoding_is_named(name):
    tasks, (warning,) = read(name, FORMATS[name].encode("cp1252"))
    assert [task.answer for task in tasks] == [row["answer"] for row in ROWS]
    assert warning.startswith(f"{name}: It is not UTF-8 throughout, and is read as cp125")


def test_an_escape_code_makes_no_guess_of_plain_text():
    prompt = "Why does the log of a run that went well end with the code \x1b[0m on a line of its own, " * 3
    assert summary("t.txt", f"{prompt}then?") == [("1", f"{prompt}then?", None, ())]


def test_a_file_that_mixes_encodings_is_not_misread_in_silence():
    _, (warning,) = read("t.csv", "prompt\ncafé\n".encode() + b"caf\xe9 au lait\n")
    assert "not UTF-8 throughout" in warning


def test_a_csv_saved_by_excel_gives_the_same_tasks():
    text = separated(separator=";").replace("id;prompt;answer;files", "ID;Question;Target;Relevant Files")
    text = "sep=;\nQuestions;;;\n;;;\n" + text.replace("1.1", "1,1") + ";;;\n\n"
    assert summary("t.csv", text.replace("\n", "\r\n").encode("utf-8-sig")) == WANTED


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.csv", separated(separator="|")),
        ("t.txt", separated(separator="\t")),
        ("t.csv", separated(ROWS[:1]) + separated(ROWS[1:])),
        ("t.csv", separated(quoting=csv.QUOTE_ALL).replace('","', '" , "')),
        (
            "t.csv",
            separated([{"": n, **row, "files": str(row["files"].split(", "))} for n, row in enumerate(ROWS)]),
        ),
        ("t.json", json.dumps({"tasks": ROWS})),
        ("t.json", json.dumps({row["id"]: {k: v for k, v in row.items() if k != "id"} for row in ROWS})),
        ("t.json", FORMATS["t.jsonl"]),
        (
            "t.json",
            "// mine\n" + FORMATS["t.json"].replace('"1.10"', "1.10").replace('"8080"', "8080")[:-1] + ",]",
        ),
        (
            "t.jsonl",
            "\n\n".join(
                json.dumps(
                    {
                        "id": i,
                        "input": [{"role": "user", "content": p}],
                        "target": [a],
                        "metadata": {"cited_files": f},
                    }
                )
                for i, p, a, f in WANTED
            ),
        ),
    ],
)
def test_other_shapes_give_the_same_tasks(name, text):
    assert summary(name, text) == WANTED


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.txt", "Why, then?\n\nquery\n"),
        ("t.json", '["Why, then?", "query"]'),
        ("t.csv", "Questions\n\nquestion\nWhy, then?\nquery\n"),
    ],
)
def test_bare_questions_are_numbered_and_have_no_answer(name, text):
    assert summary(name, text) == [("1", "Why, then?", None, ()), ("2", "query", None, ())]


def test_a_tsv_may_leave_its_quotes_as_they_are():
    assert summary("t.tsv", 'prompt\tanswer\n"a" or b?\tb\n') == [("1", '"a" or b?', "b", ())]


@pytest.mark.parametrize("name", FORMATS)
def test_each_task_knows_its_line(name):
    lines = FORMATS[name].split("\n")
    task = read(name, FORMATS[name])[0][1]
    assert "1.10" in "".join(lines[task.line - 1 : task.line + 1])
    assert "1.10" not in "".join(lines[: task.line - 1])


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("t.csv", "prompt,answer\na,b\nWhy, then?,So\n", "t.csv:3: This row has more cells"),
        ("t.csv", 'prompt,answer\n"Why?,So\nHow?,"Thus"\n', "t.csv:2: The quotes in this row do not pair up"),
        ("t.csv", "prompt,answer\n,So\n", "t.csv:2: This row has no prompt"),
        ("t.csv", "frage,antwort\na,b\n", "t.csv:1: No header names 'prompt'"),
        ("t.csv", "prompt,answer,Answer\na,b,c\n", "t.csv:1: Two columns are named"),
        ("t.csv", "prompt\n", "t.csv:1: The file holds no tasks"),
        ("t.csv", b"PK\x03\x04\x00", "Save it as CSV"),
        ("t.json", '[\n{"prompt": "a"}\n{"prompt": "b"}]', "t.json:3: This is not valid JSON"),
        ("t.json", '[{"prompt": "a",\n"prompt": "b"}]', "t.json:2: The key 'prompt' is given twice"),
        ("t.json", '[\n{"prompt": {"a": 1}}]', "t.json:2: The prompt must be text"),
        ("t.jsonl", '{"prompt": "a"}\n3\n', "t.jsonl:2: This row is not a JSON object"),
        ("t.jsonl", '{"prompt": "a", "fact_checks": ["\\b3"]}', "it holds a backspace"),
        ("t.docx", b"PK\x03\x04", "t.docx: Tasks are not read from .docx files"),
        ("t.py", "ask('Why?')\n", "t.py: Tasks are not read from .py files"),
        ("t.yaml", "- prompt: a\n  prompt: b\n", "t.yaml:2: This is not valid YAML: the key 'prompt'"),
        ("t.yaml", "- prompt: a\n- prompt: b: c\n", "t.yaml:2: This is not valid YAML"),
        ("t.yaml", "- prompt: !!python/name:os.getcwd\n", "t.yaml:1: This is not valid YAML"),
        ("t.yaml", "[" * 900 + "]" * 900, "nests deeper"),
        ("t.yaml", "&a [*a]", "nests deeper"),
        ("t.yaml", ALIASES, "over the limit"),
        ("t.xml", "<a>\n<b><question>1 < 2?</question></b></a>", "t.xml:2: This is not valid XML"),
        ("t.xml", '<!DOCTYPE a [<!ENTITY x "y">]><a/>', "The entity 'x' is not expanded"),
        ("t.xml", "<a><question>A?</question><question>B?</question></a>", "Two columns are named"),
        ("t.xml", "<a><b><question>A?</question></b>\n<b><answer>x</answer></b></a>", "t.xml:2: No header"),
        ("t.xlsx", b"PK\x03\x04\x00", "not a workbook that can be read"),
        ("t.md", "Just words.\n", "t.md:1: The file holds no tasks"),
    ],
)
def test_what_cannot_be_read_as_meant_is_refused_with_its_place(name, content, said):
    with pytest.raises(InputError) as caught:
        read(name, content)
    assert said in str(caught.value)


def test_each_column_that_is_not_read_is_named_once():
    _, warnings = read("t.csv", "question,input,anwser,difficulty\na,b,c,d\ne,f,g,h\n")
    assert warnings == [
        "t.csv:2: The column 'input' is not read: another gives the prompt.",
        "t.csv:2: The column 'anwser' is not read. Did you mean 'answer'?",
        "t.csv: Not used: 'difficulty'.",
    ]
    _, warnings = read("t.json", json.dumps({"version": 1, "tasks": [{"prompt": "a", "level": 1}] * 2}))
    assert warnings == ["t.json: Not used: 'version', 'level'."]


CELL = st.text('ab é,;"|\t\n`[{', max_size=12).map(lambda text: f"x{text}y")


@pytest.mark.parametrize("separator", ",;\t")
def test_any_text_survives_a_spreadsheet(separator):
    @settings(max_examples=60)
    @given(st.lists(st.tuples(CELL, CELL), min_size=1, max_size=4))
    def survives(pairs):
        text = separated([{"prompt": prompt, "answer": answer} for prompt, answer in pairs], separator)
        assert [(task.prompt, task.answer) for task in read("t.csv", text)[0]] == pairs

    survives()


@pytest.mark.parametrize("name", FORMATS)
def test_a_damaged_file_gives_tasks_or_a_message_that_names_it(name):
    data = FORMATS[name].encode()

    @settings(max_examples=50)
    @given(
        st.integers(0, len(data)),
        st.integers(0, 40),
        st.binary(max_size=2) | st.sampled_from([b'"', b"[", b"}", b"\n"]),
    )
    def damaged(start, length, added):
        try:
            assert all(
                task.id and task.prompt
                for task in read(name, data[:start] + added + data[start + length :])[0]
            )
        except InputError as error:
            assert error.cause.startswith(f"{name}:")

    damaged()


@pytest.mark.parametrize("column", [list, lambda cells: dict(enumerate(cells))])
def test_json_saved_by_columns_gives_one_task_for_each_row(column):
    tasks, _ = read("t.json", json.dumps({name: column(row[name] for row in ROWS) for name in ROWS[0]}))
    assert [(task.id, task.prompt, task.answer, task.files) for task in tasks] == WANTED


def test_a_relevant_file_may_be_a_markdown_link():
    (task,), _ = read("t.md", "### 1.1 T\n**Prompt**: Q?\n**Relevant files**: [a](src/a.py#L3), b.py\n")
    assert task.files == ("src/a.py", "b.py")


@pytest.mark.parametrize(
    "saved",
    [
        {"questions": [{"question": "A?"}, {"question": "B?"}]},
        {"queries": [{"query": "A?"}, {"query": "B?"}], "repos": [{"name": "shop"}]},
        {"queries": {"a": {"query": "A?"}, "b": {"query": "B?"}}},
        {"queries": ["A?", "B?"]},
        {"title": "Mine", "questions": ["A?", "B?"], "answers": ["x", "y"]},
        {"task": "code questions", "data": [{"input": "A?"}, {"input": "B?"}]},
    ],
)
def test_a_key_that_also_names_the_prompt_column_may_wrap_the_rows(saved):
    tasks, _ = read("t.json", json.dumps(saved))
    assert [task.prompt for task in tasks] == ["A?", "B?"]


def test_columns_of_unequal_length_are_not_paired():
    with pytest.raises(InputError, match=r"t\.json:1: The columns differ in length"):
        read("t.json", json.dumps({"question": ["A?", "B?"], "answer": ["y"]}))
