"""Reading task files in tests, from the working directory."""

from pathlib import Path

from armlab.engine.tasks.task_files import read_tasks
from armlab.engine.userfiles.notes import Notes

CASES = Path(__file__).parent.parent / "fixtures" / "task_files"


def read(name, content):
    """The tasks and the warnings."""
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    notes = Notes()
    tasks = read_tasks(Path(name), notes)
    notes.raise_errors()
    return tasks, notes.warnings


def case(name):
    return read(name, (CASES / name).read_bytes())
