"""The screens that show a board: live, or by the clock of a replay."""

from typing import Any

from textual.app import ComposeResult

from armlab.tui.keys import bind, group
from armlab.tui.playback.board import Board
from armlab.tui.playback.player import Player
from armlab.tui.screens.base import LabScreen
from armlab.tui.widgets.transport import Transport


class BoardScreen(LabScreen):
    def __init__(self, board: Board) -> None:
        super().__init__()
        self.board = board
        self._changes = -1  # the board's, when it was last painted

    def tick(self) -> None:
        self.board.poll()
        self.paint()

    def paint(self) -> None:
        raise NotImplementedError


class Replaying(BoardScreen):
    """Turns the screen that follows it among a class's bases into a replay."""

    BINDINGS = bind(*group("replay"))

    def __init__(self, board: Board, *more: Any) -> None:
        super().__init__(board, *more)
        self.player = Player(board)
        self.transport = Transport(self.player)

    @property
    def key_labels(self) -> dict[str, str]:
        return super().key_labels | {
            "move.select": "",
            "replay.play": "Play/pause",
            "session.replay_this": "",
        }

    def compose_body(self) -> ComposeResult:
        yield from super().compose_body()
        yield self.transport

    def tick(self) -> None:
        self.transport.tick()
        self.paint()

    def action_play(self) -> None:
        self.player.toggle()

    def action_step(self, way: int) -> None:
        self.player.step(way)
        self.tick()

    def action_nudge(self, way: int) -> None:
        """A twentieth of the whole, so that any replay is crossed in as many presses."""
        self.player.seek(self.board.now + way * self.player.length / 20)
        self.tick()

    def action_seek(self, to_end: bool) -> None:
        self.player.seek(self.player.end if to_end else self.player.start)
        self.tick()

    def action_speed(self, way: int) -> None:
        self.player.change_speed(way)

    def action_skip_idle(self) -> None:
        self.player.skip_idle = not self.player.skip_idle
