"""What a kind of set supplies. Everything else is written once, and never asks which kind it has."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from armlab.engine.core.blocks import Badge, Block
from armlab.engine.core.checks import Check
from armlab.engine.core.events import Detail, Ended, Event
from armlab.engine.core.loaded_set import LoadedSet, RunOptions
from armlab.engine.core.manifest import Design, Manifest
from armlab.engine.core.metrics import Metric, Metrics
from armlab.engine.core.protocols import Progress
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.core.spec import Keys, SetSpec
from armlab.engine.core.task import Task
from armlab.engine.kinds.set_files import SetFiles
from armlab.engine.stats.thresholds import MIN_TASKS
from armlab.engine.store.records import Results
from armlab.engine.store.store import Store
from armlab.engine.text.strings import plural
from armlab.engine.userfiles.notes import Notes

if TYPE_CHECKING:
    from armlab.engine.analysis.checks.evidence import Evidence
    from armlab.engine.workspace.context import RunContext
    from armlab.engine.workspace.sandbox import Sandbox


@dataclass(frozen=True)
class Inspection:
    """A set under `armlab check`."""

    loaded: LoadedSet
    snapshots: Mapping[str, Snapshot]  # without any corpus that could not be read
    notes: Notes
    progress: Progress
    trusted: bool = False  # whether the kind's own commands may be run
    sandbox: "Sandbox | None" = None  # for those
    proved: list[str] = field(default_factory=list)  # gains each task that they showed to be sound


@dataclass(frozen=True, kw_only=True)
class Preparation:
    """A run before its manifest is made."""

    loaded: LoadedSet
    options: RunOptions
    design: Design
    snapshots: Mapping[str, Snapshot]  # by `Task.corpus_key`
    progress: Progress
    sandbox: "Sandbox | None" = None


@dataclass(frozen=True, kw_only=True)
class Prepared:
    """A kind's part of the manifest."""

    tasks: tuple[Task, ...] = ()  # in place of the set's
    snapshots: Mapping[str, Snapshot] = field(default_factory=dict)  # in place of those of the same name
    data: dict[str, Any] = field(default_factory=dict)
    labels: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Evaluation:
    """A session whose arm has ended with a result."""

    manifest: Manifest
    task: Task
    ended: Ended
    folder: Path | None  # its copy of the corpus as the arm left it, if the arm used one
    emit: Callable[[Event], None]
    snapshot: Callable[[], Snapshot]  # loads the corpus as the arm was given it
    load: Callable[[str], Snapshot]  # loads any snapshot of the manifest, by its hash
    run: "RunContext"
    patch: str = ""


@dataclass(frozen=True, kw_only=True)
class Section:
    """A kind's part of the report."""

    headline: str = ""  # leads the report in place of the comparisons' sentence
    badge: Badge | None = None  # the kind's own outcome, such as a gate's
    alerts: tuple[str, ...] = ()  # said at the top
    labels: tuple[str, ...] = ()
    blocks: tuple[Block, ...] = ()
    leads: bool = False  # its blocks come before the verdicts, in place of the general tables
    data: dict[str, Any] = field(default_factory=dict)  # further top-level keys of the JSON

    def joined(self, other: "Section") -> "Section":
        return replace(
            self,
            badge=self.badge or other.badge,
            alerts=self.alerts + other.alerts,
            labels=self.labels + other.labels,
            blocks=self.blocks + other.blocks,
            data=self.data | other.data,
        )


class Kind:
    """Every kind is imported to read any set, so its methods import what is slow to load."""

    name: str
    table: type[Keys] = Keys  # the keys under [NAME] in set.toml
    arm_keys: tuple[str, ...] = ()  # keys of an arm that no other kind takes
    options: tuple[str, ...] = ()  # options of a run that no other kind takes
    usual_arm = 'tools = ["read", "grep", "find", "ls"]'  # as a hint; empty if it brings arms of its own
    task_nouns = ("task", "tasks")
    calls_models = True
    sandbox = "off"  # for a set that does not say
    graded = False  # whether people and judges rule on its answers
    edits = False  # whether a session leaves a patch. It is then stored first, and evaluated from the store.
    compared = True  # whether the report shows the general comparisons and tables beside its section
    metrics: tuple[Metric, ...] = ()  # those to compare across arms; the first is primary by default

    def settings(self, spec: SetSpec) -> Keys:
        return msgspec.convert(spec.settings, self.table)

    def metrics_for(self, tasks: Sequence[Task]) -> tuple[Metric, ...]:
        """Those of its `metrics` that apply to these tasks."""
        return self.metrics

    def grades_by_code(self, task: Task) -> bool:
        """Whether `evaluate` rules on the task's sessions, so that they need no judge."""
        return False

    def prompt(self, task: Task) -> str:
        """What every arm is asked. It must give away nothing of the task's expectations."""
        return task.prompt

    def read_tasks(self, files: SetFiles) -> tuple[Task, ...]:
        """The set's tasks. Any other file that the kind's keys name is claimed from `files` here too."""
        from armlab.engine.tasks.task_files import read_tasks

        return read_tasks(files.required_task_file(), files.notes, files.claimed)

    def example(self, corpus: Snapshot) -> tuple[dict[str, str], dict[str, str]]:
        """For `armlab init`: values for the files in its `templates` folder, and further files."""
        return {}, {}

    async def check_tasks(self, inspection: Inspection) -> None:
        """Note what is wrong with the tasks."""

    def adjust(self, loaded: LoadedSet, options: RunOptions) -> LoadedSet:
        """Check the set and the options, and add the arms that it must have. Quick: the picker calls it."""
        return loaded

    def required_arms(self, written: SetSpec, adjusted: SetSpec) -> list[str]:
        """Those that run whichever arms the user chose."""
        return [name for name in adjusted.arms if name not in written.arms]

    def needs_whole_corpora(self, spec: SetSpec) -> bool:
        """Whether a run also freezes each corpus as the set names it, beside its tasks' revisions."""
        return False

    def powers(self, spec: SetSpec) -> list[str]:
        """What the kind's own keys would run, in sentences, for the user to trust."""
        return []

    def destinations(self, design: Design) -> list[str | None]:
        """The URL of each server to which the kind itself sends corpus text."""
        return []

    def notices(self, design: Design) -> Iterator[str]:
        """What to expect of a run, said before it starts."""
        tasks = len(design.tasks)
        if len(design.arms) < 2:
            yield "With one arm there is nothing to compare: you will get figures, not a verdict."
        elif tasks < MIN_TASKS:
            yield (
                f"{plural(tasks, 'task')} cannot give a verdict, however often repeated: that takes at least "
                f"{MIN_TASKS}. You will get figures for each task."
            )
        else:
            size = "only for a large, steady effect" if tasks < 20 else "if the arms differ on enough of them"
            yield f"{tasks:,} tasks can give a verdict, {size}."

    async def prepare(self, preparation: Preparation) -> Prepared:
        """Do what needs the snapshots, such as planting, or warning of paths that do not exist."""
        return Prepared()

    async def evaluate(self, evaluation: Evaluation) -> None:
        """Look at an answer or a workspace, off the session's clock, and emit `Evaluated` to grade it."""

    def measure(self, manifest: Manifest, task: Task, arm: str, events: Sequence[Event]) -> Metrics:
        """The kind's metrics for one session, from its events alone. The last event is `Ended`."""
        return {}

    def findings(self, task: Task, answer: str) -> tuple[Detail, ...]:
        """Each claim of an answer that code scores, and whether it hit. It gives the expectations away."""
        return ()

    def checks(self, evidence: "Evidence") -> Iterable[Check]:
        """The kind's own checks of the experiment, beside those that every run gets."""
        return ()

    def checked(self, store: Store, results: Results) -> Results:
        """With the checks that fail, for a gate or a live run. `conclude` and `section` are given this."""
        from armlab.engine.analysis.checks.evidence import Evidence
        from armlab.engine.analysis.checks.registry import failed_checks

        return replace(results, checks=failed_checks(Evidence.of_run(store, results), self.checks))

    def conclude(self, store: Store, results: Results) -> None:
        """Act on a run whose every session has ended, such as by writing a champion. May run twice."""

    def section(self, store: Store, results: Results) -> Section:
        """Called for unfinished runs too. It changes nothing."""
        return Section()

    def summary(self, results: Results) -> Section | None:
        """What a report shows of this run, if that report's set names this one as its `ranking_set`."""
        return None

    def check_pairable(self) -> None:
        """Raise InputError if a run of this kind cannot be compared with another run."""
