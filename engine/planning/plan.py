"""The order of a run's sessions."""

import hashlib
from collections.abc import Iterator, Sequence


def plan(tasks: Sequence[str], arms: Sequence[str], repetitions: int) -> Iterator[tuple[str, str, int]]:
    """Each task, arm and repetition. Arms rotate from task to task and reverse on each repetition,
    so that none always meets a cold cache, or a provider's quiet hour."""
    for repetition in range(1, repetitions + 1):
        for index, task in enumerate(tasks):
            shift = (index + (repetition - 1) // 2) % len(arms)
            order = [*arms[shift:], *arms[:shift]]
            for arm in order if repetition % 2 else reversed(order):
                yield task, arm, repetition


def session_seed(seed: int, task: str, repetition: int) -> int:
    """The same for every arm, and different for each task and repetition."""
    return int.from_bytes(hashlib.sha256(f"{seed}\0{task}\0{repetition}".encode()).digest()[:4]) >> 1
