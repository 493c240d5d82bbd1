"""The figures of one query and one pipeline, from the pieces that it returned."""

import itertools
import math
from collections.abc import Collection, Sequence

from armlab.engine.core.events import Event, Piece, Retrieved, ToolReturned
from armlab.engine.core.metrics import Metric, Metrics
from armlab.engine.core.task import Span, Task

BUDGETS = {"2k": 2_000, "10k": 10_000}
NDCG = Metric("ndcg_at_10", "NDCG@10", "score", "higher")
FIRST_HIT = Metric("first_file_hit", "first-file hit", "score", "higher")
MRR = Metric("mrr", "MRR", "score", "higher")
RECALLS = tuple(Metric(f"recall_at_{name}", f"recall@{name}", "score", "higher") for name in BUDGETS)
TOKENS = Metric("tokens", "tokens returned", "tokens", "lower", "ratio")
LINE_METRICS = (
    *(Metric(f"line_hit_at_{name}", f"line hit@{name}", "score", "higher") for name in BUDGETS),
    Metric("line_recall_at_10k", "line recall@10k", "score", "higher"),
)
QUERY_TIME = Metric("query_s", "query time", "seconds", "lower", "ratio")
UNREAD = "output_unread"  # set where the output mentions files, but none as a result
SCORES = (*RECALLS, FIRST_HIT, MRR, NDCG)


def returned(events: Sequence[Event]) -> list[Piece] | None:
    """None if the pipeline failed before it returned anything."""
    results = [event for event in events if isinstance(event, Retrieved) and event.stage == "result"]
    return [piece for event in results for piece in event.pieces] if results else None


def distinct_files(pieces: Sequence[Piece]) -> list[str]:
    return list(dict.fromkeys(piece.path for piece in pieces if piece.path))


def rank_scores(files: Sequence[str], expected: Collection[str]) -> dict[str, float]:
    """Every expected file is equally relevant."""
    ranks = [rank for rank, path in enumerate(files, 1) if path in expected]
    gain = sum(1 / math.log2(rank + 1) for rank in ranks if rank <= 10)
    ideal = sum(1 / math.log2(rank + 1) for rank in range(1, min(len(expected), 10) + 1))
    return {
        FIRST_HIT.name: int(ranks[:1] == [1]),
        MRR.name: 1 / ranks[0] if ranks else 0.0,
        NDCG.name: gain / ideal if ideal else 0.0,
    }


def _line_scores(costs: Sequence[tuple[Piece, int]], spans: Sequence[Span]) -> Metrics:
    def shown(budget: int) -> list[Span]:
        return [Span(p.path, p.start, p.end) for p, cost in costs if cost <= budget and p.start]

    scores: Metrics = {
        f"line_hit_at_{name}": int(any(seen.overlaps(span) for seen in shown(budget) for span in spans))
        for name, budget in BUDGETS.items()
    }
    seen = shown(BUDGETS["10k"])
    # Lines that were expected and seen = expected + seen - either, which needs no set of every line.
    expected = _distinct_lines(spans)
    scores["line_recall_at_10k"] = (
        expected + _distinct_lines(seen) - _distinct_lines([*spans, *seen])
    ) / expected
    return scores


def _distinct_lines(spans: Sequence[Span]) -> int:
    count, path, reached = 0, "", 0
    for span in sorted(spans, key=lambda span: (span.path, span.start)):
        if span.path != path:
            path, reached = span.path, 0
        end = max(span.start, span.end)
        count += max(0, end - max(reached, span.start - 1))
        reached = max(reached, end)
    return count


def measure(task: Task, events: Sequence[Event]) -> Metrics:
    """A failed session scores 0, and its tokens are unknown, so that failing never looks cheap."""
    found = returned(events)
    pieces, expected = found or [], set(task.files)
    costs = list(zip(pieces, itertools.accumulate(piece.tokens for piece in pieces), strict=True))
    to_answer = next((cost for piece, cost in costs if piece.path in expected), None)
    files = distinct_files(pieces)
    unnamed = sum(piece.detail.get("files", 0) for piece in pieces if not piece.path)
    calls = [event.seconds for event in events if isinstance(event, ToolReturned)]
    return {
        TOKENS.name: None if found is None else sum(piece.tokens for piece in pieces),
        "tokens_to_answer": to_answer,
        "files_returned": None if found is None else len(files) + unnamed,
        **{f"recall_at_{k}": int(to_answer is not None and to_answer <= most) for k, most in BUDGETS.items()},
        **rank_scores(files, expected),
        **(_line_scores(costs, task.spans) if task.spans else {}),
        **({UNREAD: 1} if any(piece.detail.get("unread") for piece in pieces) else {}),
        QUERY_TIME.name: round(sum(calls), 6) if calls else None,
    }
