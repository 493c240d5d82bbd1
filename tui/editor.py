"""Handing the terminal to the user's own editor."""

import os
import shlex
import subprocess
from pathlib import Path
from typing import Any

from textual.app import App, SuspendNotSupported

from armlab.engine.core.errors import InputError

_TAKE_A_LINE = ("vi", "vim", "nvim", "nano", "emacs", "emacsclient", "micro", "kak")


def edit_file(app: App[Any], path: Path, line: int = 0) -> None:
    """Returns when the editor closes."""
    editor = os.environ.get("VISUAL", "").strip() or os.environ.get("EDITOR", "").strip() or "vi"
    failure: Exception | None = None
    try:
        words = shlex.split(editor)
        place = [f"+{line}"] if line and Path(words[0]).name in _TAKE_A_LINE else []
        with app.suspend():
            try:
                subprocess.run([*words, *place, str(path)], check=False)
            except OSError as error:  # caught in here, or Textual would not take the terminal back
                failure = error
    except (ValueError, SuspendNotSupported) as error:
        failure = error
    if failure:
        cause = f"The editor '{editor}' cannot be run: {getattr(failure, 'strerror', None) or failure}."
        raise InputError(cause, "Run `export EDITOR=nano`, or name another.")
