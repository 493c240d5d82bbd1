"""One session's transcript, which follows new text until the user scrolls up."""

from collections.abc import Callable

from armlab.engine.core.events import Piece
from armlab.engine.grading.citations import CorpusFiles
from armlab.engine.store.records import SessionRecord
from armlab.tui.drawing.pane import figures
from armlab.tui.drawing.rows import joined, plain
from armlab.tui.drawing.sheet import Sheet
from armlab.tui.drawing.states import session_name, state_of
from armlab.tui.drawing.transcript import TranscriptPage
from armlab.tui.playback.board import Board, Followed
from armlab.tui.widgets.document import Document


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
        self.transcript = TranscriptPage(self.asked, self._source)
        self.follows = self.following = board.replay or record.status in ("pending", "running")
        self._drawn: object = None

    @property
    def followed(self) -> Followed:
        return self.board.follow(self._record)

    @property
    def record(self) -> SessionRecord:
        return self.board.as_of_now(self.followed.record)

    def _source(self, piece: Piece) -> str:
        snapshot = self.board.manifest.snapshot_id(self.asked, self._record.arm)
        lines = CorpusFiles(self.board.store, snapshot).lines(piece.path)
        if lines is None:
            return "(This file is not in the store.)"
        return "\n".join(lines[piece.start - 1 : piece.end] if piece.start else lines)

    def _draw_session(self, sheet: Sheet) -> None:
        self.transcript.draw(sheet, self.followed.transcript)
        if not sheet.height:
            sheet.text(self.asked.prompt, "bold")
            sheet.gap()
            sheet.line(("Nothing has happened in this session yet.", "muted"))
        self._epilogue(sheet, self.record)

    def update(self) -> None:
        record, followed = self.record, self.followed
        state = state_of(record)
        if self._drawn != (followed.events, state):
            self._drawn = (followed.events, state)
            self.redraw()
        name = f"{session_name(record, self.board.manifest)} {record.arm}"
        details = figures(self.board, followed)
        if record.status == "running" and not self.following:
            details.insert(0, [(f"{self._key} to follow", "")])
        self.name_panel(f"{name} · {state.glyph} {state.word}", plain(joined(details)))

    def on_document_selected(self, selected: Document.Selected) -> None:
        selected.stop()
        if isinstance(selected.value, tuple):
            self.transcript.flipped ^= {selected.value}
            self.following = False
            self.redraw()
