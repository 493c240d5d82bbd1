"""A retrieval run's part of the report."""

from collections.abc import Iterator, Sequence
from typing import Any

from armlab.engine.analysis.figures import ByArm, counted_sessions, ids, known, mean, mean_cell
from armlab.engine.core.blocks import Badge, Block, Cell, Curves, Paragraph, Table
from armlab.engine.core.metrics import Metric, format_figure
from armlab.engine.corpus.index.words import is_identifier
from armlab.engine.kinds.base import Section
from armlab.engine.kinds.retrieval import against_ripgrep
from armlab.engine.kinds.retrieval.gate import BudgetGate, arm_of, budget_gate, gated_arm, median
from armlab.engine.kinds.retrieval.measure import (
    LINE_METRICS,
    QUERY_TIME,
    RECALLS,
    SCORES,
    TOKENS,
    distinct_files,
    returned,
)
from armlab.engine.kinds.retrieval.pipelines import CONTROL, STANDARD, SUBJECT, is_ripgrep, pipelines_of
from armlab.engine.kinds.retrieval.settings import retrieval_settings
from armlab.engine.store.records import Results, SessionRecord
from armlab.engine.store.store import Store
from armlab.engine.text.strings import one_line, plural

CURVE = (250, 500, 1_000, 2_000, 4_000, 10_000, 20_000, 50_000, 100_000)
_GATE_BADGES = {"passed": Badge("gate passed", "good"), "failed": Badge("gate failed", "bad")}
_TYPES = {"identifier": "Identifier queries", "natural_language": "Natural-language queries"}


def _found_nothing(sessions: Sequence[SessionRecord]) -> list[SessionRecord]:
    """One session for each such query."""
    return list(
        {session.task: session for session in sessions if session.value("files_returned") == 0}.values()
    )


def _recall_curve(sessions: Sequence[SessionRecord]) -> tuple[float, ...]:
    costs = known(sessions, "tokens_to_answer")
    return tuple(sum(cost <= budget for cost in costs) / len(sessions) for budget in CURVE)


def _median_cell(sessions: Sequence[SessionRecord], metric: Metric) -> Cell:
    value = median(sessions, metric.name)
    return Cell("–" if value is None else format_figure(value, metric.unit), ids(sessions))


def _summary(sessions: Sequence[SessionRecord]) -> dict[str, Any]:
    return {
        "queries": len({session.task for session in sessions}),
        "median_tokens": median(sessions, TOKENS.name),
        **{metric.name: mean(sessions, metric.name) for metric in (*SCORES, *LINE_METRICS)},
        "found_nothing": len(_found_nothing(sessions)),
        "median_query_s": median(sessions, QUERY_TIME.name),
    }


def _summary_table(title: str, groups: ByArm, note: str = "") -> Table:
    rows: list[tuple[Cell | str, ...]] = []
    for arm, sessions in groups.items():
        empty = _found_nothing(sessions)
        scores = (mean_cell(sessions, metric) for metric in SCORES)
        rows.append((arm, _median_cell(sessions, TOKENS), *scores, Cell(f"{len(empty):,}", ids(empty))))
    queries = len({session.task for sessions in groups.values() for session in sessions})
    columns = ("pipeline", "median tokens", *(metric.label for metric in SCORES), "found nothing")
    return Table(f"{title} ({queries:,})", columns, tuple(rows), note=note)


class _Figures:
    def __init__(self, store: Store, results: Results) -> None:
        self._store = store
        self._results = results
        self._manifest = results.manifest
        self._pipelines = pipelines_of(results.manifest)
        self.groups = counted_sessions(results)
        self._types = {
            task.id: "identifier" if is_identifier(task.prompt) else "natural_language"
            for task in self._manifest.tasks
        }
        self._splits = {
            name: {arm: [s for s in own if self._types[s.task] == name] for arm, own in self.groups.items()}
            for name in _TYPES
        }
        sorts = {name: groups for name, groups in self._splits.items() if any(groups.values())}
        self._sorts = sorts if len(sorts) > 1 else {}
        # While a run is live, the pipelines have not all answered the same queries.
        compared = {} if results.run.live else {"all": self.groups, **self._sorts}
        self._matches = list(against_ripgrep.matches(results, compared))
        tasks = {task.id: place for place, task in enumerate(self._manifest.tasks)}
        sessions = (session for own in self.groups.values() for session in own)
        self._rows = sorted(sessions, key=lambda session: (tasks[session.task], session.repetition))

    def blocks(self) -> Iterator[Block]:
        note = (
            "Scores are means over the queries. A query is answered when a whole piece of an expected file "
        )
        yield _summary_table("All queries", self.groups, note + "fits in the budget, counting from the top.")
        yield from (_summary_table(_TYPES[name], groups) for name, groups in self._sorts.items())
        if self._matches:
            yield against_ripgrep.table(self._matches)
        if any(known(sessions, LINE_METRICS[0].name) for sessions in self.groups.values()):
            yield self._lines_table()
        curves = {arm: _recall_curve(sessions) for arm, sessions in self.groups.items() if sessions}
        yield Curves("Recall against the token budget", "tokens", "recall", CURVE, curves, log_x=True)
        yield self._rows_table()
        times = tuple((arm, _median_cell(own, QUERY_TIME)) for arm, own in self.groups.items())
        note = "The search alone, without indexing or counting tokens."
        yield Table("Query time", ("pipeline", "median"), times, note=note)

    def _lines_table(self) -> Table:
        rows: list[tuple[Cell | str, ...]] = [
            (arm, *(mean_cell(own, metric) for metric in LINE_METRICS)) for arm, own in self.groups.items()
        ]
        queries = sum(bool(task.spans) for task in self._manifest.tasks)
        note = "A hit shows at least one expected line; recall is the share of them shown."
        columns = ("pipeline", *(metric.label for metric in LINE_METRICS))
        return Table(f"Queries with expected lines ({queries:,})", columns, tuple(rows), note=note)

    def _rows_table(self) -> Table:
        rows: list[tuple[Cell | str, ...]] = []
        for session in self._rows:
            query = one_line(self._manifest.task_by_id[session.task].prompt, 44)
            tokens, rank = session.value(TOKENS.name), session.value("mrr")
            figures = (
                "failed" if tokens is None else format_figure(tokens, "tokens"),
                *(format_figure(session.value(metric.name), "count") for metric in RECALLS),
                f"{1 / rank:,.0f}" if rank else "–",
            )
            rows.append((query, session.arm, *(Cell(text, (session.id,)) for text in figures)))
        columns = ("query", "pipeline", "tokens", *(metric.label for metric in RECALLS), "rank")
        note = "Rank is that of the first expected file among the distinct files returned."
        return Table("Each query", columns, tuple(rows), text_columns=2, note=note)

    def alerts(self) -> Iterator[str]:
        yield from against_ripgrep.ties(self._matches)
        for arm, sessions in self.groups.items():
            empty = _found_nothing(sessions)
            if empty and is_ripgrep(self._pipelines[arm]):
                rest = median([s for s in sessions if s.value("files_returned")], TOKENS.name)
                queries = len({session.task for session in sessions})
                others = "" if rest is None else f"; on the others its median is {rest:,.0f} tokens"
                count = f"{len(empty):,} of {plural(queries, 'query', 'queries')}"
                yield f"{arm} found nothing on {count}, which makes it look cheap{others}."

    def headline(self) -> str:
        """The general verdict leads a set that puts pipelines of its own to the test."""
        subject, control = arm_of(self._results, SUBJECT), arm_of(self._results, CONTROL)
        standard = all(arm == pipeline and arm in STANDARD for arm, pipeline in self._pipelines.items())
        if not standard or not subject or not control or self._results.run.status != "done":
            return ""

        def scores(arm: str) -> str:
            recall, ndcg = (
                format_figure(mean(self.groups[arm], m.name), "score") for m in (RECALLS[0], SCORES[-1])
            )
            return f"recall@2k {recall} and NDCG@10 {ndcg}"

        tokens = format_figure(median(self.groups[subject], TOKENS.name), "tokens")
        return (
            f"{subject} returns a median of {tokens} tokens, with {scores(subject)}. "
            f"Ignoring the query gives {scores(control)}."
        )

    def data(self, gate: BudgetGate) -> dict[str, Any]:
        settings = retrieval_settings(self._manifest.spec)
        return {
            "gate": gate.status,
            "gate_reason": str(gate),
            "gate_pipeline": gated_arm(self._results),
            "ratio": gate.ratio,
            "budget_ratio": settings.budget_ratio,
            "encoding": settings.encoding,
            "top_k": settings.top_k,
            "budgets": CURVE,
            "pipelines": {
                arm: {
                    **_summary(sessions),
                    **{name: _summary(groups[arm]) for name, groups in self._splits.items()},
                    "recall_curve": _recall_curve(sessions) if sessions else None,
                }
                for arm, sessions in self.groups.items()
            },
            "against_ripgrep": [match.data() for match in self._matches],
            "rows": [self._row(session) for session in self._rows],
        }

    def _row(self, session: SessionRecord) -> dict[str, Any]:
        task = self._manifest.task_by_id[session.task]
        events = [stored.event for stored in self._store.events.of_session(session.id)]
        names = (TOKENS.name, "tokens_to_answer", *(m.name for m in (*SCORES, *LINE_METRICS, QUERY_TIME)))
        return {
            "query": task.prompt,
            "type": self._types[task.id],
            "pipeline": session.arm,
            "task": task.id,
            "repetition": session.repetition,
            "session": session.id,
            **{name: session.value(name) for name in names},
            "expected": task.files,
            "files": distinct_files(returned(events) or []),
        }


def section(store: Store, results: Results) -> Section:
    figures, gate = _Figures(store, results), budget_gate(results)
    has_results = any(figures.groups.values())
    is_gated = has_results and gated_arm(results) is not None and not results.run.live
    alerts = list(figures.alerts())
    blocks = list(figures.blocks()) if has_results else []
    if is_gated and gate.status in ("failed", "not_evaluated"):
        alerts.insert(0, str(gate))
    elif is_gated:
        blocks.insert(0, Paragraph(str(gate)))
    return Section(
        headline=figures.headline() if has_results else "",
        badge=_GATE_BADGES.get(gate.status) if is_gated else None,
        alerts=tuple(alerts),
        labels=(
            f"Tokens are counted with tiktoken's {retrieval_settings(results.manifest.spec).encoding}.",
            f"{CONTROL} ignores the query: recall within a budget means little without the rank figures.",
        ),
        blocks=tuple(blocks),
        data=figures.data(gate),
        leads=True,
    )
