"""Laying `--judge` and `--stop-early` over a design."""

from msgspec.structs import replace

from armlab.engine.core.errors import InputError
from armlab.engine.core.loaded_set import RunOptions
from armlab.engine.core.manifest import Design
from armlab.engine.grading.judge_models import judge_endpoint
from armlab.engine.kinds.base import Kind
from armlab.engine.stats.looks import FIRST_LOOK, planned_looks
from armlab.engine.store.records import CRITERIA_MET, PREFERENCE


def with_judge(design: Design, kind: Kind, options: RunOptions) -> Design:
    judge = options.judge or design.spec.judge
    if judge and not kind.graded:
        raise InputError(f"A set of kind {kind.name} is scored by code, and takes no judge.", "Leave it out.")
    if options.judge and design.cost_only:
        raise InputError("A --cost-only run has no grades for a judge to give.", "Leave one of the two out.")
    if design.cost_only or all(kind.grades_by_code(task) and not task.criteria for task in design.tasks):
        judge = None
    spec = replace(design.spec, judge=judge)
    return replace(design, spec=spec, judge_endpoint=judge_endpoint(spec, design.endpoints.values()))


def with_looks(design: Design, kind: Kind, options: RunOptions) -> Design:
    wanted = design.spec.stop_early if options.stop_early is None else options.stop_early
    design = replace(design, spec=replace(design.spec, stop_early=wanted))
    if not wanted:
        return design
    if not kind.graded:
        raise InputError(f"A set of kind {kind.name} cannot stop early: its result needs every task.")
    if len(design.arms) < 2:
        raise InputError(
            "With one arm there is no verdict to stop at.", "Add an arm, or pass --no-stop-early."
        )
    if design.primary == PREFERENCE:
        raise InputError("Pairs are compared after a run, so it cannot stop early on preference.")
    needs_grades = design.primary == "grade" and not all(map(kind.grades_by_code, design.tasks))
    if (needs_grades or design.primary == CRITERIA_MET) and not design.spec.judge:
        raise InputError(
            "To stop early, the run needs grades as it goes.",
            'Add --judge SPEC, or set `primary` to a figure such as "total_tokens".',
        )
    looks = planned_looks(len(design.tasks))
    if not looks:
        warning = f"The first look comes after {FIRST_LOOK} tasks, so this run cannot stop early."
        return replace(design, warnings=(*design.warnings, warning))
    return replace(design, looks=looks)


def look_notices(design: Design) -> list[str]:
    if not design.looks:
        return []
    counts = ", ".join(f"{tasks:,}" for tasks in design.looks[:-1])
    return [f"It stops early if {design.primary} has its answer after {counts} of the shuffled tasks."]
