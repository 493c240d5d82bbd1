"""All the panes in one widget: a widget for each would cost several times the CPU."""

from dataclasses import dataclass
from itertools import pairwise

from textual import events
from textual.geometry import Region
from textual.message import Message
from textual.strip import Strip

from armlab.engine.store.records import SessionRecord
from armlab.tui.drawing.labels import Labels
from armlab.tui.drawing.pane import Pane
from armlab.tui.drawing.rows import TextRow, prose
from armlab.tui.drawing.seating import Seating, tiling
from armlab.tui.playback.board import Followed
from armlab.tui.widgets.lines import Lines


class Wall(Lines):
    @dataclass
    class Clicked(Message):
        followed: Followed
        twice: bool

    def __init__(self, labels: Labels) -> None:
        super().__init__()
        self.labels = labels
        self.seating = Seating(labels)
        self.panes: list[Pane] = []
        self._regions: list[Region] = []

    def update(self, chosen: SessionRecord | None, *, live: bool, reasoning: bool, empty: str) -> None:
        width, height = self.size
        if width < 8 or height < 3:
            self.panes, self.seating.hidden = [], 0
            return
        board = self.labels.board
        across, down = tiling(self.seating.rows_wanted(live=live), len(board.run.arms), width, height)
        shown = map(board.follow, self.seating.seat(across * down, chosen, live=live))
        panes = {pane.followed: pane for pane in self.panes}
        self.panes = [panes.get(each) or Pane(self.labels, each) for each in shown]
        self._regions = [
            Region(left, top, right - left, bottom - top)
            for top, bottom in pairwise(height * at // down for at in range(down + 1))
            for left, right in pairwise(width * at // across for at in range(across + 1))
        ]
        rows: list[TextRow] = [[] for _ in range(height)]
        for pane, region in zip(self.panes, self._regions, strict=False):
            is_chosen = chosen is not None and pane.followed.record.id == chosen.id
            for y, line in enumerate(
                pane.draw(*region.size, chosen=is_chosen, reasoning=reasoning), region.y
            ):
                rows[y] += line
        if not self.panes:
            for y, line in enumerate(prose(empty, min(width - 4, 70))[: height - height // 3], height // 3):
                rows[y] = [(line[0][0].strip().center(width), "muted")]
        if rows != self.rows:
            old, self.rows = self.rows, rows
            changed = [y for y in range(height) if y >= len(old) or old[y] != rows[y]] or [0]
            self.refresh(Region(0, changed[0], width, changed[-1] + 1 - changed[0]))

    def render_lines(self, crop: Region) -> list[Strip]:
        """The wall has no border, padding or translucency, so Textual's styling of each line is skipped."""
        ink, width = self.ink, self.size.width
        if self.app.no_color or crop.width != width:
            return super().render_lines(crop)
        return [ink.strip(self.row_at(y), width) for y in crop.line_range]

    def on_click(self, event: events.Click) -> None:
        for pane, region in zip(self.panes, self._regions, strict=False):
            if region.contains(event.x, event.y):
                self.post_message(self.Clicked(pane.followed, event.chain > 1))
