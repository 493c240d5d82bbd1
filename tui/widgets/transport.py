"""A replay's position and speed. A click on it seeks."""

import time

from textual import events

from armlab.tui.drawing.rows import TextRow, width_of
from armlab.tui.drawing.states import clock, meter
from armlab.tui.playback.player import Player
from armlab.tui.widgets.lines import StatusLine


class Transport(StatusLine):
    def __init__(self, player: Player) -> None:
        super().__init__()
        self.player = player
        self._track = range(0)
        self._ticked = time.monotonic()

    def tick(self) -> None:
        now = time.monotonic()
        self.player.tick(min(now - self._ticked, 1.0))  # longer means that another screen was on top
        self._ticked = now
        player = self.player
        halted = "■ ended  " if player.finished else "‖ paused "
        length = clock(player.length)
        left: TextRow = [
            ("▶ playing", "good bold") if player.playing else (halted, "warn bold"),
            (f" {clock(player.position):>{len(length)}} ", "bold"),
        ]
        right: TextRow = [
            (f" {length} ", "muted"),
            (f"{player.speed:>4g}× ", "accent bold"),
            ("idle skipped" if player.skip_idle else " true timing", "muted"),
        ]
        if player.board.together and len(player.board.only) != 1:
            right.append((" · all start together", "warn"))
        self._track = range(width_of(left), max(self.room - width_of(right), width_of(left) + 2))
        done = player.position / player.length if player.length else 1
        played, ahead = meter(done, len(self._track) - 1)
        self.show([*left, played, ("●", "primary"), ahead, *right])

    def on_click(self, event: events.Click) -> None:
        x = event.x - self.gutter.left
        if x in self._track:
            share = (x - self._track.start) / (len(self._track) - 1)
            self.player.seek(self.player.start + self.player.length * share)
        elif x < self._track.start:
            self.player.toggle()
