"""What a grader sees of one answer. Until a reveal, all of it comes from the blind card."""

import re

from armlab.engine.grading.citations import Citation
from armlab.engine.grading.queue import Card, Reveal
from armlab.engine.text.diffs import diff_summary
from armlab.engine.text.strings import plural
from armlab.tui.drawing.code import diff, listing
from armlab.tui.drawing.rows import Highlight, prose, row, safe, unwrapped, wrap
from armlab.tui.drawing.sheet import Sheet
from armlab.tui.drawing.states import STATES
from armlab.tui.drawing.task import draw_fix

_FACTS = {True: ("✓ ", "good"), False: ("✗ ", "bad"), None: ("? ", "muted")}
_MOST_LINES = 60  # of one citation
_MOST_TESTS = 200


def facts_summary(card: Card) -> str:
    matched = sum(map(bool, card.facts.values()))
    return f"{matched} of {plural(len(card.facts), 'fact check')}" if card.facts else ""


def citations_summary(card: Card) -> str:
    if card.patch is not None:
        return diff_summary(card.patch)
    total = plural(len(card.citations), "citation")
    if broken := sum(bool(each.problem) for each in card.citations):
        return f"✗ {broken} of {total} broken"
    return f"✓ {total}" if card.citations else "no citations"


def draw_canonical(sheet: Sheet, card: Card) -> None:
    sheet.text(unwrapped(card.task.reference))
    draw_fix(sheet, card.task)
    if card.facts:
        sheet.label("Fact checks: hints, never a grade")
    for pattern, matched in card.facts.items():
        sheet.line((pattern, "muted"), bullet=_FACTS[matched])


def draw_answer(sheet: Sheet, card: Card) -> None:
    """As it was written: rendering Markdown could hide what is being graded."""
    for who, grade in (
        ("Code ruled ", card.code),
        ("You ruled ", card.mine),
        ("The judge ruled ", card.judge),
    ):
        if grade and grade.ruling:
            reason = row((f": {grade.note}", "muted italic")) if grade.note and not grade.by_person else []
            sheet.add(wrap([(who, "muted"), *STATES[grade.ruling].row, *reason], sheet.width))
    if card.mine or card.code:
        sheet.add([[("┄" * sheet.width, "rule")]])
    if card.patch is not None:
        sheet.add(diff(card.patch, sheet.width) or [[("It changed nothing.", "muted")]])
        if card.answer:
            sheet.label("What it said")
    marks: list[Highlight] = []
    for broken, role in ((True, "bad underline"), (False, "link underline")):
        if texts := sorted((safe(c.text) for c in card.citations if bool(c.problem) == broken), key=len):
            marks.append((re.compile(rf"(?<![\w/])(?:{'|'.join(map(re.escape, texts[::-1]))})(?!\d)"), role))
    sheet.add(prose(card.answer, sheet.width, marks=marks))
    if broken_ones := [each for each in card.citations if each.problem]:
        sheet.label("Broken citations")
        for citation in broken_ones:
            _citation(sheet, citation, None)


def _citation(sheet: Sheet, citation: Citation, reveal: Reveal | None) -> None:
    if citation.problem:
        sheet.line((str(citation.span), "bad"), (f" {citation.problem}", "muted"), bullet=("✗ ", "bad"))
    else:
        reading = next((how for each, how in reveal.readings if each == citation), "") if reveal else ""
        role = "good bold" if reading == "read" else "warn bold"
        sheet.line((str(citation.span), "link"), (f" {reading}", role), bullet=("✓ ", "good"))


def draw_readings(sheet: Sheet, reveal: Reveal) -> None:
    if reveal.readings:
        sheet.label("Had it read what it cites?")
    for citation, _ in reveal.readings:
        _citation(sheet, citation, reveal)


def draw_cited_lines(sheet: Sheet, card: Card, reveal: Reveal | None) -> None:
    for detail in card.details[:_MOST_TESTS]:
        mark = ("✓ ", "good") if detail.passed else ("✗ ", "bad")
        sheet.line(detail.name, (f" {detail.remark}", "muted"), bullet=mark)
        if not detail.passed:
            sheet.text(detail.output, "muted", 2)
    if not card.citations and not card.details:
        sheet.line(("This answer cites no path:line.", "muted"))
    for citation in card.citations:
        span = citation.span
        sheet.gap()
        _citation(sheet, citation, reveal)
        lines = card.files.excerpt(span) if citation.found else []
        if lines:
            text = "".join(f"{line}\n" for _, line in lines[:_MOST_LINES])
            pointed = range(span.start, span.end + 1)
            sheet.add(listing(text, span.path, sheet.width, start=lines[0][0], pointed=pointed))
            if len(lines) > _MOST_LINES:
                sheet.line((f"and {len(lines) - _MOST_LINES:,} more lines", "muted"))
