"""Naming, deleting and reusing a run."""

import asyncio
from pathlib import Path

from armlab.engine.core.errors import InputError
from armlab.engine.core.manifest import Manifest
from armlab.engine.sets.finding import SET_FILE, list_sets
from armlab.engine.sets.loading import load_set
from armlab.engine.store.records import Run
from armlab.engine.text.strings import one_line, plural
from armlab.tui.context import LabContext
from armlab.tui.reuse_options import options_of_run, recall_models
from armlab.tui.widgets.dialogs import Option, confirm
from armlab.tui.widgets.fields import Field
from armlab.tui.widgets.forms import Form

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


def reuse_run(lab: LabContext, run: Run) -> None:
    """Open Sets on the run's set, model and options. Raises ArmlabError."""
    manifest, choices = lab.store.runs.manifest(run.id), lab.choices
    if run.trial or run.recording or run.live:
        why = "is still going" if run.live else "is a trial" if run.trial else "is a recording"
        raise InputError(
            f"Run {run.id} {why}, so it cannot be reused.", "Choose a run of yours that has ended."
        )
    places = [Path(manifest.folder), *map(Path, choices.opened), *(each.path for each in list_sets())]
    path = next((str(each) for each in places if _is_set_of(each, manifest)), None)
    if path is None:
        fix = f"Open it in Sets with {lab.key('pick.open')}, and then try again."
        raise InputError(f"The set '{run.set_name}' is not in {manifest.folder}.", fix)
    spec, options = load_set(path).spec, choices.of_set(Path(path)).options
    if run.origin == "local":
        recall_models(choices, options, manifest.spec, spec)
        recalled = options_of_run(manifest.spec, spec)
        options |= recalled
        if "mcp" not in recalled:
            lab.tell(f"Run {run.id} does not keep its MCP option. Check that it is the same.", warning=True)
    else:  # An option counts as the user's own word, so its command or address would never be asked about.
        lab.tell(f"Run {run.id} was imported, so its model and options are yours to give.", warning=True)
    choices.pick(Path(path))
    options["reuse"] = run.id
    lab.action_go("sets")


def _is_set_of(path: Path, manifest: Manifest) -> bool:
    """A set is a folder with a set.toml, or a task file alone."""
    if (path / SET_FILE).is_file():
        return path.name == manifest.set_name
    return path.is_file() and path.stem == manifest.set_name
