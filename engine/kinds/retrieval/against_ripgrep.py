"""Each pipeline against the best that ripgrep can do. The first arm is often its weakest use."""

import statistics
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from armlab.engine.analysis.checks.registry import withhold
from armlab.engine.analysis.comparisons import Comparison, Side, compare_sides
from armlab.engine.analysis.figures import ByArm, known, mean
from armlab.engine.core.blocks import Cell, Table
from armlab.engine.core.metrics import format_figure
from armlab.engine.kinds.retrieval.measure import NDCG, TOKENS
from armlab.engine.kinds.retrieval.pipelines import CONTROL, is_ripgrep, pipelines_of
from armlab.engine.store.records import Results
from armlab.engine.text.strings import plural

TIE = 2  # points of mean NDCG@10
_SORTS = {"all": "", "identifier": "identifier ", "natural_language": "natural-language "}


@dataclass(frozen=True)
class _Standing:
    side: Side
    ndcg: float
    tokens: float  # the median
    mean_tokens: float

    @property
    def points(self) -> int:
        """As the report prints it."""
        return round(100 * self.ndcg)

    def matches_for_less(self, other: "_Standing") -> bool:
        """A median of 0 comes from finding nothing, which is no saving."""
        is_cheaper = 0 < self.tokens < other.tokens and self.mean_tokens < other.mean_tokens
        return is_cheaper and self.ndcg > 0 and self.points >= other.points - TIE


@dataclass(frozen=True)
class Match:
    """One pipeline on one sort of query."""

    queries: str  # a key of _SORTS
    own: _Standing
    best: _Standing  # the ripgrep pipeline with the highest NDCG, and then the fewest tokens
    ndcg: Comparison
    tokens: Comparison
    tied_by: _Standing | None  # the cheapest ripgrep pipeline that ranks as well for fewer tokens

    def data(self) -> dict[str, Any]:
        return {
            "queries": self.queries,
            "pipeline": self.own.side.arm,
            "best_ripgrep": self.best.side.arm,
            "comparisons": [self.ndcg, self.tokens],
            "tied_by": self.tied_by.side.arm if self.tied_by else None,
        }


def _standings(results: Results, groups: ByArm) -> Iterator[_Standing]:
    for arm, sessions in groups.items():
        ndcg, tokens = mean(sessions, NDCG.name), known(sessions, TOKENS.name)
        if ndcg is not None and tokens:
            side = Side(arm, results.run.id, arm, sessions)
            yield _Standing(side, ndcg, statistics.median(tokens), statistics.fmean(tokens))


def matches(results: Results, groups_by_sort: Mapping[str, ByArm]) -> Iterator[Match]:
    pipelines = pipelines_of(results.manifest)
    for sort, groups in groups_by_sort.items():
        standings = [each for each in _standings(results, groups) if pipelines.get(each.side.arm) != CONTROL]
        ripgreps = [each for each in standings if is_ripgrep(pipelines.get(each.side.arm))]
        others = [each for each in standings if each not in ripgreps]
        if not ripgreps:
            continue
        best = max(ripgreps, key=lambda each: (round(each.ndcg, 9), -each.tokens))
        pairs = [(best.side, each.side) for each in others]
        ranks, costs = (
            withhold(compare_sides(pairs, metric, primary=False), results.checks) for metric in (NDCG, TOKENS)
        )
        for own, rank, cost in zip(others, ranks, costs, strict=True):
            rivals = [] if rank.blocked_by else [each for each in ripgreps if each.matches_for_less(own)]
            tied_by = min(rivals, key=lambda each: each.tokens, default=None)
            yield Match(sort, own, best, rank.comparison, cost.comparison, tied_by)


def ties(found: list[Match]) -> Iterator[str]:
    """A tie on all the queries is not said again for each sort."""
    overall = {match.own.side.arm for match in found if match.queries == "all" and match.tied_by}
    for match in found:
        own, rival = match.own, match.tied_by
        if rival is None or (match.queries != "all" and own.side.arm in overall):
            continue
        sort = _SORTS[match.queries]
        queries = plural(len(own.side.by_task), f"{sort}query", f"{sort}queries")
        verb = "ties" if rival.points <= own.points + TIE else "scores above"
        yield (
            f"On the {queries}, {rival.side.arm} {verb} {own.side.arm} with fewer tokens: NDCG@10 "
            f"{rival.ndcg:.2f} against {own.ndcg:.2f}, and a median of {rival.tokens:,.0f} tokens against "
            f"{own.tokens:,.0f}."
        )


def table(found: list[Match]) -> Table:
    def row(match: Match) -> tuple[Cell | str, ...]:
        own, best = match.own, match.best
        behind = own.side.ids + best.side.ids
        tokens = " vs ".join(format_figure(each.tokens, "tokens") for each in (own, best))
        return (
            _SORTS[match.queries].strip() or "all",
            own.side.arm,
            best.side.arm,
            Cell(f"{own.ndcg:.2f} vs {best.ndcg:.2f}", behind),
            match.ndcg.verdict.replace("_", " "),
            Cell(tokens, behind),
            match.tokens.verdict.replace("_", " "),
        )

    columns = ("queries", "pipeline", "best ripgrep", NDCG.label, "verdict", "median tokens", "verdict")
    note = (
        "The best has the highest NDCG@10 on those same queries, a choice that favours ripgrep a little. "
        "These verdicts are exploratory. Finding nothing takes few tokens, so read the two together."
    )
    return Table(
        "Against the best ripgrep pipeline", columns, tuple(map(row, found)), text_columns=3, note=note
    )
