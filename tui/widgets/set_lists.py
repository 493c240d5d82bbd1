"""The picker's lists: sets, arms and tasks."""

from collections.abc import Mapping

from armlab.engine.core.spec import ArmSpec
from armlab.engine.core.task import Task
from armlab.engine.sets.finding import SetListing
from armlab.engine.store.records import Run
from armlab.engine.text.strings import one_line
from armlab.tui.drawing.rows import TextRow, fit, row, spread
from armlab.tui.keys import bind
from armlab.tui.widgets.lists import RowList, TickList


class SetList(RowList[SetListing]):
    def __init__(self) -> None:
        super().__init__(self._row, id="sets")
        self.live: Mapping[str, Run] = {}  # by the name of their set

    def _row(self, listing: SetListing, width: int) -> TextRow:
        tag = ("! broken", "bad") if listing.error else (listing.kind, "faint")
        if run := self.live.get(listing.name):
            tag = (f"▶ {run.finished:,}/{run.planned:,}", "accent bold")
        return spread(row(listing.name), row(tag), width)


class ArmList(TickList[tuple[str, ArmSpec]]):
    BINDINGS = bind("pick.baseline")

    def __init__(self) -> None:
        super().__init__(lambda arm: arm[0], self._row, id="arms")

    def _row(self, arm: tuple[str, ArmSpec], width: int) -> TextRow:
        name, spec = arm
        first = self.ticked[:1] == (name,) and name != "baseline"
        names = min(max(len(each) for each, _ in self.items) + 1, width // 2)
        about = spec.description or spec.pipeline or spec.agent or " ".join(spec.tools or ())
        tag = " (baseline)" if first else ""
        return fit(row((name, "bold")), names) + row((tag, "accent"), (f" {about}", "muted"))

    def action_baseline(self) -> None:
        if arm := self.current:
            self.off.discard(arm[0])
            self.show([arm, *(each for each in self.items if each is not arm)], 0)
            self.post_message(self.Ticked())


class TaskList(TickList[Task]):
    def __init__(self) -> None:
        super().__init__(lambda task: task.id, self._row, id="tasks")

    @staticmethod
    def _row(task: Task, width: int) -> TextRow:
        text = task.title if task.mined_from and task.title else task.prompt  # Mined prompts start alike.
        return row((f"{task.id} ", "primary"), one_line(text, max(width, 8)))
