"""The `finder` kind."""

import shlex
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from armlab.engine.core.checks import Check
from armlab.engine.core.errors import InputError
from armlab.engine.core.events import Detail, Ended, Event
from armlab.engine.core.loaded_set import LoadedSet, RunOptions
from armlab.engine.core.manifest import Design, Manifest
from armlab.engine.core.metrics import Metric, Metrics
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.core.spec import SetSpec
from armlab.engine.core.task import Task
from armlab.engine.kinds.base import Kind, Preparation, Prepared, Section
from armlab.engine.kinds.finder.settings import USUAL_PLANTS, FinderSettings, finder_settings
from armlab.engine.kinds.set_files import SetFiles
from armlab.engine.store.records import Results
from armlab.engine.store.store import Store
from armlab.engine.text.strings import plural

if TYPE_CHECKING:
    from armlab.engine.analysis.checks.evidence import Evidence

_ROOM_FOR_TEN_PLANTS = 100_000  # bytes of source
_PLANTS_ITS_OWN = "A finder set plants its own tasks."


class Finder(Kind):
    name = "finder"
    table = FinderSettings
    arm_keys = ("brief", "steps")
    options = ("plants",)
    usual_arm = 'brief = "FILE"'
    compared = False
    metrics = (Metric("caught", "synthetic plants caught", "count", "higher"),)

    def read_tasks(self, files: SetFiles) -> tuple[Task, ...]:
        if files.spec.tasks is not None:
            raise files.source.error(("tasks",), _PLANTS_ITS_OWN, "Remove 'tasks'.")
        if files.other_tasks:
            raise InputError(_PLANTS_ITS_OWN, "Leave out --task-set.")
        files.claim((self.name, "catalog"), finder_settings(files.spec).catalog)
        for name, arm in files.spec.arms.items():
            files.claim(("arms", name, "brief"), arm.brief)
            for index, step in enumerate(arm.steps):
                files.claim(("arms", name, "steps", index, "brief"), step.brief)
        return ()

    def example(self, corpus: Snapshot) -> tuple[dict[str, str], dict[str, str]]:
        """A first run should be short, and a small corpus may not take even ten plants."""
        from armlab.engine.kinds.finder.source import is_target

        size = sum(len(corpus.files[path]) for path in corpus.files if is_target(path))
        return {"plants": "plants = 10" if size > _ROOM_FOR_TEN_PLANTS else "# plants = 30"}, {}

    def adjust(self, loaded: LoadedSet, options: RunOptions) -> LoadedSet:
        from armlab.engine.kinds.finder.entrants import as_contest

        if options.tasks:
            cause = "A contest's shards are drawn for each run, so --tasks does not apply."
            raise InputError(cause, "For a shorter run, pass a smaller --plants.")
        return as_contest(loaded, options.plants)

    def powers(self, spec: SetSpec) -> list[str]:
        command = finder_settings(spec).test_command
        return [f"run {shlex.join(command)}"] if command else []

    def destinations(self, design: Design) -> list[str | None]:
        if finder_settings(design.spec).planter == "code":
            return []
        from armlab.engine.kinds.finder.preparing_models import plant_endpoint

        return [plant_endpoint(design).base_url]

    def notices(self, design: Design) -> Iterator[str]:
        from armlab.engine.kinds.finder.shards import usual_count

        settings = finder_settings(design.spec)
        plants = settings.plants or USUAL_PLANTS
        shards = settings.shards or usual_count(plants)
        yield f"Up to {plural(plants, 'plant')}, in about {plural(shards, 'session')} for each brief."

    async def prepare(self, preparation: Preparation) -> Prepared:
        from armlab.engine.kinds.finder.prepare import prepare_contest

        return await prepare_contest(preparation)

    def measure(self, manifest: Manifest, task: Task, arm: str, events: Sequence[Event]) -> Metrics:
        """A session that failed caught nothing, and its shard still counts."""
        from armlab.engine.kinds.finder.scoring import score

        last = events[-1]
        answer = last.answer if isinstance(last, Ended) and last.status == "done" else ""
        return score(task, answer, manifest.kind_data["code_lines"][task.id])

    def findings(self, task: Task, answer: str) -> tuple[Detail, ...]:
        from armlab.engine.kinds.finder.scoring import marked_findings

        return marked_findings(task, answer)

    def checks(self, evidence: "Evidence") -> Iterable[Check]:
        from armlab.engine.kinds.finder.checks import unread_findings

        return unread_findings(evidence)

    def conclude(self, store: Store, results: Results) -> None:
        from armlab.engine.kinds.finder.champion import OUTCOME, settle

        # The path in an imported manifest is someone else's.
        if OUTCOME not in results.notes and results.run.origin == "local":
            store.runs.note(results.run.id, OUTCOME, settle(results))

    def section(self, store: Store, results: Results) -> Section:
        from armlab.engine.kinds.finder.section import contest_section

        return contest_section(results)

    def check_pairable(self) -> None:
        cause = "Each contest has its own plants, so it cannot be paired with another run."
        raise InputError(cause, "Enter both briefs in one contest.")
