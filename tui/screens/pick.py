"""Sets: pick or make a set, change it, and start a run of it."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from textual import work
from textual.css.query import QueryType
from textual.widget import Widget

from armlab.engine.core.errors import StoreError
from armlab.engine.core.loaded_set import RunOptions
from armlab.tui import picking
from armlab.tui.drawing.rows import row
from armlab.tui.keys import bind
from armlab.tui.screens.pick_panels import PickPanels
from armlab.tui.widgets.lists import RowList

if TYPE_CHECKING:
    from armlab.tui.screens.set_editing import SetEditing

_OF_AN_ARM = ("change_arm", "copy_arm", "remove_arm")


class PickScreen(PickPanels):
    BINDINGS = bind(
        *(f"pick.{name}" for name in ("start", "new", "trial", "review", "mine", "editor", "open", "reload")),
        *(f"pick.{name}" for name in ("add_arm", *_OF_AN_ARM)),
        "wall.mask",
    )

    @property
    def key_labels(self) -> dict[str, str]:
        """Each panel's own keys get the room. The others still work, and help lists them."""
        if self.focused is self.sets:
            hidden = ["add_arm", "mine"]
        elif self.focused is self.arms:
            hidden = ["new", "trial", "review", "tick_all", "mine", "open"]
        else:
            hidden = ["new", "trial", "add_arm", "open"]
        return {
            **{f"pick.{name}": "" for name in hidden},
            "move.select": "Preview" if self.focused is self.tasks else "",
            "wall.mask": "",
            "lab.back": "" if self.focused is self.sets else "Back",
        }

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action in _OF_AN_ARM:
            return self.focused is self.arms and bool(self.arms.items)
        return action not in ("start", "trial", "review", "mine", "editor", "add_arm") or bool(
            self.sets.items
        )

    def on_mount(self) -> None:
        self.banner.display = not self.lab.store_path.exists()
        new, replay = ((self.lab.key(action), "accent bold") for action in ("pick.new", "go.replay"))
        start = row(("New here? ", "bold"), new, " builds an experiment on your code, and ")
        self.banner.show(start + row(replay, " replays a recorded one."))
        self.every(1, self._show_live_runs)

    def _show_live_runs(self) -> None:
        if not self.lab.store_path.exists():
            return
        live = []
        with suppress(StoreError):  # whatever needs the store explains that
            live = [
                run for status in ("running", "paused") for run in self.lab.store.runs.newest(status=status)
            ]
        self.sets.live = {run.set_name: run for run in reversed(live)}
        self.sets.refresh()
        self.banner.display = bool(live)
        if live:
            run = self.sets.live.get(self.sets.current.name if self.sets.current else "", live[0])
            self.lab.current_run = run
            others = f", and {len(live) - 1} more" if len(live) > 1 else ""
            state = f" is {run.status}: {run.finished:,} of {run.planned:,} sessions{others}. "
            key = (self.lab.key("go.watch"), "accent bold")
            self.banner.show(row(("▶ ", "accent"), (run.set_name, "bold"), state, key, " watches it."))

    def focus_next(self, selector: str | type[QueryType] = "*") -> Widget | None:
        """Options is one panel, however many fields it has. The arrows move within it."""
        if not self.options.has_focus_within:
            return super().focus_next(selector)
        self.set_focus(self.arms)
        return self.focused

    def focus_previous(self, selector: str | type[QueryType] = "*") -> Widget | None:
        if self.options.has_focus_within:
            self.set_focus(self.sets)
        elif self.focused is self.arms:
            self.set_focus(self.options.stops()[0])
        else:
            super().focus_previous(selector)
        return self.focused

    def on_row_list_selected(self, selected: RowList.Selected) -> None:
        from armlab.tui.drawing.task import draw_task
        from armlab.tui.widgets.dialogs import PageDialog

        task = self.tasks.current
        if selected.source is self.tasks and task:
            self.app.push_screen(PageDialog("Task", lambda sheet: draw_task(sheet, task)))
        elif selected.source is self.arms:
            self.action_change_arm()
        else:
            self.set_focus(self.options.start)

    def on_input_submitted(self) -> None:
        self.set_focus(self.options.start)

    def on_button_pressed(self) -> None:
        self.action_start()

    def action_mask(self) -> None:
        self.options.mask.toggle()

    def action_back(self) -> None:
        self.sets.focus()

    @work(exclusive=True, group="dialogs")
    async def action_start(self) -> None:
        await self._start()

    @work(exclusive=True, group="dialogs")
    async def action_trial(self) -> None:
        await self._start(trial=True)

    async def _start(self, *, trial: bool = False, is_new: bool = False) -> None:
        from armlab.tui.screens.start_dialogs import start_run

        if listing := self.sets.current:
            await self.ready.wait()
            choices, typed = self.lab.choices, self.options.typed
            choices.save()
            with self.lab.explaining():  # read again, since its files may have been edited meanwhile
                loaded = (await asyncio.to_thread(picking.read_set, listing.path, typed)).loaded
                if run := await start_run(
                    self.lab, loaded, self.run_options(typed), trial=trial, is_new=is_new
                ):
                    picking.forget_one_run(choices, listing.path)
                    self.set_focus(self.sets)  # or an option would swallow the next visit's keys
                    self.lab.open_run(run, "watch")
                else:
                    self.action_reload()  # a trial may have given an estimate

    @work(exclusive=True, group="dialogs")
    async def action_new(self) -> None:
        from armlab.tui.screens.new_set import new_set

        is_whole = False
        with self.lab.explaining():
            is_whole = await new_set(self.lab)
        self.action_reload()
        if is_whole:
            await self._start(is_new=True)

    @work(exclusive=True, group="dialogs")
    async def action_open(self) -> None:
        from armlab.tui.screens.set_editing import open_set

        await open_set(self.lab)
        self.action_reload()

    @work(exclusive=True, group="dialogs")
    async def _edit(self, change: Callable[["SetEditing"], Awaitable[None]]) -> None:
        from armlab.tui.screens.set_editing import SetEditing

        if listing := self.sets.current:
            with self.lab.explaining():
                await change(SetEditing(self.lab, listing))
            self.action_reload()

    def _edit_arm(self, like: str = "", replaces: str = "") -> None:
        typed = self.options.typed
        options = RunOptions(
            model=typed.get("model"), base_url=typed.get("base_url"), agent=typed.get("agent")
        )
        self._edit(lambda editing: editing.arm(options, like=like, replaces=replaces))

    def action_add_arm(self) -> None:
        self._edit_arm()

    def action_copy_arm(self) -> None:
        if arm := self.arms.current:
            self._edit_arm(arm[0])

    def action_change_arm(self) -> None:
        if arm := self.arms.current:
            self._edit_arm(arm[0], arm[0])

    def action_remove_arm(self) -> None:
        if arm := self.arms.current:
            self._edit(lambda editing: editing.remove_arm(arm[0]))

    def action_review(self) -> None:
        self._edit(lambda editing: editing.review())

    def action_mine(self) -> None:
        self._edit(lambda editing: editing.mine())

    def action_editor(self) -> None:
        task = self.tasks.current if self.focused is self.tasks else None
        self._edit(lambda editing: editing.editor(task.line if task else None))
