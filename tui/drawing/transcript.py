"""One session in full. Prompts, reasoning, tool results and retrieved pieces fold."""

import re
from collections.abc import Callable, Sequence

import msgspec

from armlab.engine.core import events as ev
from armlab.engine.core.metrics import format_figure
from armlab.engine.core.task import Task
from armlab.engine.core.transcript import Call, Entry, Said, Transcript
from armlab.engine.text.strings import one_line, plural
from armlab.tui.drawing import entries
from armlab.tui.drawing.code import diff, listing
from armlab.tui.drawing.markdown import MOST, markdown
from armlab.tui.drawing.rows import TextRow, clip, fit, joined, prose, row, spread, unwrapped, width_of, wrap
from armlab.tui.drawing.sheet import Sheet

Fold = tuple[int, int]  # an entry, and the part of it
_BAR = [("  ▏ ", "rule")]
_PLACES = [(re.compile(r"^[\w./-]+[:-]\d+(?:-\d+)?[:-]?"), "primary")]
_PIECES = 200  # shown of one stage until the rest are unfolded


class TranscriptPage:
    def __init__(self, task: Task, lines_of: Callable[[str], Sequence[str] | None]) -> None:
        self.task = task
        self.unfolded = False  # the state of every fold that is not in `flipped`
        self.flipped: set[Fold] = set()
        self.raw = False
        self.answer_at = 0  # the row at which the answer starts
        self._lines_of = lines_of  # a file of the snapshot, by its path
        self._flows = entries.Flows()
        self._bodies: dict[tuple[Fold, int], Sequence[TextRow]] = {}

    def draw(self, sheet: Sheet, transcript: Transcript) -> None:
        previous: Entry | None = None
        for index, entry in enumerate(transcript.entries):
            if not (isinstance(entry, Call) and isinstance(previous, Call)):
                sheet.gap()
            previous = entry
            match entry:
                case ev.Prompted():
                    self._prompted(sheet, index, entry)
                case Said():
                    self._said(sheet, index, entry, growing=entry is transcript.entries[-1])
                case Call():
                    self._call(sheet, index, entry)
                case ev.Retrieved():
                    self._retrieved(sheet, index, entry)
                case ev.Changed() if entry.patch:
                    self._changed(sheet, index, entry)
                case ev.Evaluated():
                    self._evaluated(sheet, index, entry)
                case ev.Note() if "\n" in entry.text.strip() or len(entry.text) > 600:
                    if self._fold(sheet, (index, 0), entries.remark_row(entry)):
                        sheet.add(prose(entry.text, sheet.width, "muted", _BAR))
                case _:
                    if isinstance(entry, ev.Ended):
                        self._unspoken(sheet, transcript, entry.answer)
                    sheet.add(wrap(entries.remark_row(entry), sheet.width))

    def _fold(
        self, sheet: Sheet, fold: Fold, head: TextRow, right: Sequence[TextRow] = (), *, shut: bool = True
    ) -> bool:
        """Draw the line that folds, and say whether what is under it shows."""
        shown = (self.unfolded or not shut) != (fold in self.flipped)
        line, figures = [("▾ " if shown else "▸ ", "accent"), *head], joined(right)
        if width_of(line + figures) + 2 <= sheet.width:
            line += [("  ", ""), *figures]
        else:
            line = spread(line, clip(figures, sheet.width // 2), sheet.width)
        sheet.stop(fold)
        sheet.add([line])
        return shown

    def unfold(self, folds: set[Fold]) -> None:
        """For folds that start shut."""
        self.flipped = self.flipped - folds if self.unfolded else self.flipped | folds

    def _body(self, sheet: Sheet, fold: Fold, make: Callable[[], Sequence[TextRow]]) -> None:
        key = (fold, sheet.width)
        if key not in self._bodies:
            self._bodies = {old: rows for old, rows in self._bodies.items() if old[1] == sheet.width}
            self._bodies[key] = make()
        sheet.add(self._bodies[key])

    def _prompted(self, sheet: Sheet, index: int, entry: ev.Prompted) -> None:
        width = sheet.width
        if entry.step:
            sheet.heading(entry.step)
        head = row(("system ", "muted"), (one_line(entry.system, 200), "faint"))
        if entry.system and self._fold(sheet, (index, 0), head):
            self._body(sheet, (index, 0), lambda: prose(entry.system, width, "muted", _BAR))
        head = row(("tools ", "muted"), (", ".join(tool.name for tool in entry.tools), "faint"))
        if entry.tools and self._fold(sheet, (index, 1), head):
            for tool in entry.tools:
                line = row((tool.name, "secondary"), (f" {tool.description}", "muted"))
                sheet.add(wrap(line, width, _BAR, _BAR))
        sheet.gap()
        bar = [("▌ ", "accent")]
        self._body(sheet, (index, 2), lambda: prose(unwrapped(entry.prompt), width, "bold", bar))

    def _said(self, sheet: Sheet, index: int, said: Said, *, growing: bool) -> None:
        if said.void or said.kind == "reasoning":
            head = [("void: its request was sent again", "muted")]
            if not said.void:
                head = entries.reasoning_row(said, sheet.width - 4, growing=growing)
            if self._fold(sheet, (index, 0), head):
                sheet.add(self._flows.of(said, sheet.width - 4).rows("muted italic", _BAR))
            return
        self.answer_at = sheet.height
        if self.raw or sum(map(len, said.parts)) > MOST:
            sheet.add(self._flows.of(said, sheet.width).rows())
        else:
            sheet.add(markdown(said.text, sheet.width))

    def _changed(self, sheet: Sheet, index: int, changed: ev.Changed) -> None:
        if self._fold(sheet, (index, 0), entries.remark_row(changed), shut=False):
            self._body(sheet, (index, 0), lambda: diff(changed.patch, sheet.width))

    def _evaluated(self, sheet: Sheet, index: int, evaluated: ev.Evaluated) -> None:
        sheet.add(wrap(entries.remark_row(evaluated), sheet.width))
        for number, detail in enumerate(evaluated.details[:_PIECES]):
            mark = ("✓ ", "good") if detail.passed else ("✗ ", "bad")
            line = row(mark, detail.name, (f" {detail.remark}", "muted"))
            if not detail.output:
                sheet.add(wrap(line, sheet.width, [("  ", "")], [("    ", "")]))
            elif self._fold(sheet, (index, number), line):
                sheet.add(prose(detail.output, sheet.width, "muted", _BAR))
        if len(evaluated.details) > _PIECES:
            sheet.line((f"  and {len(evaluated.details) - _PIECES:,} more", "muted"))

    def _unspoken(self, sheet: Sheet, transcript: Transcript, answer: str) -> None:
        """An external command gives its answer without streaming it."""
        if answer and not any(isinstance(each, Said | ev.Retrieved) for each in transcript.entries):
            self.answer_at = sheet.height
            draw = prose if self.raw else markdown
            sheet.add(draw(answer, sheet.width))
            sheet.gap()

    def _call(self, sheet: Sheet, index: int, call: Call) -> None:
        width, result = sheet.width, call.result
        right = [entries.outcome_row(call)]
        if result and result.seconds >= 0.05:
            right.append([(format_figure(result.seconds, "seconds"), "muted")])
        if not self._fold(sheet, (index, 0), entries.call_row(call.call), right):
            return
        self._body(sheet, (index, 1), lambda: listing(call.call.arguments, "json", width, _BAR))
        if result and result.opened:
            span = result.opened[0]
            self._body(sheet, (index, 2), lambda: self._excerpt(result.text, span.path, span.start, width))
        elif result:
            role = "muted" if result.outcome == "ok" else "bad"
            self._body(sheet, (index, 2), lambda: prose(result.text, width, role, _BAR, _PLACES))
        sheet.gap()

    def _retrieved(self, sheet: Sheet, index: int, stage: ev.Retrieved) -> None:
        if stage.stage == "result":
            self.answer_at = sheet.height
        if not self._fold(sheet, (index, -1), entries.stage_row(stage), shut=stage.stage != "result"):
            return
        longest = max((len(entries.place(piece)) for piece in stage.pieces[:_PIECES]), default=0)
        places = min(longest, max(sheet.width - 36, 16))
        if any(piece.path in self.task.files for piece in stage.pieces):
            sheet.line(("      ✓ ", "good"), ("marks a relevant file", "faint"))
        for rank, piece in enumerate(stage.pieces):
            rest = [(f"  {plural(len(stage.pieces) - rank, 'more piece')}", "muted")]
            if rank == _PIECES and not self._fold(sheet, (index, -2), rest):
                break
            mark = ("✓ ", "good") if piece.path in self.task.files else "  "
            head = row((f"{rank + 1:>3} ", "faint"), mark) + fit(row(entries.place(piece)), places)
            score = [] if piece.score is None else [(f"score {piece.score:7.3f}", "warn")]
            tokens = [(f"{piece.tokens:>5,} tok", "muted")] if piece.tokens else []
            if self._fold(sheet, (index, rank), head, [score, tokens]):
                self._piece(sheet, (index, rank), piece)

    def _piece(self, sheet: Sheet, fold: Fold, piece: ev.Piece) -> None:
        for name, value in piece.detail.items():
            line = row((f"{name} ", "faint"), msgspec.json.encode(value).decode())
            sheet.add(wrap(line, sheet.width, _BAR, _BAR))
        self._body(sheet, fold, lambda: self._piece_rows(piece, sheet.width))

    def _piece_rows(self, piece: ev.Piece, width: int) -> Sequence[TextRow]:
        if piece.text:
            return self._excerpt(piece.text, piece.path, piece.start, width)
        lines = self._lines_of(piece.path)
        if lines is None:
            return prose("(This file is not in the store.)", width, "muted", _BAR)
        text = "\n".join(lines[piece.start - 1 : piece.end] if piece.start else lines)
        return self._excerpt(text, piece.path, piece.start or 1, width, numbered=True)

    def _excerpt(
        self, text: str, path: str, start: int, width: int, *, numbered: bool = False
    ) -> Sequence[TextRow]:
        above = (self._lines_of(path) or ())[: start - 1] if start > 1 else ()
        return listing(text, path, width, _BAR, start=start if numbered else 0, above=above)
