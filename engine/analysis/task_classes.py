"""Each task as (a) helped, (b) no difference or (c) hurt. These are figures, not verdicts."""

from typing import Literal

from msgspec import Struct

from armlab.engine.analysis.comparisons import WORTH_DETECTING, Finding, task_means
from armlab.engine.core.metrics import Metric
from armlab.engine.stats.paired import difference

Letter = Literal["a", "b", "c"]
NAMES: dict[Letter, str] = {"a": "helped", "b": "no difference", "c": "hurt"}


class Classes(Struct, frozen=True, kw_only=True):
    """An entry of the JSON's `classes`. A task with no figure on one side is in none of the three."""

    metric: str
    baseline: str
    arm: str
    helped: tuple[str, ...]
    no_difference: tuple[str, ...]
    hurt: tuple[str, ...]

    @property
    def letters(self) -> dict[str, Letter]:
        groups = zip(NAMES, (self.helped, self.no_difference, self.hurt), strict=True)
        return {task: letter for letter, tasks in groups for task in tasks}


def classify(finding: Finding, order: dict[str, int]) -> Classes:
    """`order` gives each task's place in the set."""
    tasks: dict[Letter, list[str]] = {letter: [] for letter in NAMES}
    paired = task_means(finding.baseline, finding.arm, finding.metric.name)
    for task in sorted(paired, key=order.__getitem__):
        tasks[_letter(finding.metric, *paired[task])].append(task)
    return Classes(
        metric=finding.metric.name,
        baseline=finding.baseline.arm,
        arm=finding.arm.arm,
        helped=tuple(tasks["a"]),
        no_difference=tuple(tasks["b"]),
        hurt=tuple(tasks["c"]),
    )


def _letter(metric: Metric, baseline: float, arm: float) -> Letter:
    """Any change in a score counts. Counts and times never tie exactly, so they must move by a tenth."""
    change = difference(baseline, arm)
    if abs(change) <= (0 if metric.unit == "score" else WORTH_DETECTING * abs(baseline)):
        return "b"
    return "a" if (change > 0) == (metric.better == "higher") else "c"
