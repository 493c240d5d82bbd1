"""The `retrieval` kind."""

import dataclasses
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from armlab.engine.core.arms import RANKED_SEARCH
from armlab.engine.core.checks import Check
from armlab.engine.core.errors import InputError
from armlab.engine.core.events import Event
from armlab.engine.core.loaded_set import LoadedSet, RunOptions
from armlab.engine.core.manifest import Manifest
from armlab.engine.core.metrics import Metrics
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.core.spec import SetSpec
from armlab.engine.core.task import Task
from armlab.engine.kinds.base import Inspection, Kind, Preparation, Prepared, Section
from armlab.engine.kinds.retrieval import ranking
from armlab.engine.kinds.retrieval.measure import FIRST_HIT, MRR, NDCG, RECALLS, TOKENS, measure
from armlab.engine.kinds.retrieval.pipelines import CONTROL, STANDARD
from armlab.engine.kinds.retrieval.settings import RetrievalSettings, retrieval_settings
from armlab.engine.kinds.set_files import SetFiles
from armlab.engine.store.records import Results
from armlab.engine.store.store import Store
from armlab.engine.tasks.relevant_files import missing_file_warnings
from armlab.engine.text.strings import suggest
from armlab.engine.text.tokens import ENCODINGS

if TYPE_CHECKING:
    from armlab.engine.analysis.checks.evidence import Evidence


class Retrieval(Kind):
    name = "retrieval"
    table = RetrievalSettings
    arm_keys = ("pipeline", "top_k", "search", "fetch")
    usual_arm = ""
    task_nouns = ("query", "queries")
    calls_models = False
    # NDCG is primary because, unlike recall within a budget, it cannot be won by ignoring the query.
    metrics = (NDCG, TOKENS, *RECALLS, FIRST_HIT, MRR, *ranking.METRICS)

    def settings(self, spec: SetSpec) -> RetrievalSettings:
        return retrieval_settings(spec)

    def read_tasks(self, files: SetFiles) -> tuple[Task, ...]:
        from armlab.engine.tasks.queries import read_queries

        settings = self.settings(files.spec)
        queries = files.find_task_file() if settings.groundtruth else files.required_task_file()
        truth = files.claim((self.name, "groundtruth"), settings.groundtruth)
        spans = files.claim((self.name, "spans"), settings.spans)
        files.task_file = queries or truth
        return read_queries(queries, truth, spans, files.notes)

    def example(self, corpus: Snapshot) -> tuple[dict[str, str], dict[str, str]]:
        from armlab.engine.kinds.retrieval.example import example_arms, example_files

        return {"arms": example_arms()}, example_files(corpus)

    async def check_tasks(self, inspection: Inspection) -> None:
        from armlab.engine.kinds.retrieval.check import check_queries

        await check_queries(inspection)

    def adjust(self, loaded: LoadedSet, options: RunOptions) -> LoadedSet:
        spec, settings = loaded.spec, self.settings(loaded.spec)
        if options.agent or options.mcp:
            cause = "--agent and --mcp do not apply to a retrieval set."
            raise InputError(cause, "Add a pipeline to set.toml.")
        if settings.encoding not in ENCODINGS:
            raise InputError(
                f"Unknown encoding '{settings.encoding}'.", suggest(settings.encoding, ENCODINGS)
            )
        arms, primary = dict(spec.arms or STANDARD), spec.primary
        for name, arm in arms.items():
            if not arm.pipeline:
                fix = f"Set `pipeline` to one of: {', '.join(STANDARD)}, command, mcp, ranked_search."
                raise InputError(f"Arm '{name}' of a retrieval set names no pipeline.", fix)
            if settings.stage == "ranking" and arm.pipeline != RANKED_SEARCH:
                cause = f"Arm '{name}' is no {RANKED_SEARCH}, so it has no ranking stage."
                raise InputError(cause, "Remove it, or remove `stage`.")
        if settings.stage == "ranking":
            primary = primary or ranking.METRICS[0].name
        elif not any(arm.pipeline == CONTROL for arm in arms.values()):
            if CONTROL in arms:
                raise InputError(f"The name '{CONTROL}' is kept for the control.", "Rename that arm.")
            arms[CONTROL] = STANDARD[CONTROL]
        if settings.gate is not None and settings.gate not in (
            *arms,
            *(arm.pipeline for arm in arms.values()),
        ):
            raise InputError(
                f"The gate's pipeline '{settings.gate}' is not in this run.", suggest(settings.gate, arms)
            )
        spec = replace(spec, arms=arms, primary=primary, settings=spec.settings | {"stage": settings.stage})
        return dataclasses.replace(loaded, spec=spec)

    def required_arms(self, written: SetSpec, adjusted: SetSpec) -> list[str]:
        return [name for name, arm in adjusted.arms.items() if arm.pipeline == CONTROL][:1]

    async def prepare(self, preparation: Preparation) -> Prepared:
        return Prepared(
            warnings=tuple(missing_file_warnings(preparation.design.tasks, preparation.snapshots))
        )

    def measure(self, manifest: Manifest, task: Task, arm: str, events: Sequence[Event]) -> Metrics:
        if self.settings(manifest.spec).stage == "ranking":
            return ranking.measure(task, events)
        return measure(task, events) | ranking.measure(task, events)

    def checks(self, evidence: "Evidence") -> Iterable[Check]:
        from armlab.engine.kinds.retrieval.checks import unread_output

        return unread_output(evidence)

    def section(self, store: Store, results: Results) -> Section:
        from armlab.engine.kinds.retrieval.section import section

        ranked = ranking.section(store, results)
        if self.settings(results.manifest.spec).stage == "ranking":
            return ranked
        own = section(store, results)
        return dataclasses.replace(own, blocks=(*own.blocks, *ranked.blocks), data=ranked.data | own.data)

    def summary(self, results: Results) -> Section | None:
        return ranking.summary(results)
