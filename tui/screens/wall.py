"""The grid, the wall and the large pane: the body of both Watch and Replay."""

import time

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical

from armlab.engine.store.records import SessionRecord
from armlab.tui.drawing.labels import Labels
from armlab.tui.keys import bind
from armlab.tui.playback.board import Board
from armlab.tui.screens.base import FRAME, TALL, WIDE
from armlab.tui.screens.board import BoardScreen
from armlab.tui.widgets.grid import Grid
from armlab.tui.widgets.large_pane import LargePane
from armlab.tui.widgets.totals import Totals
from armlab.tui.widgets.wall import Wall

SLOW_FRAME = 0.5  # seconds between looks at what no event announces


class WallScreen(BoardScreen):
    BINDINGS = bind("wall.mask", "wall.zoom", "wall.reasoning", "session.compare", "session.replay_this")
    AUTO_FOCUS = "Grid"

    def __init__(self, board: Board) -> None:
        super().__init__(board)
        self.labels = Labels(board, self.lab.rulings.grader)
        self.grid = Grid(self.labels)
        self.totals = Totals(self.labels)
        self.wall = Wall(self.labels)
        self.large = LargePane(self.labels)
        self.slipped_at = 0.0  # when the cursor last left a finished answer by itself
        self._reasoning = False
        self._latest = ""
        self._was_masked = self.masked
        self._laid_out: object = None

    @property
    def masked(self) -> bool:
        return self.labels.masked

    @property
    def key_labels(self) -> dict[str, str]:
        reading = self.large.has_focus_within
        return {
            "wall.mask": "Unmask" if self.masked else "Mask",
            "move.select": "Read" if self.masked else "Open",
            "lab.back": "Back" if reading or self.has_class("-only-wall") else "",
        }

    @property
    def streams(self) -> bool:
        """Whether the wall follows the clock. Otherwise it follows the cursor."""
        return not self.board.together

    @property
    def waiting_for(self) -> str:
        """What the wall says while it has no pane."""
        return ""

    def compose_body(self) -> ComposeResult:
        with Horizontal(id="wall"):
            with Vertical(id="run-side"):
                yield self.grid
                yield self.totals
            with Vertical():
                yield self.wall
                yield self.large

    def on_mount(self) -> None:
        self.every(FRAME, self.tick)
        self.every(SLOW_FRAME, self.totals.look)

    def revisit(self) -> None:
        self.board.reload()
        self.paint()  # now, since another screen may have masked the run

    def on_resize(self) -> None:
        self._lay_out()

    def _lay_out(self) -> None:
        """The wall takes what its panes need, up to about half. A small terminal has none for a still run."""
        width, height = self.size
        rows = self.wall.seating.rows_wanted(live=self.streams)
        moving = self.streams or self.board.replay
        if self._laid_out == (width, height, rows, moving):
            return
        self._laid_out = width, height, rows, moving
        least = min(46 if width >= WIDE else 30, width * 2 // 5)
        self.query_one("#run-side").styles.width = max(self.grid.fit_into(width * 2 // 5), least)
        self.totals.lettered = self.grid.lettered
        self.totals.update()
        self.grid.update()
        panes = rows * len(self.board.run.arms)
        if height < TALL:
            self.wall.styles.height = height // 3 - 1 if moving else 0
        else:
            self.wall.styles.height = height // 2 if panes > 4 else height // 4

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        match action:
            case "mask":
                return self.labels.maskable
            case "compare" | "replay_this" | "reasoning":
                return not self.masked
        return True

    def paint(self) -> None:
        board, grid = self.board, self.grid
        self._lay_out()
        changed = board.changes != self._changes or board.replay
        self._changes = board.changes
        if self.masked != self._was_masked:
            self._was_masked = self.masked
            self.totals.update()
            self.refresh_bindings()
        self.wall.update(grid.current, live=self.streams, reasoning=self._reasoning, empty=self.waiting_for)
        shown = [pane.followed.record for pane in self.wall.panes if pane.followed.events]
        if changed:
            if self.streams and shown and not self.grid.steered and not self.large.has_focus_within:
                self._keep_up(shown)
            grid.update()
        self.large.update(grid.current, reasoning=self._reasoning)
        if self.large.followed and self.large.followed.events:
            shown.append(self.large.followed.record)
        rulings = self.lab.rulings
        if not self.masked and rulings.expose(board.manifest, shown, "watched") and not rulings.warned:
            rulings.warned = True
            key = self.lab.key("wall.mask")
            self.lab.tell(f"Grades of answers seen here are not blind. {key} masks the run.")
        hidden = self.wall.seating.hidden
        grid.name_panel("Sessions", f"{hidden} more running" if hidden else grid.caption)

    def _keep_up(self, shown: list[SessionRecord]) -> None:
        current = self.grid.current
        if not current or all(record.id != current.id for record in shown):
            if current and self.labels.awaits_grade(current) and self._latest:
                self.slipped_at = time.monotonic()
            first = min(
                shown, key=lambda each: (each.position // len(self.board.run.arms), self.labels.column(each))
            )
            self.grid.point_at(first, reveal=False)
            self.refresh_bindings()
        latest = max(shown, key=lambda record: record.position)
        if latest.id != self._latest:
            self._latest = latest.id
            self.grid.reveal(latest)

    def on_grid_moved(self) -> None:
        self.steer()

    def steer(self) -> None:
        """The user has put the cursor where it is."""
        self.grid.steered = True
        self.paint()
        self.refresh_bindings()

    def on_grid_selected(self) -> None:
        if self.masked:  # A session's own screen names its arm.
            self.set_focus(self.large.answer)
        elif current := self.grid.current:
            self.lab.open_sessions([current])

    def on_wall_clicked(self, clicked: Wall.Clicked) -> None:
        self.grid.point_at(clicked.followed.record)
        self.steer()
        if clicked.twice:
            self.on_grid_selected()

    def action_compare(self) -> None:
        self.lab.open_sessions(self.board.across(self.grid.position), focus=self.grid.current)

    def action_replay_this(self) -> None:
        if current := self.grid.current:
            self.lab.open_sessions([current], replay=True)

    def action_mask(self) -> None:
        """The cursor keeps its column, not its session: following that would tell which label it has."""
        self.board.store.runs.set_masked(self.board.run.id, not self.masked)
        self.app.clear_notifications()  # one may name an arm
        self.revisit()

    def action_reasoning(self) -> None:
        self._reasoning = not self._reasoning

    def action_zoom(self) -> None:
        if self.has_class("-only-wall") or self.has_class("-only-large"):
            self.remove_class("-only-wall", "-only-large")
        else:
            self.add_class("-only-large" if self.large.has_focus_within else "-only-wall")
        self.refresh_bindings()

    def action_back(self) -> None:
        if self.large.has_focus_within or self.has_class("-only-wall") or self.has_class("-only-large"):
            self.remove_class("-only-wall", "-only-large")
            self.set_focus(self.grid)
            self.refresh_bindings()
        else:
            super().action_back()

    def to_copy(self) -> tuple[str, str]:
        current = self.grid.current
        if self.focused in (self.large.question, self.large.expected):
            return super().to_copy()
        if current and current.answer:
            return "the answer", self.labels.answer(current)
        return "the run's id", self.board.run.id
