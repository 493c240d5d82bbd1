"""Replies in the shapes of real code-search servers, about a corpus of our own."""

import json
from pathlib import Path

import pytest

from armlab.engine.arms.pipelines.mcp import _fetched
from armlab.engine.arms.pipelines.output import read_pieces
from armlab.engine.arms.pipelines.picked import picked_pieces
from armlab.engine.core.snapshot import Snapshot

SNAPSHOT = Snapshot.of({"a.py": b"def a():\n    return 1\n\n\nX = 5\n", "lib/b.py": b"Y = 2\nZ = 3\n"})
EXPLORED = (
    "**Overview**\n\n- `Y` (lib/b.py:1) — used once\n\n"
    "**`a.py`** — a(function)\n\n"
    "```python\n1\tdef a():\n2\t    return 1\n\n... (gap) ...\n\n5\tX = 5\n```\n\n"
    "**`lib/b.py`** — Z(variable)\n\n```python\n2\tZ = 3\n```\n"
)


def places(pieces):
    return [(piece.path, piece.start, piece.end) for piece in pieces]


def test_listings_under_bold_paths_are_read_run_by_run_and_all_is_paid_for():
    pieces = read_pieces(EXPLORED, SNAPSHOT)
    assert places(pieces) == [("", 0, 0), ("a.py", 1, 2), ("a.py", 5, 5), ("lib/b.py", 2, 2)]
    assert "".join(piece.text for piece in pieces) == EXPLORED


def test_a_bold_path_heads_the_lines_below_it():
    output = Path(__file__).with_name("bold-path-output.txt").read_text(encoding="utf-8")
    assert places(read_pieces(output, SNAPSHOT)) == [("a.py", 1, 2)]


@pytest.mark.parametrize("heading", ["**a.py**", "1. **`a.py`** (0.9)", "**File:** `a.py`", "File: a.py"])
def test_a_path_heads_its_result_in_any_emphasis(heading):
    assert places(read_pieces(f"{heading}\n  1 | def a():\n", SNAPSHOT)) == [("a.py", 1, 1)]


def test_paged_matches_are_read_in_order_and_an_empty_page_is_nothing():
    page = {"pagination": {"total_matches": 2, "has_more": False}}
    hits = [
        {"file": "./lib/b.py", "line": 2, "text": "Z = 3"},
        {"file": "./a.py", "line": 5, "text": "X = 5"},
    ]
    assert places(read_pieces(json.dumps({"results": hits} | page), SNAPSHOT)) == [
        ("lib/b.py", 2, 2),
        ("a.py", 5, 5),
    ]
    assert read_pieces(json.dumps({"results": []} | page), SNAPSHOT) == []


def test_a_fetched_symbol_in_json_is_credited_with_its_lines():
    hit = {"id": "a.py::a#function", "file": "a.py", "line": 1}
    reply = json.dumps(hit | {"end_line": 2, "source": "def a():\n    return 1"})
    assert places([_fetched(hit, reply, SNAPSHOT)]) == [("a.py", 1, 2)]


@pytest.mark.parametrize(
    ("reply", "pick", "expected"),
    [
        ("hit in lib/b.py:2\nhit in gone.py\n", r"in (\S+)", [("lib/b.py", 2, "Z = 3\n")]),
        (
            "<a.py@5> <lib/b.py@1>",
            r"<(?P<path>\S+)@(?P<line>\d+)>",
            [("a.py", 5, "X = 5\n"), ("lib/b.py", 1, "Y = 2\n")],
        ),
        ("hit in a.py:5\nX = 5\n", r"in (\S+)", [("a.py", 5, "hit in a.py:5\nX = 5\n")]),
        ('[{"where": "a.py:5"}]', r'"where": "(.+?)"', [("a.py", 5, "X = 5\n")]),
        ('[{"file": "a.py", "text": "X"}]', r'"file": "(.+?)"', [("a.py", 0, "X")]),
    ],
)
def test_a_pattern_picks_results_and_a_bare_place_is_read_from_the_corpus(reply, pick, expected):
    assert [(p.path, p.start, p.text) for p in picked_pieces(reply, pick, SNAPSHOT)] == expected
