"""All the panes in one widget: a widget for each would cost several times the CPU."""

import functools
import math
from dataclasses import dataclass
from itertools import pairwise

from textual import events
from textual.geometry import Region
from textual.message import Message
from textual.strip import Strip

from armlab.tui.drawing.pane import Pane
from armlab.tui.drawing.rows import TextRow, prose
from armlab.tui.playback.board import Board, Followed
from armlab.tui.widgets.lines import Lines

_NARROWEST, _LOWEST = 25, 5
_ASPECT = 3.0  # of a pane that reads well, in cells


@functools.lru_cache(maxsize=32)
def tiling(count: int, width: int, height: int) -> tuple[int, int]:
    """Columns and rows for as many of `count` panes as fit."""
    most_across, most_down = max(width // _NARROWEST, 1), max(height // _LOWEST, 1)
    count = max(min(count, most_across * most_down), 1)
    shapes = [(across, math.ceil(count / across)) for across in range(1, most_across + 1)]

    def ugliness(shape: tuple[int, int]) -> float:
        across, down = shape
        cramped = 1 if width / across < 40 else 0
        skew = abs(math.log(width / across / (height / down) / _ASPECT))
        return skew + cramped + 5 * (1 - count / (across * down))

    return min((shape for shape in shapes if shape[1] <= most_down), key=ugliness)


class Wall(Lines):
    @dataclass
    class Clicked(Message):
        followed: Followed
        twice: bool

    def __init__(self, board: Board) -> None:
        super().__init__()
        self.board = board
        self.panes: list[Pane] = []
        self.hidden = 0  # running sessions that have no pane
        self._regions: list[Region] = []

    def _slots(self) -> int:
        """Enough for all that may run at once, and some that just finished."""
        parallel = self.board.parallel
        roomy = self.size.width >= 100 and self.size.height >= 28
        spare = 2 if roomy else 1
        if parallel >= (12 if roomy else 3):
            spare = 0
        return min(parallel + spare, max(parallel, len(self.board.followed)), self.board.run.planned)

    def _arrange(self, pinned: Followed | None, count: int) -> list[Followed]:
        """The sessions to show. Each stays in the pane that it had."""
        started = [each for each in self.board.followed.values() if each.events]
        running = [each for each in started if self.board.running(each)]
        wanted = list(dict.fromkeys([*filter(None, [pinned]), *running, *reversed(started)]))[:count]
        self.hidden = sum(each not in wanted for each in running)
        old = [pane.followed.record.id for pane in self.panes]
        by_id = {each.record.id: each for each in wanted}
        new = sorted(
            (each for each in wanted if each.record.id not in old), key=lambda each: -each.record.position
        )
        kept = [by_id.get(session) or (new.pop() if new else None) for session in old]
        return [each for each in (*kept, *reversed(new)) if each]

    def update(
        self, chosen: str, *, masked: bool, pinned: Followed | None, fixed: list[Followed] | None, empty: str
    ) -> None:
        """`fixed` shows just those sessions, and not the ones that are running."""
        width, height = self.size
        if width < 8 or height < 3:
            return
        across, down = tiling(len(fixed) if fixed else self._slots(), width, height)
        if fixed:
            at = next((at for at, each in enumerate(fixed) if each.record.id == chosen), 0)
            shown, self.hidden = fixed[max(at + 1 - across * down, 0) :][: across * down], 0
        else:
            shown = self._arrange(pinned, across * down)
        panes = {pane.followed: pane for pane in self.panes}
        tasks = self.board.manifest.task_by_id
        self.panes = [panes.get(each) or Pane(each, tasks[each.record.task]) for each in shown]
        self._regions = [
            Region(left, top, right - left, bottom - top)
            for top, bottom in pairwise(height * at // down for at in range(down + 1))
            for left, right in pairwise(width * at // across for at in range(across + 1))
        ]
        rows: list[TextRow] = [[] for _ in range(height)]
        for pane, region in zip(self.panes, self._regions, strict=False):
            is_chosen = pane.followed.record.id == chosen
            lines = pane.draw(self.board, *region.size, chosen=is_chosen, masked=masked)
            for y, line in enumerate(lines, region.y):
                rows[y] += line
        if not shown:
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
