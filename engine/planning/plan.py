"""The order of a run's sessions."""

from collections.abc import Iterator

from armlab.engine.core.manifest import Design


def plan(design: Design) -> Iterator[tuple[str, str, int]]:
    """Each task, arm and repetition. Arms rotate from task to task and reverse on each repetition,
    so that none always meets a cold cache, or a provider's quiet hour."""
    arms = list(design.arms)
    for repetition in range(1, design.spec.repetitions + 1):
        for index, task in enumerate(design.tasks):
            shift = (index + (repetition - 1) // 2) % len(arms)
            order = [*arms[shift:], *arms[:shift]]
            for arm in order if repetition % 2 else reversed(order):
                yield task.id, arm, repetition
