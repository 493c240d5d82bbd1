"""Dialogs: a page to read, a question, and slow work that can be cancelled."""

import asyncio
import threading
from collections.abc import Callable, Coroutine, Mapping, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from textual import events
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.screen import ModalScreen

from armlab.engine.core.errors import ArmlabError
from armlab.engine.core.protocols import Progress
from armlab.tui.drawing.problems import advice, cause, in_lab_words
from armlab.tui.drawing.rows import TextRow, joined, row
from armlab.tui.drawing.sheet import Sheet
from armlab.tui.keys import ACTIONS, GROUPS, bind
from armlab.tui.widgets.document import Fitted
from armlab.tui.widgets.lines import StatusLine, title
from armlab.tui.widgets.lists import RowList

T = TypeVar("T")


class Dialog(ModalScreen[T | None], Generic[T], inherit_bindings=False):
    BINDINGS = bind("lab.back", "lab.quit", "move.focus_next", "move.focus_previous")
    closing = "close"
    share = 0.5

    def __init__(self, name: str, draw: Callable[[Sheet], None] | str = "") -> None:
        super().__init__()
        self.heading = name
        self.page = Fitted((lambda sheet: sheet.text(draw)) if isinstance(draw, str) else draw)
        self.page.share = self.share

    def compose(self) -> ComposeResult:
        with Vertical(id="dialog") as box:
            box.border_title = title(self.heading)
            box.border_subtitle = title(f"esc {self.closing}")
            yield self.page
            yield from self.compose_body()

    def compose_body(self) -> ComposeResult:
        yield from ()

    def on_resize(self) -> None:
        self.page.redraw()

    def close(self, result: T | None = None) -> None:
        if self.is_active:
            self.dismiss(result)

    def action_back(self) -> None:
        self.close()

    def action_quit(self) -> None:
        self.action_back()

    def on_click(self, event: events.Click) -> None:
        if event.widget is self:
            self.action_back()


class PageDialog(Dialog[None]):
    BINDINGS = bind("lab.copy", "lab.help")
    share = 0.8

    def action_copy(self) -> None:
        self.app.copy_to_clipboard(self.page.text)
        self.notify("Copied this page.")

    def action_help(self) -> None:
        self.close()


class Option(NamedTuple):
    key: str
    label: str
    detail: str = ""


class Question(Dialog[str]):
    """Gives the key of the option that was chosen."""

    AUTO_FOCUS = "RowList"
    closing = "cancel"

    def __init__(self, name: str, text: Callable[[Sheet], None] | str, *options: Option) -> None:
        super().__init__(name, text)
        self.options = RowList(self._draw, id="options")
        self.options.items = options

    @staticmethod
    def _draw(option: Option, width: int) -> TextRow:
        return joined([row((f"{option.key}  ", "accent bold"), option.label), row((option.detail, "muted"))])

    def compose_body(self) -> ComposeResult:
        self.options.styles.height = len(self.options.items)
        yield self.options

    def on_key(self, event: events.Key) -> None:
        if any(option.key == event.key for option in self.options.items):
            event.stop()
            self.close(event.key)

    def on_row_list_selected(self) -> None:
        self.close(self.options.items[self.options.cursor].key)


async def ask(name: str, text: Callable[[Sheet], None] | str, *options: Option) -> str | None:
    """The key of the option that was chosen."""
    question = Question(name, text, *options)
    return await question.app.push_screen_wait(question)


async def confirm(name: str, text: str, *options: Option) -> bool:
    """Whether the option with the key `y` was chosen."""
    return await ask(name, text, *options) == "y"


class Busy(Dialog[T | ArmlabError]):
    """Gives the work's result or error. It runs in a thread, so that it cannot freeze the screen."""

    closing = "cancel"
    _SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"

    def __init__(self, name: str, work: Callable[[Progress], Coroutine[Any, Any, T]]) -> None:
        super().__init__(name)
        self._work = work
        self._activity = "Starting"
        self._line = StatusLine()
        self._frame = 0
        self._cancelled = threading.Event()

    def compose_body(self) -> ComposeResult:
        yield self._line

    def on_mount(self) -> None:
        self.set_interval(0.1, self._spin)
        self.run_worker(self._wait())

    def on_unmount(self) -> None:
        self._cancelled.set()

    def _spin(self) -> None:
        self._frame += 1
        activity = "Cancelling" if self._cancelled.is_set() else in_lab_words(self._activity)
        self._line.show(row((f"{self._SPINNER[self._frame % len(self._SPINNER)]} ", "accent"), activity))

    async def _attempt(self) -> T | ArmlabError | None:
        task = asyncio.create_task(self._work(lambda activity: setattr(self, "_activity", activity)))
        while not task.done() and not self._cancelled.is_set():
            await asyncio.wait([task], timeout=0.05)
        task.cancel()
        try:
            return await task
        except asyncio.CancelledError:
            return None
        except ArmlabError as error:
            return error

    async def _wait(self) -> None:
        finished = await asyncio.to_thread(lambda: asyncio.run(self._attempt()))
        while not self.is_active:  # the palette may be on top
            await asyncio.sleep(0.05)
        self.close(finished)

    def action_back(self) -> None:
        self._cancelled.set()

    def on_click(self, event: events.Click) -> None:
        event.prevent_default()


def problem(error: ArmlabError) -> PageDialog:
    def draw(sheet: Sheet) -> None:
        sheet.text(cause(error), "bad")
        if error.fix:
            sheet.gap()
            sheet.text(advice(error))

    dialog = PageDialog("That did not work", draw)
    dialog.add_class("problem")
    return dialog


def help_page(active: Mapping[str, Sequence[str]]) -> PageDialog:
    """`active` has the keys that work, by action."""
    shown = {name: " ".join(active[name]) for name in ACTIONS if name in active}
    width = min(max(map(len, shown.values())) + 2, 18)

    def draw(sheet: Sheet) -> None:
        for group in dict.fromkeys(name.split(".")[0] for name in shown):
            sheet.heading(GROUPS[group])
            for name, keys in shown.items():
                if name.startswith(f"{group}."):
                    sheet.line(ACTIONS[name].help, bullet=(f"{keys} ".ljust(width), "accent bold"))
        sheet.gap()
        sheet.text("Any key can be changed under [keys] in your config.toml.", "muted")

    return PageDialog("Keys", draw)
