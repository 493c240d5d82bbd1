"""Naming and deleting a run."""

import asyncio

from armlab.engine.store.records import Run
from armlab.engine.text.strings import one_line, plural
from armlab.tui.context import LabContext
from armlab.tui.widgets.dialogs import Field, Form, Option, confirm

_LONGEST_NAME = 200


async def name_run(lab: LabContext, run: Run) -> None:
    text = f"Say what run {run.id} of {run.set_name} tried. An empty name removes it."
    typed = await lab.push_screen_wait(Form("Name this run", text, Field("Name", run.name)))
    if typed:
        with lab.explaining():
            lab.store.runs.rename(run.id, one_line(typed[0], _LONGEST_NAME))


async def delete_run(lab: LabContext, run: Run) -> bool:
    """Whether it was deleted."""
    if run.live:
        lab.tell(f"This run is still going. Cancel it first, with {lab.key('watch.cancel_run')} in Watch.")
        return False
    with lab.explaining():
        grades = plural(len(lab.store.grades.standing(run.id)), "grade")
        name = f" ({run.name})" if run.name else ""
        held = f"{plural(run.finished, 'session')} and {grades}"
        text = f"Run {run.id} of {run.set_name}{name} has {held}. Deleting it cannot be undone."
        if await confirm("Delete this run?", text, Option("n", "Keep it"), Option("y", "Delete it")):
            await asyncio.to_thread(lab.store.runs.delete, run.id)
            lab.current_run = None
            lab.tell(f"Deleted run {run.id}.")
            return True
    return False
