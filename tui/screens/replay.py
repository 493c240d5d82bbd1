"""Replay: the whole wall, from the stored events alone."""

from textual.app import ComposeResult

from armlab.tui.keys import bind, group
from armlab.tui.playback.board import Board
from armlab.tui.playback.player import Player
from armlab.tui.screens.wall import WallScreen
from armlab.tui.widgets.transport import LABELS, ReplayActions, Transport


class ReplayScreen(ReplayActions, WallScreen):
    BINDINGS = bind(*group("replay"))
    view = "replay"

    def __init__(self, board: Board) -> None:
        super().__init__(board)
        self.player = Player(board)
        self.transport = Transport(self.player)

    @property
    def key_labels(self) -> dict[str, str]:
        return super().key_labels | LABELS | {"session.replay_this": ""}

    @property
    def waiting_for(self) -> str:
        return "" if self.player.end else "No session of this run has started, so there is nothing to replay."

    def compose_body(self) -> ComposeResult:
        yield from super().compose_body()
        yield self.transport
