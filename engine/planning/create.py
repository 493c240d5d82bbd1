"""Freezing a draft: its snapshots and manifest are stored before any session starts."""

import asyncio
import dataclasses
import functools
import hashlib
from collections.abc import Iterable
from importlib.metadata import version
from itertools import islice
from pathlib import Path
from typing import Any

from msgspec.structs import asdict, replace

from armlab.engine.core.facts import ArmFacts
from armlab.engine.core.manifest import Design, Manifest
from armlab.engine.core.protocols import Progress, no_progress
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.core.task import first_tasks
from armlab.engine.kinds.base import Preparation
from armlab.engine.models.providers import require_key
from armlab.engine.planning.amendments import amendment_of, carried_over, expectation_rows
from armlab.engine.planning.corpora import corpus_commits, snapshot_corpora, with_arm_snapshots
from armlab.engine.planning.describing import Describe, describe_arms
from armlab.engine.planning.draft import Draft, check_plan_size
from armlab.engine.planning.fingerprints import Fingerprints
from armlab.engine.planning.hidden_keys import hide_keys
from armlab.engine.planning.looks import sample_of
from armlab.engine.planning.plan import plan
from armlab.engine.planning.pricing import check_cost_cap, prices_for
from armlab.engine.planning.reuse import Matching, match_sessions
from armlab.engine.planning.sandboxing import sandbox_for
from armlab.engine.planning.taking_over import take_over
from armlab.engine.planning.trust import untrusted
from armlab.engine.store.runs import new_run_id
from armlab.engine.store.store import Store
from armlab.engine.system.paths import package_dir
from armlab.engine.workspace.context import RunContext
from armlab.engine.workspace.source_files import source_hashes


def _hash_files(paths: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in paths:
        if path.is_file():
            digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()


@functools.cache
def source_hash() -> str:
    paths = (path for name in ("engine", "tui", "cli") for path in sorted((package_dir() / name).rglob("*")))
    return _hash_files(path for path in paths if "__pycache__" not in path.parts)


async def _make_manifest(
    store: Store, draft: Draft, run: str, progress: Progress, describe: Describe
) -> tuple[Manifest, list[Snapshot]]:
    loaded, design = draft.loaded, draft.design
    only_the_tasks = design.tasks and not draft.kind.needs_whole_corpora(design.spec)
    every_corpus = () if only_the_tasks else loaded.spec.corpora
    corpora, left_out = await asyncio.to_thread(
        snapshot_corpora, loaded, design.tasks, progress, store.path, every_corpus, store.snapshots
    )
    own_files = [*loaded.own_files, store.path]
    sandbox = await asyncio.to_thread(sandbox_for, design, store.path)
    prepared = await draft.kind.prepare(
        Preparation(
            loaded=loaded,
            options=draft.options,
            design=design,
            snapshots=corpora,
            progress=progress,
            sandbox=sandbox,
        )
    )
    tasks = prepared.tasks or design.tasks
    corpora |= prepared.snapshots
    snapshots = with_arm_snapshots(corpora, loaded, design, tasks, store.path)
    ids = {name: snapshot.id for name, snapshot in snapshots.items()}
    context = RunContext(
        name=run,
        progress=progress,
        functions=draft.functions,
        snapshots=snapshots.values(),
        fresh_setup=draft.options.fresh_setup,
        sandbox=sandbox,
    )
    first_corpora = [task.corpus_key for task in first_tasks(tasks)]
    sources = {
        name: ArmFacts(sources=await asyncio.to_thread(source_hashes, arm, own_files))
        for name, arm in design.arms.items()
    }
    known: dict[str, Any] = asdict(design) | {"tasks": (), "facts": sources}
    outline = Manifest(**known, snapshots=ids, armlab_hash=source_hash())
    facts = await describe(outline, first_corpora, snapshots, context)
    amendment = None
    if draft.kind.graded and not draft.trial:
        amendment = amendment_of(store, design.set_name, tasks, ids, draft.options.amend)
    completed: dict[str, Any] = {
        "tasks": tasks,
        "facts": facts,
        "prices": prices_for(design, facts),
        "labels": (*design.labels, *prepared.labels),
        "warnings": (*design.warnings, *left_out, *prepared.warnings),
    }
    manifest = Manifest(
        **asdict(design) | completed,
        snapshots=ids,
        kind_data=prepared.data,
        amendment=amendment,
        commits=await asyncio.to_thread(corpus_commits, loaded, tasks),
        set_hash=_hash_files(loaded.own_files),
        armlab_version=version("armlab"),
        armlab_hash=source_hash(),
    )
    return manifest, list(snapshots.values())


def _for_a_trial(design: Design) -> Design:
    """Freezing the revisions of tasks that will not run could take longer than the trial itself."""
    if not design.tasks:
        return design
    first = design.task_by_id[next(iter(design.task_order))]
    kept = tuple(task for task in design.tasks if task.revision_key == first.revision_key)
    return replace(design, tasks=kept, tasks_left_out=len(design.tasks) - len(kept))


def _after_reuse(manifest: Manifest, matching: Matching, seed: int | None) -> Manifest:
    tasks = {old.task: task for (task, _, _), old in matching.taken.items()}
    amendment = carried_over(matching.earlier.amendment, tasks, manifest.amendment)
    whole = set(matching.whole_tasks(manifest)) if manifest.looks else set()
    # The same shuffle makes it the same test, where another would count as one more look.
    if whole and seed is None and manifest.spec.seed is None:
        manifest = replace(manifest, seed=matching.earlier.seed)
    renamed = {task: tasks.get(task, task) for task in matching.earlier.task_order}
    # Without those that were lost, the first tasks may be the easy ones, and no sample to stop on.
    first = whole | {renamed[task] for task in matching.lost} if whole else whole
    order = dict.fromkeys((*(renamed.values() if matching.earlier.looks else ()), *manifest.task_order))
    first_tasks = tuple(task for task in order if task in first and task in manifest.task_by_id)
    return replace(manifest, amendment=amendment, first_tasks=first_tasks)


async def create_run(
    store: Store, draft: Draft, progress: Progress = no_progress, describe: Describe = describe_arms
) -> str:
    """Store the run with every session pending, and give its id. `execute` or `launch` starts it."""
    if draft.needs_trust:
        raise untrusted(draft.loaded.name, draft.commands)
    for endpoint in draft.design.endpoints_called_here:
        require_key(endpoint)
    if draft.trial:
        draft = dataclasses.replace(draft, design=_for_a_trial(draft.design))
    earlier = draft.run_to_reuse(store)
    run, max_cost = new_run_id(), draft.options.max_cost
    manifest, snapshots = await _make_manifest(store, draft, run, progress, describe)
    check_plan_size(manifest)
    if max_cost is not None:
        check_cost_cap(manifest)
    progress("Storing the manifest")
    packed = store.snapshots.pack(*snapshots)
    graded = draft.kind.graded and not draft.trial
    stored = hide_keys(manifest, run)
    matching = match_sessions(store, earlier, stored, draft.options.rerun) if earlier else None
    if matching:
        stored = _after_reuse(stored, matching, draft.options.seed)
    sessions = islice(plan(stored), len(stored.arms) if draft.trial else None)
    sample = sample_of(store, stored, len(draft.loaded.tasks), matching)
    with store.atomic():
        store.snapshots.add(*snapshots, packed=packed)
        store.runs.add(
            stored,
            sessions,
            graded=graded and not manifest.cost_only,
            max_cost=max_cost,
            run=run,
            fingerprint=Fingerprints(stored).of,
        )
        if matching:
            take_over(store, run, stored, matching)
        if draft.trial:
            store.runs.mark_trial(run)
        else:
            store.runs.set_sample(run, sample)
        if graded:
            store.runs.add_expectations(run, expectation_rows(manifest.tasks, manifest.snapshots))
    return run
