"""What a run would do, said before it starts."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from armlab.engine.core.loaded_set import LoadedSet
from armlab.engine.sets.loading import SetListing
from armlab.engine.text.strings import plural
from armlab.tui.drawing.rows import Fragment, row, wrap
from armlab.tui.drawing.sheet import Sheet

if TYPE_CHECKING:
    from armlab.engine.planning.draft import Draft


def _fact(sheet: Sheet, label: str, *parts: str | Fragment) -> None:
    sheet.add(wrap(row(*parts), sheet.width, [(f"{label:<10}", "muted")]))


def draw_set(sheet: Sheet, listing: SetListing, loaded: LoadedSet | None) -> None:
    sheet.text(loaded.spec.description if loaded else listing.description)
    sheet.text("Bundled with armlab." if listing.bundled else str(listing.path), "faint")
    if loaded and loaded.spec.limits:
        sheet.label("Limits")
        for limit in loaded.spec.limits:
            sheet.bullet(limit, "muted")


def draw_plan(sheet: Sheet, draft: "Draft", reuse: Sequence[str] = ()) -> None:
    design = draft.design
    tasks = plural(len(design.tasks), "task") if design.tasks else "shards"
    repeats = f" × {design.spec.repetitions}" if design.spec.repetitions > 1 else ""
    count = (f"{draft.sessions:,} = ", "bold") if draft.sessions else ""
    _fact(sheet, "Sessions", count, f"{tasks} × {plural(len(design.arms), 'arm')}{repeats}")
    for index, line in enumerate(reuse):
        _fact(sheet, "" if index else "Reuse", (line.strip(), "muted" if index else "accent"))
    if draft.hosts:
        _fact(sheet, "Corpus", "goes to ", (", ".join(draft.hosts), "warn bold"))
    else:
        _fact(sheet, "Corpus", "stays on this machine")
    differences = draft.differences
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
    for notice in draft.notices:
        sheet.bullet(notice)
    for label in design.labels:
        sheet.bullet(label, "muted")
