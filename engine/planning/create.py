"""Freezing a draft: its snapshots and manifest are stored before any session starts."""

import asyncio
import functools
import hashlib
from collections.abc import Iterable
from contextlib import AsyncExitStack
from importlib.metadata import version
from pathlib import Path

from msgspec.structs import replace

from armlab.engine.arms.base import arm_type
from armlab.engine.core.errors import InputError
from armlab.engine.core.manifest import Manifest
from armlab.engine.core.protocols import Progress, no_progress
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.corpus.overlay import arm_snapshots
from armlab.engine.kinds.base import Preparation, kind_named
from armlab.engine.models.providers import require_key
from armlab.engine.planning.amendments import expectation_rows, with_amendment
from armlab.engine.planning.corpora import snapshot_corpora
from armlab.engine.planning.draft import Draft, check_plan_size
from armlab.engine.planning.plan import plan
from armlab.engine.planning.pricing import check_cost_cap, with_prices
from armlab.engine.store.store import Store
from armlab.engine.system.paths import package_dir
from armlab.engine.workspace.context import RunContext
from armlab.engine.workspace.workspace import describe_workspace


def _hash_files(paths: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in paths:
        if path.is_file():
            digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()


@functools.cache
def _source_hash() -> str:
    folders = (package_dir() / name for name in ("engine", "tui", "cli"))
    return _hash_files(path for folder in folders for path in sorted(folder.rglob("*")) if _is_source(path))


def _is_source(path: Path) -> bool:
    return "__pycache__" not in path.parts


async def _freeze(store: Store, draft: Draft, progress: Progress) -> tuple[Manifest, dict[str, Snapshot]]:
    loaded, manifest = draft.loaded, draft.manifest
    corpora = {task.corpus for task in manifest.tasks} or set(loaded.spec.corpora)
    snapshots, warnings = await asyncio.to_thread(snapshot_corpora, loaded, corpora, progress, store.path)
    manifest = replace(manifest, warnings=(*manifest.warnings, *warnings))
    async with AsyncExitStack() as stack:
        preparation = Preparation(
            loaded=loaded,
            options=draft.options,
            manifest=manifest,
            snapshots=snapshots,
            progress=progress,
            stack=stack,
        )
        await kind_named(loaded.spec.kind).prepare(preparation)
        manifest, snapshots = preparation.manifest, dict(preparation.snapshots)
        hidden = [*loaded.own_files, store.path]
        for name, arm in manifest.arms.items():
            snapshots |= arm_snapshots(name, arm, loaded.folder, preparation.snapshots, hidden)
        manifest = replace(manifest, snapshots={name: snapshot.id for name, snapshot in snapshots.items()})
        context = RunContext(
            manifest=manifest, snapshots=snapshots, stack=stack, progress=progress, functions=draft.functions
        )
        facts = {
            name: await describe_workspace(context, name) | await arm_type(arm).describe(context, name)
            for name, arm in manifest.arms.items()
        }
    return replace(
        manifest,
        facts={name: found for name, found in facts.items() if found},
        set_hash=_hash_files(loaded.own_files),
        armlab_version=version("armlab"),
        armlab_hash=_source_hash(),
    ), snapshots


async def create_run(store: Store, draft: Draft, progress: Progress = no_progress) -> str:
    """Store the run with every session pending, and give its id. `execute` or `launch` starts it."""
    if draft.needs_trust:
        listed = "".join(f"\n  - {command}" for command in draft.commands)
        raise InputError(
            f"The set '{draft.loaded.name}' is not yet trusted. It would:{listed}\n",
            "Pass --trust if you agree.",
        )
    for endpoint in draft.manifest.endpoints.values():
        require_key(endpoint)
    manifest, snapshots = await _freeze(store, draft, progress)
    check_plan_size(manifest)
    manifest = with_prices(manifest)
    if draft.options.max_cost is not None:
        check_cost_cap(manifest)
    graded = kind_named(manifest.spec.kind).graded
    if graded:
        manifest = with_amendment(store, manifest, draft.options.amend)
    progress("Storing the manifest")
    packed = [(snapshot, store.snapshots.pack(snapshot)) for snapshot in snapshots.values()]
    sessions = plan([task.id for task in manifest.tasks], list(manifest.arms), manifest.spec.repetitions)
    with store.atomic():
        for snapshot, blobs in packed:
            store.snapshots.add(snapshot, blobs)
        run = store.runs.add(
            manifest, sessions, graded=graded and not manifest.cost_only, max_cost=draft.options.max_cost
        )
        if graded:
            store.runs.add_expectations(run, expectation_rows(manifest))
    return run
