"""Pairs: two blind answers to one question, and which is better."""

from collections.abc import Iterator
from functools import partial

from textual import work
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical

from armlab.engine.grading.cards import BlindAnswer
from armlab.engine.grading.gradable import has_pairs
from armlab.engine.grading.pair_queue import PairCard, PairQueue
from armlab.engine.store.records import Prefer
from armlab.tui.drawing import card as drawn
from armlab.tui.drawing.rows import TextRow, plain, row
from armlab.tui.drawing.sheet import Sheet
from armlab.tui.keys import bind, group
from armlab.tui.screens.judge_dialogs import judge
from armlab.tui.screens.ruling import RulingScreen
from armlab.tui.widgets.document import Document

_SHARED = ("skip", "citations", "note", "raw", "next", "previous", "judge")
_CHOICES: dict[Prefer, TextRow] = {
    "first": [("◀ left", "primary")],
    "second": [("right ▶", "primary")],
    "tie": [("= neither", "")],
}
_STANDINGS = {
    1: ("preferred this one", "good"),
    0: ("preferred neither", ""),
    -1: ("preferred the other", ""),
}


class PairsScreen(RulingScreen[PairQueue]):
    BINDINGS = bind(*group("pair"), "rule.undo", *(f"grade.{name}" for name in _SHARED))
    AUTO_FOCUS = "#answer"
    view = "pairs"
    noun = "pair"
    verb = "compared"

    def __init__(self, queue: PairQueue, run: str) -> None:
        super().__init__(queue, run)
        self.other = Document(id="other")
        self._card: PairCard | None = None
        self._drafts: dict[str, str] = {}  # notes that await a ruling
        self._shows_cited = False

    @property
    def key_labels(self) -> dict[str, str]:
        return {
            "grade.raw": "Markdown" if self.raw else "Raw",
            "lab.back": "Done" if self.note.has_focus else "Close" if self._shows_cited else "",
        }

    def compose_body(self) -> ComposeResult:
        yield self.status
        with Vertical(id="card"):
            yield self.prompt
            with Horizontal():
                yield self.answer
                yield self.other
            yield self.note
        yield self.nothing

    def on_mount(self) -> None:
        self.revisit()
        self.every(1, self.look)

    def revisit(self) -> None:
        """Since the queue chose its card, it may have been watched or judged."""
        if not self.why_nothing():
            self.queue.reload()
        self.queue.advance()
        self.show()

    def why_nothing(self) -> str:
        return (
            ""
            if has_pairs(self.queue.manifest)
            else "This run has no pairs: it has one arm, or code scores it."
        )

    def hints(self) -> Iterator[tuple[str, str]]:
        yield from super().hints()
        if not self.queue.manifest.cost_only:
            yield "go.grade", "Grade the answers one by one"

    def show(self) -> None:
        card, before = self.queue.current, self._card
        self._card = card
        if before and self.note.value:
            self._drafts[before.key] = self.note.value
        self.note.value = ""
        if card:
            self.note.value = self._drafts.pop(card.key, plain(row(card.mine.note)) if card.mine else "")
            for name, document, shown in (
                ("left", self.answer, card.left),
                ("right", self.other, card.right),
            ):
                title = f"{self.lab.key(f'pair.{name}')} {name.title()}"
                document.name_panel(title, drawn.citations_summary(shown))
                document.show(partial(self._draw_side, card=card, shown=shown))
        self.pin(card.left.task if card else None)
        if card and not before:
            self.answer.focus()
        self.show_status()
        if card is not before:
            self.refresh_bindings()

    def _draw_side(self, sheet: Sheet, card: PairCard, shown: BlindAnswer) -> None:
        for who, preference in (("You ", card.mine), ("The judge ", card.judge)):
            if preference:
                sheet.line((who, "muted"), _STANDINGS[preference.score(shown.session)])
        if card.mine:
            sheet.add([[("┄" * sheet.width, "rule")]])
        drawn.draw_answer(sheet, shown, raw=self.raw)
        if self._shows_cited:
            sheet.heading("Cited lines" if shown.patch is None else "Tests")
            drawn.draw_cited_lines(sheet, shown, None)

    def show_status(self) -> None:
        by_rule = self.queue.by_rule
        self.show_progress([(f"{by_rule:,} more by rule", "muted")] if by_rule else [])

    def action_prefer(self, prefer: Prefer) -> None:
        self.queue.prefer(prefer, self.note.value.strip())
        self.last, self.note.value = _CHOICES[prefer], ""
        self.show()

    def action_undo(self) -> None:
        undone = self.queue.undo()
        self.last = []
        card = self.queue.current
        if undone and card and not card.mine:  # to be corrected, rather than typed again
            self._drafts[card.key] = undone.note
        self.show()

    def action_citations(self) -> None:
        self._shows_cited = not self._shows_cited
        for document in (self.answer, self.other):
            document.redraw()
            if self._shows_cited and document.sheet.headings:
                document.bring_into_view(document.sheet.headings[0][0], margin=4)
        self.refresh_bindings()

    def action_back(self) -> None:
        if self._shows_cited and self.focused is not self.note:
            self.action_citations()
        else:
            super().action_back()

    @work(exclusive=True)
    async def action_judge(self) -> None:
        with self.lab.explaining():
            await judge(self.lab, self.run, pairs=True)
            self.revisit()

    def to_copy(self) -> tuple[str, str]:
        if self._card and self.focused in (self.answer, self.other):
            return "the answer", (self._card.left if self.answer.has_focus else self._card.right).answer
        return super().to_copy()
