"""How a run stands to its set, and to the runs before it."""

from msgspec import Struct

SAMPLE_NOTE = "sample"


class Sample(Struct, frozen=True, kw_only=True):
    set_tasks: int = 0  # how many the set has, of which the run may take some
    run_before: int = 0  # of the run's tasks, those that already had a result
    only_tasks_run: bool = (
        False  # No other task of the set had one, so these were not picked from among them.
    )
    earlier_looks: tuple[str, ...] = ()  # the runs that compared the same arms on any of these tasks
    looks: dict[str, int] = {}  # by arm: which look this is at its comparison
    multipliers: dict[str, int] = {}  # by arm: what p is multiplied by, where reuse grew the comparison
    dropped: int = 0  # comparisons that stood beside those reused, and that the corrections still count
    late_margin: bool = False  # it was set after a comparison that is reused had run

    @property
    def look(self) -> int:
        return max(self.looks.values(), default=1)
