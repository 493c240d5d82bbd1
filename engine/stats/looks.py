"""When a run that may stop early is looked at. The statistics of those looks are in `sequential.py`."""

import math

FIRST_LOOK = 12  # tasks
_GROWTH = 1.4

Schedule = tuple[tuple[int, float], ...]
"""Each look so far: how many differences it had, and the share of the error rate spent by then."""


def planned_looks(tasks: int) -> tuple[int, ...]:
    """The tasks done at each look. The last is the end, and there are none if that would be the only one."""
    looks, done = [], FIRST_LOOK
    while done < tasks:
        looks.append(done)
        done = math.ceil(done * _GROWTH)
    return (*looks, tasks) if looks else ()
