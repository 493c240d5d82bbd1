"""Relevant files that the corpus lacks, worded once for `check` and for a run."""

import bisect
import itertools
from collections.abc import Iterator, Mapping, Sequence

from armlab.engine.core.snapshot import Snapshot
from armlab.engine.core.task import Task
from armlab.engine.text.strings import one_line

_NAMED = 50  # missing paths that get a warning each in a run


def missing_files(tasks: Sequence[Task], snapshot: Snapshot) -> Iterator[tuple[Task, str, str]]:
    """Each task and path, with the end of a sentence that starts with the task."""
    paths = list(snapshot.files)
    by_name: dict[str, str] = {}
    for task in tasks:
        for path in task.files:
            if path in snapshot.files:
                continue
            by_name = by_name or {_name(known): known for known in reversed(paths)}
            if bisect.bisect_left(paths, f"{path}/") < bisect.bisect_left(
                paths, f"{path}0"
            ):  # "0" follows "/"
                fix = "Name the files in that folder."
            elif nearest := by_name.get(_name(path)):
                fix = f"Did you mean '{nearest}'?"
            else:
                fix = "Paths start at the corpus's root."
            yield task, path, f"expects the file '{one_line(path)}', which is not in the corpus. {fix}"


def missing_file_warnings(tasks: Sequence[Task], snapshots: Mapping[str, Snapshot]) -> Iterator[str]:
    found = itertools.chain.from_iterable(
        missing_files([task for task in tasks if task.corpus_key == corpus], snapshot)
        for corpus, snapshot in snapshots.items()
    )
    for task, _, message in itertools.islice(found, _NAMED):
        yield f"Task {task.id} ({one_line(task.prompt, 60)}) {message}"
    missing = sum(path not in snapshots[task.corpus_key].files for task in tasks for path in task.files)
    if missing > _NAMED:
        yield f"{missing - _NAMED:,} more expected files are not in the corpus. Is it the right one?"


def _name(path: str) -> str:
    return path.rpartition("/")[2].lower()
