"""From nothing to a set: the repository, the tasks, and what to test."""

import asyncio
import re
from functools import partial
from pathlib import Path
from typing import NamedTuple

from armlab.engine.core.errors import ArmlabError, InputError
from armlab.engine.core.loaded_set import RunOptions
from armlab.engine.core.spec import FILE_TOOLS
from armlab.engine.mining.review import file_to_review
from armlab.engine.planning.arm_editing import EVERY_ARM, NAME, ArmEdit
from armlab.engine.planning.arm_fields import existing_path
from armlab.engine.sets.finding import SET_FILE, list_sets
from armlab.engine.sets.loading import load_set
from armlab.engine.sets.new_sets import free_folder, write_plain_set
from armlab.engine.tools.registry import SYMBOL_TOOLS
from armlab.tui.context import LabContext
from armlab.tui.screens.arm_dialogs import FIELDS, free_name
from armlab.tui.screens.review import ReviewScreen
from armlab.tui.screens.task_dialogs import draw_mined, mine_tasks, type_tasks
from armlab.tui.widgets.dialogs import Option, ask, problem
from armlab.tui.widgets.fields import Field, Paths
from armlab.tui.widgets.forms import CheckedForm, Problems, Typed, blaming

_STEPS = ("Repository", "Tasks", "What to test")
_SOURCES = (
    Option("m", "Mine them", "from the history; code grades them"),
    Option("o", "Open a file", "Markdown, CSV, JSON, YAML or a workbook"),
    Option("t", "Type them", "each with its answer"),
)


class Subject(NamedTuple):
    option: Option
    arm: str
    fields: tuple[str, ...]  # the first is what is tested
    about: str = ""


_SUBJECTS = (
    Subject(
        Option("m", "An MCP server", "a command, a URL or a .mcp.json"),
        "mcp",
        ("mcp", "setup"),
        "With the server",
    ),
    Subject(Option("a", "An AGENTS.md", "or a CLAUDE.md"), "guide", ("guide",), "With the guide"),
    Subject(Option("s", "A skill", "for Claude Code, Codex or Pi"), "skill", ("skill",), "With the skill"),
    Subject(
        Option("p", "A prompt", "added to the system prompt"), "prompt", ("append_system",), "With the prompt"
    ),
    Subject(Option("o", "A model", "against another"), "model", ("model", "base_url"), "On another model"),
    Subject(Option("g", "An agent", "against another"), "agent", ("agent",), "By another agent"),
    Subject(Option("t", "Tools", "armlab's own symbol search"), "symbols", ("tools",), "With more tools"),
)


def _heading(step: int) -> str:
    return f"New experiment · {step} of {len(_STEPS)} · {_STEPS[step - 1]}"


def _likely_repository() -> str:
    """This folder, unless it is no repository and holds just one."""
    inside = [each.parent.name for each in Path().glob("*/.git")]
    return inside[0] if len(inside) == 1 and not Path(".git").exists() else "."


def _place(typed: Typed) -> tuple[Path, Path]:
    """The repository, and the set's folder."""
    repo = existing_path(typed["repo"] or ".", folder=True)
    usual = re.sub(r"[^\w.+=-]+", "-", repo.name).lstrip(".+=-")[:60] or "mine"
    taken = {each.name for each in list_sets()} | {each.name for each in Path("sets").glob("*")}
    return repo, free_folder(typed["name"] or free_name(usual, taken))


def _check_place(typed: Typed) -> Problems:
    problems: dict[str, ArmlabError] = {}
    with blaming(problems, "repo"):
        existing_path(typed["repo"] or ".", folder=True)
    with blaming(problems, "name"):
        _place({**typed, "repo": "."})
    return problems


async def _open_tasks(lab: LabContext, repo: Path, folder: Path) -> None:
    def submit(typed: Typed) -> Problems:
        problems: dict[str, ArmlabError] = {}
        with blaming(problems, "file"):
            write_plain_set(folder, repo, existing_path(typed["file"] or "."))
        return problems

    text = "The file stays where it is, and the set names it. → completes the path."
    fields = {"file": Field("Task file", suggester=Paths())}
    await lab.push_screen_wait(CheckedForm(_heading(2), text, fields, submit, "back"))


async def _mine(lab: LabContext, repo: Path, folder: Path) -> None:
    mined = await mine_tasks(lab, _heading(2), folder, repo)
    if mined is None:
        return
    options = Option("y", "Go on"), Option("v", "Review them first", "keep, drop or edit each")
    if await ask(_heading(2), partial(draw_mined, mined=mined), *options) == "v":
        file = file_to_review(await asyncio.to_thread(load_set, str(folder)))
        await lab.push_screen_wait(ReviewScreen(file, leaving="Go on"))


async def _get_tasks(lab: LabContext, repo: Path, folder: Path) -> bool:
    """Whether the set was written. False goes back a step."""
    while not (folder / SET_FILE).exists():
        source = await ask(_heading(2), f"Where do the tasks about {repo.name} come from?", *_SOURCES)
        try:
            if source is None:
                return False
            if source == "m":
                await _mine(lab, repo, folder)
            elif source == "o":
                await _open_tasks(lab, repo, folder)
            elif await type_tasks(lab, _heading(2), folder / "tasks.md"):
                write_plain_set(folder, repo, folder / "tasks.md")
        except ArmlabError as error:
            await lab.push_screen_wait(problem(error))
    return True


def _subject_form(lab: LabContext, file: Path, subject: Subject) -> CheckedForm:
    edit = ArmEdit(file, RunOptions(), like="baseline", alone=True)
    tested = subject.fields[0]
    fields = {name: FIELDS[name] for name in subject.fields}
    if tested == "tools":
        fields[tested] = fields[tested]._replace(value=" ".join((*FILE_TOOLS, *SYMBOL_TOOLS)))
    last = {"model": lab.choices.model, "base_url": lab.choices.base_url, "agent": ""}
    for key, value in last.items():
        label = f"Base {FIELDS[key].label}" if key in fields else FIELDS[key].label
        fields[EVERY_ARM + key] = FIELDS[key]._replace(label=label, value=value)

    def submit(typed: Typed) -> Problems:
        if not typed[tested]:
            return {tested: InputError("Name what to test.")}
        return edit.save({**typed, NAME: subject.arm, "description": subject.about})

    text = "The baseline runs without it, and is otherwise the same."
    if EVERY_ARM + tested in fields:
        text = f"The baseline runs on the base {FIELDS[tested].label.lower()}, and is otherwise the same."
    return CheckedForm(_heading(3), text, fields, submit, "back")


async def _choose_subject(lab: LabContext, file: Path) -> bool:
    subjects = {each.option.key: each for each in _SUBJECTS}
    text = "What do you want to test? You can add further arms later."
    while key := await ask(_heading(3), text, *(each.option for each in _SUBJECTS)):
        if await lab.push_screen_wait(_subject_form(lab, file, subjects[key])):
            return True
    return False


async def new_set(lab: LabContext) -> bool:
    """Whether every step was done. A set is saved as soon as it has tasks. Raises ArmlabError."""
    typed: Typed | None = {"repo": _likely_repository(), "name": ""}
    while typed:
        fields = {
            "repo": Field("Repository", typed["repo"], "this folder", Paths()),
            "name": Field("Name", typed["name"], "as the repository"),
        }
        text = "Which code are the tasks about? The experiment is saved under sets/, by its name."
        typed = await lab.push_screen_wait(CheckedForm(_heading(1), text, fields, _check_place))
        if typed:
            repo, folder = _place(typed)
            if await _get_tasks(lab, repo, folder):
                lab.choices.sets.pop(str(folder), None)  # of an earlier set by this name
                lab.choices.pick(folder)
                return await _choose_subject(lab, folder / SET_FILE)
    return False
