"""The grid beside the wall: the body of both Watch and Replay."""

import time

from textual.app import ComposeResult
from textual.containers import Horizontal

from armlab.engine.grading.gradable import graded
from armlab.engine.store.records import SessionRecord
from armlab.tui.keys import bind
from armlab.tui.playback.board import Board
from armlab.tui.screens.base import FRAME
from armlab.tui.screens.board import BoardScreen, Replaying
from armlab.tui.widgets.grid import Grid
from armlab.tui.widgets.wall import Wall


class WallScreen(BoardScreen):
    BINDINGS = bind("wall.mask", "wall.zoom", "session.compare", "session.replay_this")

    def __init__(self, board: Board) -> None:
        super().__init__(board)
        self.grid = Grid(board)
        self.wall = Wall(board)
        self.steered = False  # until the user moves the cursor, it stays with the wall
        self.slipped_at = 0.0  # when the cursor last left a finished answer by itself
        self._latest = ""

    @property
    def masked(self) -> bool:
        """Only a graded run can be masked."""
        return self.lab.choices.masked and graded(self.board.manifest)

    @property
    def key_labels(self) -> dict[str, str]:
        return {"wall.mask": "Unmask" if self.masked else "Mask"}

    @property
    def streams(self) -> bool:
        """Whether the wall follows the clock. Otherwise it shows the arms of the cursor's row."""
        return True

    @property
    def waiting_for(self) -> str:
        """What the wall says while it has no pane."""
        return ""

    def compose_body(self) -> ComposeResult:
        with Horizontal(id="wall"):
            yield self.grid
            yield self.wall

    def on_mount(self) -> None:
        self.every(FRAME, self.tick)

    def on_resize(self) -> None:
        self.grid.fit_into(self.size.width * 2 // 5)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return graded(self.board.manifest) if action == "mask" else True

    def paint(self) -> None:
        board, grid, current = self.board, self.grid, self.grid.current
        started = current and board.as_of_now(current).status != "pending"
        self.wall.update(
            current.id if current else "",
            masked=self.masked,
            pinned=board.follow(current) if current and started and self.steered else None,
            fixed=None if self.streams else [board.follow(each) for each in board.across(grid.position)],
            empty=self.waiting_for,
        )
        shown = [pane.followed.record for pane in self.wall.panes if pane.followed.events]
        rulings = self.lab.rulings
        if not self.masked and rulings.expose(board.manifest, shown, "watched") and not rulings.warned:
            rulings.warned = True
            key = self.lab.key("wall.mask")
            self.lab.tell(f"Grades of answers seen here are not blind. {key} masks the wall.")
        if board.changes != self._changes or grid.masked != self.masked or board.replay:
            self._changes, grid.masked = board.changes, self.masked
            if self.streams and shown and not self.steered:
                self._keep_up(shown)
            grid.update()
        hidden = f"{self.wall.hidden} more running" if self.wall.hidden else ""
        grid.name_panel("Sessions", hidden or grid.caption)

    def _keep_up(self, shown: list[SessionRecord]) -> None:
        current = self.grid.current
        if not current or all(record.id != current.id for record in shown):
            if current and current.gradable and not current.grade and self._latest:
                self.slipped_at = time.monotonic()
            self.grid.point_at(min(shown, key=lambda record: record.position), reveal=False)
            self.refresh_bindings()
        latest = max(shown, key=lambda record: record.position)
        if latest.id != self._latest:
            self._latest = latest.id
            self.grid.reveal(latest)

    def on_grid_moved(self) -> None:
        self.steered = True
        self.paint()
        self.refresh_bindings()

    def on_grid_selected(self) -> None:
        if current := self.grid.current:
            self.lab.open_sessions([current])

    def on_wall_clicked(self, clicked: Wall.Clicked) -> None:
        self.grid.point_at(clicked.followed.record)
        self.on_grid_moved()
        if clicked.twice:
            self.lab.open_sessions([clicked.followed.record])

    def action_compare(self) -> None:
        self.lab.open_sessions(self.board.across(self.grid.position))

    def action_replay_this(self) -> None:
        if current := self.grid.current:
            self.lab.open_sessions([current], replay=True)

    def action_mask(self) -> None:
        self.lab.choices.masked = not self.lab.choices.masked
        self.lab.choices.save()
        self.paint()
        self.refresh_bindings()

    def action_zoom(self) -> None:
        self.grid.toggle_class("-away")

    def to_copy(self) -> tuple[str, str]:
        current = self.grid.current
        if current and current.answer and not self.masked:
            return "the answer", current.answer
        return "the run's id", self.board.run.id


class ReplayScreen(Replaying, WallScreen):
    """The whole wall, from the stored events alone."""

    view = "replay"

    @property
    def waiting_for(self) -> str:
        return "" if self.player.end else "No session of this run has started, so there is nothing to replay."
