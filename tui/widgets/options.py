"""The options of a run, the mask and the start button. With the focus, it unfolds to show every option."""

from collections.abc import Mapping

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.widget import Widget
from textual.widgets import Button

from armlab.engine.core.errors import ArmlabError
from armlab.tui.run_options import READ_WITH_THE_SET, RUN_OPTIONS, USUAL, tick
from armlab.tui.widgets.fields import AGENT_NAMES, MODEL_NAMES, Field, FieldList, FieldRow, Paths, Tick

_SUGGESTERS = {
    **dict.fromkeys(("model", "judge"), MODEL_NAMES),
    **dict.fromkeys(("mcp", "repo", "task_set"), Paths()),
    "agent": AGENT_NAMES,
}


class Options(Vertical):
    def __init__(self, masked: bool) -> None:
        super().__init__()
        self.border_title = "Options"
        self.rows = {
            each.name: FieldRow(
                Field(
                    each.label,
                    "",
                    each.hint,
                    _SUGGESTERS.get(each.name),
                    "tick" if each.read is tick else "line",
                )
            )
            for each in RUN_OPTIONS
        }
        self.mask = Tick("Mask, to grade blind", masked)
        self.start = Button("Start", variant="primary", compact=True, id="start")
        self._defaults: Mapping[str, str] = {}  # of the options that apply to the set
        self._mounted = set(USUAL)  # The others wait until they are shown, so that the lab opens sooner.

    def compose(self) -> ComposeResult:
        yield FieldList(*(self.rows[name] for name in USUAL))
        yield self.mask
        yield self.start

    @property
    def typed(self) -> dict[str, str]:
        """The options that apply, and that are not left to the set."""
        texts = {name: self.rows[name].text for name in self._defaults}
        ticks = {name for name in texts if self.rows[name].field.shape == "tick"}
        return {
            name: text
            for name, text in texts.items()
            if text != (self._defaults[name] if name in ticks else "")
        }

    def fill(self, typed: Mapping[str, str], defaults: Mapping[str, str]) -> None:
        """`defaults` has each option that applies, with what it means to leave it alone."""
        self._defaults = defaults
        for name, default in defaults.items():
            row = self.rows[name]
            if name in READ_WITH_THE_SET and row.editor.has_focus:  # Typing there has caused this.
                continue
            row.fill(typed.get(name, default if row.field.shape == "tick" else ""), default)
        self._fold()

    def show_problems(self, problems: Mapping[str, ArmlabError]) -> None:
        for name, row in self.rows.items():
            row.problem.show(problems.get(name))
            if name in problems and row.editor.has_focus:
                self.call_after_refresh(self._bring_into_view)

    def _bring_into_view(self) -> None:
        for row in self.rows.values():
            if row.editor is self.screen.focused:
                self.query_one(FieldList).scroll_to_region(row.virtual_region, animate=False, immediate=True)

    def _fold(self) -> None:
        is_open = any(row.editor is self.screen.focused for row in self.rows.values())
        self.screen.set_class(is_open, "-options")
        shown = {*self._defaults} if is_open else {*USUAL, *self.typed}.intersection(self._defaults)
        place = 0
        for name, row in self.rows.items():
            row.display = name in shown
            if row.display and name not in self._mounted:
                self._mounted.add(name)
                self.query_one(FieldList).mount(row, after=place - 1)
            place += name in self._mounted
        hidden = len(self._defaults) - len(shown)
        self.border_subtitle = f"{hidden} more" if hidden else None

    def on_descendant_focus(self) -> None:
        if not any(each.has_focus for each in (self.mask, self.start)):  # a click must not move what it hits
            self._fold()

    def on_descendant_blur(self) -> None:
        if self.screen.focused not in (self.mask, self.start):
            self._fold()

    def stops(self) -> list[Widget]:
        return [*(self.rows[name].editor for name in self._defaults), self.mask, self.start]

    def _step(self, way: int) -> None:
        stops, here = self.stops(), self.screen.focused
        if here in stops:
            stop = stops[(stops.index(here) + way) % len(stops)]
            self.screen.set_focus(stop, scroll_visible=False)
            self.call_after_refresh(self._bring_into_view)

    def key_up(self) -> None:
        self._step(-1)

    def key_down(self) -> None:
        self._step(1)
