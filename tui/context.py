"""What a screen may ask of the lab: the store, the settings, telling the user, and going elsewhere."""

import contextlib
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from textual.app import App

from armlab.engine.core.errors import ArmlabError, InputError, StoreError
from armlab.engine.store.records import Run, SessionRecord
from armlab.engine.store.store import Store
from armlab.engine.text.strings import printable
from armlab.engine.userfiles.settings import load_settings
from armlab.tui import keys
from armlab.tui.choices import load_choices

if TYPE_CHECKING:
    from armlab.tui.rulings import Rulings
    from armlab.tui.summaries import Summaries

Records = Sequence[SessionRecord]


class LabContext(App[None]):
    """It knows no screen. `Lab` does, and supplies `action_go` and `open_sessions`."""

    def __init__(self, store_path: Path, run: str | None) -> None:
        super().__init__()
        self.store_path = store_path
        self.settings = load_settings()
        self.choices = load_choices()
        self.current_run: Run | None = self.store.runs.get(run) if run else None
        self.started: set[str] = set()  # runs that this lab started, and so asks about on quitting
        self._keys, self._complaints = keys.read_keymap(self.settings.keys)

    @cached_property
    def store(self) -> Store:
        return Store(self.store_path)

    @cached_property
    def rulings(self) -> "Rulings":
        from armlab.tui.rulings import Rulings

        return Rulings(self.store, self.tell, self.key("rule.undo"))

    @cached_property
    def summaries(self) -> "Summaries":
        from armlab.tui.summaries import Summaries

        return Summaries(self.store)

    def key(self, action: str) -> str:
        """The key to name in a hint, after any remapping."""
        return keys.key_name(self._keys.get(action, keys.ACTIONS[action].keys).split(",")[0])

    def tell(self, text: str, *, warning: bool = False) -> None:
        if warning:
            self.notify(printable(text), severity="warning", timeout=10, markup=False)
        else:
            self.clear_notifications()
            self.notify(printable(text), timeout=3, markup=False)

    def fail(self, error: ArmlabError) -> None:
        from armlab.tui.widgets.dialogs import problem

        self.push_screen(problem(error))

    @contextlib.contextmanager
    def explaining(self) -> Iterator[None]:
        try:
            yield
        except ArmlabError as error:
            self.fail(error)

    def action_go(self, view: str) -> None:
        raise NotImplementedError

    def open_sessions(
        self,
        records: Records,
        among: Records = (),
        *,
        replay: bool = False,
        instead: bool = False,
        focus: SessionRecord | None = None,
    ) -> None:
        raise NotImplementedError

    def open_run(self, run: str, view: str) -> None:
        self.current_run = self.store.runs.get(run)
        self.action_go(view)

    def left_deleted_run(self) -> bool:
        """Another command may delete the run on screen. If so, go to the runs."""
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
