"""Getting tasks: mining them, and typing or changing one."""

import asyncio
from collections.abc import Callable
from functools import partial
from pathlib import Path

from armlab.engine.core.errors import ArmlabError, InputError
from armlab.engine.core.task import Task
from armlab.engine.mining import review
from armlab.engine.mining.candidates import Mined
from armlab.engine.mining.mine import DEFAULT_TASKS, Mining, last_test_command, mined_kinds
from armlab.engine.text.strings import plural
from armlab.tui.context import LabContext
from armlab.tui.drawing.problems import in_lab_words
from armlab.tui.drawing.rows import unwrapped
from armlab.tui.drawing.sheet import Sheet
from armlab.tui.run_options import whole_number
from armlab.tui.widgets.dialogs import Busy
from armlab.tui.widgets.fields import Field
from armlab.tui.widgets.forms import CheckedForm, Problems, Typed, blaming

_MINING = (
    "Tasks come from the repository's history, tests and type checker, and code grades them. "
    "Mining needs no model, and never changes the repository."
)


async def mine_tasks(
    lab: LabContext, heading: str, folder: Path, repo: Path | None, kind: str = "", *, trust: bool = False
) -> Mined | None:
    """What was mined, also if the user stopped it part of the way. Raises ArmlabError.

    With `trust`, the set's own commands test the tasks.
    """
    kinds = mined_kinds()
    fields = {"tasks": Field("At most", hint=f"{DEFAULT_TASKS} tasks")}
    if not trust:
        last = last_test_command(folder) if kind else ""
        fields["tests"] = Field("Tests", last, "a command that runs pytest, for more and harder tasks")
    if not kind and len(kinds) > 1:
        fields["kind"] = Field("Kind", hint=f"{kinds[0]}, or else {' or '.join(kinds[1:])}")

    def mining(typed: Typed) -> Mining:
        tasks = whole_number(typed["tasks"]) if typed.get("tasks") else DEFAULT_TASKS
        chosen = typed.get("kind") or kind or kinds[0]
        return Mining(
            folder, repo, kind=chosen, tasks=tasks, test_command=typed.get("tests", ""), trust=trust
        )

    def check(typed: Typed) -> Problems:
        problems: dict[str, ArmlabError] = {}
        mining({})  # A fault of the set or the repository is no field's.
        for name, text in typed.items():
            with blaming(problems, name):
                mining({name: text})
        return problems

    typed = await lab.push_screen_wait(CheckedForm(heading, _MINING, fields, check, "back"))
    if typed is None:
        return None
    started = await asyncio.to_thread(mining, typed)
    finished = await lab.push_screen_wait(Busy("Mining", started.run))
    if isinstance(finished, ArmlabError):
        raise InputError(in_lab_words(finished.cause), finished.fix)
    return started.mined if started.mined.total else None


def draw_mined(sheet: Sheet, mined: Mined) -> None:
    added = plural(sum(mined.added.values()), "new task")
    sheet.line((f"Mined {added}.", "bold"), f" The set has {mined.total:,}.")
    for family, number in mined.added.items():
        sheet.line(f"{number:,}", bullet=(f"{family:9}", "muted"))
    for family, reason in mined.skipped.items():
        sheet.line((f"skipped. {in_lab_words(reason)}", "muted"), bullet=(f"{family:9}", "muted"))
    for line in mined.left_out_lines():
        sheet.text(line, "muted")
    for note in mined.notes:
        sheet.bullet(in_lab_words(note), "warn")


def task_form(
    heading: str, text: str, task: Task | None, save: Callable[..., object], closing: str = "cancel"
) -> CheckedForm:
    """`save` is given `prompt`, `names` and `answer`, each only if it was changed."""
    shown = {"prompt": "", "answer": "", "names": ""}
    if task:
        names = "" if task.names is None else "\n".join(task.names) or "none"
        shown = {"prompt": unwrapped(task.prompt), "answer": task.answer or "", "names": names}
    fields = {
        "prompt": Field("Prompt", shown["prompt"], "a question that you really ask", shape="lines"),
        "answer": Field(
            "Answer", shown["answer"], "the right one, for a person or a judge to grade by", shape="lines"
        ),
        "names": Field(
            "Names", shown["names"], "or path::function on each line, for code to grade by", shape="lines"
        ),
    }

    if task and task.tests:  # which grade it
        fields = {"prompt": fields["prompt"]}

    def submit(typed: Typed) -> Problems:
        changes: dict[str, object] = {
            name: text for name, text in typed.items() if text != shown[name].strip()
        }
        if not typed["prompt"]:
            return {"prompt": InputError("A task needs a prompt.")}
        if not task and not typed["answer"] and not typed["names"]:
            return {"answer": InputError("Write the answer, or the names, before any model runs.")}
        if "names" in changes:
            if not typed["names"]:
                return {
                    "names": InputError(
                        "It is empty.", "If the right answer is that there are none, write none."
                    )
                }
            lines = map(str.strip, typed["names"].split("\n"))
            changes["names"] = [] if typed["names"].lower() == "none" else list(filter(None, lines))
        try:
            save(**changes)
        except review.BadName as error:
            return {"names": error}
        except review.BadAnswer as error:
            return {"answer": error}
        return {}

    return CheckedForm(heading, text, fields, submit, closing)


async def type_tasks(lab: LabContext, heading: str, file: Path) -> int:
    """One after another, each saved at once. Gives how many there were."""
    typed = 0
    while True:
        text = f"Task {typed + 1}. A verdict takes at least 6, and usually dozens."
        form = task_form(heading, text, None, partial(review.add_task, file), "done" if typed else "back")
        if await lab.push_screen_wait(form) is None:
            return typed
        typed += 1
