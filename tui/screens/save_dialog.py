"""Saving a report to a file that the user names."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from armlab.engine.core.errors import InputError
from armlab.engine.system.paths import write_atomically
from armlab.tui.context import LabContext
from armlab.tui.widgets.dialogs import Option, confirm
from armlab.tui.widgets.fields import Field, Paths
from armlab.tui.widgets.forms import Form

FORMATS = {".html": "html", ".md": "markdown", ".json": "json", ".csv": "csv", ".txt": "text"}


async def save_report(lab: LabContext, run: str, render: Callable[[str], str]) -> None:
    """`render` gives the report's text for a file's ending."""
    endings = ", ".join(FORMATS)
    field = Field("File", f"armlab-{run}.html", suggester=Paths())
    form = Form("Save the report", f"Its ending sets the format: {endings}.", field)
    typed = await lab.push_screen_wait(form)
    if not typed or not typed[0]:
        return
    with lab.explaining():
        try:
            path = Path(typed[0]).expanduser()
            if path.suffix not in FORMATS:
                raise InputError(f"'{path.name}' names no format.", f"End it in one of: {endings}.")
            options = Option("n", "Keep it"), Option("y", "Replace")
            if not path.exists() or await confirm("It exists", f"Replace {path}?", *options):
                text = await asyncio.to_thread(render, path.suffix)
                await asyncio.to_thread(write_atomically, path, text.encode())
                lab.tell(f"Saved {path}.")
        except (OSError, RuntimeError, ValueError) as error:
            raise InputError(f"Cannot write {typed[0]}: {error}.", "Choose another file.") from None
