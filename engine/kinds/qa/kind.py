"""The `qa` kind."""

from collections.abc import Iterator, Sequence

import msgspec

from armlab.engine.analysis.session_metrics import COST_METRICS
from armlab.engine.core.events import Ended, Event, ToolReturned
from armlab.engine.core.manifest import Manifest
from armlab.engine.core.metrics import Metric, Metrics
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.core.task import Task
from armlab.engine.kinds.base import Kind, Preparation, Section
from armlab.engine.kinds.qa.facts import fact_score
from armlab.engine.store.records import Results
from armlab.engine.store.store import Store
from armlab.engine.tasks.relevant_files import missing_file_warnings

_TELLING = 40  # characters of a prompt and an answer that are no coincidence
_PROSE = (".md", ".txt", ".csv", ".tsv", ".json", ".jsonl", ".bak", ".orig", "~")


def _leaks(tasks: Sequence[Task], snapshot: Snapshot) -> Iterator[str]:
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


class Qa(Kind):
    graded = True
    metrics = (
        Metric("grade", "grade", "score", "higher"),
        *COST_METRICS,
        Metric("read_recall", "read recall", "score", "higher"),
        Metric("fact_score", "fact checks (screening only)", "score", "higher"),
    )

    async def prepare(self, preparation: Preparation) -> None:
        manifest = preparation.manifest
        found = list(missing_file_warnings(manifest.tasks, preparation.snapshots))
        found += [
            warning
            for corpus, snapshot in preparation.snapshots.items()
            for warning in _leaks([task for task in manifest.tasks if task.corpus == corpus], snapshot)
        ]
        preparation.manifest = msgspec.structs.replace(manifest, warnings=(*manifest.warnings, *found))

    def measure(self, manifest: Manifest, task: Task, arm: str, events: Sequence[Event]) -> Metrics:
        opened = {span.path for event in events if isinstance(event, ToolReturned) for span in event.opened}
        relevant = set(task.files)
        known = relevant and manifest.arms[arm].agent != "command"  # which reads out of sight
        last = events[-1]
        return {
            "read_recall": len(opened & relevant) / len(relevant) if known else None,
            "fact_score": fact_score(task, last.answer if isinstance(last, Ended) else ""),
        }

    def section(self, store: Store, results: Results) -> Section:
        from armlab.engine.kinds.qa.section import section

        return section(store, results)


KIND = Qa()
