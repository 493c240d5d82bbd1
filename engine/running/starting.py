"""Storing a draft as a run, with its arms looked at where they will run."""

from functools import partial

from armlab.engine.core.protocols import Progress, no_progress
from armlab.engine.planning.create import create_run
from armlab.engine.planning.draft import Draft
from armlab.engine.store.store import Store


async def store_run(store: Store, draft: Draft, progress: Progress = no_progress) -> str:
    if not draft.design.cluster:
        return await create_run(store, draft, progress)
    from armlab.engine.running.cluster.describing import describe_on_cluster

    return await create_run(store, draft, progress, partial(describe_on_cluster, store.path))
