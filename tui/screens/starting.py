"""From a draft to a running run, asking whatever the engine needs a person to say."""

import asyncio
from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from armlab.engine.core.loaded_set import LoadedSet, RunOptions
from armlab.engine.core.protocols import Progress
from armlab.engine.planning.draft import Draft, MissingAnswers, draft_run
from armlab.engine.store.store import Store
from armlab.tui.context import LabContext
from armlab.tui.widgets.dialogs import Busy, Field, Form, Option, Question


async def _create(store: Store, draft: Draft, progress: Progress) -> str:
    from armlab.engine.planning.create import create_run
    from armlab.engine.running.launch import launch

    run = await create_run(store, draft, progress)
    await asyncio.sleep(0)  # a cancel that came while the manifest was stored must not start the run
    launch(store, run)
    return run


async def _draft(lab: LabContext, make: Callable[[RunOptions], Draft], options: RunOptions) -> Draft | None:
    try:
        draft = await asyncio.to_thread(make, options)
    except MissingAnswers as error:
        text = f"{error.cause}\n\nAnswers written after seeing results count as an amendment."
        choices = (
            Option("n", "Go back and write them"),
            Option("y", "Measure cost alone", "quality not measured"),
        )
        if await lab.push_screen_wait(Question("No canonical answer", text, *choices)) != "y":
            return None
        draft = await asyncio.to_thread(make, replace(options, cost_only=True))
    if draft.needs_trust:
        text = f"The set '{draft.loaded.name}' would:\n" + "\n".join(f"  • {each}" for each in draft.commands)
        choices = (
            Option("n", "Do not run it"),
            Option("y", "Trust it and start", "asked again if these change"),
        )
        if await lab.push_screen_wait(Question("Trust this set?", text, *choices)) != "y":
            return None
        draft.grant_trust()
    if draft.download_bytes:
        text = (
            f"The embedded model is downloaded once, from the model hub: {draft.download_bytes / 1e9:.2f} GB."
        )
        choices = Option("y", "Download it and start"), Option("n", "Go back", "local/tiny is the smallest")
        if await lab.push_screen_wait(Question("Download the model?", text, *choices)) != "y":
            return None
    return draft


async def start_run(lab: LabContext, loaded: LoadedSet, options: RunOptions) -> None:
    """Raises ArmlabError."""
    from armlab.engine.planning.amendments import AmendmentNeeded

    while draft := await _draft(lab, partial(draft_run, loaded), options):
        finished = await lab.push_screen_wait(
            Busy(f"Preparing {loaded.name}", partial(_create, lab.store, draft))
        )
        if finished is None:
            return
        if isinstance(finished.error, AmendmentNeeded):
            text = f"{finished.error.cause} Say why; the report will name the amended tasks."
            if not (
                reason := await lab.push_screen_wait(Form("Amended expectations", text, Field("Reason")))
            ):
                return
            options = replace(draft.options, amend=reason[0])
        elif finished.error:
            raise finished.error
        else:
            lab.started.add(finished.value)
            lab.open_run(finished.value, "watch")
            return
