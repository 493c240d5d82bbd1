from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from armlab.engine.core.errors import InputError
from armlab.engine.core.task import Span, Verify
from armlab.engine.tasks.markdown.tasks import parse_markdown
from armlab.engine.userfiles.notes import Notes

PAGE = """\
# Shop tasks

A few words on the file, with a `**Prompt**:` in passing.

---

## Category 1: Architectural explanation (2 tasks)

### 1.1 Checkout

**Prompt**: "Walk me through the checkout of a
single order. Name the modules."

**Canonical answer (~40 words)**:

1. `Cart.close` totals the lines
   and reserves stock.
2. `pay` takes the money.

### 1.10 Callers

**Prompt**: "Who calls `reserve`?"

**Canonical answer** (verified via `shop usages
shop/stock.py::Stock.reserve()`): only
`Cart.close`.

---

## Category 2: Refactor safety (1 task)

### 2.1 A missing field

**Prompt**: What breaks without `Cart.colour`?
**Corpus**: billing
**Canonical answer**: Nothing.
**Relevant files**: `./src\\cart.py:10-20`, `docs/cart.md`
**Search terms**: cart, colour
**Absent**: `Cart.colour`
**Fact checks**: `\\bno{1,2}thing`, ``a`b``
**Verify**: `grep {"pattern": "colour"}` shows `No matches`

---

## House rules

1. **Answers come first.** Always.
2. **Verify with the tools.** Likewise.
"""


def parse(text):
    notes = Notes()
    return parse_markdown(Path("tasks.md"), text, notes), notes


def one(body):
    (task,), notes = parse(f"### 1.1 Title\n{body}\n")
    assert notes == Notes()
    return task


def test_a_page_gives_its_tasks_and_nothing_else():
    tasks, notes = parse(PAGE)
    assert [(task.id, task.title, task.category, task.line) for task in tasks] == [
        ("1.1", "Checkout", "Architectural explanation", 9),
        ("1.10", "Callers", "Architectural explanation", 20),
        ("2.1", "A missing field", "Refactor safety", 32),
    ]
    assert tasks[0].prompt == "Walk me through the checkout of a single order. Name the modules."
    assert (
        tasks[0].answer
        == "1. `Cart.close` totals the lines\n   and reserves stock.\n2. `pay` takes the money."
    )
    assert tasks[1].answer == "only\n`Cart.close`."
    assert notes == Notes()


def test_optional_fields_are_read():
    task = parse(PAGE)[0][2]
    assert (task.corpus, task.answer, task.terms, task.absent) == (
        "billing",
        "Nothing.",
        ("cart", "colour"),
        ("Cart.colour",),
    )
    assert (task.files, task.spans) == (("src/cart.py", "docs/cart.md"), (Span("src/cart.py", 10, 20),))
    assert task.fact_checks == (r"\bno{1,2}thing", "a`b")
    assert task.verify == (Verify("grep", {"pattern": "colour"}, ("No matches",), 41),)


@pytest.mark.parametrize(
    "body",
    [
        "**Prompt:** Why?\n**Canonical answer:** So.",
        "**PROMPT**: “Why?”\n**Canonical Answer (short):** So.",
        "- **Question**: Why?\n- **Answer**: So.",
        "__Prompt__ : Why?\n*Expected answer*: So.",
        "Prompt: Why?\nAnswer: So.",
        "**Prompt**\n\n> Why?\n\n**Canonical answer**\n\nSo.\n\n***",
        "#### Prompt\nWhy?\n#### Canonical answer\nSo.",
        "**Prompt**: Why? <!-- asked twice -->\n<!--\n**Prompt**: old\n-->\n**Canonical answer**: So.",
    ],
)
def test_labels_may_be_dressed_in_other_ways(body):
    task = one(body)
    assert (task.prompt, task.answer) == ("Why?", "So.")


@pytest.mark.parametrize(
    "answer",
    [
        "See:\n\n```md\n### 9.9 Not a task\n**Prompt**: no\n# comment\n```",
        "```py\n# comment\n```",
        "See:\n- ```\n# comment\n  ```",
        "See:\n<details>\n```\n\n# comment\n```\n</details>",
        "See:\n\n    # comment",
        "First.\n\n#### Details\n\nSecond.",
        "First.\n\n---\n\n**Note**: second.\nVerify: by eye.",
    ],
)
def test_an_answer_keeps_its_code_headings_and_other_labels(answer):
    assert one(f"**Prompt**: Why?\n**Canonical answer**: {answer}").answer == answer


@pytest.mark.parametrize(
    "prompt",
    ['"a" or "b"', "It fails:\n```\nTraceback\n  line 1\n```\nWhy?", "Compare:\n- one\n- two\n\nWhich wins?"],
)
def test_a_prompt_keeps_inner_quotes_code_and_lists(prompt):
    assert one(f"**Prompt**: {prompt}").prompt == prompt


def test_several_verify_calls_each_keep_their_line_and_texts():
    task = one(
        '**Prompt**: Why?\n**Verify**:\n- `ls {}` shows `a`,\n  `b`\n- `read {"path":\n'
        ' "a"}` shows `type T {}`'
    )
    assert task.verify == (Verify("ls", {}, ("a", "b"), 4), Verify("read", {"path": "a"}, ("type T {}",), 6))


def test_remarks_beside_listed_files_are_not_files():
    task = one("**Prompt**: Why?\n**Relevant files**:\n- `a.py` - the client, mostly\n- b.py::main")
    assert task.files == ("a.py", "b.py")


@pytest.mark.parametrize(
    ("body", "kind", "said"),
    [
        (
            "**Canonical anwser**: SECRET",
            "errors",
            "tasks.md:3: Unknown field 'Canonical anwser'. Did you mean",
        ),
        ("**Notes**: SECRET", "warnings", "tasks.md:3: 'Notes' is not a field, and is left out."),
        (
            "**Fact checks**: `(a`",
            "errors",
            "tasks.md:3: The fact check `(a` is not a valid regular expression",
        ),
        ("**Fact checks**: `(a{9999}){9999}`", "errors", "over the limit"),
        ("**Fact checks**: `a`\n\nSECRET, I think.", "warnings", "tasks.md:5: This text follows the list"),
        (
            "**Verify**: `grep {pattern: 1}`",
            "errors",
            "tasks.md:3: The arguments of `grep` are not valid JSON",
        ),
        ("**Verify**: by eye", "warnings", "tasks.md:3: Verify holds no tool call"),
        ("**Answer**: So.\n**Prompt**: Again?", "errors", "tasks.md:4: This task already has a **Prompt**"),
        ("### 1.2 Next\nWhat?", "errors", "tasks.md:3: 1.2 has no prompt"),
        (
            "## Format\n- **Prompt**: SECRET",
            "warnings",
            "tasks.md:3: This section has a task's fields but no number",
        ),
    ],
)
def test_nothing_is_lost_or_handed_to_the_arms_in_silence(body, kind, said):
    (task,), notes = parse(f'### 1.1 Title\n**Prompt**: "Why?"\n{body}\n')
    assert said in getattr(notes, kind)[0]
    assert (task.prompt, "SECRET" in str(task)) == ("Why?", False)


def test_a_code_block_left_open_cannot_swallow_later_tasks():
    with pytest.raises(InputError, match=r"tasks\.md:3: This code block never ends"):
        parse("### 1.1 A\n**Prompt**: Why?\n```\n### 1.2 B\n**Prompt**: How?\n")


@pytest.mark.parametrize("heading", ["###1.1 A", "### 1.1 A ###", "1.1 A\n---", "### 1.1 A <!-- old -->"])
def test_headings_may_be_written_in_other_ways(heading):
    (task,), _ = parse(f"{heading}\n**Prompt**: Why?\n**Answer**:\n2.5 seconds\n---\n")
    assert (task.id, task.title, task.answer) == ("1.1", "A", "2.5 seconds")


def test_tasks_without_numbers_are_named_by_their_titles():
    tasks, _ = parse("# Tasks\n## Retry policy\n**Prompt**: Why?\n## Ports\n**Prompt**: How?\n")
    assert [(task.id, task.category) for task in tasks] == [("retry-policy", ""), ("ports", "")]


WORDS = st.lists(
    st.sampled_from(["why", "café,", "菱?", "`a.b`", "(so)", "it's", "a_b", "verify"]), min_size=1, max_size=8
)


@settings(max_examples=80)
@given(st.lists(st.tuples(WORDS, WORDS), min_size=1, max_size=4), st.data())
def test_any_layout_of_the_same_tasks_reads_the_same(pairs, data):
    def pick(*choices):
        return data.draw(st.sampled_from(choices))

    text = pick("", "# Title\n", "## Category 1: A\n")
    for number, (prompt, answer) in enumerate(pairs, 1):
        quote = pick("", '"')
        text += pick("\n", "\n---\n\n") + f"### 1.{number} T" + pick("\n", "\n\n")
        text += (
            pick("**Prompt**: ", "**Prompt:** ", "**prompt**:\n\n")
            + quote
            + pick(" ", "\n").join(prompt)
            + quote
        )
        text += pick("\n", "  \n\n") + pick("**Canonical answer**: ", "**Canonical answer** (by `x\ny`):\n")
        text += " ".join(answer) + "\n"
    tasks, notes = parse(text + pick("", "\n## Closing words\n\nNot a task.\n"))
    assert [(task.prompt, task.answer) for task in tasks] == [(" ".join(p), " ".join(a)) for p, a in pairs]
    assert notes == Notes()


PIECES = [
    *PAGE.split("\n"),
    "```",
    "<!--",
    "-->",
    "**Verify**:",
    "**Fact checks**: [",
    "(",
    "`",
    '"',
    "#### Prompt",
]


@settings(max_examples=80)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=12), max_size=30))
def test_any_text_gives_tasks_or_a_message_with_a_line(lines):
    text = "\n".join(lines)
    try:
        tasks, notes = parse(text)
    except InputError as error:
        tasks, notes = [], Notes([error.cause])
    places = [task.line for task in tasks] + [
        int(note.split(":")[1]) for note in notes.errors + notes.warnings
    ]
    assert all(1 <= place <= text.count("\n") + 1 for place in places)
    assert all(task.id and task.prompt for task in tasks)
