"""Where the tokens went: a smaller tool result is no saving until the whole session says so."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from armlab.engine.analysis.context_sources import FIXED_SOURCES, OWN_TURNS, context_parts, source_name
from armlab.engine.analysis.figures import ByArm, figure, ids, mean
from armlab.engine.core.blocks import Bars, Block, Cell, Table
from armlab.engine.core.metrics import Metric, format_figure
from armlab.engine.store.records import SessionRecord
from armlab.engine.text.strings import plural

_MOST_TOOLS = 6  # a stacked bar has ten colours

_TURNS = Metric("turns", "turns", "count", "lower")
_OUTPUT = Metric("output_tokens", "output tokens", "tokens", "lower")
_UNCACHED = Metric("uncached_tokens", "uncached tokens", "tokens", "lower")
_NESTED_TOKENS = Metric("nested_tokens", "nested model's tokens", "tokens", "lower")
_NESTED_COST = Metric("nested_cost_usd", "nested model's cost", "usd", "lower")
_OWN_COST = Metric("model_cost_usd", "main model's cost", "usd", "lower")
_TOTAL = Metric("total_tokens", "total tokens", "tokens", "lower")
_COST = Metric("cost_usd", "cost", "usd", "lower")
_ALWAYS = (
    _TURNS,
    Metric("context_tokens", "context tokens", "tokens", "lower"),
    Metric("cache_read_tokens", "of which cache reads", "tokens", "lower"),
    Metric("cache_write_tokens", "of which cache writes", "tokens", "lower"),
    _OUTPUT,
)
_WHEN_ANY = (
    _NESTED_TOKENS,
    _NESTED_COST,
    _OWN_COST,
    Metric("wait_s", "waits for the provider, not in time", "seconds", "lower"),
    Metric("startup_s", "start-up, not in time", "seconds", "lower"),
)


def _mean(sessions: Sequence[SessionRecord], metric: Metric) -> float | None:
    if metric not in (_NESTED_TOKENS, _NESTED_COST) or not sessions:
        return mean(sessions, metric.name)
    # A session has no such figure when it called no nested model, and None when the cost is unknown.
    values = [session.metrics.get(metric.name, 0.0) for session in sessions]
    return None if None in values else sum(value or 0.0 for value in values) / len(values)


def _split(sessions: Sequence[SessionRecord]) -> dict[str, float]:
    sums: dict[str, float] = defaultdict(float)
    for session in sessions:
        for name, value in context_parts(session.metrics).items():
            sums[name] += value
    return {name: value / len(sessions) for name, value in sums.items()}


def context_splits(arms: ByArm) -> dict[str, dict[str, float]]:
    """Mean context tokens a session, by arm and source. External agents do not show theirs."""
    return {arm: split for arm, sessions in arms.items() if (split := _split(sessions))}


def blocks(splits: dict[str, dict[str, float]], arms: ByArm) -> Iterator[Block]:
    if splits:
        yield _bars(splits, arms)
    means = {
        metric: [_mean(sessions, metric) for sessions in arms.values()] for metric in _ALWAYS + _WHEN_ANY
    }
    behind = [ids(sessions) for sessions in arms.values()]
    rows: list[tuple[Cell | str, ...]] = []
    for metric, values in means.items():
        beside_nested = metric in (_NESTED_COST, _OWN_COST)
        if metric in _ALWAYS or any(means[_NESTED_TOKENS] if beside_nested else values):
            figures = (figure(v, metric, sessions) for v, sessions in zip(values, arms.values(), strict=True))
            rows.append((metric.label, *map(Cell, figures, behind)))
    if any(value is not None for metric in _ALWAYS for value in means[metric]):
        nested = " Cost includes the nested model; token totals do not." if any(means[_NESTED_TOKENS]) else ""
        yield Table("The whole session", ("", *arms), tuple(rows), note=f"Means per session.{nested}")


def _bars(splits: dict[str, dict[str, float]], arms: ByArm) -> Bars:
    sizes: Counter[str] = Counter()
    for split in splits.values():
        sizes.update(split)
    tools = [part for part, _ in sizes.most_common() if part.startswith("tool.")]
    kept = tools if len(tools) <= _MOST_TOOLS else tools[: _MOST_TOOLS - 1]
    groups = {source_name(part): [part] for part in (*FIXED_SOURCES, *kept)}
    if rest := tools[len(kept) :]:
        groups["other tools' results"] = rest
    groups[OWN_TURNS] = ["own"]
    rows = {
        arm: tuple(float(round(sum(split.get(part, 0) for part in parts))) for parts in groups.values())
        for arm, split in splits.items()
    }
    counted = ", ".join(f"{arm} {_providers_count(arms[arm])}" for arm in splits)
    note = (
        "A tiktoken estimate of a mean session's context, with what is sent again on each turn counted. "
        f"The provider counted: {counted}."
    )
    return Bars("Where the tokens went", tuple(groups), rows, "tokens", note)


def _providers_count(sessions: Sequence[SessionRecord]) -> str:
    stated = [session for session in sessions if not session.estimated]
    part = f" (in {len(stated):,} of {len(sessions):,} sessions)" if 0 < len(stated) < len(sessions) else ""
    return format_figure(mean(stated, "context_tokens"), "tokens") + part


def false_savings(arms: ByArm, pairs: Sequence[tuple[str, str]]) -> Iterator[str]:
    """Names each arm that returned fewer bytes than the baseline and still cost more, and says why."""
    for first, arm in pairs:
        baseline, sessions = arms[first], arms[arm]
        shared = {s.task for s in baseline} & {s.task for s in sessions}
        before, after = ([s for s in group if s.task in shared] for group in (baseline, sessions))
        had, has = mean(before, "tool_result_bytes"), mean(after, "tool_result_bytes")
        if had is None or has is None or has >= had:
            continue
        dearer = [text for metric in (_TOTAL, _COST) if (text := _rise(before, after, metric))]
        if dearer:
            yield (
                f"{arm} returned fewer tool-result bytes ({has:,.0f} against {had:,.0f} a session) and still "
                f"cost more: {', '.join(dearer)}.{_why(before, after)}"
            )


def _rise(before: Sequence[SessionRecord], after: Sequence[SessionRecord], metric: Metric) -> str:
    was, now = _mean(before, metric), _mean(after, metric)
    if was is None or now is None or now <= was:
        return ""
    return f"{metric.label} {figure(now, metric, after)} against {figure(was, metric, before)}"


def _why(before: Sequence[SessionRecord], after: Sequence[SessionRecord]) -> str:
    was, now = _split(before), _split(after)
    # Results are taken together: one tool's rise says little when it replaced another.
    gains: dict[str, float] = defaultdict(float)
    for part in (was | now) if was and now else ():
        source = "tool results counted on every turn" if part.startswith("tool.") else source_name(part)
        gains[source] += now.get(part, 0) - was.get(part, 0)
    largest = sorted((source for source in gains if gains[source] >= 1), key=lambda source: -gains[source])
    causes = [f"{source}, by about {plural(round(gains[source]), 'token')}" for source in largest[:3]]
    others = [_TURNS, _OUTPUT, _NESTED_COST]
    if not _rise(before, after, _TOTAL):
        others.append(_UNCACHED)
    causes += [text for metric in others if (text := _rise(before, after, metric))]
    return f" What rose: {'; '.join(causes)}." if causes else ""
