"""The order of a run's sessions."""

from collections.abc import Iterator

from armlab.engine.core.manifest import Design


def plan(design: Design) -> Iterator[tuple[str, str, int]]:
    """Each task, arm and repetition. Arms rotate from task to task and reverse on each repetition,
    so that none always meets a cold cache, or a provider's quiet hour."""
    arms = list(design.arms)
    tasks, repetitions = design.task_order.items(), range(1, design.spec.repetitions + 1)
    if design.looks:  # A look needs whole tasks.
        turns = ((task, repetition) for task in tasks for repetition in repetitions)
    else:
        turns = ((task, repetition) for repetition in repetitions for task in tasks)
    for (task, index), repetition in turns:
        shift = (index + (repetition - 1) // 2) % len(arms)
        order = [*arms[shift:], *arms[:shift]]
        for arm in order if repetition % 2 else reversed(order):
            yield task, arm, repetition
