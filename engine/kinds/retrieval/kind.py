"""The `retrieval` kind."""

import dataclasses
from collections.abc import Sequence

from msgspec.structs import replace

from armlab.engine.core.errors import InputError
from armlab.engine.core.events import Event
from armlab.engine.core.loaded_set import LoadedSet
from armlab.engine.core.manifest import Manifest
from armlab.engine.core.metrics import Metrics
from armlab.engine.core.task import Task
from armlab.engine.kinds.base import Kind, Preparation, Section
from armlab.engine.kinds.retrieval import ranking
from armlab.engine.kinds.retrieval.measure import FIRST_HIT, MRR, NDCG, RECALLS, TOKENS, measure
from armlab.engine.kinds.retrieval.pipelines import CONTROL, STANDARD
from armlab.engine.kinds.retrieval.section import section
from armlab.engine.store.records import Results
from armlab.engine.store.store import Store
from armlab.engine.tasks.relevant_files import missing_file_warnings
from armlab.engine.text.strings import suggest
from armlab.engine.text.tokens import ENCODINGS


class Retrieval(Kind):
    # NDCG is primary because, unlike recall within a budget, it cannot be won by ignoring the query.
    metrics = (NDCG, TOKENS, *RECALLS, FIRST_HIT, MRR, *ranking.METRICS)

    def adjust(self, loaded: LoadedSet) -> LoadedSet:
        spec = loaded.spec
        if spec.retrieval.encoding not in ENCODINGS:
            encoding = spec.retrieval.encoding
            raise InputError(f"Unknown encoding '{encoding}'.", suggest(encoding, ENCODINGS))
        arms = dict(spec.arms or STANDARD)
        for name, arm in arms.items():
            if not arm.pipeline:
                fix = f"Set `pipeline` to one of: {', '.join(STANDARD)}, command, mcp, ranked_search."
                raise InputError(f"Arm '{name}' of a retrieval set names no pipeline.", fix)
        if ranking.is_ranking(spec):
            return dataclasses.replace(
                loaded, spec=replace(spec, primary=spec.primary or ranking.METRICS[0].name)
            )
        if not any(arm.pipeline == CONTROL for arm in arms.values()):
            if CONTROL in arms:
                raise InputError(f"The name '{CONTROL}' is kept for the control.", "Rename that arm.")
            arms[CONTROL] = STANDARD[CONTROL]
        return dataclasses.replace(loaded, spec=replace(spec, arms=arms))

    async def prepare(self, preparation: Preparation) -> None:
        manifest = preparation.manifest
        arms = manifest.arms
        if not ranking.is_ranking(preparation.loaded.spec) and all(
            a.pipeline != CONTROL for a in arms.values()
        ):
            arms = {**arms, CONTROL: STANDARD[CONTROL]}  # It was left out with --arms.
        warnings = (*manifest.warnings, *missing_file_warnings(manifest.tasks, preparation.snapshots))
        preparation.manifest = replace(manifest, spec=replace(manifest.spec, arms=arms), warnings=warnings)

    def measure(self, manifest: Manifest, task: Task, arm: str, events: Sequence[Event]) -> Metrics:
        general = {} if ranking.is_ranking(manifest.spec) else measure(task, events)
        return general | ranking.measure(task, events)

    def section(self, store: Store, results: Results) -> Section:
        ranked = ranking.section(store, results)
        if ranking.is_ranking(results.manifest.spec):
            return ranked
        own = section(store, results)
        return dataclasses.replace(own, blocks=(*own.blocks, *ranked.blocks), data=ranked.data | own.data)


KIND = Retrieval()
