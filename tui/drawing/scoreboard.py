"""The top of Results: each verdict in colour and in words, what blocks it, and the caveats, folded."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from armlab.engine.core.blocks import Badge
from armlab.engine.text.strings import plural
from armlab.tui.drawing.blocks import ALERT, BLOCKED
from armlab.tui.drawing.folds import Fold, Folds
from armlab.tui.drawing.problems import in_lab_words
from armlab.tui.drawing.rows import TextRow, clip, fit, prose, row, width_of, wrap
from armlab.tui.drawing.sheet import Sheet
from armlab.tui.drawing.states import badge_state

if TYPE_CHECKING:
    from armlab.engine.reports.report import Report
    from armlab.engine.reports.standings import Standing

_SHUT_ROWS = 3  # of a long message, in a short terminal


def _badge(badge: Badge, width: int = 0) -> TextRow:
    state = badge_state(badge)
    return row((f" {state.glyph} {state.word.ljust(width)} ", f"{state.role} bold reverse"), " ")


class Scoreboard:
    def __init__(self, report: "Report") -> None:
        from armlab.engine.reports.standings import overall, reservations, standings

        self._report = report
        self._standings = standings(report)
        self._reservations = reservations(report)
        self._overall = overall(report)

    def draw(self, sheet: Sheet, folds: Folds, *, is_tall: bool) -> None:
        report, standings = self._report, self._standings
        if report.section.headline or not standings:
            badge = report.section.badge if standings else self._overall
            line = row((report.headline.replace("\n", " "), "bold"))
            sheet.add(wrap([*_badge(badge), *line] if badge else line, sheet.width))
        elif report.section.badge:
            sheet.add([_badge(report.section.badge)])
        for number, message in enumerate(report.blocking):
            rows = wrap(row((f"Blocked: {message}", "bad")), sheet.width, [BLOCKED])
            _shortened(
                sheet, folds, ("blocked", number), rows, 1 if number and not is_tall else 2 * _SHUT_ROWS
            )
        is_spelled_out = not report.section.headline and len(standings) <= (3 if is_tall else 1)
        for standing in standings:
            self._standing(sheet, folds, standing, is_spelled_out=is_spelled_out)
        if self._reservations and (standings or self._reservations not in report.headline):
            sheet.line((self._reservations, "warn"), bullet=ALERT)
        _notes(sheet, folds, "alert", list(map(in_lab_words, report.other_alerts)), "warn")
        _notes(sheet, folds, "caveat", report.labels, "muted")

    def _standing(self, sheet: Sheet, folds: Folds, standing: "Standing", *, is_spelled_out: bool) -> None:
        words = max(len(each.badge.text) for each in self._standings)
        names = min(max(width_of(row(each.arm)) for each in self._standings), 32)
        head = _badge(standing.badge, words) + fit(row((standing.arm, "bold")), names)
        effect = row((f"  {standing.effect}", badge_state(standing.badge).role)) if standing.effect else []
        against = row((f"  against {standing.baseline}", "muted"))
        if width_of(head + effect + against) + 2 > sheet.width:  # its sentences name the baseline too
            against = []
        if is_spelled_out:
            sheet.add([clip(head + effect + against, sheet.width)])
            rows = wrap(row(standing.sentences), sheet.width)
            is_crowded = bool(self._report.blocking)
            _shortened(sheet, folds, standing.arm, rows, _SHUT_ROWS if is_crowded else 2 * _SHUT_ROWS)
        elif folds.line(sheet, standing.arm, head + effect + against, []):
            sheet.text(standing.sentences, indent=2)


def _shortened(sheet: Sheet, folds: Folds, name: object, rows: list[TextRow], most: int) -> None:
    if len(rows) > most:
        sheet.stop(Fold(name))
        if not folds.is_open(name):
            rows = [*rows[: most - 1], [*clip(rows[most - 1], sheet.width - 4), (" … ▸", "accent")]]
    sheet.add(rows)


def _notes(sheet: Sheet, folds: Folds, noun: str, notes: Sequence[str], role: str) -> None:
    head = row((plural(len(notes), noun), f"{role} bold"))
    if notes and folds.line(sheet, (noun,), head, row((f"  {' '.join(notes[:5])}", role))):
        for note in notes:
            sheet.line((note, role), bullet=("  • ", "faint"))


def draw_headline(sheet: Sheet, report: "Report", *, labels: bool) -> None:
    """The same with nothing folded, to stand above the figures."""
    sheet.headings.append((0, "Verdict"))
    for message in report.blocking:
        sheet.line((f"Blocked: {message}", "bad"), bullet=BLOCKED)
    sheet.gap()
    for line in report.headline.split("\n"):
        sheet.add(prose(line, sheet.width, "bold", [("▌ ", "accent")]))
    sheet.text(report.subtitle, "muted", 2)
    sheet.gap()
    for alert in report.other_alerts:
        sheet.line((in_lab_words(alert), "warn"), bullet=ALERT)
    if labels:
        sheet.text(" ".join(report.labels), "muted")


def draw_labels(sheet: Sheet, report: "Report") -> None:
    for label in report.labels:
        sheet.bullet(label, "muted")
