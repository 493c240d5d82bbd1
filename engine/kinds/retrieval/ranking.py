"""The ranking stage: whether relevant files reach the pool, the lexical top and the scorer's top."""

from collections.abc import Iterator, Sequence

from armlab.engine.analysis.figures import counted_sessions, grouped, mean, mean_cell
from armlab.engine.core.blocks import Block, Cell, Heading, Paragraph, Table
from armlab.engine.core.events import Event, Piece, Retrieved
from armlab.engine.core.manifest import Manifest
from armlab.engine.core.metrics import Metric, Metrics, format_figure
from armlab.engine.core.task import Span, Task
from armlab.engine.kinds.base import Section
from armlab.engine.store.records import Results, SessionRecord
from armlab.engine.store.store import Store
from armlab.engine.text.strings import plural

SCORED = Metric("scored_recall", "recall, scored top", "score", "higher")
LEXICAL = Metric("lexical_recall", "recall, lexical top", "score", "higher")
POOL = Metric("pool_recall", "recall, pool", "score", "higher")
BYTES = Metric("snippet_bytes", "snippet bytes", "bytes", "lower", "ratio")
METRICS = (SCORED, LEXICAL, POOL, BYTES)
_COLUMNS = (
    POOL,
    LEXICAL,
    SCORED,
    Metric("candidates", "candidates", "count", "higher"),
    BYTES,
    Metric("nested_tokens", "scorer tokens", "tokens", "lower"),
)
NOT_A_BASELINE = (
    "The ranking stage uses fixed terms. It is not an exact baseline for agents, who choose their own."
)
_DETAILED = 12  # sessions whose top snippets are listed in the report; the lab opens any of them


def _stages(events: Sequence[Event]) -> dict[str, tuple[Piece, ...]]:
    return {event.stage: event.pieces for event in events if isinstance(event, Retrieved)}


def measure(task: Task, events: Sequence[Event]) -> Metrics:
    """Empty for any other pipeline's session. A scorer that failed returned nothing, and recalls nothing."""
    stages = _stages(events)
    if "candidates" not in stages or "lexical" not in stages:
        return {}
    relevant = set(task.files)

    def recall(stage: str) -> float | None:
        found = relevant & {piece.path for piece in stages.get(stage, ())}
        return len(found) / len(relevant) if relevant else None

    result = stages.get("result")
    return {
        POOL.name: recall("candidates"),
        LEXICAL.name: recall("lexical"),
        SCORED.name: recall("result"),
        "candidates": len(stages["candidates"]),
        BYTES.name: None if result is None else sum(len(piece.text.encode()) for piece in result),
    }


def _ranked(results: Results) -> dict[str, list[SessionRecord]]:
    arms = results.manifest.arms
    counted = counted_sessions(results)
    return {arm: own for arm, own in counted.items() if own and arms[arm].ranks}


def _scorer(manifest: Manifest, name: str) -> str:
    arm = manifest.arms[name]
    return (arm.facts.scorer and arm.facts.scorer.model) or arm.scorer.name


def _summary(results: Results, arm: str, sessions: list[SessionRecord]) -> Table:
    spec = results.manifest.arms[arm].scorer
    columns = _COLUMNS[:-1] if spec.name == "lexical" else _COLUMNS
    tasks, by_task = results.manifest.task_by_id, grouped(sessions, lambda session: session.task)
    groups = [(f"{task} {tasks[task].title}".strip(), own) for task, own in by_task.items()]
    return Table(
        f"{arm}: ranked by {_scorer(results.manifest, arm)}",
        ("task", *(metric.label for metric in columns)),
        tuple(
            (name, *(mean_cell(own, metric) for metric in columns))
            for name, own in [*groups, ("mean", sessions)]
        ),
        note=f"Recall is the share of a task's relevant files among up to {spec.candidates} candidates, "
        f"or among the top {spec.top}.",
    )


def _top(store: Store, task: Task, session: SessionRecord) -> Iterator[Table]:
    pieces = _stages([stored.event for stored in store.events.of_session(session.id)]).get("result", ())
    spread = any(piece.detail.get("probabilities") for piece in pieces)
    columns = ["snippet", "relevant", "score", "lexical rank"]
    if spread:
        columns.append("distribution")
    rows = []
    for piece in pieces:
        levels = piece.detail.get("probabilities", {})
        row = (
            Cell(str(Span(piece.path, piece.start, piece.end)), (session.id,)),
            "yes" if piece.path in task.files else "no",
            format_figure(piece.score, "score"),
            str(piece.detail.get("lexical_rank", "")),
            " ".join(f"{level}: {p:.2f}" for level, p in levels.items()),
        )
        rows.append(row[: len(columns)])
    if rows:
        title = f"{session.arm}: top snippets for {task.id} {task.title}".strip()
        yield Table(title, tuple(columns), tuple(rows), text_columns=2)


def _sentence(results: Results, arm: str, sessions: list[SessionRecord]) -> str:
    pool, lexical, scored = (format_figure(mean(sessions, m.name), "score") for m in (POOL, LEXICAL, SCORED))
    spec = results.manifest.arms[arm].scorer
    tasks = plural(len({session.task for session in sessions}), "task")
    start = f"{arm}: over {tasks}, recall of relevant files is {pool} in the pool"
    if spec.name == "lexical":
        return f"{start} and {lexical} in the lexical top {spec.top}."
    scorer = _scorer(results.manifest, arm)
    return f"{start}, {lexical} in the lexical top {spec.top} and {scored} in the top {spec.top} of {scorer}."


def _figures(manifest: Manifest, ranked: dict[str, list[SessionRecord]]) -> dict[str, object]:
    return {
        arm: {"scorer": _scorer(manifest, arm), **{metric.name: mean(own, metric.name) for metric in METRICS}}
        for arm, own in ranked.items()
    }


def section(store: Store, results: Results) -> Section:
    """Empty when no arm ranks."""
    ranked = _ranked(results)
    if not ranked:
        return Section()
    manifest = results.manifest
    blocks: list[Block] = [Heading("Ranking stage"), *(_summary(results, *arm) for arm in ranked.items())]
    if all(_scorer(manifest, arm) == "lexical" for arm in ranked):
        blocks.append(
            Paragraph("Nothing reranked the pool. To try a reranker, add --scorer cross-encoder.", "note")
        )
    first = [session for own in ranked.values() for session in own if session.repetition == own[0].repetition]
    for session in first[:_DETAILED]:
        blocks += _top(store, manifest.task_by_id[session.task], session)
    return Section(
        headline=" ".join(_sentence(results, *arm) for arm in ranked.items()),
        labels=(NOT_A_BASELINE,),
        blocks=tuple(blocks),
        data={"ranking": _figures(manifest, ranked)},
    )


def summary(results: Results) -> Section | None:
    """A finished run, to stand beside the agents' results."""
    ranked, set_name = _ranked(results), results.run.set_name
    if not ranked:
        return None
    labels = (NOT_A_BASELINE, *results.manifest.spec.labels)
    figures = _figures(results.manifest, ranked)
    return Section(
        blocks=(
            Heading(f"Ranking stage: run {results.run.id} of {set_name}"),
            *(_summary(results, *arm) for arm in ranked.items()),
            Paragraph(" ".join(labels), "note"),
        ),
        data={"ranking_run": {"id": results.run.id, "set": set_name, "labels": labels, "arms": figures}},
    )
