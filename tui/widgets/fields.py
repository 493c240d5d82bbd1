"""A labelled place to type or tick, with its problem right below it."""

from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from textual import events, on
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.message import Message
from textual.suggester import Suggester, SuggestFromList
from textual.widgets import Checkbox, Input, Label, Static, TextArea

from armlab.engine.core.errors import ArmlabError
from armlab.engine.models.providers import PRESETS
from armlab.engine.text.strings import printable
from armlab.tui.drawing.problems import advice, cause
from armlab.tui.widgets.lines import title

MODEL_NAMES = SuggestFromList(
    ["local", "local/tiny", *(f"{name}/" for name in PRESETS)], case_sensitive=False
)
AGENT_NAMES = SuggestFromList(["claude", "codex", "pi"])


class Paths(Suggester):
    def __init__(self) -> None:
        super().__init__(use_cache=False, case_sensitive=True)

    async def get_suggestion(self, value: str) -> str | None:
        folder, slash, start = value.rpartition("/")
        with suppress(OSError, RuntimeError, ValueError):
            for path in sorted(Path(folder + slash).expanduser().iterdir()):
                hidden = not start and path.name.startswith(".")
                if path.name.startswith(start) and path.name.isprintable() and not hidden:
                    return folder + slash + path.name + ("/" if path.is_dir() else "")
        return None


class Field(NamedTuple):
    label: str
    value: str = ""
    hint: str = ""
    suggester: Suggester | None = None
    shape: Literal["line", "lines", "tick"] = "line"


class Tick(Checkbox):
    """Its mark is absent when it is off, where the usual one only changes colour."""

    def __init__(self, label: str, value: bool = False) -> None:
        super().__init__(title(label), value, compact=True)
        self.BUTTON_INNER = "x" if value else " "

    def watch_value(self) -> None:
        self.BUTTON_INNER = "x" if self.value else " "
        super().watch_value()


class Paragraphs(TextArea):
    """The arrows leave it at its first and last line, as they leave a field of one line."""

    def action_cursor_up(self, select: bool = False) -> None:
        if self.navigator.is_first_wrapped_line(self.cursor_location) and not select:
            self.screen.focus_previous()
        else:
            super().action_cursor_up(select)

    def action_cursor_down(self, select: bool = False) -> None:
        if self.navigator.is_last_wrapped_line(self.cursor_location) and not select:
            self.screen.focus_next()
        else:
            super().action_cursor_down(select)


class ProblemLine(Static):
    def __init__(self) -> None:
        super().__init__()
        self.display = False

    def show(self, error: ArmlabError | None) -> None:
        if error is None and not self.display:
            return
        self.display = error is not None
        self.update(Content(printable(f"! {cause(error)} {advice(error)}".strip()) if error else ""))


class FieldRow(Vertical):
    class Changed(Message):
        def __init__(self, row: "FieldRow") -> None:
            super().__init__()
            self.row = row

    def __init__(self, field: Field) -> None:
        super().__init__()
        self.field = field
        self.problem = ProblemLine()
        self.editor: Input | TextArea | Tick
        if field.shape == "tick":
            self.editor = Tick(field.label, field.value == "yes")
        elif field.shape == "lines":
            self.editor = Paragraphs(
                field.value, placeholder=field.hint, compact=True, highlight_cursor_line=False
            )
        else:
            self.editor = Input(field.value, field.hint, suggester=field.suggester, compact=True)

    def compose(self) -> ComposeResult:
        with Horizontal():
            if self.field.shape != "tick":
                yield Label(title(self.field.label))
            yield self.editor
        yield self.problem

    @property
    def text(self) -> str:
        """A tick is "yes" or "no"."""
        if isinstance(self.editor, Tick):
            return "yes" if self.editor.value else "no"
        return (self.editor.value if isinstance(self.editor, Input) else self.editor.text).strip()

    def fill(self, text: str, hint: str) -> None:
        """It tells no one of the change."""
        with self.editor.prevent(Input.Changed, Checkbox.Changed):
            if isinstance(self.editor, Tick):
                self.editor.value = text == "yes"
            elif isinstance(self.editor, Input):
                self.editor.value, self.editor.placeholder = text, printable(hint)

    @on(Input.Changed)
    @on(TextArea.Changed)
    @on(Checkbox.Changed)
    def _edited(self, message: Message) -> None:
        message.stop()
        self.post_message(self.Changed(self))

    def on_click(self, event: events.Click) -> None:
        self.editor.focus()


class FieldList(Vertical):
    """It scrolls with the focus. Textual's scrolling containers would take the arrows for themselves too."""
