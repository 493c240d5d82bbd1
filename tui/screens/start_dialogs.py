"""Starting a run, and the questions to ask first."""

import asyncio
import dataclasses
from collections.abc import Iterable
from functools import partial

from msgspec.structs import replace

from armlab.engine.core.errors import ArmlabError
from armlab.engine.core.loaded_set import LoadedSet, RunOptions
from armlab.engine.core.protocols import Progress
from armlab.engine.models.providers import require_key
from armlab.engine.planning.draft import Draft, MissingAnswers, draft_run
from armlab.engine.store.store import Store
from armlab.engine.text.strings import plural
from armlab.tui.context import LabContext
from armlab.tui.drawing.plan import draw_bill
from armlab.tui.picking import look_ahead
from armlab.tui.screens.trial_dialogs import try_one_task
from armlab.tui.widgets.dialogs import Busy, Option, ask, confirm
from armlab.tui.widgets.fields import Field
from armlab.tui.widgets.forms import Form


async def _create(store: Store, draft: Draft, progress: Progress) -> str:
    from armlab.engine.running.launch import launch
    from armlab.engine.running.starting import store_run

    run = await store_run(store, draft, progress)
    await asyncio.sleep(0)  # a cancel that came while the manifest was stored must not start the run
    launch(store, run)
    return run


async def agrees_to_trust(loaded: LoadedSet, commands: Iterable[str]) -> bool:
    text = f"The set '{loaded.name}' would:\n" + "\n".join(f"  • {each}" for each in commands)
    choices = Option("n", "Do not run it"), Option("y", "Trust it and go on", "asked again if these change")
    return await confirm("Trust this set?", text, *choices)


async def _draft(loaded: LoadedSet, options: RunOptions) -> Draft | None:
    try:
        draft = await asyncio.to_thread(draft_run, loaded, options)
    except MissingAnswers as error:
        text = f"{error.cause}\n\nAnswers written after seeing results count as an amendment."
        choices = (
            Option("n", "Go back and write them"),
            Option("y", "Measure cost alone", "quality not measured"),
        )
        if not await confirm("No canonical answer", text, *choices):
            return None
        draft = await asyncio.to_thread(draft_run, loaded, replace(options, cost_only=True))
    if draft.needs_trust:
        if not await agrees_to_trust(draft.loaded, draft.commands):
            return None
        draft.grant_trust()
    if draft.download_bytes:
        size = draft.download_bytes / 1e9
        text = f"The embedded model is downloaded once, from the model hub: {size:.2f} GB."
        choices = Option("y", "Download it and go on"), Option("n", "Go back", "local/tiny is the smallest")
        if not await confirm("Download the model?", text, *choices):
            return None
    return draft


async def _agree(lab: LabContext, draft: Draft, *, try_first: bool) -> str | None:
    """Enter alone never starts the whole run."""
    ahead, prices = await asyncio.to_thread(look_ahead, lab.store_path, draft)
    count = f" {plural(ahead.whole.sessions, 'session')}" if draft.sessions else ""
    back, start = Option("n", "Go back"), Option("y", f"Start{count}")
    trial = Option("t", "Try one task first", "to see what is sent, and what it costs")
    options = (trial, start, back) if try_first else (back, trial, start)
    return await ask(
        f"Start {draft.loaded.name}?", lambda sheet: draw_bill(sheet, draft, ahead, prices), *options
    )


async def _launch(lab: LabContext, draft: Draft) -> str | None:
    from armlab.engine.planning.amendments import AmendmentNeeded

    while True:
        busy = Busy(f"Preparing {draft.loaded.name}", partial(_create, lab.store, draft))
        finished = await lab.push_screen_wait(busy)
        if isinstance(finished, AmendmentNeeded):
            text = f"{finished.cause} Say why; the report will name the amended tasks."
            reason = await lab.push_screen_wait(Form("Amended expectations", text, Field("Reason")))
            if not reason:
                return None
            draft = dataclasses.replace(draft, options=replace(draft.options, amend=reason[0]))
        elif isinstance(finished, ArmlabError):
            raise finished
        else:
            return finished


async def start_run(
    lab: LabContext, loaded: LoadedSet, options: RunOptions, *, trial: bool = False, is_new: bool = False
) -> str | None:
    """Gives the run, if one was started. With `trial`, one task is tried at once. Raises ArmlabError."""
    draft = await _draft(loaded, options)
    if draft is None:
        return None
    for endpoint in draft.design.endpoints_called_here:
        require_key(endpoint)
    answer = "t" if trial else await _agree(lab, draft, try_first=is_new)
    while answer == "t":
        tried = await _launch(lab, dataclasses.replace(draft, trial=True))
        if not tried or not await try_one_task(lab, tried):
            return None
        answer = await _agree(lab, draft, try_first=False)
    run = await _launch(lab, draft) if answer == "y" else None
    if run:
        lab.started.add(run)
        lab.store.runs.set_masked(run, lab.choices.masked)
    return run
