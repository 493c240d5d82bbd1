"""One session, or several arms side by side: live, finished or replayed."""

from textual.app import ComposeResult
from textual.containers import Horizontal, HorizontalScroll
from textual.widgets import Input

from armlab.engine.grading.gradable import graded
from armlab.engine.kinds.registry import kind_named
from armlab.engine.store.records import Ruling, SessionRecord
from armlab.tui.context import Records
from armlab.tui.drawing.sheet import Sheet
from armlab.tui.drawing.task import draw_expectations, draw_figures, draw_findings, draw_grades
from armlab.tui.keys import bind, group
from armlab.tui.playback.board import Board
from armlab.tui.screens.base import FRAME, WIDE
from armlab.tui.screens.board import BoardScreen, Replaying
from armlab.tui.widgets.document import Document
from armlab.tui.widgets.session_view import SessionView


class SessionScreen(BoardScreen):
    BINDINGS = bind(*group("session"), *group("rule"))
    AUTO_FOCUS = ""

    def __init__(self, board: Board) -> None:
        super().__init__(board)
        self.among: Records = ()
        follow_key = self.lab.key("move.bottom")
        self.views = [SessionView(board, record, self._epilogue, follow_key) for record in board.only]
        self.aside = Document(lambda sheet: self._about(sheet, self.views[0].record), id="aside")
        self.search = Input(placeholder="Search this session", compact=True, id="session-search")
        self._current = self.views[0]

    def arrive(self, view: str, among: Records, focus: SessionRecord | None) -> None:
        """`among` is what the next and previous keys go through; if empty, the plan."""
        self.view, self.among = view, among
        if focus:
            self._current = next((each for each in self.views if each.record.arm == focus.arm), self.views[0])
        if self.is_mounted:
            self.set_focus(self._current)

    def revisit(self) -> None:
        self._regraded()

    @property
    def current(self) -> SessionView:
        if isinstance(self.focused, SessionView):
            self._current = self.focused
        return self._current

    @property
    def key_labels(self) -> dict[str, str]:
        fold = "Fold all" if self.current.transcript.unfolded else "Unfold all"
        back = "Clear" if self.search.display else "Back"
        return {"move.select": "Fold", "session.fold_all": fold, "lab.back": back}

    def compose_body(self) -> ComposeResult:
        with Horizontal():
            with HorizontalScroll(id="sessions", can_focus=False):
                yield from self.views
            yield self.aside
        yield self.search

    def on_mount(self) -> None:
        self.set_focus(self._current)
        self.aside.name_panel("Expected and measured")
        self.every(2 * FRAME, self.tick)
        if not self.board.replay:
            self.every(1, self.board.reload)

    def on_resize(self) -> None:
        self.aside.display = self.size.width >= WIDE and len(self.views) == 1

    def paint(self) -> None:
        started = [view.record for view in self.views if view.followed.events]
        self.lab.rulings.expose(self.board.manifest, started, "opened")
        for view in self.views:
            view.update()
        if self._changes != self.board.changes:
            self._changes = self.board.changes
            self.aside.redraw()

    def _epilogue(self, sheet: Sheet, record: SessionRecord) -> None:
        board = self.board
        if record.gradable and not board.run.live:
            task = board.manifest.task_by_id[record.task]
            draw_findings(sheet, kind_named(board.run.kind).findings(task, record.answer))
        if not self.aside.display and record.has_result and not self.board.replay:
            sheet.heading("Expected and measured")
            self._about(sheet, record)

    def _about(self, sheet: Sheet, record: SessionRecord) -> None:
        board = self.board
        draw_expectations(sheet, board.manifest.task_by_id[record.task], plants=not board.run.live)
        grades = board.store.grades.history(record.id) if record.has_result else []
        if grades:
            sheet.label("Grades")
            draw_grades(sheet, grades)
        if record.status not in ("pending", "running"):
            draw_figures(sheet, record, kind_named(board.run.kind).metrics)
        sheet.gap()
        for label in board.manifest.labels:
            sheet.text(label, "faint italic")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        match action:
            case "rule":
                return graded(self.board.manifest) and not self.board.replay
            case "undo":
                return self.lab.rulings.can_undo(self.board.run.id) and not self.board.replay
            case "compare":
                return len(self.board.run.arms) > 1
            case "match":
                return bool(self.current.query_text)
            case "replay_this":
                return not self.board.replay
        return True

    def _regraded(self) -> None:
        self.board.reload()
        for view in self.views:
            view.redraw()
        self.paint()
        self.refresh_bindings()

    def action_rule(self, ruling: Ruling) -> None:
        if self.lab.rulings.rule(self.current.record, ruling):
            self._regraded()
            at = self.views.index(self.current)
            for view in self.views[at:] + self.views[:at]:
                if view.record.gradable and not view.record.grade:
                    self.set_focus(view)
                    break

    def action_undo(self) -> None:
        self.lab.rulings.undo(self.board.run.id)
        self._regraded()

    def _instead(self, records: Records) -> None:
        focus = self.current.record
        self.lab.open_sessions(records, self.among, replay=self.board.replay, instead=True, focus=focus)

    def action_compare(self) -> None:
        record = self.current.followed.record
        self._instead([record] if len(self.views) > 1 else self.board.across(record.position))

    def action_replay_this(self) -> None:
        records = [view.followed.record for view in self.views]
        self.lab.open_sessions(records, replay=True, focus=self.current.record)

    def action_turn(self, way: int) -> None:
        record, ids = self.views[0].record, [each.id for each in self.among]
        if len(self.views) > 1:
            records = self.board.across(record.position + way * len(self.views))
        elif record.id in ids:
            at = ids.index(record.id) + way
            records = [self.among[at]] if 0 <= at < len(ids) else []
        else:
            records = list(filter(None, [self.board.at(record.position + way)]))
        if records:
            self._instead(records)
        else:
            self.lab.tell("That was the last." if way > 0 else "That was the first.")

    def action_fold_all(self) -> None:
        unfolded = not self.current.transcript.unfolded
        for view in self.views:
            view.transcript.unfolded = unfolded
            view.transcript.flipped.clear()
            view.redraw()
        self.refresh_bindings()

    def action_raw(self) -> None:
        for view in self.views:
            view.transcript.raw = not view.transcript.raw
            view.redraw()

    def action_search(self) -> None:
        self._current = self.current
        self.search.display = True
        self.set_focus(self.search)

    def _search_for(self, query: str) -> None:
        for view in self.views:
            view.search(query)
        self.set_focus(self.current)
        self.search.display = bool(query.strip())
        self.refresh_bindings()

    def on_input_submitted(self) -> None:
        self._search_for(self.search.value)

    def action_match(self, way: int) -> None:
        self.current.go_to_match(way)

    def action_back(self) -> None:
        if self.search.display:
            self._search_for("")
        else:
            self.app.pop_screen()

    def to_copy(self) -> tuple[str, str]:
        answer = self.current.record.answer
        return ("the answer", answer) if answer and self.focused is not self.aside else super().to_copy()


class SessionReplayScreen(Replaying, SessionScreen):
    pass
