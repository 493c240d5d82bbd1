"""What a grader sees of one answer. Until a reveal, all of it comes from the blind card."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from armlab.engine.grading.cards import BlindAnswer, Card, Reveal
from armlab.engine.grading.citations import Citation
from armlab.engine.text.diffs import diff_summary
from armlab.engine.text.strings import one_line, plural
from armlab.tui.drawing.code import diff, excerpt
from armlab.tui.drawing.highlights import as_rendered, highlighted
from armlab.tui.drawing.markdown import MOST, markdown
from armlab.tui.drawing.rows import Highlight, prose, row, safe, unwrapped, wrap
from armlab.tui.drawing.sheet import Sheet
from armlab.tui.drawing.states import STATES
from armlab.tui.drawing.task import draw_fix

Ticks = Sequence[bool | None]  # for each criterion, whether it is met; None until that is said

_TICKS = {True: ("[✓] ", "good bold"), False: ("[✗] ", "bad bold"), None: ("[ ] ", "muted")}
_MATCHED = "good chosen"
_LONGEST_MATCH = 300  # characters; lighting up more would point at nothing
_FACTS = {True: ("✓ ", "good"), False: ("✗ ", "bad"), None: ("? ", "muted")}
_MOST_LINES = 60  # of one citation
_MOST_TESTS = 200


def facts_summary(card: Card) -> str:
    matched = sum(map(bool, card.facts.values()))
    return f"{matched} of {plural(len(card.facts), 'fact check')}" if card.facts else ""


def citations_summary(card: BlindAnswer) -> str:
    if card.patch is not None:
        return diff_summary(card.patch)
    total = plural(len(card.citations), "citation")
    if broken := sum(bool(each.problem) for each in card.citations):
        return f"✗ {broken} of {total} broken"
    return total if card.citations else "no citations"


def expected_summary(card: Card, ticks: Ticks) -> str:
    met = f"{sum(map(bool, ticks))} of {len(ticks)} met" if ticks else ""
    return " · ".join(filter(None, (met, facts_summary(card))))


def draw_expected(sheet: Sheet, card: Card, ticks: Ticks, cursor: int, *, raw: bool) -> None:
    """The criteria come first, since they are what the keys act on."""
    judged = card.judge.criteria if card.judge else ()
    for index, (criterion, tick) in enumerate(zip(card.task.criteria, ticks, strict=True)):
        sheet.stop(index)
        is_next = index == cursor
        line = row((criterion, "bold" if is_next else ""))
        if index < len(judged) and judged[index] != tick:
            line.append((f" ≠ the judge: {'met' if judged[index] else 'not met'}", "warn"))
        sheet.add(wrap(line, sheet.width, [("▸" if is_next else " ", "accent bold"), _TICKS[tick]]))
    if canonical := unwrapped(replace(card.task, criteria=()).reference):
        if ticks:
            sheet.label("Canonical answer")
        sheet.add(prose(canonical, sheet.width) if raw else markdown(canonical, sheet.width))
    draw_fix(sheet, card.task)
    if card.facts:
        sheet.label("Fact checks: hints, never a grade")
    for pattern, found in card.facts.items():
        if text := card.matched.get(pattern):
            sheet.line((one_line(text, _LONGEST_MATCH), _MATCHED), bullet=_FACTS[found])
        else:
            sheet.line(
                ("no match for " if found is False else "", "faint"), (pattern, "muted"), bullet=_FACTS[found]
            )


def draw_rulings(sheet: Sheet, card: Card) -> None:
    is_mine = card.mine is not None and card.mine.session == card.session
    for who, grade in (
        ("Code ruled ", card.code),
        ("You ruled " if is_mine else "On an identical answer you ruled ", card.mine),
        ("The judge ruled ", card.judge),
    ):
        if grade and grade.ruling:
            reason = row((f": {grade.note}", "muted italic")) if grade.note and not grade.by_person else []
            sheet.add(wrap([(who, "muted"), *STATES[grade.ruling].row, *reason], sheet.width))
    if card.mine or card.code:
        sheet.add([[("┄" * sheet.width, "rule")]])


def _highlights(card: BlindAnswer) -> list[Highlight]:
    marks: list[Highlight] = []
    for broken, role in ((True, "bad underline"), (False, "link underline")):
        if texts := sorted((safe(c.text) for c in card.citations if bool(c.problem) == broken), key=len):
            marks.append((re.compile(rf"(?<![\w/])(?:{'|'.join(map(re.escape, texts[::-1]))})(?!\d)"), role))
    for text in card.matched.values():
        if len(text) <= _LONGEST_MATCH and (words := as_rendered(text)):
            whole = re.compile(rf"(?<!\w){words}(?!\w)")  # so that a "3" does not light up in "13"
            marks.append((whole if whole.search(card.answer) else re.compile(words), _MATCHED))
    return marks


def draw_answer(sheet: Sheet, card: BlindAnswer, *, raw: bool) -> None:
    if card.patch is not None:
        sheet.add(diff(card.patch, sheet.width) or [[("It changed nothing.", "muted")]])
        if card.answer:
            sheet.label("What it said")
    if len(card.answer) > MOST:
        sheet.add(prose(card.answer, sheet.width, marks=_highlights(card)))
    else:
        rows = prose(card.answer, sheet.width) if raw else markdown(card.answer, sheet.width)
        sheet.add(highlighted(rows, _highlights(card)))
    if broken_ones := [each for each in card.citations if each.problem]:
        sheet.label("Broken citations")
        for citation in broken_ones:
            _citation(sheet, citation, None)


def _citation(sheet: Sheet, citation: Citation, reveal: Reveal | None) -> None:
    if citation.problem:
        sheet.line((str(citation.span), "bad"), (f" {citation.problem}", "muted"), bullet=("✗ ", "bad"))
    else:
        reading = next((how for each, how in reveal.readings if each == citation), "") if reveal else ""
        # Before a reveal all that is known is that the lines exist, which earns no tick.
        glyph, role = {"": ("• ", "faint"), "read": ("✓ ", "good")}.get(reading, ("! ", "warn"))
        sheet.line((str(citation.span), "link"), (f" {reading}", f"{role} bold"), bullet=(glyph, role))


def draw_readings(sheet: Sheet, reveal: Reveal) -> None:
    if reveal.readings:
        sheet.label("Had it read what it cites?")
    for citation, _ in reveal.readings:
        _citation(sheet, citation, reveal)


def draw_cited_lines(sheet: Sheet, card: BlindAnswer, reveal: Reveal | None) -> None:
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
        if citation.found and (numbers := card.files.around(span)):
            lines, pointed = card.files.lines(span.path) or [], range(span.start, span.end + 1)
            sheet.add(excerpt(lines, span.path, numbers[:_MOST_LINES], sheet.width, pointed))
            if len(numbers) > _MOST_LINES:
                sheet.line((f"and {len(numbers) - _MOST_LINES:,} more lines", "muted"))
