"""Finding the files that tasks name. A task file can reach nothing outside its own folders."""

import os
from collections.abc import Iterable
from pathlib import Path

from armlab.engine.core.task import Task
from armlab.engine.system.paths import is_inside
from armlab.engine.text.strings import one_line
from armlab.engine.userfiles.notes import Notes


def find_input(source: str, task_file: Path, *others: Path) -> Path | None:
    """Below the task file's folder, else below one of `others`. A link that leaves them is not followed."""
    folder = task_file.absolute().parent
    skill_root = [folder.parent] if folder.name == "evals" else []  # as in SKILL/evals/evals.json
    for root in (folder, *skill_root, *others) if is_inside(source) else ():
        found = Path(os.path.realpath(root / source))
        if os.path.exists(found) and found.is_relative_to(root.resolve()):  # noqa: PTH110 (never raises)
            return found
    return None


def find_inputs(tasks: Iterable[Task], task_file: Path, set_folder: Path, notes: Notes) -> dict[str, Path]:
    files = {}
    for task in tasks:
        for each in task.inputs:
            about = f"Task {task.id} has the input '{one_line(each.source or each.path)}'"
            if not is_inside(each.path):
                notes.error(
                    task_file, task.line, f"{about}, outside its folder. Use a relative path with no '..'."
                )
            elif each.source and (found := find_input(each.source, task_file, set_folder)):
                files[each.source] = found
            elif each.source:
                notes.error(task_file, task.line, f"{about}, which is not in the task file's folder.")
    return files
