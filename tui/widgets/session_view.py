"""One session's transcript, which follows new text until the user scrolls up."""

from bisect import bisect_left
from collections.abc import Callable

from armlab.engine.grading.citations import CorpusFiles
from armlab.engine.store.records import SessionRecord
from armlab.tui.drawing.matches import Matches, folds_with
from armlab.tui.drawing.pane import figures
from armlab.tui.drawing.rows import TextRow, joined, plain, row
from armlab.tui.drawing.sheet import Sheet
from armlab.tui.drawing.states import arm_colour, session_name, state_of
from armlab.tui.drawing.transcript import TranscriptPage
from armlab.tui.playback.board import Board, Followed
from armlab.tui.widgets.document import Document
from armlab.tui.widgets.lines import styled_title, title


class SessionView(Document):
    def __init__(
        self, board: Board, record: SessionRecord, epilogue: Callable[[Sheet, SessionRecord], None], key: str
    ) -> None:
        super().__init__(self._draw_session)
        self.board = board
        self._record = record
        self._epilogue = epilogue
        self._key = key  # that goes back to following
        self.asked = board.manifest.task_by_id[record.task]
        self.transcript = TranscriptPage(self.asked, self._lines_of)
        self.follows = self.following = board.replay or record.status in ("pending", "running")
        self._drawn: object = None
        self._opened = self.follows  # false until a finished session has been scrolled to its answer
        self.query_text = ""
        self.matches = Matches(self.sheet, "")
        self.match = 0
        self._title: object = None

    @property
    def followed(self) -> Followed:
        return self.board.follow(self._record)

    @property
    def record(self) -> SessionRecord:
        return self.board.as_of_now(self.followed.record)

    def _lines_of(self, path: str) -> list[str] | None:
        snapshot = self.board.manifest.snapshot_id(self.asked, self._record.arm)
        return CorpusFiles(self.board.store, snapshot).lines(path)

    def _draw_session(self, sheet: Sheet) -> None:
        self.transcript.draw(sheet, self.followed.transcript)
        if not sheet.height:
            sheet.text(self.asked.prompt, "bold")
            sheet.gap()
            sheet.line(("Nothing has happened in this session yet.", "muted"))
        self._epilogue(sheet, self.record)

    def redraw(self) -> None:
        super().redraw()
        self.matches = Matches(self.sheet, self.query_text)
        if not self._opened and self.sheet.height:
            self._opened = True
            self.call_after_refresh(self._open_at_answer)

    def _open_at_answer(self) -> None:
        if self.transcript.answer_at > self.page // 2:  # else it is in view, under its question
            self.scroll_to(y=self.transcript.answer_at, animate=False, force=True, immediate=True)
            self.land_below(round(self.scroll_y))

    def row_at(self, y: int) -> TextRow:
        current = self.match if self.has_focus else -1
        return self.matches.highlighted(y + round(self.scroll_y), super().row_at(y), current)

    def search(self, query: str) -> None:
        """Unfold what hides it, and go to the first match from the top of the view on."""
        self.query_text = query.strip()
        if self.query_text:
            self.following = False
            self.transcript.unfold(folds_with(self.followed.transcript, query))
        self.redraw()
        self.match = bisect_left(self.matches.rows, round(self.scroll_y))
        self.go_to_match(0)

    def go_to_match(self, way: int) -> None:
        if self.matches.rows:
            self.match = (self.match + way) % len(self.matches.rows)
            self.call_after_refresh(self.bring_into_view, self.matches.rows[self.match], margin=3)
            self.refresh()

    def update(self) -> None:
        record, followed = self.record, self.followed
        state = state_of(record)
        if self._drawn != (followed.events, state, self.board.run.live):
            self._drawn = (followed.events, state, self.board.run.live)
            self.redraw()
        details = figures(self.board, followed)
        if record.status == "running" and not self.following:
            details.insert(0, [(f"{self._key} to follow", "")])
        if self.query_text:
            count = len(self.matches.rows)
            details.insert(0, [(f"match {self.match % count + 1} of {count}" if count else "no match", "")])
        name = row(
            (f"{session_name(record, self.board.manifest)} ", "muted"),
            (record.arm, f"{arm_colour(record.arm, self.board.run.arms)} bold"),
            (" · ", "faint"),
            *state.row,
        )
        if self._title != (name, details, self.ink[""]):
            self._title = name, details, self.ink[""]
            self.border_title = styled_title(name, self.ink)
            self.border_subtitle = title(plain(joined(details)))

    def on_document_selected(self, selected: Document.Selected) -> None:
        selected.stop()
        if isinstance(selected.value, tuple):
            self.transcript.flipped ^= {selected.value}
            self.following = False
            self.redraw()
