"""Screens that the user has left stay alive, so that each keeps its scroll, cursor, folds and filters."""

from collections.abc import Callable
from typing import TypeVar, cast

from textual.app import App

from armlab.tui.screens.base import LabScreen

_MOST = 24
S = TypeVar("S", bound=LabScreen)


class KeptScreens:
    def __init__(self, app: App[None]) -> None:
        self._app = app
        self._screens: dict[str, LabScreen] = {}  # the one least lately seen comes first

    def get(self, name: str, make: Callable[[], S]) -> S:
        screen = self._screens.pop(name, None)
        known = screen is not None
        if screen is None:
            screen = make()
            self._app.install_screen(screen, name)
        self._screens[name] = screen
        self._drop_oldest()
        if known and screen.is_mounted:
            screen.revisit()
        return cast(S, screen)

    def _drop_oldest(self) -> None:
        for name, screen in list(self._screens.items())[:-_MOST]:
            if screen not in self._app.screen_stack:
                del self._screens[name]
                self._app.uninstall_screen(name)
                screen.remove()
