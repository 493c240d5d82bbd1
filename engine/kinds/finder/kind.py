"""Finder sets, as a kind."""

import dataclasses
from collections.abc import Sequence

from armlab.engine.core.events import Ended, Event
from armlab.engine.core.loaded_set import LoadedSet
from armlab.engine.core.manifest import Manifest
from armlab.engine.core.metrics import Metric, Metrics
from armlab.engine.core.task import Task
from armlab.engine.kinds.base import Kind, Preparation, Section
from armlab.engine.kinds.finder import entrants
from armlab.engine.kinds.finder.champion import settle
from armlab.engine.kinds.finder.prepare import prepare_contest
from armlab.engine.kinds.finder.promotion import FEWEST_PLANTS, decision_of
from armlab.engine.kinds.finder.scoring import score
from armlab.engine.kinds.finder.section import OUTCOME, contest_section
from armlab.engine.store.records import Results
from armlab.engine.store.store import Store


class Finder(Kind):
    compared = False
    metrics = (Metric("caught", "synthetic plants caught", "count", "higher"),)

    def adjust(self, loaded: LoadedSet) -> LoadedSet:
        loaded = entrants.with_entrants(loaded)
        catalog = entrants.catalog_of(loaded)
        entrants.split_catalog(loaded, catalog)
        warnings = [*loaded.warnings, *entrants.catalog_warnings(loaded, catalog)]
        if (loaded.spec.finder.plants or FEWEST_PLANTS) < FEWEST_PLANTS:
            warnings.append(f"With fewer than {FEWEST_PLANTS} plants this is practice, and promotes nothing.")
        return dataclasses.replace(loaded, warnings=tuple(dict.fromkeys(warnings)))

    async def prepare(self, preparation: Preparation) -> None:
        await prepare_contest(preparation)

    def measure(self, manifest: Manifest, task: Task, arm: str, events: Sequence[Event]) -> Metrics:
        """A session that failed caught nothing, and its shard still counts."""
        last = events[-1]
        answer = last.answer if isinstance(last, Ended) and last.status == "done" else ""
        return score(task, answer, manifest.kind_data["code_lines"][task.id])

    def conclude(self, store: Store, results: Results) -> None:
        # The path in an imported manifest is someone else's.
        if OUTCOME not in results.notes and results.run.origin == "local":
            store.runs.note(results.run.id, OUTCOME, settle(results, decision_of(results)))

    def section(self, store: Store, results: Results) -> Section:
        return contest_section(results)


KIND = Finder()
