"""The first and last line of every screen: where you are, and what the keys do."""

from collections.abc import Callable
from itertools import groupby
from operator import itemgetter

from textual import events

from armlab.engine.store.records import Run
from armlab.tui.drawing.rows import TextRow, clip, row, spread, styled, width_of
from armlab.tui.keys import ACTIONS, active_keys, perform
from armlab.tui.widgets.lines import Lines

VIEWS = ("sets", "runs", "watch", "grade", "results", "replay")


class Bar(Lines):
    """One line with places to click."""

    def __init__(self) -> None:
        super().__init__()
        self._places: list[tuple[range, str]] = []

    def place(self, line: TextRow, part: TextRow, action: str) -> None:
        start = width_of(line)
        self._places.append((range(start, start + width_of(part)), action))
        line += part

    def on_click(self, event: events.Click) -> None:
        for columns, action in self._places:
            if event.x in columns:
                perform(self.app, action)


class TopBar(Bar):
    def __init__(self, key: Callable[[str], str], run: Callable[[], Run | None]) -> None:
        super().__init__()
        self._key = key
        self._run = run

    def row_at(self, y: int) -> TextRow:
        self._places = []
        shown = getattr(self.screen, "view", "")
        line = [(" armlab ", "accent bold")]
        views = ["pairs" if (view, shown) == ("grade", "pairs") else view for view in VIEWS]  # one tab
        for view in views:
            tab = row((f" {self._key(f'go.{view}')}", "faint"), (f" {view.title()} ", "muted"))
            if view == "watch":
                line.append(("│", "rule"))
            self.place(line, styled(tab, "cursor") if view == shown else tab, f"go.{view}")
        right: TextRow = []
        run = self._run()
        if run and shown in views[2:]:
            room = self._room - width_of(line) - 1
            right = row(
                (f"{run.set_name} ", "bold"), ("recording " if run.recording else f"{run.id} ", "muted")
            )
            if width_of(right) > room:
                right = clip(right[1:] if run.recording else right[:1], room)
        return spread(line, right, self._room)


class KeyBar(Bar):
    """As many of the keys that apply as fit. Help, which lists them all, always does."""

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self.refresh())

    def row_at(self, y: int) -> TextRow:
        self._places = []
        active = {name: keys[0] for name, keys in active_keys(self.screen).items()}
        labels: dict[str, str] = getattr(self.screen, "key_labels", {})
        shown = [(name, labels.get(name, ACTIONS[name].label)) for name in ACTIONS if name in active]
        shown.sort(key=lambda each: each[0] != "move.select")
        shown = [each for each in shown if each[1] and each[0] != "lab.back"]
        last = [("lab.back", labels.get("lab.back", "")), ("lab.help", "Help"), ("lab.quit", "Quit")]
        if self._room >= 120:
            last.insert(1, ("lab.command_palette", "Palette"))
        ends = [(name, _hint(active[name], label)) for name, label in last if label and name in active]
        room = self._room - sum(width_of(hint) for _, hint in ends)
        line: TextRow = []
        for label, pairs in groupby(shown, key=itemgetter(1)):  # opposites share a label, as in "- + Speed"
            *others, final = (name for name, _ in pairs)
            hints = [*((name, _hint(active[name])) for name in others), (final, _hint(active[final], label))]
            if width_of(line) + sum(width_of(hint) for _, hint in hints) <= room:
                for name, hint in hints:
                    self.place(line, hint, name)
        line.append((" " * (room - width_of(line)), ""))
        for name, hint in ends:
            self.place(line, hint, name)
        return line


def _hint(key: str, label: str = "") -> TextRow:
    return row((f" {key}", "accent bold"), (label and f" {label} ", "muted"))
