"""Choosing one of the recorded runs that ship with armlab."""

from armlab.engine.recordings import RECORDINGS, add_recording
from armlab.tui.context import LabContext
from armlab.tui.widgets.dialogs import Option, ask


async def choose_recording(lab: LabContext) -> str | None:
    """The id of the chosen run, which the store then holds."""
    names = {str(number): name for number, name in enumerate(RECORDINGS, 1)}
    options = (Option(key, name, RECORDINGS[name]) for key, name in names.items())
    text = "Real runs, which need no model or download. The one you choose joins your runs."
    key = await ask("Replay a recording", text, *options)
    return add_recording(lab.store, names[key]) if key else None
