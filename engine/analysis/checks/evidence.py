"""All that a check may look at."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from armlab.engine.analysis.comparisons import Finding, Side
from armlab.engine.analysis.figures import counted_sessions
from armlab.engine.analysis.overlays import Overlays
from armlab.engine.core.arms import ResolvedArm
from armlab.engine.core.checks import Check
from armlab.engine.core.task import originals
from armlab.engine.store.records import Results
from armlab.engine.store.store import Store

_SETTLED = 10  # sessions of an arm


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """One run, or the two of `compare`. Checks also run while a run is live, so read sessions, not events."""

    store: Store
    runs: tuple[Results, ...]  # the earlier one first
    sides: Sequence[Side]  # each has only its sessions with a result, perhaps none
    pairs: Sequence[tuple[Side, Side]]  # baseline and arm
    findings: Sequence[Finding] = ()  # before any is blocked; none while live, or for a kind that has none

    @classmethod
    def of_run(cls, store: Store, results: Results) -> "Evidence":
        copies = originals(results.manifest.tasks)
        design = results.manifest if results.manifest.looks else None
        sample = results.sample
        sides = {
            arm: Side(
                arm, results.run.id, arm, own, copies, design, sample.multipliers.get(arm, 1), sample.dropped
            )
            for arm, own in counted_sessions(results).items()
        }
        pairs = [(sides[baseline], sides[arm]) for baseline, arm in results.manifest.pairs]
        return cls(store=store, runs=(results,), sides=list(sides.values()), pairs=pairs)

    def results(self, side: Side) -> Results:
        return next(results for results in self.runs if results.run.id == side.run)

    def arm(self, side: Side) -> ResolvedArm:
        return self.results(side).manifest.arms[side.arm]

    def settled(self, side: Side) -> bool:
        """Whether it has run long enough for "it never happened" to mean something."""
        return len(side.sessions) >= (_SETTLED if self.results(side).run.live else 1)

    @cached_property
    def overlays(self) -> dict[str, Overlays]:
        """By run."""
        return {each.run.id: Overlays(each.manifest, self.store.snapshots.load) for each in self.runs}


Checker = Callable[[Evidence], Iterable[Check]]
