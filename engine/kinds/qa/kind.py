"""The `qa` kind."""

from collections.abc import Sequence

import msgspec

from armlab.engine.config.manifest import Manifest
from armlab.engine.core.events import Ended, Event, ToolReturned
from armlab.engine.core.metrics import Metric, Metrics
from armlab.engine.core.task import Task
from armlab.engine.kinds.base import Kind, Preparation, Section
from armlab.engine.kinds.measure import COST_METRICS
from armlab.engine.kinds.qa.facts import fact_score
from armlab.engine.store.records import Results
from armlab.engine.store.store import Store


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
        missing = [
            f"Task {task.id}: the relevant file {path} is not in the corpus, so it can never be read."
            for task in manifest.tasks
            for path in task.files
            if path not in preparation.snapshots[task.corpus].files
        ]
        preparation.manifest = msgspec.structs.replace(manifest, warnings=(*manifest.warnings, *missing))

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
