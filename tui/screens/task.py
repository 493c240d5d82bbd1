"""One task: the arms' sessions side by side, and what tells them apart."""

from collections.abc import Callable, Sequence

from textual.app import ComposeResult

from armlab.engine.analysis.comparisons import Side
from armlab.engine.grading.gradable import graded
from armlab.engine.kinds.registry import kind_named
from armlab.engine.reports.report import Report
from armlab.engine.reports.session_account import account_of
from armlab.engine.reports.task_matrix import TaskResult, gain
from armlab.engine.store.records import SessionRecord
from armlab.engine.text.strings import plural
from armlab.tui.drawing.folds import Fold, Folds
from armlab.tui.drawing.rows import TextRow
from armlab.tui.drawing.sheet import Sheet
from armlab.tui.drawing.side_by_side import NARROWEST, Column, SideBySide
from armlab.tui.drawing.states import CLASSES, arm_colour
from armlab.tui.keys import bind, group
from armlab.tui.screens.base import LabScreen
from armlab.tui.widgets.dialogs import Option, confirm
from armlab.tui.widgets.document import Document


async def may_unmask(report: Report) -> bool:
    """Whoever masked a run means to grade it blind, so they are asked while any answer waits."""
    waiting = sum(
        session.gradable and (session.judged or not session.grade)
        for results in report.runs
        if results.run.masked and graded(results.manifest)
        for session in results.sessions
    )
    if not waiting:
        return True
    text = (
        f"This run is masked, with {plural(waiting, 'answer')} still to grade. A task shows which arm gave "
        "which answer, so your grades of the tasks that you open will not be blind."
    )
    return await confirm("Show the arms?", text, Option("n", "Stay blind"), Option("y", "Show them"))


class Columns(Document):
    """The arms' names stay in view."""

    drawn: SideBySide | None = None

    def row_at(self, y: int) -> TextRow:
        if y == 0 and self.drawn and self.scroll_y > self.drawn.names_at:
            return self.drawn.names
        return super().row_at(y)


class TaskScreen(LabScreen):
    BINDINGS = bind(*group("task"), "session.fold_all", "session.raw")
    AUTO_FOCUS = "Columns"
    view = "results"

    def __init__(
        self, report: Report, results: Sequence[TaskResult], at: int, moved: Callable[[TaskResult], None]
    ) -> None:
        """`moved` is told each task that the user turns to."""
        super().__init__()
        self.report = report
        self.results = results
        self.page = Columns(self._draw)
        self._moved = moved
        self._folds = Folds()
        self._raw = False
        self._metrics = report.metrics or kind_named(report.results.run.kind).metrics
        self._read: dict[str, Column] = {}
        self._turn_to(at)

    def _turn_to(self, at: int) -> None:
        """It opens on the arm and the repetition that differ the most from the baseline."""
        self.at, self.result = at, self.results[at]
        telling = self.result.telling
        self._pair = next((n for n, (_, arm) in enumerate(self.report.pairs) if arm is telling), 0)
        self._repetitions = max(map(len, self.result.sessions.values()))
        self._repetition = max(range(self._repetitions), key=self._difference, default=0)
        self._read.clear()

    def _difference(self, repetition: int) -> float:
        arm, metric = self.result.telling, self._metrics[0]
        if not arm:
            return 0
        change = self.result.changes[arm]
        sessions = (self._session(side, repetition) for side in (change.baseline, arm))
        before, after = (session.value(metric.name) if session else None for session in sessions)
        if before is None or after is None:
            return 0
        return gain(metric, before, after) * (-1 if change.letter == "c" else 1)

    def _session(self, side: Side, repetition: int) -> SessionRecord | None:
        sessions = self.result.sessions[side]
        return sessions[min(repetition, len(sessions) - 1)] if sessions else None

    def _sides(self) -> list[Side]:
        """As many as fit: the chosen pair, and then those that follow it."""
        sides, pairs = self.report.sides, self.report.pairs
        ordered = [side for pair in (*pairs[self._pair :], *pairs[: self._pair]) for side in pair]
        chosen = list(dict.fromkeys([*ordered, *sides]))[: max((self.page.room + 3) // (NARROWEST + 3), 2)]
        return [side for side in sides if side in chosen]

    @property
    def key_labels(self) -> dict[str, str]:
        fold = "Fold all" if self._folds.unfolded else "Unfold all"
        return {"session.fold_all": fold, "lab.back": "Back"}

    def compose_body(self) -> ComposeResult:
        yield self.page

    def on_screen_resume(self) -> None:
        self._read.clear()  # one may have been graded meanwhile
        self.page.redraw()

    def _column(self, side: Side, session: SessionRecord) -> Column:
        if session.id not in self._read:
            results = next(each for each in self.report.runs if each.run.id == side.run)
            account = account_of(self.lab.store, results, session)
            record = account.session
            if record.status != "pending":
                is_new = self.lab.rulings.expose(results.manifest, [record], "opened")
                if is_new and record.gradable and not record.grade:
                    self.lab.tell("Your grades of these answers will not be blind.")
            name = f"{side.name} #{session.repetition}" if self._repetitions > 1 else side.name
            self._read[session.id] = Column(name, arm_colour(side.arm, results.run.arms), account)
        return self._read[session.id]

    def _draw(self, sheet: Sheet) -> None:
        result, sides = self.result, self._sides()
        with self.lab.explaining():
            sessions = {side: self._session(side, self._repetition) for side in sides}
            columns = [self._column(side, session) for side, session in sessions.items() if session]
            self.page.drawn = SideBySide(result.task, columns, self._metrics, self._folds)
            self.page.drawn.draw(sheet, raw=self._raw, plants=not self.report.results.run.live)
        details = [f"task {self.at + 1:,} of {len(self.results):,}"]
        if result.letter:
            details.insert(0, f"{CLASSES[result.letter].glyph} {CLASSES[result.letter].word}")
        if self._repetitions > 1:
            details.append(f"repetition {self._repetition + 1} of {self._repetitions}")
        if hidden := len(self.report.sides) - len(sides):
            details.append(plural(hidden, "more arm"))
        self.page.name_panel(f"{result.task.id} {result.task.title}", " · ".join(details))
        self.refresh_bindings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        match action:
            case "next_arm":
                return len(self._sides()) < len(self.report.sides)
            case "next_repetition":
                return self._repetitions > 1
            case "turn":
                return len(self.results) > 1
        return True

    def on_document_selected(self, selected: Document.Selected) -> None:
        if isinstance(selected.value, Fold):
            self._folds.flipped ^= {selected.value}
            self.page.redraw()
        elif isinstance(selected.value, SessionRecord):
            among = [each for sessions in self.result.sessions.values() for each in sessions]
            self.lab.open_sessions([selected.value], among=among)

    def action_turn(self, way: int) -> None:
        if not 0 <= self.at + way < len(self.results):
            self.lab.tell("That was the last." if way > 0 else "That was the first.")
            return
        self._turn_to(self.at + way)
        self._moved(self.result)
        self.page.show(self._draw)

    def action_next_arm(self) -> None:
        self._pair = (self._pair + 1) % len(self.report.pairs)
        self.page.redraw()

    def action_next_repetition(self) -> None:
        self._repetition = (self._repetition + 1) % self._repetitions
        self.page.redraw()

    def action_fold_all(self) -> None:
        self._folds.flip_all()
        self.page.redraw()

    def action_raw(self) -> None:
        self._raw = not self._raw
        self.page.redraw()

    def action_back(self) -> None:
        self.app.pop_screen()
