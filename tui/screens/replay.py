"""Replay: the whole wall, from the stored events alone."""

from textual.app import ComposeResult

from armlab.engine.grading.gradable import graded
from armlab.tui.drawing.rows import joined, row
from armlab.tui.keys import bind
from armlab.tui.playback.board import MOST_TOGETHER, Board
from armlab.tui.screens.board import Replaying
from armlab.tui.screens.wall import WallScreen
from armlab.tui.widgets.lines import StatusLine

# The seconds for which a newcomer may watch a recording one session at a time. A quick run, with its
# sessions started together, would be over before it was seen.
_PATIENCE = 60


class ReplayScreen(Replaying, WallScreen):
    BINDINGS = bind("wall.together")
    view = "replay"

    def __init__(self, board: Board) -> None:
        run = board.run
        is_slow = (run.ended_at or 0) - run.created_at > _PATIENCE
        board.start_together(run.recording and is_slow and run.planned <= MOST_TOGETHER)
        super().__init__(board)

    @property
    def key_labels(self) -> dict[str, str]:
        return super().key_labels | {"wall.together": "As run" if self.board.together else "Together"}

    @property
    def waiting_for(self) -> str:
        return "" if self.player.end else "No session of this run has started, so there is nothing to replay."

    def compose_body(self) -> ComposeResult:
        if self.board.run.recording:
            yield self._next_steps()
        yield from super().compose_body()

    def _next_steps(self) -> StatusLine:
        steps = {
            "go.results": "shows the verdict",
            "go.grade": "grades",
            "go.recording": "has more recordings",
        }
        if not graded(self.board.manifest):
            del steps["go.grade"]
        hints = (row((self.lab.key(action), "accent bold"), f" {words}") for action, words in steps.items())
        line = StatusLine(id="welcome")
        line.show(joined([row((self.board.run.set_name, "bold")), *hints]))
        return line

    def action_together(self) -> None:
        self.board.start_together(not self.board.together)
        self.player.rewind()
        self.player.playing = True
        self.tick()
        self.refresh_bindings()
