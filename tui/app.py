"""The lab. Screens and the engine's heavier parts are imported when they are first needed."""

import contextlib
import gc
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from textual import events, work
from textual.actions import ActionParseResult
from textual.app import App, SystemCommand
from textual.dom import DOMNode
from textual.screen import Screen

from armlab.engine.core.errors import ArmlabError, InputError, StoreError
from armlab.engine.core.manifest import Manifest
from armlab.engine.store.records import Run, SessionRecord
from armlab.engine.store.store import Store
from armlab.engine.text.strings import printable, suggest
from armlab.engine.userfiles.settings import load_settings, settings_path
from armlab.tui import keys
from armlab.tui.choices import load_choices
from armlab.tui.rulings import Rulings
from armlab.tui.theme import DARK, LIGHT

if TYPE_CHECKING:
    from armlab.tui.screens.base import LabScreen
    from armlab.tui.typeahead import Typeahead

Start = Literal["home", "watch", "replay", "grade"]


class Lab(App[None], inherit_bindings=False):
    TITLE = "armlab"
    CSS_PATH = "lab.tcss"
    BINDINGS = keys.bind(*keys.group("go"), "lab.help", "lab.command_palette", "lab.switch_theme", "lab.quit")

    def __init__(self, store_path: Path, start: Start = "home", run: str | None = None) -> None:
        super().__init__()
        self.store_path = store_path
        self.settings = load_settings()
        self.choices = load_choices()
        self.rulings = Rulings(self)
        self.current_run: Run | None = self.store.runs.get(run) if run else None
        self.started: set[str] = set()  # runs that this lab started, and so asks about on quitting
        self.warned = False  # of what watching does to blind grading
        self._start = "sets" if start == "home" else start
        self._exposed: set[str] = set()
        self._keys, self._complaints = keys.read_keymap(self.settings.keys)
        self.register_theme(DARK)
        self.register_theme(LIGHT)
        if (wanted := self.settings.theme) and wanted not in self.available_themes:
            self._complaints.append(f"There is no theme '{wanted}'. {suggest(wanted, self.available_themes)}")
        self.theme = next(
            n for n in (wanted, self.choices.theme, DARK.name) if n and n in self.available_themes
        )

    @cached_property
    def store(self) -> Store:
        return Store(self.store_path)

    def on_mount(self) -> None:
        self.set_keymap(self._keys)
        self.theme_changed_signal.subscribe(self, self._remember_theme)
        self.push_screen(self._screen_for(self._start) or self._screen_for("sets") or Screen())
        for complaint in self._complaints:
            self.tell(f"{settings_path().name}: {complaint}", warning=True)

    @cached_property
    def _typeahead(self) -> "Typeahead":
        from armlab.tui.typeahead import Typeahead

        return Typeahead(self, self._deliver)

    async def _deliver(self, event: events.Event) -> None:
        if not self.left_deleted_run():
            await super().on_event(event)

    def left_deleted_run(self) -> bool:
        """Another command may delete the run on screen. One check here spares every action its own."""
        if not self.current_run or not any(getattr(each, "of_run", False) for each in self.screen_stack):
            return False
        with contextlib.suppress(StoreError):  # whatever next needs the store explains that
            try:
                self.store.runs.find(self.current_run.id)
            except InputError:
                gone, self.current_run = self.current_run, None
                self.action_go("runs")
                self.tell(f"Run {gone.id} was deleted by another command.", warning=True)
                return True
        return False

    async def on_event(self, event: events.Event) -> None:
        typed = isinstance(event, events.Key | events.Paste | events.MouseDown | events.MouseUp)
        await (self._typeahead.take if typed and not event.is_forwarded else super().on_event)(event)

    def on_ready(self) -> None:
        gc.enable()
        self.set_interval(0.5, self.left_deleted_run)

    def _remember_theme(self, _: object) -> None:
        if self.theme != (self.choices.theme or DARK.name):
            self.choices.theme = self.theme
            self.choices.save()

    def key(self, action: str) -> str:
        """The key to name in a hint, after any remapping."""
        return keys.key_name(self._keys.get(action, keys.ACTIONS[action].keys).split(",")[0])

    def tell(self, text: str, *, warning: bool = False) -> None:
        if not warning:
            self.clear_notifications()
        severity: Literal["warning", "information"] = "warning" if warning else "information"
        self.notify(printable(text), severity=severity, timeout=10 if warning else 3, markup=False)

    def fail(self, error: ArmlabError) -> None:
        from armlab.tui.screens.dialogs import problem

        self.push_screen(problem(error))

    @contextlib.contextmanager
    def explaining(self) -> Iterator[None]:
        try:
            yield
        except ArmlabError as error:
            self.fail(error)

    async def run_action(
        self,
        action: "str | ActionParseResult",
        default_namespace: DOMNode | None = None,
        namespaces: Mapping[str, DOMNode] | None = None,
    ) -> bool:
        with self.explaining():
            return await super().run_action(action, default_namespace, namespaces)
        return True

    def perform(self, action: str) -> None:
        """Do what an action's key would do on this screen."""
        for node, binding, enabled, _ in self.screen.active_bindings.values():
            if binding.id == action and enabled:
                self.call_later(self.run_action, binding.action, node)
                return
        if action.startswith("go."):  # a text field is keeping the key for itself
            self.call_later(self.run_action, f"go('{action.removeprefix('go.')}')")

    def copy(self, name: str, text: str) -> None:
        if text:
            self.copy_to_clipboard(printable(text))
        self.tell(f"Copied {name}." if text else "There is nothing to copy here.")

    @staticmethod
    def graded(manifest: Manifest) -> bool:
        from armlab.engine.kinds.base import kind_named

        return kind_named(manifest.spec.kind).graded and not manifest.cost_only

    def expose(self, manifest: Manifest, records: Iterable[SessionRecord], how: str) -> bool:
        """Call before showing a session's text with its arm, so that a later grade is marked not blind.

        Says whether any was new to this lab.
        """
        if (new := {record.id for record in records} - self._exposed) and self.graded(manifest):
            with contextlib.suppress(StoreError):  # a store that cannot be written takes no grade either
                self.store.grades.expose(new, self.rulings.grader, how)
                self._exposed |= new
                return True
        return False

    def _screen_for(self, view: str) -> "LabScreen | None":
        from armlab.tui.screens.routes import screen_for

        return screen_for(self, view)

    def action_go(self, view: str) -> None:
        from armlab.tui.screens.base import LabScreen

        top = self.screen
        if len(self.screen_stack) == 2 and isinstance(top, LabScreen) and top.view == view:
            return
        if screen := self._screen_for(view):
            while len(self.screen_stack) > 2:
                self.pop_screen()
            self.switch_screen(screen)

    def open_run(self, run: str, view: str) -> None:
        self.current_run = self.store.runs.get(run)
        self.action_go(view)

    def open_sessions(
        self,
        records: Sequence[SessionRecord],
        *,
        replay: bool = False,
        among: Sequence[SessionRecord] = (),
        instead: bool = False,
    ) -> None:
        from armlab.tui.playback.board import Board
        from armlab.tui.screens.session import SessionReplayScreen, SessionScreen

        with self.explaining():
            board = Board(self.store, records[0].run, replay=replay, only=records)
            self.current_run = board.run
            screen = (SessionReplayScreen if replay else SessionScreen)(
                board, getattr(self.screen, "view", ""), among
            )
            (self.switch_screen if instead else self.push_screen)(screen)

    def action_help(self) -> None:
        from armlab.tui.screens.dialogs import help_page

        active = keys.active_keys(self.screen)
        groups: dict[str, list[tuple[str, str]]] = {}
        for name, action in keys.ACTIONS.items():
            if name in active:
                groups.setdefault(keys.GROUPS[name.split(".")[0]], []).append(
                    (" ".join(active[name]), action.help)
                )
        self.push_screen(help_page(groups, "Any key can be changed under [keys] in your config.toml."))

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        for name, shown in keys.active_keys(screen).items():
            if not name.startswith("move.") and name != "lab.command_palette":
                yield SystemCommand(keys.ACTIONS[name].help, f"key: {shown[0]}", partial(self.perform, name))
        yield SystemCommand("Choose a theme", "Any of the built-in themes", self.action_change_theme)

    def action_switch_theme(self) -> None:
        self.theme = LIGHT.name if self.current_theme.dark else DARK.name

    @work(exclusive=True, group="quit")
    async def action_quit(self) -> None:  # type: ignore[override]
        from armlab.tui.screens.leaving import leave

        with self.explaining():
            await leave(self)


def run_lab(store_path: Path, screen: Start = "home", run_id: str | None = None) -> None:
    gc.disable()  # until the first screen is up: starting makes many objects and little garbage
    try:
        lab = Lab(store_path, screen, run_id)
        lab.run()
    finally:
        gc.enable()
    if lab.return_code:
        raise SystemExit(lab.return_code)
