"""Starting a run, and the questions to ask first."""

import asyncio
from functools import partial

from msgspec.structs import replace

from armlab.engine.core.errors import ArmlabError
from armlab.engine.core.loaded_set import LoadedSet, RunOptions
from armlab.engine.core.protocols import Progress
from armlab.engine.planning.draft import Draft, MissingAnswers, draft_run
from armlab.engine.store.store import Store
from armlab.tui.context import LabContext
from armlab.tui.widgets.dialogs import Busy, Field, Form, Option, confirm


async def _create(store: Store, draft: Draft, progress: Progress) -> str:
    from armlab.engine.running.launch import launch
    from armlab.engine.running.starting import store_run

    run = await store_run(store, draft, progress)
    await asyncio.sleep(0)  # a cancel that came while the manifest was stored must not start the run
    launch(store, run)
    return run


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
        text = f"The set '{draft.loaded.name}' would:\n" + "\n".join(f"  • {each}" for each in draft.commands)
        choices = (
            Option("n", "Do not run it"),
            Option("y", "Trust it and start", "asked again if these change"),
        )
        if not await confirm("Trust this set?", text, *choices):
            return None
        draft.grant_trust()
    if draft.download_bytes:
        size = draft.download_bytes / 1e9
        text = f"The embedded model is downloaded once, from the model hub: {size:.2f} GB."
        choices = Option("y", "Download it and start"), Option("n", "Go back", "local/tiny is the smallest")
        if not await confirm("Download the model?", text, *choices):
            return None
    return draft


async def start_run(lab: LabContext, loaded: LoadedSet, options: RunOptions) -> None:
    """Raises ArmlabError."""
    from armlab.engine.planning.amendments import AmendmentNeeded

    while draft := await _draft(loaded, options):
        busy = Busy(f"Preparing {loaded.name}", partial(_create, lab.store, draft))
        finished = await lab.push_screen_wait(busy)
        if finished is None:
            return
        if isinstance(finished, AmendmentNeeded):
            text = f"{finished.cause} Say why; the report will name the amended tasks."
            reason = await lab.push_screen_wait(Form("Amended expectations", text, Field("Reason")))
            if not reason:
                return
            options = replace(draft.options, amend=reason[0])
        elif isinstance(finished, ArmlabError):
            raise finished
        else:
            lab.started.add(finished)
            lab.store.runs.set_masked(finished, lab.choices.masked)
            lab.reusing.clear()
            lab.open_run(finished, "watch")
            return
