"""The metrics that every session of a model or an agent has, computed from its events alone."""

import functools
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import msgspec

from armlab.engine.analysis.served_price import served_price
from armlab.engine.core import events as ev
from armlab.engine.core.arms import AgentArm, PipelineArm
from armlab.engine.core.manifest import Manifest, Price
from armlab.engine.core.metrics import Metric, Metrics
from armlab.engine.core.spec import FILE_TOOLS
from armlab.engine.models.prices import cost_of
from armlab.engine.text.strings import storable
from armlab.engine.text.tokens import count_tokens

_USUAL_CACHE_DISCOUNT = 0.9
WALL = Metric("wall_s", "time", "seconds", "lower", "ratio")
COST_METRICS = (
    Metric("total_tokens", "total tokens", "tokens", "lower", "ratio"),
    Metric("context_tokens", "context tokens", "tokens", "lower", "ratio"),
    Metric("uncached_tokens", "uncached tokens", "tokens", "lower", "ratio"),
    Metric("cost_usd", "cost", "usd", "lower", "ratio"),
    WALL,
    Metric("tool_calls", "tool calls", "count", "lower"),
    Metric("validation_failures", "validation failures", "count", "lower"),
    Metric("tool_result_bytes", "tool-result bytes", "bytes", "lower", "ratio"),
)


class Totals(NamedTuple):
    tokens: int | None
    cost_usd: float | None
    estimated: bool


def _cost(usages: Sequence[ev.Usage], manifest: Manifest, arm: str) -> float | None:
    """None if any part is unknown. The run's own price outranks what a provider states."""
    total = 0.0
    stated = [usage.total_usd for usage in usages if usage.total_usd is not None]
    if stated and not ((price := manifest.price(arm)) and price.source == "set"):
        total, usages = stated[-1], [usage for usage in usages if usage.nested]
    for usage in usages:
        price = (
            manifest.prices.get(usage.nested) if usage.nested else served_price(manifest, arm, usage.model)
        )
        if price and (price.source == "set" or usage.cost_usd is None):
            total += cost_of(price, usage.tokens)
        elif usage.cost_usd is not None:
            total += usage.cost_usd
        else:
            return None
    return total


def running_totals(usages: Sequence[ev.Usage], manifest: Manifest, arm: str) -> Totals:
    """The arm's own tokens so far, and its cost with any nested model's."""
    own = [usage for usage in usages if not usage.nested]
    if not own:
        return Totals(None, None, False)
    tokens = sum(usage.tokens.input + usage.tokens.output for usage in own)
    return Totals(tokens, _cost(usages, manifest, arm), any(usage.estimated for usage in own))


def _known_sum(values: Iterable[int | None]) -> int | None:
    known = [value for value in values if value is not None]
    return sum(known) if known else None


def _usage_metrics(usages: Sequence[ev.Usage], manifest: Manifest, arm: str) -> Metrics:
    own = [usage for usage in usages if not usage.nested]
    total, cost, _ = running_totals(usages, manifest, arm)
    cache_read = _known_sum(usage.tokens.cache_read for usage in own)
    return {
        "context_tokens": _known_sum(usage.tokens.input for usage in own),
        "cache_read_tokens": cache_read,
        "cache_write_tokens": _known_sum(usage.tokens.cache_write for usage in own),
        "output_tokens": _known_sum(usage.tokens.output for usage in own),
        "uncached_tokens": None if total is None else total - (cache_read or 0),
        "total_tokens": total,
        "model_cost_usd": _cost(own, manifest, arm) if own else None,
        "cost_usd": cost,
        **_as_if_cold(own, cost, manifest.price(arm)),
    }


def _as_if_cold(own: Sequence[ev.Usage], cost: float | None, price: Price | None) -> Metrics:
    """What a first request reads from the cache, something other than this session put there."""
    found = own[0].tokens.cache_read if own else None
    if not found:
        return {}
    tokens = sum(usage.tokens.input + usage.tokens.output for usage in own)
    reads = sum(usage.tokens.cache_read or 0 for usage in own)
    metrics: Metrics = {"cold_uncached_tokens": tokens - reads + found}
    if cost is not None and price:
        cold = msgspec.structs.replace(own[0].tokens, cache_read=0)
        metrics["cold_cost_usd"] = cost + cost_of(price, cold) - cost_of(price, own[0].tokens)
    elif cost is not None:  # The provider stated a cost, and no rates.
        paid_for = tokens - reads * _USUAL_CACHE_DISCOUNT
        metrics["cold_cost_usd"] = cost * (1 + found * _USUAL_CACHE_DISCOUNT / max(paid_for, 1))
    return metrics


def _tool_metrics(events: Sequence[ev.Event]) -> Metrics:
    calls = [event for event in events if isinstance(event, ev.ToolCalled)]
    results = [event for event in events if isinstance(event, ev.ToolReturned)]
    offered = {tool.name for event in events if isinstance(event, ev.Prompted) for tool in event.tools}
    real = offered | {result.name for result in results if result.outcome != "invalid"}

    def listed(name: str) -> str:
        """A model can invent any number of names; they share one figure."""
        return name if name in real or not offered else "(unknown)"

    return {
        "tool_calls": len(calls),
        "validation_failures": sum(result.outcome == "invalid" for result in results),
        "tool_errors": sum(result.outcome == "error" for result in results),
        "tool_result_bytes": sum(
            len(storable(result.text).encode()) for result in results if not result.in_script
        ),
        **{f"offered.{name}": 1 for name in sorted(offered) if name not in FILE_TOOLS},
        **Counter(f"calls.{listed(call.name)}" for call in calls),
        **Counter(f"errors.{listed(result.name)}" for result in results if result.outcome != "ok"),
    }


_count_repeated = functools.lru_cache(maxsize=64)(count_tokens)


def _context_split(events: Sequence[ev.Event]) -> Metrics:
    """A tiktoken estimate of what each turn sent, summed: what entered early is paid for on every turn."""
    sent: Counter[str] = Counter()
    held: Counter[str] = Counter()
    own: list[str] = []
    for event in events:
        match event:
            case ev.Prompted():
                own.clear()
                schemas = msgspec.json.encode(event.tools).decode() if event.tools else ""
                held = Counter(
                    system=_count_repeated(event.system),
                    schemas=_count_repeated(schemas),
                    task=count_tokens(event.prompt),
                    own=0,
                )
            case ev.Text() | ev.Reasoning():
                own.append(event.text)
            case ev.ToolCalled():
                own += [event.name, event.arguments]
            case ev.Retried():
                own.clear()
            case ev.ToolReturned():
                held[f"tool.{event.name}"] += count_tokens(event.text)
            case ev.TurnStarted():
                held["own"] += count_tokens("".join(own))
                own.clear()
                sent.update(held)
    return {f"context.{part}": tokens for part, tokens in sent.items()}


def measure_session(manifest: Manifest, arm: str, events: Sequence[ev.Event], seconds: float) -> Metrics:
    """`seconds` is the time from the session's start to its last event."""
    waits = [event for event in events if isinstance(event, ev.Waited)]
    usages = [event for event in events if isinstance(event, ev.Usage)]
    nested = [usage for usage in usages if usage.nested]
    metrics: Metrics = {
        "wall_s": round(max(0.0, seconds - sum(wait.seconds for wait in waits)), 4),
        "wait_s": round(sum(wait.seconds for wait in waits if wait.reason != "startup"), 4),
        "startup_s": round(sum(wait.seconds for wait in waits if wait.reason == "startup"), 4),
    }
    if nested:
        metrics["nested_tokens"] = sum(usage.tokens.input + usage.tokens.output for usage in nested)
        metrics["nested_cost_usd"] = _cost(nested, manifest, arm)
    actor = manifest.arms[arm].actor
    if isinstance(actor, PipelineArm):
        return metrics
    metrics |= _usage_metrics(usages, manifest, arm)
    if not actor.shows_its_work:
        return metrics | dict.fromkeys(_tool_metrics([]))
    metrics["turns"] = sum(isinstance(event, ev.TurnStarted) for event in events)
    metrics |= _tool_metrics(events)
    # An external agent keeps its own prompt and schemas to itself, so a split would mislead.
    return metrics | _context_split(events) if isinstance(actor, AgentArm) else metrics
