"""What every screen of the lab has."""

import time
from collections.abc import Callable

from textual import getters
from textual.app import ComposeResult
from textual.screen import Screen

from armlab.engine.core.errors import ArmlabError
from armlab.engine.text.strings import printable
from armlab.tui.context import LabContext
from armlab.tui.keys import bind
from armlab.tui.widgets.bars import KeyBar, TopBar
from armlab.tui.widgets.document import Document

FRAME = 1 / 18  # seconds between two paints of what streams
WIDE = 130  # columns from which a screen shows its side panels
TALL = 36


class LabScreen(Screen[None], inherit_bindings=False):
    BINDINGS = bind("lab.back", "lab.copy", "move.focus_next", "move.focus_previous")
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (WIDE, "-wide")]  # noqa: RUF012
    VERTICAL_BREAKPOINTS = [(0, "-short"), (TALL, "-tall")]  # noqa: RUF012

    lab = getters.app(LabContext)
    view = ""  # its tab in the top bar
    of_run = True  # whether it shows the lab's current run

    @property
    def key_labels(self) -> dict[str, str]:
        """Labels in the key bar that differ from the usual ones. An empty one hides its key."""
        return {}

    def compose(self) -> ComposeResult:
        width, height = self.app.size  # set now, or the first resize would style every widget again
        self.add_class("-wide" if width >= WIDE else "-narrow", "-tall" if height >= TALL else "-short")
        yield TopBar(self.lab.key, lambda: self.lab.current_run)
        yield from self.compose_body()
        yield KeyBar()

    def compose_body(self) -> ComposeResult:
        yield from ()

    def every(self, seconds: float, work: Callable[[], None]) -> None:
        """Repeat `work` while this screen is on top. It stops, and says why, if the store fails.

        Work that turns out slow, as on a huge run, is done less often, so that the keys keep their turn.
        """
        rested = 0.0

        def guarded() -> None:
            nonlocal rested
            if not self.is_active or not self.is_attached or time.monotonic() < rested:
                return
            spent = time.thread_time()
            try:
                work()
            except ArmlabError as error:
                timer.stop()
                if not self.lab.left_deleted_run():
                    self.lab.fail(error)
            rested = time.monotonic() + (time.thread_time() - spent) * (10 if seconds > 2 * FRAME else 1)

        timer = self.set_interval(seconds, guarded)
        self.call_after_refresh(guarded)

    def revisit(self) -> None:
        """The user comes back, to the screen as they left it. Read again what may have changed."""

    def to_copy(self) -> tuple[str, str]:
        """What the copy key takes: its name and its text."""
        return ("this panel", self.focused.text) if isinstance(self.focused, Document) else ("", "")

    def action_copy(self) -> None:
        name, text = self.to_copy()
        if text:
            self.app.copy_to_clipboard(printable(text))
        self.lab.tell(f"Copied {name}." if text else "There is nothing to copy here.")

    def action_back(self) -> None:
        self.lab.action_go("runs")
