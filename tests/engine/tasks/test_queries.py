import json
from pathlib import Path

import pytest

from armlab.engine.core.errors import InputError
from armlab.engine.core.task import Span
from armlab.engine.tasks.queries import load_queries


def file(name, content):
    Path(name).write_text(content if isinstance(content, str) else json.dumps(content, indent=1))
    return Path(name)


@pytest.mark.parametrize(
    ("name", "truth"),
    [
        ("g.json", {"note": "mine", "queries": {"retry": ["./src\\a.py", "b.py"]}}),
        ("g.json", {"Retry ": "src/a.py, b.py"}),
        ("g.json", {"retry": {"expected": ["src/a.py", "b.py"]}}),
        ("g.json", {"queries": [{"query": "retry", "expected_files": ["src/a.py", "b.py"]}]}),
        ("g.json", {"1": ["src/a.py", "b.py"]}),
        ("g.jsonl", '{"query": "retry", "files": ["src/a.py", "b.py"]}'),
        ("g.csv", "Query;File\nretry;src/a.py\nretry;b.py\n"),
    ],
)
def test_truth_in_any_shape_gives_the_same_files(name, truth):
    (task,), warnings = load_queries(file("q.json", ["retry"]), file(name, truth))
    assert (task.prompt, task.files, warnings) == ("retry", ("src/a.py", "b.py"), ())


@pytest.mark.parametrize(
    "lines",
    [
        {"a.py": [3, 4, 5, 9]},
        {"a.py": [[3, 5], "9"]},
        ["a.py:3-5", "a.py#L9"],
        [{"path": "a.py", "start_line": 3, "end_line": 5}, {"file": "a.py", "line": 9}],
    ],
)
def test_truth_may_have_lines(lines):
    (task,), _ = load_queries(file("q.json", ["retry"]), None, file("s.json", {"queries": {"retry": lines}}))
    assert (task.files, task.spans) == (("a.py",), (Span("a.py", 3, 5), Span("a.py", 9, 9)))


def test_a_query_without_truth_is_kept_and_named():
    tasks, warnings = load_queries(
        file("q.json", ["Send", "send"]), file("g.json", {"Send": ["a.py"], "old": ["b.py"]})
    )
    assert [task.files for task in tasks] == [("a.py",), ()]
    assert warnings == (
        "q.json:3: The query 'send' has no ground truth, and scores 0.",
        "g.json:5: The entry 'old' matches no query.",
    )


def test_a_query_keeps_its_exact_text():
    query = " two\r\nlines \n"
    (task,), _ = load_queries(file("q.json", [query]), file("g.json", {"queries": {query: ["a.py"]}}))
    assert (task.prompt, task.files) == (query, ("a.py",))


def test_truth_alone_supplies_the_queries():
    tasks, _ = load_queries(None, file("g.json", {"queries": {"a": ["a.py"], "queries": ["b.py"]}}))
    assert [(task.id, task.prompt, task.files) for task in tasks] == [
        ("1", "a", ("a.py",)),
        ("2", "queries", ("b.py",)),
    ]


@pytest.mark.parametrize(
    ("truth", "said"), [({"retry": 3}, "g.json:2: The truth of 'retry'"), ("", "g.json:1: The file is empty")]
)
def test_truth_that_is_no_list_of_paths_is_refused(truth, said):
    with pytest.raises(InputError, match=said):
        load_queries(file("q.json", ["retry"]), file("g.json", truth))
