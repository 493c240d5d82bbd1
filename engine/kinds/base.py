"""What a kind of set supplies. Everything else is written once, for all kinds."""

import importlib
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from typing import Any

from armlab.engine.core.blocks import Block
from armlab.engine.core.events import Event
from armlab.engine.core.loaded_set import LoadedSet, RunOptions
from armlab.engine.core.manifest import Manifest
from armlab.engine.core.metrics import Metric, Metrics
from armlab.engine.core.protocols import Progress
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.core.task import Task
from armlab.engine.store.records import Results
from armlab.engine.store.store import Store


@dataclass(kw_only=True)
class Preparation:
    """A run before its manifest is frozen. A kind replaces `manifest` and changes `snapshots`."""

    loaded: LoadedSet
    options: RunOptions
    manifest: Manifest  # its `snapshots` are filled in afterwards
    snapshots: dict[str, Snapshot]  # by corpus name
    progress: Progress
    stack: AsyncExitStack


@dataclass(frozen=True, kw_only=True)
class Section:
    """A kind's part of the report."""

    headline: str = ""  # leads the report in place of the comparisons' sentence
    alerts: tuple[str, ...] = ()  # said at the top
    labels: tuple[str, ...] = ()
    blocks: tuple[Block, ...] = ()
    leads: bool = False  # its blocks come before the verdicts, in place of the general tables
    data: dict[str, Any] = field(default_factory=dict)  # further top-level keys of the JSON


class Kind:
    graded = False  # whether people and judges rule on its answers
    compared = True  # whether the report shows the general comparisons and tables beside its section
    metrics: tuple[Metric, ...] = ()  # those to compare across arms; the first is primary by default

    def adjust(self, loaded: LoadedSet) -> LoadedSet:
        """Check the set, and add the arms that it must have. Quick: the picker calls it."""
        return loaded

    async def prepare(self, preparation: Preparation) -> None:
        """Do what needs the snapshots, such as planting, or warning of paths that do not exist."""

    def measure(self, manifest: Manifest, task: Task, arm: str, events: Sequence[Event]) -> Metrics:
        """The kind's metrics for one session, from its events alone. The last event is `Ended`."""
        return {}

    def conclude(self, store: Store, results: Results) -> None:
        """Act on a run whose every session has ended, such as by writing a champion. May run twice."""

    def section(self, store: Store, results: Results) -> Section:
        """Called for unfinished runs too. It changes nothing."""
        return Section()


def kind_named(name: str) -> Kind:
    """Each kind is a package whose `kind` module has a `KIND`."""
    kind: Kind = importlib.import_module(f"armlab.engine.kinds.{name}.kind").KIND
    return kind
