import math

import pytest

from armlab.engine.core.events import Ended, Piece, Retrieved
from armlab.engine.core.task import Span, Task
from armlab.engine.kinds.retrieval.measure import measure


def figures(pieces, files=("want.py",), spans=()):
    events = [
        Retrieved((Piece("want.py"),), stage="candidates"),
        Retrieved(tuple(pieces)),
        Ended("done", "x"),
    ]
    return measure(Task(id="1", prompt="q", files=files, spans=spans), events)


@pytest.mark.parametrize(("size", "at_2k", "at_10k"), [(500, 1, 1), (501, 0, 1), (8500, 0, 1), (8501, 0, 0)])
def test_a_query_is_answered_only_when_a_whole_piece_fits_counting_from_the_top(size, at_2k, at_10k):
    found = figures([Piece("", tokens=100), Piece("other.py", tokens=1400), Piece("want.py", tokens=size)])
    assert (found["recall_at_2k"], found["recall_at_10k"]) == (at_2k, at_10k)
    assert found["tokens"] == found["tokens_to_answer"] == 1500 + size


def test_ranks_count_distinct_files():
    found = figures(map(Piece, ["", "x", "x", "a", "a", "y", "b"]), files=("a", "b", "c"))
    assert (found["first_file_hit"], found["mrr"], found["files_returned"]) == (0, 0.5, 4)
    ideal = 1 + 1 / math.log2(3) + 1 / 2
    assert found["ndcg_at_10"] == pytest.approx((1 / math.log2(3) + 1 / math.log2(5)) / ideal)


def test_ndcg_stops_at_ten_files():
    names = tuple(map(str, range(12)))
    assert figures(map(Piece, names), files=names)["ndcg_at_10"] == 1
    eleventh = figures(map(Piece, names), files=("10",))
    assert (eleventh["ndcg_at_10"], eleventh["mrr"]) == (0, 1 / 11)


def test_a_query_with_no_truth_scores_0():
    found = figures([Piece("a.py", tokens=5)], files=())
    assert [found[name] for name in ("recall_at_10k", "ndcg_at_10", "mrr", "first_file_hit")] == [0] * 4
    assert "line_hit_at_2k" not in found


def test_line_hits_need_the_expected_lines_within_the_budget():
    pieces = [Piece("want.py", 1, 9, 1900), Piece("want.py", 12, 30, 200), Piece("want.py", 13, 14, 9)]
    found = figures(pieces, spans=(Span("want.py", 10, 13), Span("b.py", 1, 4)))
    assert (found["recall_at_2k"], found["line_hit_at_2k"], found["line_hit_at_10k"]) == (1, 0, 1)
    assert found["line_recall_at_10k"] == 2 / 8


def test_a_failed_session_scores_0_and_never_looks_cheap():
    found = measure(Task(id="1", prompt="q", files=("a",)), [Ended("timeout")])
    assert (found["tokens"], found["recall_at_10k"], found["ndcg_at_10"]) == (None, 0, 0)
