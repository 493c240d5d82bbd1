import pytest
from msgspec.structs import replace

from armlab.engine.core.errors import InputError
from armlab.engine.core.task import HiddenTests, Task
from armlab.engine.mining.edits.row_file import RowFile
from armlab.engine.mining.review import drop_task, edit_task, keep_task, list_tasks
from tests.support.edits import SOURCE, patch_of

BY_HAND = """\
# Ours
-   prompt: >
        Add
        them.
    FAIL_TO_PASS:
      - test_a   # the main one

# The next is hard.
- id: b
  prompt: Subtract.
"""


def task_with(text, number=1):
    patch, name = patch_of({SOURCE: text}), f"{number:012}"
    tests = HiddenTests(patch=patch, fail_to_pass=("a::b[x, 'y': \U0001f600]",), pass_to_pass=("no",))
    return Task(id=name, prompt="Add.\n\n- a: b # c", fix=patch, tests=tests, mined_from=f"edit {name}")


@pytest.fixture
def file(tmp_path):
    return tmp_path / "tasks.yaml"


@pytest.mark.parametrize(
    "text",
    ["a \n\n\tb\n", "a\r\nb\r\n", "\x1b[0m\x0c\x85\u2028\n", "\xa0é\U0001f600", "---\n# Mined so far.\n"],
)
def test_a_task_reads_back_as_it_was_written(file, text):
    RowFile(file).add(task_with(text))
    assert [replace(task, line=0) for task in list_tasks(file)] == [task_with(text)]


def test_reviewing_changes_only_its_own_lines(file):
    for number in (1, 2, 3):
        RowFile(file).add(task_with("a\n", number))
    before, (first, second, third) = file.read_text(), [task.id for task in list_tasks(file)]
    assert keep_task(file, second).reviewed and not keep_task(file, second, reviewed=False).reviewed
    assert file.read_text() == before
    assert edit_task(file, first, prompt="One\n\n- instance_id: 9").prompt == "One\n\n- instance_id: 9"
    drop_task(file, second)
    drop_task(file, third)
    assert [task.fix for task in list_tasks(file)] == [task_with("a\n").fix]
    assert RowFile(file).has_mined(f"edit {third}")


def test_a_file_by_hand_keeps_its_layout_and_comments(file):
    file.write_bytes(b"\xef\xbb\xbf" + BY_HAND.replace("\n", "\r\n").encode())
    edit_task(file, "1", prompt="Sum.")
    RowFile(file).add(task_with("a\n"))
    drop_task(file, "b")
    assert [(task.prompt[:4], task.reviewed) for task in list_tasks(file)] == [
        ("Sum.", True),
        ("Add.", False),
    ]
    assert "# the main one\n    reviewed: true\n\n# The next is hard.\n" in file.read_text()


@pytest.mark.parametrize(
    ("text", "change"),
    [
        (BY_HAND, {"prompt": " "}),
        (BY_HAND, {"answer": "Yes."}),
        ("tasks:\n- prompt: Add.\n", {"prompt": "Sum."}),
    ],
)
def test_an_edit_that_would_be_misread_changes_nothing(file, text, change):
    file.write_text(text)
    with pytest.raises(InputError):
        edit_task(file, "1", **change)
    assert file.read_text() == text
