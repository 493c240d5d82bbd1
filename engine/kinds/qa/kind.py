"""The `qa` kind."""

import asyncio
from collections.abc import Sequence

from armlab.engine.analysis.figures import counted_sessions, known
from armlab.engine.analysis.session_metrics import COST_METRICS
from armlab.engine.core.events import Ended, Event, ToolReturned
from armlab.engine.core.manifest import Manifest
from armlab.engine.core.metrics import Metric, Metrics
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.core.task import Task
from armlab.engine.kinds.base import Evaluation, Inspection, Kind, Preparation, Prepared, Section
from armlab.engine.kinds.qa import spending, tool_use
from armlab.engine.kinds.qa.names.answer_block import INSTRUCTION, asks_for_block
from armlab.engine.store.records import ANSWER_F1, CRITERIA_MET, PREFERENCE, Results
from armlab.engine.store.store import Store
from armlab.engine.tasks.relevant_files import missing_file_warnings

_LABELS = {
    "read_recall": "Read recall counts relevant files opened with read, not what was learned another way.",
    "fact_score": "Fact checks are regular expressions, for screening only: they are never a grade.",
}


class Qa(Kind):
    name = "qa"
    graded = True
    metrics = (
        Metric("grade", "grade", "score", "higher"),
        Metric(ANSWER_F1, "answer F1", "score", "higher"),
        Metric(CRITERIA_MET, "criteria met", "score", "higher"),
        *COST_METRICS,
        Metric(PREFERENCE, "preference, not correctness", "score", "higher"),
        Metric("read_recall", "read recall", "score", "higher"),
        Metric("fact_score", "fact checks (screening only)", "score", "higher"),
    )

    def metrics_for(self, tasks: Sequence[Task]) -> tuple[Metric, ...]:
        applies = {
            ANSWER_F1: any(task.names is not None for task in tasks),
            CRITERIA_MET: any(task.criteria for task in tasks),
        }
        return tuple(metric for metric in self.metrics if applies.get(metric.name, True))

    def grades_by_code(self, task: Task) -> bool:
        return task.names is not None

    def prompt(self, task: Task) -> str:
        if task.names is None or asks_for_block(task.prompt):
            return task.prompt
        return f"{task.prompt}\n\n{INSTRUCTION}"

    def example(self, corpus: Snapshot) -> tuple[dict[str, str], dict[str, str]]:
        from armlab.engine.kinds.qa.example import example_tasks

        return {"tasks": example_tasks(corpus)}, {}

    async def check_tasks(self, inspection: Inspection) -> None:
        from armlab.engine.tasks.curation import Curation

        curation = Curation(inspection.loaded, inspection.notes)
        curation.check_questions()
        await asyncio.to_thread(curation.check_against, inspection.snapshots, answers=True)

    async def prepare(self, preparation: Preparation) -> Prepared:
        tasks = preparation.design.tasks
        data = {}
        if any(task.names is not None for task in tasks) and not preparation.design.cost_only:
            from armlab.engine.kinds.qa.names.controls import score_controls

            snapshots, progress = preparation.snapshots, preparation.progress
            data["controls"] = await asyncio.to_thread(score_controls, tasks, snapshots, progress)
        warnings = tuple(missing_file_warnings(tasks, preparation.snapshots))
        return Prepared(data=data, warnings=warnings)

    async def evaluate(self, evaluation: Evaluation) -> None:
        names, ended = evaluation.task.names, evaluation.ended
        if names is None or evaluation.manifest.cost_only:
            return
        from armlab.engine.kinds.qa.names.scoring import score_answer

        answer = ended.answer if ended.status == "done" else ""
        evaluation.emit(await asyncio.to_thread(score_answer, answer, names, evaluation.snapshot()))

    def measure(self, manifest: Manifest, task: Task, arm: str, events: Sequence[Event]) -> Metrics:
        from armlab.engine.tasks.fact_checks import fact_score

        opened = {span.path for event in events if isinstance(event, ToolReturned) for span in event.opened}
        relevant = set(task.files)
        measured = relevant and manifest.arms[arm].shows_its_work
        last = events[-1]
        return {
            "read_recall": len(opened & relevant) / len(relevant) if measured else None,
            "fact_score": fact_score(task, last.answer if isinstance(last, Ended) else ""),
        }

    def section(self, store: Store, results: Results) -> Section:
        """The tools' use, and what the whole session cost."""
        arms = counted_sessions(results)
        uses = tool_use.tool_uses(results.manifest, arms)
        splits = spending.context_splits(arms)
        labels = [
            label for name, label in _LABELS.items() if any(known(group, name) for group in arms.values())
        ]
        if splits:
            labels.append("The split of context tokens by source is a tiktoken estimate.")
        section = Section(
            alerts=tuple(spending.false_savings(arms, results.manifest.pairs)),
            labels=tuple(labels),
            blocks=(*tool_use.blocks(uses, arms), *spending.blocks(splits, arms)),
            data={"tools": [use.data() for use in uses], "context_split": splits},
        )
        if "controls" not in results.manifest.kind_data:
            return section
        from armlab.engine.kinds.qa.names.section import names_section

        return names_section(results, arms).joined(section)
