"""Each arm's running totals, over its sessions that have a result."""

import asyncio
import time

from textual import work

from armlab.engine.core.errors import ArmlabError
from armlab.engine.core.metrics import format_figure
from armlab.engine.kinds.registry import kind_named
from armlab.engine.store.tallies import ArmTally, Total, arm_tallies
from armlab.tui.drawing.labels import Labels, letter
from armlab.tui.drawing.rows import TextRow, fit, joined, row, width_of, wrap
from armlab.tui.drawing.states import STATES
from armlab.tui.widgets.lines import Lines

_NOTHING = ArmTally(0, 0, 0, 0, False, Total(None, 0), Total(None, 0), Total(None, 0))
_REST = 20  # times as long as counting took, so that a huge run is counted seldom
_NAME = 11  # cells that an arm's name keeps before a column of figures is dropped


def _short(tokens: float) -> str:
    if tokens < 10_000:
        return f"{tokens:,.0f}"
    return f"{tokens / 1e3:.0f}k" if tokens < 999_500 else f"{tokens / 1e6:.1f}M"


def _sum(total: Total, tally: ArmTally, text: str) -> TextRow:
    if total.value is None:
        return [("?" if tally.results else "", "faint")]
    at_least = "≥" if total.known < tally.results else ""
    return row(at_least, "~" if tally.estimated else "", text)


class Totals(Lines):
    def __init__(self, labels: Labels) -> None:
        super().__init__()
        self.labels = labels
        self.lettered = False
        self._tallies: dict[str, ArmTally] = {}
        self._due = 0.0
        kind = kind_named(labels.board.run.kind)
        own = [] if kind.calls_models else [metric.name for metric in kind.metrics if metric.unit == "tokens"]
        self._tokens = own[0] if own else "total_tokens"

    def look(self) -> None:
        if not self.labels.masked and time.monotonic() >= self._due:
            self._due = float("inf")
            self._count()

    def _read(self) -> tuple[dict[str, ArmTally], float]:
        board, metric, began = self.labels.board, self.labels.metric, time.thread_time()
        until = board.now if board.replay else None
        score = metric.name if metric else ""
        found = arm_tallies(
            board.store, board.run.id, score, self._tokens, until=until, together=board.together
        )
        return found, time.thread_time() - began

    @work
    async def _count(self) -> None:
        try:
            self._tallies, spent = await asyncio.to_thread(self._read)
        except ArmlabError:  # The screen's own reading of the store explains it.
            return
        self._due = time.monotonic() + _REST * spent
        self.update()

    def _cells(self, tally: ArmTally) -> dict[str, TextRow]:
        """The most telling first."""
        cells: dict[str, TextRow] = {}
        metric, score = self.labels.metric, tally.score
        if self.labels.graded:
            counts = {"correct": tally.correct, "partial": tally.partial, "wrong": tally.wrong}
            parts = ([(f"{n}{STATES[name].glyph}", STATES[name].role)] for name, n in counts.items() if n)
            cells["grades"] = joined(parts, (" ", ""))
        elif metric and metric.unit == "score":
            cells["mean"] = (
                row(format_figure(score.value / score.known, "score")) if score.value is not None else []
            )
        elif metric:
            cells["sum"] = row(format_figure(score.value, metric.unit)) if score.value is not None else []
        cells["tokens"] = _sum(tally.tokens, tally, _short(tally.tokens.value or 0))
        cells["done"] = row(f"{tally.results:,}")
        if any(each.cost.value for each in self._tallies.values()):
            cells["cost"] = _sum(tally.cost, tally, format_figure(tally.cost.value, "usd"))
        return cells

    def _table(self) -> list[TextRow]:
        arms = self.labels.board.run.arms
        cells = [self._cells(self._tallies.get(arm, _NOTHING)) for arm in arms]
        letters = [f"{letter(column)} " if self.lettered else "" for column in range(len(arms))]
        longest = max(width_of(row(each, arm)) for each, arm in zip(letters, arms, strict=True))
        figures: list[TextRow] = [[] for _ in range(len(arms) + 1)]
        room = self.room
        for head in cells[0]:
            column_cells = [[(head, "faint")], *(each[head] for each in cells)]
            width = max(map(width_of, column_cells)) + 1
            if room - width < min(longest, _NAME):
                break
            room -= width
            for line, cell in zip(figures, column_cells, strict=True):
                line += fit(cell, width, right=True)
        names: list[TextRow] = [[]]
        for each, (name, colour) in zip(letters, self.labels.headings(room - len(letters[-1])), strict=True):
            names.append(row((each, f"{colour} bold"), (name, colour)))
        return [fit(name, room) + line for name, line in zip(names, figures, strict=True)]

    def update(self) -> None:
        if self.room <= 0:
            return
        labels = self.labels
        if labels.masked:  # An arm's total would move just as its answer finished, or was graded.
            rows = wrap([("Hidden while the run is masked.", "muted")], self.room)
        else:
            rows = self._table()
        self.name_panel("Totals so far", labels.metric.label if labels.metric else "")
        if rows != self.rows:
            self.rows = rows
            self.styles.height = len(rows) + 2
            self.refresh()

    def on_resize(self) -> None:
        self.update()
