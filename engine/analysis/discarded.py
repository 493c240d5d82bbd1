"""What was spent on attempts that were cut off, and that no figure counts."""

from collections.abc import Iterator

from armlab.engine.analysis.figures import grouped, total
from armlab.engine.core.metrics import format_figure
from armlab.engine.store.records import Results, SessionRecord
from armlab.engine.text.strings import plural


def discarded_data(results: Results) -> Iterator[dict[str, object]]:
    for arm, attempts in grouped(results.discarded, lambda attempt: attempt.arm).items():
        spent = {metric: total(attempts, metric) for metric in ("total_tokens", "cost_usd")}
        yield {"run": results.run.id, "arm": arm, "attempts": len(attempts), **spent}


def spend_words(attempts: list[SessionRecord]) -> str:
    """As in "49,446 tokens ($0.12) in 6 attempts". Empty if nothing is known to have been spent."""
    tokens, cost = total(attempts, "total_tokens"), total(attempts, "cost_usd")
    if not tokens:
        return ""
    priced = f" ({format_figure(cost, 'usd')})" if cost else ""
    return f"{tokens:,.0f} tokens{priced} in {plural(len(attempts), 'attempt')}"


def discarded_labels(results: Results) -> Iterator[str]:
    by_arm = grouped(results.discarded, lambda attempt: attempt.arm)
    if spent := [f"{arm} {words}" for arm, attempts in by_arm.items() if (words := spend_words(attempts))]:
        yield f"Spent on attempts that were cut off, and discarded from the figures: {'; '.join(spent)}."
