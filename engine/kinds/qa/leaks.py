"""Copies of the tasks that lie in the corpus."""

from collections.abc import Iterator, Sequence

from armlab.engine.core.snapshot import Snapshot
from armlab.engine.core.task import Task

_TELLING = 40  # characters of a prompt and an answer that are no coincidence
_PROSE = (".md", ".txt", ".csv", ".tsv", ".json", ".jsonl", ".bak", ".orig", "~")


def leak_warnings(tasks: Sequence[Task], snapshot: Snapshot) -> Iterator[str]:
    # A copy of the task file holds most of its tasks, so a sample of them finds it.
    sample = [task for task in tasks if task.answer][:: len(tasks) // 20 + 1]
    for path, data in snapshot.files.items():
        for task in sample if path.lower().endswith(_PROSE) else ():
            if all(
                text[:_TELLING].split("\n")[0].encode() in data for text in (task.prompt, task.answer or "")
            ):
                yield (
                    f"The corpus file {path} holds the prompt and canonical answer of task {task.id}, where "
                    "the arms can read them. List it under the corpus's `exclude`."
                )
                break
