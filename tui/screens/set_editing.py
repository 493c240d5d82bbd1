"""The picker's keys that change a set: its arms, its tasks and its files."""

import asyncio
from functools import partial
from pathlib import Path

from armlab.engine.core.errors import ArmlabError
from armlab.engine.core.loaded_set import LoadedSet, RunOptions
from armlab.engine.kinds.registry import kind_named
from armlab.engine.mining.review import file_to_review
from armlab.engine.planning.arm_editing import remove_arm
from armlab.engine.planning.trust import grant_trust, is_trusted, kind_powers
from armlab.engine.sets.finding import SET_FILE, SetListing
from armlab.engine.sets.loading import load_set
from armlab.engine.sets.new_sets import copy_set, free_folder, write_plain_set
from armlab.engine.system.secrets import redact
from armlab.tui import picking
from armlab.tui.context import LabContext
from armlab.tui.editor import edit_file
from armlab.tui.screens.arm_dialogs import edit_arm
from armlab.tui.screens.review import ReviewScreen
from armlab.tui.screens.start_dialogs import agrees_to_trust
from armlab.tui.screens.task_dialogs import draw_mined, mine_tasks
from armlab.tui.widgets.dialogs import Option, ask, confirm
from armlab.tui.widgets.fields import Field, Paths
from armlab.tui.widgets.forms import CheckedForm, Problems, Typed, blaming


async def open_set(lab: LabContext) -> None:
    def submit(typed: Typed) -> Problems:
        problems: dict[str, ArmlabError] = {}
        with blaming(problems, "path"):
            lab.choices.pick(picking.locate(typed["path"]))
        return problems

    text = "A folder with a set.toml, or a task file to run on the working directory. → completes the path."
    await lab.push_screen_wait(
        CheckedForm("Open a set", text, {"path": Field("Path", suggester=Paths())}, submit)
    )


class SetEditing:
    """Each method may raise ArmlabError, and may leave another set picked: the user's copy of this one."""

    def __init__(self, lab: LabContext, listing: SetListing) -> None:
        self._lab = lab
        self._listing = listing

    async def _own(self, *, needs_set_file: bool = True) -> Path | None:
        """The set file, or the bare task file, that may be changed."""
        path = self._listing.path
        is_bare = path.is_file() and path.suffix.lower() != ".toml"
        if not self._listing.bundled and not (is_bare and needs_set_file):
            return path if path.is_file() else path / SET_FILE

        def submit(typed: Typed) -> Problems:
            problems: dict[str, ArmlabError] = {}
            with blaming(problems, "name"):
                folder = free_folder(typed["name"])
                if is_bare:
                    write_plain_set(folder, Path.cwd(), path)
                else:
                    copy_set(path, folder)
                self._lab.choices.pick(folder)
            return problems

        text = "A task file has no arms of its own." if is_bare else "This set is bundled with armlab."
        fields = {"name": Field("Name", f"my-{path.stem}")}
        form = CheckedForm("Make it a set of your own", f"{text} Yours is saved under sets/.", fields, submit)
        return Path(self._lab.choices.last_set) / SET_FILE if await self._lab.push_screen_wait(form) else None

    async def arm(self, options: RunOptions, *, like: str = "", replaces: str = "") -> None:
        if file := await self._own():
            await edit_arm(self._lab, file, options, like=like, replaces=replaces)

    async def remove_arm(self, name: str) -> None:
        options = Option("n", "Keep it"), Option("y", "Remove it")
        text = f"The arm '{name}' is taken out of the set's file. Its earlier runs stay."
        if (file := await self._own()) and await confirm("Remove the arm?", text, *options):
            remove_arm(file, name)

    async def editor(self, task_line: int | None) -> None:
        """The task file at that line, or else the set's own file."""
        if file := await self._own(needs_set_file=False):
            tasks = None if task_line is None else (await _load(file)).task_file
            edit_file(self._lab, tasks or file, task_line or 0)

    async def review(self) -> None:
        file_to_review(await _load(self._listing.path))
        if file := await self._own(needs_set_file=False):
            await self._lab.push_screen_wait(ReviewScreen(file_to_review(await _load(file))))

    async def mine(self) -> None:
        if file := await self._own():
            loaded = await _load(file)
            kind = loaded.spec.kind
            runs_its_tests = kind_named(kind).edits
            if runs_its_tests and not await _trusts_its_tests(loaded):
                return
            mined = await mine_tasks(
                self._lab, "Mine more tasks", file.parent, None, kind, trust=runs_its_tests
            )
            if mined:
                options = Option("v", "Review them"), Option("n", "Go back")
                if await ask("Mine more tasks", partial(draw_mined, mined=mined), *options) == "v":
                    await self._lab.push_screen_wait(ReviewScreen(file_to_review(await _load(file))))


async def _trusts_its_tests(loaded: LoadedSet) -> bool:
    commands = await asyncio.to_thread(kind_powers, loaded.spec)
    if is_trusted(loaded, commands):
        return True
    if not await agrees_to_trust(loaded, map(redact, commands)):
        return False
    grant_trust(loaded, commands)
    return True


async def _load(path: Path) -> LoadedSet:
    return await asyncio.to_thread(load_set, str(path))
