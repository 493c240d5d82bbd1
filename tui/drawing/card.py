"""What a grader sees of one answer. Until a reveal, all of it comes from the blind card."""

import re

from armlab.engine.grading.citations import Citation
from armlab.engine.grading.queue import Card, Reveal
from armlab.tui.drawing.code import listing
from armlab.tui.drawing.rows import Mark, Row, prose, row, safe, wrap
from armlab.tui.drawing.sheet import Sheet

_FACTS = {True: ("✓ ", "good"), False: ("✗ ", "bad"), None: ("? ", "muted")}
_MOST_LINES = 60  # of one citation


def draw_answer(sheet: Sheet, card: Card) -> None:
    """As it was written: rendering Markdown could hide what is being graded."""
    marks: list[Mark] = []
    for broken, role in ((True, "bad underline"), (False, "link underline")):
        texts = sorted(
            (safe(c.text) for c in card.citations if bool(c.problem) == broken), key=len, reverse=True
        )
        if texts:
            marks.append((re.compile(rf"(?<![\w/])(?:{'|'.join(map(re.escape, texts))})(?!\d)"), role))
    sheet.add(prose(card.answer, sheet.width, marks=marks))


def _citation_row(citation: Citation, reveal: Reveal | None) -> Row:
    line = row((str(citation.span), "bad" if citation.problem else "link"), (f" {citation.problem}", "bad"))
    reading = next((reading for each, reading in reveal.readings if each == citation), "") if reveal else ""
    return line + row((reading, "good" if reading == "read" else "warn")) if not citation.problem else line


def _bullet(citation: Citation) -> Row:
    return [("✗ ", "bad") if citation.problem else ("✓ ", "good")]


def draw_citations(sheet: Sheet, card: Card, reveal: Reveal | None) -> None:
    if not card.citations:
        sheet.line(("It cites no path:line.", "muted"))
    for citation in sorted(card.citations, key=lambda each: not each.problem):
        sheet.add(wrap(_citation_row(citation, reveal), sheet.width, _bullet(citation)))


def draw_cited_lines(sheet: Sheet, card: Card, reveal: Reveal | None) -> None:
    if not card.citations:
        sheet.line(("It cites no path:line.", "muted"))
    for citation in card.citations:
        span = citation.span
        sheet.gap()
        sheet.add(wrap(_citation_row(citation, reveal), sheet.width, _bullet(citation)))
        if lines := card.files.excerpt(span, 2) if citation.found else []:
            text = "".join(f"{line}\n" for _, line in lines[:_MOST_LINES])
            sheet.add(
                listing(
                    text, span.path, sheet.width, start=lines[0][0], pointed=range(span.start, span.end + 1)
                )
            )
            if len(lines) > _MOST_LINES:
                sheet.line((f"and {len(lines) - _MOST_LINES:,} more lines", "muted"))


def draw_facts(sheet: Sheet, card: Card) -> None:
    if not card.facts:
        sheet.line(("This task has none.", "muted"))
    for pattern, matched in card.facts.items():
        sheet.line((pattern, "muted"), bullet=_FACTS[matched])
