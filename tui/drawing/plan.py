"""What a run would do, said before it starts."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from armlab.engine.core.loaded_set import LoadedSet
from armlab.engine.sets.finding import SetListing
from armlab.engine.text.strings import plural
from armlab.tui.drawing.problems import in_lab_words
from armlab.tui.drawing.rows import Fragment, row, wrap
from armlab.tui.drawing.sheet import Sheet

if TYPE_CHECKING:
    from armlab.engine.planning.draft import Draft
    from armlab.engine.planning.forecast import Forecast


def _fact(sheet: Sheet, label: str, *parts: str | Fragment) -> None:
    sheet.add(wrap(row(*parts), sheet.width, [(f"{label:<10}", "muted")]))


def draw_set(sheet: Sheet, listing: SetListing, loaded: LoadedSet | None) -> None:
    sheet.text(loaded.spec.description if loaded else listing.description)
    sheet.text("Bundled with armlab." if listing.bundled else str(listing.path), "faint")
    if loaded and loaded.spec.limits:
        sheet.label("Limits")
        for limit in loaded.spec.limits:
            sheet.bullet(limit, "muted")


def _draw_size(sheet: Sheet, draft: "Draft", ahead: "Forecast | None") -> None:
    design = draft.design
    tasks = plural(len(design.tasks), "task") if design.tasks else "shards"
    repeats = f" × {design.spec.repetitions}" if design.spec.repetitions > 1 else ""
    count = (f"{draft.sessions:,} = ", "bold") if draft.sessions else ""
    _fact(sheet, "Sessions", count, f"{tasks} × {plural(len(design.arms), 'arm')}{repeats}")
    if ahead and ahead.reuse:
        reuse = ahead.reuse
        _fact(
            sheet,
            "Reused",
            (f"{reuse.reused:,}", "good bold"),
            f" from run {reuse.run}; {reuse.to_run:,} to run",
        )
    if ahead and ahead.whole.sessions and ahead.whole.seconds is not None:
        tokens, cost, time = ahead.whole.figures
        spent: list[str | Fragment] = (
            [] if ahead.whole.tokens is None else [(f"cost {cost}", "bold"), f" · {tokens} tokens · "]
        )
        _fact(sheet, "Estimate", *spent, time)
    if draft.hosts:
        _fact(sheet, "Corpus", "goes to ", (", ".join(draft.hosts), "warn bold"))
    else:
        _fact(sheet, "Corpus", "stays on this machine")


def draw_plan(
    sheet: Sheet, draft: "Draft", ahead: "Forecast | None" = None, prices: Sequence[str] = ()
) -> None:
    """`ahead` and `prices` are slow to work out, so the plan is first drawn without them."""
    _draw_size(sheet, draft, ahead)
    design, differences = draft.design, draft.differences
    for index, (baseline, arm) in enumerate(design.pairs):
        changes = "; ".join(each.summary for each in differences if each.arm == arm)
        detail = (changes, "accent") if changes else (f"the same as {baseline}", "warn")
        _fact(sheet, "" if index else "Differs", (f"{arm} ", "bold"), detail)
    if models := dict.fromkeys(endpoint.spec for endpoint in design.endpoints.values()):
        _fact(sheet, "Model", ", ".join(models))
    for index, command in enumerate(draft.commands):
        _fact(sheet, "" if index else "It would", (command, "warn"))
    if sheet.width > 70:
        sheet.gap()
    for notice in prices:
        sheet.bullet(notice, "warn")
    for notice in draft.notices:
        sheet.bullet(in_lab_words(notice))
    for label in design.labels:
        sheet.bullet(label, "muted")


def draw_bill(sheet: Sheet, draft: "Draft", ahead: "Forecast", prices: Sequence[str]) -> None:
    """What the user agrees to by starting."""
    _draw_size(sheet, draft, ahead)
    if models := dict.fromkeys(arm.model_label for arm in draft.design.arms.values() if arm.model_label):
        _fact(sheet, "Model", ", ".join(models))
    if draft.options.max_cost:
        _fact(sheet, "Cap", f"${draft.options.max_cost:g}")
    sheet.gap()
    for notice in prices:
        sheet.bullet(notice, "warn")
    estimates = list(ahead.estimate_lines())
    # The first line of each is a total, which stands above if it is known.
    for line in (*list(ahead.reuse_lines())[1:], *(estimates[1:] or estimates)):
        sheet.bullet(in_lab_words(line.strip()), "muted")
    for notice in draft.kind.notices(draft.design):
        sheet.bullet(notice, "muted")
