"""Each task as (a) helped, (b) no difference or (c) hurt. These are figures, not verdicts."""

from collections.abc import Sequence
from typing import Literal

from armlab.engine.analysis.comparisons import Finding, task_means
from armlab.engine.analysis.sample_size import WORTH_DETECTING
from armlab.engine.core.metrics import Metric
from armlab.engine.core.task import Task
from armlab.engine.stats.paired import difference

Letter = Literal["a", "b", "c"]
NAMES: dict[Letter, str] = {"a": "helped", "b": "no difference", "c": "hurt"}
Classes = dict[str, Letter]  # by task, in the set's order


def classify(finding: Finding, tasks: Sequence[Task]) -> Classes:
    """A task with no figure on one side is left out."""
    paired = task_means(finding.baseline, finding.arm, finding.metric.name)
    return {task.id: class_of(finding.metric, *paired[task.id]) for task in tasks if task.id in paired}


def tasks_by_class(classes: Classes) -> dict[str, list[str]]:
    """Under their keys in the JSON's `classes`."""
    return {
        name.replace(" ", "_"): [task for task in classes if classes[task] == letter]
        for letter, name in NAMES.items()
    }


def class_of(metric: Metric, baseline: float, arm: float) -> Letter:
    """Any change in a score counts. Counts and times never tie exactly, so they must move by a tenth."""
    change = difference(baseline, arm)
    if abs(change) <= (0 if metric.unit == "score" else WORTH_DETECTING * abs(baseline)):
        return "b"
    return "a" if (change > 0) == (metric.better == "higher") else "c"
