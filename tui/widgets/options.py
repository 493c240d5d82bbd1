"""The model, the numbers, the mask and the start button."""

from collections.abc import Callable
from typing import TypeVar

from textual import events
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.suggester import SuggestFromList
from textual.widgets import Button, Checkbox, Input, Label

from armlab.engine.core.errors import InputError
from armlab.engine.models.providers import PRESETS
from armlab.tui.choices import Choices
from armlab.tui.widgets.lines import title

Number = TypeVar("Number", int, float)
MODEL_NAMES = SuggestFromList(
    ["local", "local/tiny", *(f"{name}/" for name in PRESETS)], case_sensitive=False
)


class Tick(Checkbox):
    """Its mark is absent when it is off, where the usual one only changes colour."""

    def watch_value(self) -> None:
        self.BUTTON_INNER = "x" if self.value else " "
        super().watch_value()


class Options(Vertical):
    def __init__(self, choices: Choices, default_model: str) -> None:
        super().__init__()
        self.border_title = "Options"
        self.model = Input(choices.model, default_model, suggester=MODEL_NAMES, compact=True, id="model")
        self.base_url = Input(choices.base_url, "the provider's own", compact=True, id="url")
        self.repetitions = Input(restrict=r"[0-9]{0,7}", compact=True, id="repetitions")
        self.parallel = Input(restrict=r"[0-9]{0,4}", compact=True, id="parallel")
        self.max_cost = Input(choices.max_cost, "no cap", restrict=r"[0-9.]{0,9}", compact=True, id="cost")
        self.mcp = Input(placeholder="command, URL, file", compact=True, id="mcp")
        self.setup = Input(placeholder="builds its index", compact=True, id="setup")
        self.fresh_setup = Tick(title("Run setup afresh"), compact=True)
        self.fresh_setup.BUTTON_INNER = " "
        self.mask = Tick(title("Mask, to grade blind"), choices.masked, compact=True)
        self.mask.BUTTON_INNER = "x" if choices.masked else " "

    def compose(self) -> ComposeResult:
        for fields in (
            {"Model": self.model},
            {"URL": self.base_url},
            {"Reps": self.repetitions, "Parallel": self.parallel},
            {"Max $": self.max_cost},
            {"MCP": self.mcp},
            {"Setup": self.setup},
        ):
            with Horizontal(classes="field"):
                for label, field in fields.items():
                    yield Label(label, classes=label.split()[0].lower())
                    yield field
        yield self.fresh_setup
        yield self.mask
        yield Button("Start", variant="primary", compact=True, id="start")

    def show_those_that_apply(self, has_setup: bool) -> None:
        """Rows are scarce in a small terminal. `has_setup` is whether an arm of the set has one."""
        has_server = bool(self.mcp.value.strip())
        self.setup.query_ancestor(Horizontal).display = has_server
        self.fresh_setup.display = has_setup or (has_server and bool(self.setup.value.strip()))

    def key_up(self) -> None:
        self.screen.focus_previous()

    def key_down(self) -> None:
        self.screen.focus_next()

    def on_click(self, event: events.Click) -> None:
        label = event.widget
        if isinstance(label, Label) and label.parent:
            fields = list(label.parent.children)
            fields[fields.index(label) + 1].focus()

    @staticmethod
    def number(field: Input, read: Callable[[str], Number], name: str) -> Number | None:
        try:
            value = read(field.value) if field.value else None
        except ValueError:
            value = read("0")
        if value == 0:
            raise InputError(f"{name} must be a number above 0.", "Leave it empty for the set's own value.")
        return value
