"""Which sessions get a pane, and where. A task's arms sit side by side, in the order of the grid."""

import functools
import math

from armlab.engine.store.records import SessionRecord
from armlab.tui.drawing.labels import Labels

_NARROWEST, _LOWEST = 23, 5
_ASPECT = 4.0  # of a pane that reads well, in cells


@functools.lru_cache(maxsize=32)
def tiling(rows: int, arms: int, width: int, height: int) -> tuple[int, int]:
    """Panes across and down, for as many of the grid's rows as fit. Only a lone row may wrap."""
    most_across, most_down = max(width // _NARROWEST, 1), max(height // _LOWEST, 1)
    if arms <= most_across:
        widths = range(arms, most_across + 1, arms)
        count = min(rows * arms, widths[-1] * most_down)
    else:
        widths = range(1, most_across + 1)
        count = min(arms, most_across * most_down)
    shapes = [(across, math.ceil(count / across)) for across in widths]

    def ugliness(shape: tuple[int, int]) -> float:
        across, down = shape
        cramped = 1 if width / across < 36 else 0
        skew = abs(math.log(width / across / (height / down) / _ASPECT))
        return skew + cramped + 5 * (1 - count / (across * down))

    return min((shape for shape in shapes if shape[1] <= most_down), key=ugliness)


class Seating:
    def __init__(self, labels: Labels) -> None:
        self.hidden = 0  # running sessions that have no pane
        self._labels = labels
        self._board = labels.board
        self._arms = len(labels.board.run.arms)
        self._lines: list[int] = []  # of the grid, in the order of their seats

    def rows_wanted(self, *, live: bool) -> int:
        """Enough for all that may run at once, with one that straddles or has just finished."""
        board = self._board
        lines = board.run.planned // self._arms
        if board.together:
            return min(lines, 8)
        if not live:
            return 1
        rows = math.ceil(board.parallel / self._arms)
        return min(rows + 1, lines)

    def _latest_lines(self, count: int) -> list[int]:
        """Those with running sessions, then those that have just finished. Each keeps its seats."""
        started = [each for each in self._board.followed.values() if each.events]
        running = [each for each in started if self._board.running(each)]
        finished = sorted(started, key=lambda each: -each.stopped_at)
        lines = (each.record.position // self._arms for each in (*running, *finished))
        wanted = list(dict.fromkeys(lines))[:count]
        new = sorted(set(wanted) - set(self._lines), reverse=True)
        kept = [line if line in wanted else new.pop() if new else None for line in self._lines]
        return [line for line in (*kept, *reversed(new)) if line is not None]

    def seat(self, seats: int, chosen: SessionRecord | None, *, live: bool) -> list[SessionRecord]:
        """`live` follows the clock. Otherwise the wall shows the page of rows that has the chosen one."""
        board, count = self._board, max(seats // self._arms, 1)
        if live:
            self._lines = self._latest_lines(count)
        elif chosen:
            line = chosen.position // self._arms
            self._lines = list(range(line - line % count, line - line % count + count))
        records = [each for line in self._lines for each in self._labels.across(line * self._arms)]
        if len(records) > seats:
            ids = [each.id for each in records]
            running = [at for at, each in enumerate(records) if board.as_of_now(each).status == "running"]
            at = ids.index(chosen.id) if chosen and chosen.id in ids else 0
            at = running[0] if live and running else at
            records = records[max(at + 1 - seats, 0) :][:seats]
        shown = {record.id for record in records}
        unseated = (each for each in board.followed.values() if each.record.id not in shown)
        self.hidden = sum(map(board.running, unseated)) if live else 0
        return records
