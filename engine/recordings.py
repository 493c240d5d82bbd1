"""The recorded runs that ship with armlab, each in the folder of the set that it ran."""

from pathlib import Path

from armlab.engine.core.errors import InputError
from armlab.engine.exchange import import_runs
from armlab.engine.store.store import Store
from armlab.engine.system.paths import package_dir
from armlab.engine.text.strings import suggest

# By set, what each one shows.
RECORDINGS = {
    "code-map": "Two AGENTS.md files, graded by code",
    "armlab-tokens": "Six searches, with verdicts and plots",
    "pilot": "Tool calls, and answers for you to grade",
}
FIRST = next(iter(RECORDINGS))


def recording_file(name: str) -> Path:
    if name not in RECORDINGS:
        raise InputError(f"There is no recording of '{name}'.", suggest(name, RECORDINGS))
    return package_dir() / "sets" / name / "recording.armlab"


def add_recording(store: Store, name: str = FIRST) -> str:
    """Put a recording into a store, once, and give its run's id."""
    return next(iter(import_runs(store, recording_file(name))))
