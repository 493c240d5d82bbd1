from pathlib import Path

import pytest

from armlab.engine.arms.pipelines import pieces
from armlab.engine.arms.pipelines.output import pieces_from, read_pieces
from armlab.engine.core.arms import PipelineArm
from armlab.engine.core.errors import ToolError
from armlab.engine.core.events import Piece
from armlab.engine.core.session import Session
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.core.task import Span
from armlab.engine.workspace.context import ArmContext

SNAPSHOT = Snapshot.of({"a.py": b"one\ntwo\nthree\n", "my docs/b-1.md": b"bee\n"})
WHOLE = ("a.py", 1, 3, "one\ntwo\nthree\n")


def plain(found):
    return [(piece.path, piece.start, piece.end, piece.text) for piece in found]


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("", []),
        ("a.py\n", [WHOLE]),
        ("a.py\r\n", [WHOLE]),
        ("a.py\0a.py\0", [WHOLE, WHOLE]),
        ("/copy/a.py\nmy docs\\b-1.md\n", [WHOLE, ("my docs/b-1.md", 1, 1, "bee\n")]),
        ("1. `./a.py` (0.93)\n", [WHOLE]),
        ("a.py:2-9 function two\n", [("a.py", 2, 3, "two\nthree\n")]),
        ("a.py:77\n", [("", 0, 0, "a.py:77")]),
        ("a.py-1-one\na.py:2:two\n", [("a.py", 1, 2, "a.py-1-one\na.py:2:two\n")]),
        ("a.py:1:1 \na.py:3:3\n", [("a.py", 1, 1, "a.py:1:1 \n"), ("a.py", 3, 3, "a.py:3:3\n")]),
        ("a.py:two\n", [("a.py", 0, 0, "a.py:two\n")]),
        (
            "Hits:\n## a.py\n2:two\n3-three\n",
            [("", 0, 0, "Hits:\n"), ("a.py", 2, 3, "## a.py\n2:two\n3-three\n")],
        ),
        ('["a.py"]', [WHOLE]),
        ('{"warnings": [], "data": {"results": [{"filePath": "a.py"}]}}', [WHOLE]),
        ('{\n "path": "a.py"\n}\n{\n "path": "a.py"\n}', [WHOLE, WHOLE]),
        ('{"results": [{"file": "a.py", "line": 2, "tokens": 1}]}', [("a.py", 2, 2, "two\n")]),
        (
            '{"path": "a.py", "text": "x"}\n{"path": "gone.py"}\n',
            [("a.py", 0, 0, "x"), ("", 0, 0, "gone.py")],
        ),
        ("[warning] no index\n", [("", 0, 0, "[warning] no index\n")]),
    ],
)
def test_output_is_attributed_to_files_and_a_bare_place_is_paid_for(output, expected):
    found = read_pieces(output, SNAPSHOT, Path("/copy"))
    assert plain(found) == expected
    assert not any(piece.tokens for piece in found)


def test_python_values_of_each_shape_name_the_same_lines():
    values = [
        "a.py:2",
        ("a.py", 2),
        [Path("/copy/a.py"), 2, 2],
        Span("a.py", 2, 2),
        Piece("a.py", 2, tokens=1),
    ]
    assert plain(pieces_from(values, SNAPSHOT, Path("/copy"))) == [("a.py", 2, 2, "two\n")] * 5


def test_a_path_with_a_score_is_the_whole_file():
    (piece,) = pieces_from([("a.py", 2.0)], SNAPSHOT)
    assert (*plain([piece])[0], piece.score) == (*WHOLE, 2.0)


@pytest.mark.parametrize("value", [7, None, {"line": 3}, ("a.py", -1, 2), ("a.py", "x", "y")])
def test_a_hit_of_no_known_shape_is_an_error(value):
    with pytest.raises(ToolError, match="Cannot read the hit"):
        pieces_from([value], SNAPSHOT)


async def test_a_huge_result_is_stored_small_with_its_total_and_its_order(monkeypatch):
    monkeypatch.setattr(pieces, "MOST_FILES", 10)
    events = []
    many = [Piece(f"{n // 100}.py", n + 1, n + 1, 50_000, "text " * 100) for n in range(3000)]

    class Flood(pieces.Pipeline):
        async def search(self, session):
            return many

    arm = PipelineArm(pipeline="flood", top_k=5, encoding="cl100k_base", patterns=False)
    flood = Flood(ArmContext(arm=arm, snapshot=SNAPSHOT))
    ended = await flood.run(Session(prompt="q", snapshot=SNAPSHOT, emit=events.append))
    stored = events[-1].pieces
    assert [piece.path for piece in stored] == ["0.py"] * 3 + [f"{n}.py" for n in range(10)] + [""]
    assert sum(piece.tokens for piece in stored) == 3000 * 50_000
    assert stored[-1].detail == {"files": 20}
    assert not any(piece.text for piece in stored)
    assert ended.answer.startswith("3,000 pieces of 30 files")
