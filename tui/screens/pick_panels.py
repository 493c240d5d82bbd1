"""The panels of Sets, and how they follow the set under the cursor."""

import asyncio
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

from textual import on, work
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical

from armlab.engine.core.errors import ArmlabError, InputError
from armlab.engine.core.loaded_set import LoadedSet, RunOptions
from armlab.engine.sets.finding import SetListing, list_sets
from armlab.tui import picking
from armlab.tui.drawing.plan import draw_plan, draw_set
from armlab.tui.drawing.problems import draw_problem
from armlab.tui.drawing.rows import row
from armlab.tui.run_options import READ_WITH_THE_SET
from armlab.tui.screens.base import LabScreen
from armlab.tui.widgets.document import Document
from armlab.tui.widgets.fields import FieldRow
from armlab.tui.widgets.lines import StatusLine
from armlab.tui.widgets.lists import RowList, TickList
from armlab.tui.widgets.options import Options
from armlab.tui.widgets.set_lists import ArmList, SetList, TaskList

if TYPE_CHECKING:
    from armlab.engine.planning.draft import Draft

_SETTLING = 0.3  # seconds without a change, before the plan's slow parts are worked out


class PickPanels(LabScreen):
    AUTO_FOCUS = "#sets"
    view = "sets"
    of_run = False

    def __init__(self) -> None:
        super().__init__()
        self.sets, self.arms, self.tasks = SetList(), ArmList(), TaskList()
        self.preview = Document(id="preview")
        self.description = Document(id="description")
        self.description.can_focus = False
        self.plan = Document(id="plan")
        self.options = Options(self.lab.choices.masked)
        self.banner = StatusLine(id="welcome")
        self.picked: picking.Picked | None = None
        self.ready = asyncio.Event()  # the set under the cursor has been read, well or not
        self._shown: SetListing | None = None  # whose arms, tasks and options are in the panels
        self._filled_for: LoadedSet | None = None  # the same, if it could be read

    @property
    def loaded(self) -> LoadedSet | None:
        return self.picked.loaded if self.picked else None

    def compose_body(self) -> ComposeResult:
        yield StatusLine(id="about")
        with Horizontal(id="pick"):
            with Vertical(id="left"):
                yield self.sets
                yield self.description
                yield self.options
            with Vertical(id="right"):
                yield self.arms
                with Horizontal(id="task-row"):
                    yield self.tasks
                    yield self.preview
                yield self.plan
        yield self.banner

    def on_mount(self) -> None:
        for panel, name in ((self.sets, "Sets"), (self.preview, "Task"), (self.plan, "Before you start")):
            panel.name_panel(name)
        new, other = self.lab.key("pick.new"), self.lab.key("pick.open")
        self.sets.empty = f"No sets. Press {new} to make one, or {other} to open one."
        self.action_reload()

    def revisit(self) -> None:
        self.options.mask.value = self.lab.choices.masked
        self.action_reload()

    def action_reload(self) -> None:
        choices = self.lab.choices
        found = picking.with_opened(list_sets(), choices.opened)
        paths = [str(each.path) for each in found]
        pilot = next((at for at, each in enumerate(found) if each.name == "pilot"), 0)
        self.sets.show(found, paths.index(choices.last_set) if choices.last_set in paths else pilot)
        self._choose()

    def _choose(self) -> None:
        self.picked = None
        self.ready.clear()
        if listing := self.sets.current:
            self.lab.choices.last_set = str(listing.path)
            about = (f"  {listing.description or listing.path}", "muted")
            self.query_one("#about", StatusLine).show(row((listing.name, "bold"), about))
            self.call_after_refresh(self._load, listing)

    @work(exclusive=True, group="plan")
    async def _load(self, listing: SetListing) -> None:
        last = self.lab.choices.of_set(listing.path)
        read, problems = partial(picking.read_set, listing.path), {}
        try:
            picked = await asyncio.to_thread(read, last.options)
        except ArmlabError as error:
            picked = None
            self.plan.show(partial(draw_problem, error=error))
            paths = {name: text for name, text in last.options.items() if name in READ_WITH_THE_SET}
            problems[await asyncio.to_thread(picking.option_at_fault, error, paths, read)] = error
        if listing is not self.sets.current:
            return
        cursor = None if self._shown and self._shown.path == listing.path else 0
        self.picked, self._shown = picked, listing
        loaded, arms = self.loaded, list(picked.arms.items()) if picked else []
        self.arms.show(sorted(arms, key=lambda arm: arm[0] != last.baseline), cursor)
        self.arms.styles.height = max(len(arms), 1) + 2
        self.tasks.empty = "Its tasks are planted afresh for each run." if loaded else ""
        self.tasks.show(loaded.tasks if loaded else (), cursor)
        self.arms.off, self.tasks.off = set(last.arms_off), set(last.tasks_off)
        defaults = picking.option_defaults(loaded, self.lab.settings.model or "local")
        self.options.fill(picking.recall(self.lab.choices, listing.path, loaded), defaults)
        self.options.show_problems(problems)
        self._filled_for = loaded
        self.description.name_panel(listing.name)
        self.description.show(lambda sheet: draw_set(sheet, listing, loaded))
        self._preview()
        self.ready.set()
        self._changed()
        self.refresh_bindings()

    def _preview(self) -> None:
        from armlab.tui.drawing.task import draw_task

        task = self.tasks.current
        self.preview.show(lambda sheet: draw_task(sheet, task) if task else None)

    def run_options(self, typed: Mapping[str, str]) -> RunOptions:
        arms, tasks = self.arms.ticked, self.tasks.ticked
        for name, ticked, panel in (("arm", arms, self.arms), ("task", tasks, self.tasks)):
            if not ticked and panel.items:
                raise InputError(f"No {name} is ticked.", f"Tick one with {self.lab.key('pick.tick')}.")
        every_arm = tuple(self.picked.arms) if self.picked else arms
        return picking.run_options(
            typed, arms if arms != every_arm else (), tasks if len(tasks) < len(self.tasks.items) else ()
        )

    def on_field_row_changed(self, changed: FieldRow.Changed) -> None:
        if self._shown and self._shown is self.sets.current:
            picking.remember(self.lab.choices, self._shown.path, self._filled_for, self.options.typed)
            if any(changed.row is self.options.rows[name] for name in READ_WITH_THE_SET):
                self._choose()
            else:
                self._changed()

    @on(TickList.Ticked)
    def _changed(self) -> None:
        for name, panel in (("Arms", self.arms), ("Tasks", self.tasks)):
            panel.name_panel(name, f"{len(panel.ticked):,} of {len(panel.items):,}" if panel.items else "")
        if self.picked and self._shown:
            first = self.arms.items[0][0] if self.arms.items else ""
            last = self.lab.choices.of_set(self._shown.path)
            last.arms_off, last.tasks_off = sorted(self.arms.off), sorted(self.tasks.off)
            last.baseline = "" if first == next(iter(self.picked.arms), "") else first
            self._draft(self.picked.loaded)

    @work(exclusive=True, group="draft")
    async def _draft(self, loaded: LoadedSet) -> None:
        def attempt(typed: Mapping[str, str]) -> "Draft":
            return picking.preview(loaded, self.run_options(typed))

        typed, problems = self.options.typed, {}
        try:
            draft = await asyncio.to_thread(attempt, typed)
        except ArmlabError as error:
            draft, draw = None, partial(draw_problem, error=error)
            problems[await asyncio.to_thread(picking.option_at_fault, error, typed, attempt)] = error
        if loaded is self.loaded:
            self.plan.show(partial(draw_plan, draft=draft) if draft else draw)
            self.options.show_problems(problems)
            if draft:
                await asyncio.sleep(_SETTLING)
                await self._forecast(loaded, draft)

    async def _forecast(self, loaded: LoadedSet, draft: "Draft") -> None:
        problems = {}
        try:
            ahead, prices = await asyncio.to_thread(picking.look_ahead, self.lab.store_path, draft)
            draw = partial(draw_plan, draft=draft, ahead=ahead, prices=prices)
        except ArmlabError as error:
            draw = partial(draw_problem, error=error)
            problems = {"reuse": error} if draft.options.reuse else {}
        if loaded is self.loaded:
            self.plan.show(draw)
            self.options.show_problems(problems)

    def on_checkbox_changed(self) -> None:
        self.lab.choices.masked = self.options.mask.value

    def on_unmount(self) -> None:
        self.lab.choices.save()

    def on_row_list_moved(self, moved: RowList.Moved) -> None:
        if moved.source is self.sets:
            self._choose()
        elif moved.source is self.tasks:
            self._preview()
