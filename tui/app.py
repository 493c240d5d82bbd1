"""The lab. Screens and the engine's heavier parts are imported when they are first needed."""

import gc
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, Literal

from textual import events, work
from textual.actions import ActionParseResult
from textual.app import SystemCommand
from textual.dom import DOMNode
from textual.screen import Screen

from armlab.engine.store.records import SessionRecord
from armlab.engine.text.strings import suggest
from armlab.engine.userfiles.settings import settings_path
from armlab.tui import keys
from armlab.tui.context import LabContext, Records
from armlab.tui.screens.base import LabScreen
from armlab.tui.screens.kept import KeptScreens
from armlab.tui.screens.routes import screen_for
from armlab.tui.theme import DARK, LIGHT
from armlab.tui.typeahead import Typeahead

Start = Literal["home", "watch", "replay", "grade", "pairs"]


class Lab(LabContext, inherit_bindings=False):
    TITLE = "armlab"
    CSS_PATH = "lab.tcss"
    BINDINGS = keys.bind(*keys.group("go"), "lab.help", "lab.command_palette", "lab.switch_theme", "lab.quit")

    def __init__(
        self, store_path: Path, start: Start = "home", run: str | None = None, review: Path | None = None
    ) -> None:
        """`review` is a set whose tasks it opens on."""
        super().__init__(store_path, run)
        self._review = review
        if review:
            from armlab.tui.picking import locate

            self.choices.pick(locate(str(review)))
        self._start = "sets" if start == "home" else start
        self._typeahead = Typeahead(self, self._deliver)
        self._kept = KeptScreens(self)
        self.register_theme(DARK)
        self.register_theme(LIGHT)
        wanted = self.settings.theme
        if wanted and wanted not in self.available_themes:
            self._complaints.append(f"There is no theme '{wanted}'. {suggest(wanted, self.available_themes)}")
        themes = (wanted or "", self.choices.theme, DARK.name)
        self.theme = next(name for name in themes if name in self.available_themes)

    def on_mount(self) -> None:
        self.set_keymap(self._keys)
        self.theme_changed_signal.subscribe(self, self._remember_theme)
        self.push_screen(screen_for(self, self._start, self._kept))
        if self._review:
            self.call_after_refresh(keys.perform, self, "pick.review")
        for complaint in self._complaints:
            self.tell(f"{settings_path().name}: {complaint}", warning=True)

    async def _deliver(self, event: events.Event) -> None:
        if not self.left_deleted_run():
            await super().on_event(event)

    async def on_event(self, event: events.Event) -> None:
        typed = isinstance(event, events.Key | events.Paste | events.MouseDown | events.MouseUp)
        if typed and not event.is_forwarded:
            await self._typeahead.take(event)
        else:
            await super().on_event(event)

    def on_ready(self) -> None:
        gc.enable()
        self.set_interval(0.5, self.left_deleted_run)

    def _remember_theme(self, _: object) -> None:
        if self.theme != (self.choices.theme or DARK.name):
            self.choices.theme = self.theme
            self.choices.save()

    async def run_action(
        self,
        action: "str | ActionParseResult",
        default_namespace: DOMNode | None = None,
        namespaces: Mapping[str, DOMNode] | None = None,
    ) -> bool:
        with self.explaining():
            return await super().run_action(action, default_namespace, namespaces)
        return True

    def action_go(self, view: str) -> None:
        top = self.screen
        if len(self.screen_stack) == 2 and isinstance(top, LabScreen) and top.view == view:
            return
        self._show(view)

    def _show(self, view: str) -> None:
        screen = screen_for(self, view, self._kept)
        while len(self.screen_stack) > 2:
            self.pop_screen()
        self.switch_screen(screen)

    @work(exclusive=True, group="recording")
    async def action_recording(self) -> None:
        from armlab.tui.screens.recording_dialog import choose_recording

        with self.explaining():
            if run := await choose_recording(self):
                self.current_run = self.store.runs.get(run)
                self._show("replay")

    def open_sessions(
        self,
        records: Records,
        among: Records = (),
        *,
        replay: bool = False,
        instead: bool = False,
        focus: SessionRecord | None = None,
    ) -> None:
        from armlab.tui.playback.board import Board
        from armlab.tui.screens.session import SessionReplayScreen, SessionScreen

        def make() -> SessionScreen:
            board = Board(self.store, records[0].run, replay=replay, only=records)
            return SessionReplayScreen(board) if replay else SessionScreen(board)

        with self.explaining():
            self.current_run = self.store.runs.get(records[0].run)
            screen = make() if replay else self._kept.get(" ".join(each.id for each in records), make)
            screen.arrive(getattr(self.screen, "view", ""), among, focus)
            if instead:
                self.switch_screen(screen)
            else:
                self.push_screen(screen)

    def action_help(self) -> None:
        from armlab.tui.widgets.dialogs import help_page

        self.push_screen(help_page(keys.active_keys(self.screen)))

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        for name, shown in keys.active_keys(screen).items():
            if not name.startswith("move.") and name != "lab.command_palette":
                perform = partial(keys.perform, self, name)
                yield SystemCommand(keys.ACTIONS[name].help, f"key: {shown[0]}", perform)
        yield SystemCommand("Choose a theme", "Any of the built-in themes", self.action_change_theme)

    def action_switch_theme(self) -> None:
        self.theme = LIGHT.name if self.current_theme.dark else DARK.name

    @work(exclusive=True, group="quit")
    async def action_quit(self) -> None:  # type: ignore[override]
        from armlab.tui.screens.quit_dialog import leave

        with self.explaining():
            await leave(self)


def run_lab(
    store_path: Path, screen: Start = "home", run_id: str | None = None, review: Path | None = None
) -> None:
    gc.disable()  # until the first screen is up: starting makes many objects and little garbage
    try:
        lab = Lab(store_path, screen, run_id, review)
        lab.run()
    finally:
        gc.enable()
    if lab.return_code:
        raise SystemExit(lab.return_code)
