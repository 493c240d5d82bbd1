"""Watch: a run as it happens, in this process or any other."""

import asyncio
import time

from textual import work
from textual.app import ComposeResult

from armlab.engine.core.checks import Check
from armlab.engine.core.metrics import format_figure
from armlab.engine.grading.gradable import graded
from armlab.engine.running.live_checks import LiveChecks
from armlab.engine.store.records import Ruling, SessionRecord
from armlab.engine.text.strings import plural
from armlab.tui.drawing.problems import in_lab_words
from armlab.tui.drawing.rows import TextRow, clip, joined, plain, row, width_of, wrap
from armlab.tui.drawing.states import STATES, meter, roughly
from armlab.tui.keys import bind, group
from armlab.tui.playback.board import Board
from armlab.tui.screens.wall import SLOW_FRAME, WallScreen
from armlab.tui.widgets.dialogs import Option, confirm
from armlab.tui.widgets.lines import StatusLine

_REACTION = 1.0  # seconds in which a key was meant for where the cursor stood before


class WatchScreen(WallScreen):
    BINDINGS = bind(*group("watch"), *group("rule"))
    view = "watch"

    def __init__(self, board: Board) -> None:
        super().__init__(board)
        self.status = StatusLine(id="status")
        self._request = ""
        self._live_checks = LiveChecks(board.store, board.run.id)
        self._checks: tuple[Check, ...] = ()
        self._checking = False
        self._caught_up = False  # every answer was graded, so the next to finish takes the cursor

    @property
    def streams(self) -> bool:
        return self.board.run.live

    @property
    def waiting_for(self) -> str:
        return self._activity or "Waiting for the first session."

    @property
    def _activity(self) -> str:
        """It may name the arm whose session is about to start."""
        run = self.board.run
        return "" if self.masked and any(arm in run.activity for arm in run.arms) else run.activity

    @property
    def key_labels(self) -> dict[str, str]:
        return super().key_labels | {"watch.pause": "Go on" if self._request == "pause" else "Pause"}

    def compose_body(self) -> ComposeResult:
        yield self.status
        yield from super().compose_body()

    def on_mount(self) -> None:
        self.every(SLOW_FRAME, self.look)

    def on_screen_resume(self) -> None:
        self.board.forget()

    def look(self) -> None:
        before = self.board.run.status, self.board.run.finished, self._request
        self.board.reload()
        run = self.board.run
        self._request = self.board.store.runs.request(run.id) if run.live else ""
        if before != (run.status, run.finished, self._request):
            self.refresh_bindings()
        if self._caught_up and before[1] != run.finished:
            self.slipped_at = time.monotonic()
            self._move_on()
        if run.live and not self._checking and self._live_checks.due(run.finished):
            self._checking = True
            self._check()
        self.status.show(self._progress(), *self._explanation(), *self._looks(), *self._fault())

    @work(group="checks")
    async def _check(self) -> None:
        with self.lab.explaining():
            self._checks = await asyncio.to_thread(self._live_checks.look, self.board.run.finished)
        self._checking = False

    def _looks(self) -> list[TextRow]:
        """The latest intervals, and when the run may next stop."""
        run, manifest = self.board.run, self.board.manifest
        if not manifest.looks:
            return []
        from armlab.engine.analysis.planned_looks import looks_taken
        from armlab.engine.reports.looks import look_line, next_look_line

        looks = looks_taken(self.board.store.runs.notes(run.id))
        taken = [] if self.masked else looks[-3:]  # Which arm leads would tell a blind grader something.
        lines = [row((look_line(look), "muted" if look is not taken[-1] else "")) for look in taken]
        if run.stopped_early:
            lines.append(row(("Stopped early: the answer is in.", "good")))
        elif run.live:
            lines.append(row((next_look_line(manifest, looks), "accent")))
        return [clip(line, self.status.room) for line in lines]

    def _fault(self) -> list[TextRow]:
        """The gravest check that fails. Once the run has ended, its results say what held."""
        if not self._checks or not self.board.run.live:
            return []
        check, key, room = self._checks[0], self.lab.key, self.status.room
        word, role = ("Blocked", "bad") if check.blocking else ("Warning", "warn")
        message = f"the check {check.id} fails." if self.masked else check.message  # It names an arm.
        more = f" and {len(self._checks) - 1} more" if self._checks[1:] else ""
        keys = (
            f"{key('watch.cancel_run')} stops the run; {key('go.results')} shows this{more} in the results."
        )
        said = wrap(row((f"{word}: ", f"{role} bold"), (message, role)), room)[:4]
        return [*said, clip(row((keys, "accent")), room)]

    def _progress(self) -> TextRow:
        run, sessions, key = self.board.run, self.board.store.sessions, self.lab.key
        state = STATES[run.status]
        word = {"cancel": "cancelling", "pause": "paused"}.get(self._request, state.word)
        parts = [[(f"{run.finished:,} of {run.planned:,}", "bold")]]
        pace = sessions.pace(run.id) if run.status == "running" else None
        if pace:
            left = run.planned - run.finished
            seconds = pace * left / max(min(self.board.parallel, left), 1)
            parts.append([(f"about {roughly(seconds)} left", "muted")])
        spent = sessions.spent(run.id) if self.board.manifest.prices and not self.masked else None
        if spent:
            cap = f" of {format_figure(run.max_cost, 'usd')}" if run.max_cost else ""
            parts.append([(format_figure(spent, "usd") + cap, "muted")])
        if run.status == "done":
            grade = f"{key('go.grade')} to grade, " if graded(self.board.manifest) else ""
            parts.append(row((f"{grade}{key('go.results')} for results", "accent")))
        head, tail = [(f"{state.glyph} {word} ", f"{state.role} bold")], [(" ", ""), *joined(parts)]
        width = max(self.status.room - width_of(head + tail), 4)
        return clip([*head, *meter(run.finished / (run.planned or 1), width), *tail], self.status.room)

    def _explanation(self) -> list[TextRow]:
        run = self.board.run
        text, role = self._activity if self.wall.panes else "", "muted"
        if run.resumable:
            how = self._instead_of_resuming() or f"Press {self.lab.key('watch.resume')} to resume."
            text, role = f"{in_lab_words(run.reason)} {how}".strip(), "warn"
        elif self._request == "pause":
            text = "Sessions that are running will finish; no others start."
        return wrap(row((text, role)), self.status.room)[:4] if text else []

    def _instead_of_resuming(self) -> str:
        from armlab.engine.planning.going_on import why_not_resume

        run, store = self.board.run, self.board.store
        if store.connection.has_moved():
            return "This lab's store is gone: open the lab again on the one that holds the run."
        return why_not_resume(run, self.board.manifest, store.runs.notes(run.id))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        run, current = self.board.run, self.grid.current
        match action:
            case "pause" | "cancel_run":
                return run.live
            case "cancel_session":
                return bool(run.live and current and current.status in ("pending", "running"))
            case "resume":
                return run.resumable and not self._instead_of_resuming()
            case "rule":
                return self.labels.graded
            case "undo":
                return self.lab.rulings.can_undo(run.id)
        return super().check_action(action, parameters)

    def action_rule(self, ruling: Ruling) -> None:
        current = self.grid.current
        if time.monotonic() < self.slipped_at + _REACTION:
            self.grid.steered, self.slipped_at = True, 0.0
            self.lab.tell("Nothing was graded: the wall had just moved the cursor to another session.")
        elif current and self.lab.rulings.rule(current, ruling, self._label(current)):
            self.board.reload()
            self._move_on()

    def _label(self, record: SessionRecord) -> str:
        """What stands for its arm, if that is masked."""
        return plain(self.labels.name(record)) if self.masked else ""

    def _move_on(self) -> None:
        following = self.labels.next_ungraded(self.grid.position)
        self._caught_up = following is None
        if following:
            self.grid.point_at(following)
        self.grid.steered = True
        self.paint()
        self.refresh_bindings()

    def steer(self) -> None:
        self._caught_up, self.slipped_at = False, 0.0
        super().steer()

    def action_undo(self) -> None:
        if record := self.lab.rulings.undo(self.board.run.id, masked=self.masked):
            self.board.reload()
            self.grid.point_at(record)
            self.steer()

    def action_pause(self) -> None:
        self.board.store.runs.ask(self.board.run.id, "" if self._request == "pause" else "pause")
        self.look()

    @work(exclusive=True)
    async def action_resume(self) -> None:
        from armlab.engine.running.launch import launch

        with self.lab.explaining():
            await asyncio.to_thread(launch, self.board.store, self.board.run.id)
            self.lab.started.add(self.board.run.id)
            self.grid.steered = self._caught_up = False
            self.look()

    @work
    async def action_cancel_run(self) -> None:
        run = self.board.run
        text = f"{plural(run.finished, 'finished session')} will be kept, and the run can be resumed later."
        options = Option("n", "Keep it going"), Option("y", "Cancel the run")
        if await confirm("Cancel the run?", text, *options):
            with self.lab.explaining():
                self.board.store.runs.ask(run.id, "cancel")

    @work
    async def action_cancel_session(self) -> None:
        current = self.grid.current
        if not current:
            return
        name = plain(self.labels.name(current))
        text = f"Task {current.task} then leaves the comparison for every arm, and the report names it."
        if await confirm(f"Cancel {name}?", text, Option("n", "Keep it"), Option("y", "Cancel this session")):
            with self.lab.explaining():
                if not self.board.store.sessions.cancel(current.id):
                    self.lab.tell("It had already finished, and a result is never taken back.")
