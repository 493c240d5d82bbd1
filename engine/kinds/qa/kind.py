"""The `qa` kind."""

import asyncio
from collections.abc import Mapping, Sequence

from armlab.engine.analysis.session_metrics import COST_METRICS
from armlab.engine.core.events import Ended, Event, ToolReturned
from armlab.engine.core.loaded_set import LoadedSet
from armlab.engine.core.manifest import Manifest
from armlab.engine.core.metrics import Metric, Metrics
from armlab.engine.core.protocols import Progress
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.core.task import Task
from armlab.engine.kinds.base import Kind, Preparation, Prepared, Section
from armlab.engine.kinds.qa.leaks import leak_warnings
from armlab.engine.store.records import Results
from armlab.engine.store.store import Store
from armlab.engine.tasks.relevant_files import missing_file_warnings
from armlab.engine.userfiles.notes import Notes


class Qa(Kind):
    name = "qa"
    graded = True
    metrics = (
        Metric("grade", "grade", "score", "higher"),
        *COST_METRICS,
        Metric("read_recall", "read recall", "score", "higher"),
        Metric("fact_score", "fact checks (screening only)", "score", "higher"),
    )

    def example(self, corpus: Snapshot) -> tuple[dict[str, str], dict[str, str]]:
        from armlab.engine.kinds.qa.example import example_tasks

        return {"tasks": example_tasks(corpus)}, {}

    async def check_tasks(
        self, loaded: LoadedSet, snapshots: Mapping[str, Snapshot], notes: Notes, progress: Progress
    ) -> None:
        from armlab.engine.tasks.curation import Curation

        curation = Curation(loaded, notes)
        curation.check_questions()
        await asyncio.to_thread(curation.check_against, snapshots, answers=True)

    async def prepare(self, preparation: Preparation) -> Prepared:
        tasks = preparation.design.tasks
        warnings = list(missing_file_warnings(tasks, preparation.snapshots))
        for key, snapshot in preparation.snapshots.items():
            warnings += leak_warnings([task for task in tasks if task.corpus_key == key], snapshot)
        return Prepared(warnings=tuple(warnings))

    def measure(self, manifest: Manifest, task: Task, arm: str, events: Sequence[Event]) -> Metrics:
        from armlab.engine.tasks.fact_checks import fact_score

        opened = {span.path for event in events if isinstance(event, ToolReturned) for span in event.opened}
        relevant = set(task.files)
        known = relevant and manifest.arms[arm].shows_its_work
        last = events[-1]
        return {
            "read_recall": len(opened & relevant) / len(relevant) if known else None,
            "fact_score": fact_score(task, last.answer if isinstance(last, Ended) else ""),
        }

    def section(self, store: Store, results: Results) -> Section:
        from armlab.engine.kinds.qa.section import section

        return section(results)
