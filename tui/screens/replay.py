"""Replay: the whole wall, from the stored events alone."""

from armlab.tui.keys import bind
from armlab.tui.playback.board import MOST_TOGETHER, Board
from armlab.tui.screens.board import Replaying
from armlab.tui.screens.wall import WallScreen


class ReplayScreen(Replaying, WallScreen):
    BINDINGS = bind("wall.together")
    view = "replay"

    def __init__(self, board: Board) -> None:
        # A newcomer should not sit through a recording one session at a time.
        board.start_together(board.run.recording and board.run.planned <= MOST_TOGETHER)
        super().__init__(board)

    @property
    def key_labels(self) -> dict[str, str]:
        return super().key_labels | {"wall.together": "As run" if self.board.together else "Together"}

    @property
    def waiting_for(self) -> str:
        return "" if self.player.end else "No session of this run has started, so there is nothing to replay."

    def action_together(self) -> None:
        self.board.start_together(not self.board.together)
        self.player.rewind()
        self.player.playing = True
        self.tick()
        self.refresh_bindings()
