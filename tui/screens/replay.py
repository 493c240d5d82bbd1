"""Replay: the whole wall, from the stored events alone."""

from textual.app import ComposeResult

from armlab.tui.keys import bind
from armlab.tui.playback.board import Board
from armlab.tui.playback.player import Player
from armlab.tui.screens.stage import Stage
from armlab.tui.widgets.transport import KEYS, ReplayActions, Transport


class ReplayScreen(Stage, ReplayActions):
    BINDINGS = bind(*KEYS)
    view = "replay"

    def __init__(self, board: Board) -> None:
        super().__init__(board)
        self.player = Player(board)
        self.player.skip_idle = (
            board.run.recording
        )  # a newcomer should not sit through a slow model's silences
        self.transport = Transport(self.player)

    @property
    def key_labels(self) -> dict[str, str]:
        return super().key_labels | self.replay_labels | {"session.replay_this": ""}

    @property
    def waiting_for(self) -> str:
        return "" if self.player.end else "No session of this run has started, so there is nothing to replay."

    def compose_body(self) -> ComposeResult:
        yield from self.compose_stage()
        yield self.transport

    def tick(self) -> None:
        self.transport.tick()
        self.paint()
