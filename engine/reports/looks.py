"""The looks of a run that may stop early, in words and as narrowing intervals."""

from collections.abc import Sequence

from armlab.engine.analysis.comparisons import Comparison
from armlab.engine.analysis.planned_looks import Look, looks_taken
from armlab.engine.core.blocks import Interval, Intervals
from armlab.engine.core.manifest import Manifest
from armlab.engine.kinds.base import Section
from armlab.engine.reports.wording import amount, interval
from armlab.engine.store.records import Results


def _seen(c: Comparison) -> str:
    if c.effect is None:
        return "no figures"
    bounds = interval(c)
    return amount(c.effect, c, signed=True) + (f" ({bounds})" if bounds else "")


def look_line(look: Look) -> str:
    seen = "; ".join(f"{each.arm} {_seen(each)}" for each in look.comparisons)
    blocked = f", blocked by {look.blocked_by}" if look.blocked_by else ""
    return f"At {look.tasks:,} tasks: {seen}{blocked}."


def next_look_line(manifest: Manifest, taken: Sequence[Look]) -> str:
    """A count of sessions would not tell, since those that are reused may lie beyond it."""
    # The looks among the tasks that are reused whole are passed over.
    tasks = max([len(manifest.first_tasks) - 1, *(each.tasks for each in taken)])
    look = next((each for each in manifest.looks if each > tasks), manifest.looks[-1])
    return f"{'The last' if look == manifest.looks[-1] else 'Next'} look at {look:,} tasks."


def looks_section(results: Results, *, other_baseline: bool) -> Section:
    manifest, looks = results.manifest, looks_taken(results.notes)
    label = f"p and the intervals allow for {len(manifest.looks)} planned looks."
    rows = []
    for look in () if other_baseline else looks:  # They were taken against the planned one.
        for c in look.comparisons:
            name = f"{look.tasks:,} tasks" + (f", {c.arm}" if len(look.comparisons) > 1 else "")
            caption = _seen(c) + (f"; blocked by {look.blocked_by}" if look.blocked_by else "")
            rows.append(Interval(name, c.effect, c.low, c.high, c.scale, caption))
    note = f"Planned at {', '.join(f'{each:,}' for each in manifest.looks)} tasks."
    blocks = (Intervals(f"Looks at {looks[0].comparisons[0].label}", tuple(rows), note),) if rows else ()
    return Section(labels=(label,), blocks=blocks, data={"planned_looks": manifest.looks, "looks": looks})
