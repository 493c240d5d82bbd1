import json

import pytest

from armlab.engine.core.snapshot import Snapshot
from armlab.engine.core.task import Task
from armlab.engine.corpus import answer_copies
from armlab.engine.corpus.answer_copies import without_answers

CODE = {"src/retry.py": b"", "src/auth.py": b"", "src/old.py": b"", "docs/faq.md": b""}
QUERIES = [
    Task(id="1", prompt="retry", files=("src/retry.py",)),
    Task(id="2", prompt="token refresh", files=("src/auth.py",)),
    Task(id="3", prompt="added later", files=("src/auth.py",)),
]
QUESTIONS = [
    Task(id="1", prompt='How often is a "café" request retried?', answer="Three times,\nthen it fails."),
    Task(id="2", prompt="Where is the token refreshed, and why?", answer="In auth.", files=("docs/faq.md",)),
]
FIRST = {"prompt": QUESTIONS[0].prompt, "answer": QUESTIONS[0].answer}


def left(tasks, name, content):
    data = content if isinstance(content, bytes) else content.encode()
    snapshot, warnings = without_answers(Snapshot.of(CODE | {name: data}), tasks)
    return name in snapshot.files, warnings


@pytest.mark.parametrize(
    ("tasks", "name", "content"),
    [
        (
            [Task(id="1", prompt="Who calls refresh?", names=("a.py::b",))],
            "a.md",
            "Who calls refresh? a.py::b",
        ),
        (QUESTIONS, "a.jsonl", json.dumps(FIRST)),
        (QUESTIONS, "a.csv", '"How often is a ""café"" request retried?","Three times, then it fails."'),
        (
            QUESTIONS,
            "a.txt",
            "How often is a “café”\nrequest retried?\nThree times, then it fails.".encode("utf-16"),
        ),
        (QUESTIONS, "tasks.md.bak", "\nAn older answer.\n".join(task.prompt for task in QUESTIONS)),
        (
            QUERIES,
            "v1.json",
            json.dumps({"retry": ["src/retry.py"], "token refresh": ["src/old.py"]}, indent=2),
        ),
        (QUERIES, "v1.csv", "query,files\r\nretry,src/retry.py\r\ntoken refresh,src/auth.py\r\n"),
    ],
)
def test_a_copy_is_left_out_and_named(tasks, name, content):
    kept, (warning,) = left(tasks, name, content)
    assert not kept
    assert name in warning


@pytest.mark.parametrize(
    ("tasks", "name", "content"),
    [
        (QUERIES, "README.md", "retry, src/retry.py\ntoken refresh, src/auth.py\n"),
        (QUERIES, "package.json", '{"keywords": ["retry", "token refresh"], "main": "src/old.py"}'),
        (QUERIES, "files.json", '["src/retry.py", "src/auth.py", "does token refresh"]'),
        (QUESTIONS, "notes.md", "Three times, then it fails. In auth."),
    ],
)
def test_a_file_that_only_shares_words_with_the_tasks_stays(tasks, name, content):
    assert left(tasks, name, content) == (True, [])


def test_a_file_that_a_task_expects_stays_with_a_warning():
    kept, (warning,) = left(QUESTIONS, "docs/faq.md", json.dumps(FIRST))
    assert kept
    assert "docs/faq.md holds a task's prompt and canonical answer" in warning


def test_a_file_is_searched_once_for_the_same_tasks(monkeypatch):
    monkeypatch.setattr(answer_copies, "_FEWEST_REMEMBERED", 0)
    assert left(QUESTIONS[1:], "old.json", json.dumps(FIRST))[0]
    first = left(QUESTIONS, "old.json", json.dumps(FIRST))
    monkeypatch.setattr(answer_copies, "_holding", lambda *_: pytest.fail("searched again"))
    assert left(QUESTIONS, "old.json", json.dumps(FIRST)) == first
    assert not first[0]
