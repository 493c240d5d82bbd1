"""Pick: a set, its arms and tasks, a model; and what such a run would do."""

import asyncio
from functools import partial

from textual import on, work
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.widgets import Button, Input

from armlab.engine.core.errors import ArmlabError, InputError
from armlab.engine.core.loaded_set import LoadedSet, RunOptions
from armlab.engine.core.spec import ArmSpec
from armlab.engine.core.task import Task
from armlab.engine.sets.loading import SetListing, list_sets, load_set
from armlab.engine.text.strings import one_line
from armlab.tui import picking
from armlab.tui.choices import SetChoices
from armlab.tui.drawing.plan import draw_plan, draw_set
from armlab.tui.drawing.problems import draw_problem
from armlab.tui.drawing.rows import TextRow, fit, row, spread
from armlab.tui.keys import bind
from armlab.tui.screens.base import LabScreen
from armlab.tui.widgets.document import Document
from armlab.tui.widgets.lines import StatusLine
from armlab.tui.widgets.lists import RowList, TickList
from armlab.tui.widgets.options import Options


class ArmList(TickList[tuple[str, ArmSpec]]):
    BINDINGS = bind("pick.baseline")

    def action_baseline(self) -> None:
        if arm := self.current:
            self.off.discard(arm[0])
            self.show([arm, *(each for each in self.items if each is not arm)], 0)
            self.post_message(self.Ticked())


class PickScreen(LabScreen):
    BINDINGS = bind("pick.start", "pick.open", "pick.reload", "wall.mask")
    AUTO_FOCUS = "#sets"
    view = "sets"
    of_run = False

    def __init__(self) -> None:
        super().__init__()
        self.sets = RowList(self._set_row, id="sets")
        self.arms = ArmList(lambda arm: arm[0], self._arm_row, id="arms")
        self.tasks = TickList[Task](lambda task: task.id, self._task_row, id="tasks")
        self.preview = Document(id="preview")
        self.description = Document(id="description")
        self.description.can_focus = False
        self.plan = Document(id="plan")
        self.options = Options(self.lab.choices, self.lab.settings.model or "local")
        self.loaded: LoadedSet | None = None
        self._ready = asyncio.Event()  # the set under the cursor has been read, well or not

    @property
    def key_labels(self) -> dict[str, str]:
        if self.focused is self.sets:
            back = "No reuse" if self.lab.reusing else ""
            return {"move.select": "Choose", "wall.mask": "", "lab.back": back}
        select = "Preview" if self.focused is self.tasks else ""
        return {"move.select": select, "wall.mask": "", "lab.back": "Back"}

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
        if not self.lab.store_path.exists():
            yield StatusLine(id="welcome")

    def on_mount(self) -> None:
        for panel, name in ((self.sets, "Sets"), (self.preview, "Task"), (self.plan, "Before you start")):
            panel.name_panel(name)
        self.sets.empty = f"No sets. Press {self.lab.key('pick.open')} to open one."
        for line in self.query("#welcome").results(StatusLine):
            replay, grade = ((self.lab.key(action), "accent bold") for action in ("go.replay", "go.grade"))
            start = row(("New here? ", "bold"), replay, " replays a recorded run and ")
            line.show(start + row(grade, " grades it, with nothing to download."))
        self.options.show_those_that_apply(has_setup=False)
        self.action_reload()

    def revisit(self) -> None:
        if self.lab.reusing:  # Runs has just chosen the set and the model
            choices = self.lab.choices
            with self.prevent(Input.Changed):
                self.options.model.value, self.options.base_url.value = choices.model, choices.base_url
            self.action_reload()
            self.set_focus(self.sets)

    def _set_row(self, listing: SetListing, width: int) -> TextRow:
        tag = ("! broken", "bad") if listing.error else (listing.kind, "faint")
        return spread(row(listing.name), row(tag), width)

    def _arm_row(self, arm: tuple[str, ArmSpec], width: int) -> TextRow:
        name, spec = arm
        first = self.arms.ticked[:1] == (name,) and name != "baseline"
        names = min(max(len(each) for each, _ in self.arms.items) + 1, width // 2)
        about = spec.description or spec.pipeline or spec.agent or " ".join(spec.tools or ())
        tag = " (baseline)" if first else ""
        return fit(row((name, "bold")), names) + row((tag, "accent"), (f" {about}", "muted"))

    def _task_row(self, task: Task, width: int) -> TextRow:
        return row((f"{task.id} ", "primary"), one_line(task.prompt, max(width, 8)))

    def action_reload(self) -> None:
        choices = self.lab.choices
        found = picking.with_opened(list_sets(), choices.opened)
        paths = [str(each.path) for each in found]
        pilot = next((at for at, each in enumerate(found) if each.name == "pilot"), 0)
        self.sets.show(found, paths.index(choices.last_set) if choices.last_set in paths else pilot)
        self._choose()

    def _choose(self) -> None:
        self.loaded = None
        self._ready.clear()
        if listing := self.sets.current:
            self.lab.choices.last_set = str(listing.path)
            about = (f"  {listing.description or listing.path}", "muted")
            self.query_one("#about", StatusLine).show(row((listing.name, "bold"), about))
            self.call_after_refresh(self._load, listing)

    @work(exclusive=True, group="plan")
    async def _load(self, listing: SetListing) -> None:
        try:
            loaded = await asyncio.to_thread(load_set, str(listing.path))
        except ArmlabError as error:
            loaded = None
            self.plan.show(partial(draw_problem, error=error))
        if listing is not self.sets.current:
            return
        self.loaded = loaded
        last = self.lab.choices.sets.get(str(listing.path), SetChoices())
        arms = list(loaded.spec.arms.items()) if loaded else []
        self.arms.show(sorted(arms, key=lambda arm: arm[0] != last.baseline), 0)
        self.arms.styles.height = max(len(arms), 1) + 2
        self.tasks.empty = "Its tasks are planted afresh for each run." if loaded else ""
        self.tasks.show(loaded.tasks if loaded else (), 0)
        self.arms.off, self.tasks.off = set(last.arms_off), set(last.tasks_off)
        with self.prevent(Input.Changed):
            for name in ("repetitions", "parallel"):
                field = getattr(self.options, name)
                field.value = getattr(last, name)
                field.placeholder = str(getattr(loaded.spec, name)) if loaded else ""
            self.options.mcp.value, self.options.setup.value = last.mcp, last.setup
        self.description.name_panel(listing.name)
        self.description.show(lambda sheet: draw_set(sheet, listing, loaded))
        self._preview()
        self._ready.set()
        self._changed()

    def _preview(self) -> None:
        from armlab.tui.drawing.task import draw_task

        task = self.tasks.current
        self.preview.show(lambda sheet: draw_task(sheet, task) if task else None)

    def _options(self) -> RunOptions:
        options, arms, tasks = self.options, self.arms.ticked, self.tasks.ticked
        for name, ticked, panel in (("arm", arms, self.arms), ("task", tasks, self.tasks)):
            if not ticked and panel.items:
                raise InputError(f"No {name} is ticked.", f"Tick one with {self.lab.key('pick.tick')}.")
        mcp = options.mcp.value.strip()
        return RunOptions(
            arms=arms if self.loaded and arms != tuple(self.loaded.spec.arms) else (),
            tasks=tasks if len(tasks) < len(self.tasks.items) else (),
            model=options.model.value.strip() or None,
            base_url=options.base_url.value.strip() or None,
            repetitions=options.number(options.repetitions, int, "Reps"),
            parallel=options.number(options.parallel, int, "Parallel"),
            max_cost=options.number(options.max_cost, float, "Max $"),
            reuse=self.lab.reusing.get(self.lab.choices.last_set),
            mcp=mcp or None,
            setup=(mcp and options.setup.value.strip()) or None,
            fresh_setup=options.fresh_setup.display and options.fresh_setup.value,
        )

    @on(Input.Changed)
    @on(TickList.Ticked)
    def _changed(self) -> None:
        for name, panel in (("Arms", self.arms), ("Tasks", self.tasks)):
            panel.name_panel(name, f"{len(panel.ticked):,} of {len(panel.items):,}" if panel.items else "")
        choices, options = self.lab.choices, self.options
        choices.model, choices.base_url = options.model.value, options.base_url.value
        choices.max_cost = options.max_cost.value
        options.show_those_that_apply(any(arm.setup for _, arm in self.arms.items))
        if self.loaded:
            first = self.arms.items[0][0] if self.arms.items else ""
            choices.sets[choices.last_set] = SetChoices(
                sorted(self.arms.off),
                sorted(self.tasks.off),
                "" if first == next(iter(self.loaded.spec.arms), "") else first,
                options.repetitions.value,
                options.parallel.value,
                options.mcp.value,
                options.setup.value,
            )
            self._draft(self.loaded)

    @work(exclusive=True, group="draft")
    async def _draft(self, loaded: LoadedSet) -> None:
        try:
            draft = await asyncio.to_thread(picking.preview, loaded, self._options())
            reuse = await asyncio.to_thread(picking.reuse_lines, self.lab.store_path, draft)
            draw = partial(draw_plan, draft=draft, reuse=reuse)
        except ArmlabError as error:
            draw = partial(draw_problem, error=error)
        if loaded is self.loaded:
            self.plan.show(draw)

    def on_unmount(self) -> None:
        self.lab.choices.save()

    def on_row_list_moved(self, moved: RowList.Moved) -> None:
        if moved.source is self.sets:
            self._choose()
        elif moved.source is self.tasks:
            self._preview()

    def on_row_list_selected(self, selected: RowList.Selected) -> None:
        from armlab.tui.drawing.task import draw_task
        from armlab.tui.widgets.dialogs import PageDialog

        task = self.tasks.current
        if selected.source is self.tasks and task:
            self.app.push_screen(PageDialog("Task", lambda sheet: draw_task(sheet, task)))
        elif selected.source is self.arms:
            self.arms.action_tick()
        else:
            self.query_one(Button).focus()

    def on_input_submitted(self) -> None:
        self.query_one(Button).focus()

    def on_checkbox_changed(self) -> None:
        self.lab.choices.masked = self.options.mask.value

    def action_mask(self) -> None:
        self.options.mask.toggle()

    def action_back(self) -> None:
        if self.sets.has_focus and self.lab.reusing:
            self.lab.reusing.clear()
            self._changed()
            self.refresh_bindings()
        self.sets.focus()

    def on_button_pressed(self) -> None:
        self.action_start()

    @work(exclusive=True, group="start")
    async def action_start(self) -> None:
        from armlab.tui.screens.start_dialogs import start_run

        if listing := self.sets.current:
            await self._ready.wait()
            self.lab.choices.save()
            with self.lab.explaining():  # read again, since its files may have been edited meanwhile
                loaded = await asyncio.to_thread(load_set, str(listing.path))
                await start_run(self.lab, loaded, self._options())

    @work(exclusive=True, group="open")
    async def action_open(self) -> None:
        from armlab.tui.widgets.dialogs import Field, Form, Paths

        text = (
            "A folder with a set.toml, or a task file to run on the working directory. → completes the path."
        )
        typed = await self.app.push_screen_wait(Form("Open a set", text, Field("Path", suggester=Paths())))
        if typed and typed[0]:
            with self.lab.explaining():
                path = str(picking.locate(typed[0]))
                choices = self.lab.choices
                choices.opened = list(dict.fromkeys([path, *choices.opened]))[:12]
                choices.last_set = path
                self.action_reload()
