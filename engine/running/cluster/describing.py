"""Looking at the arms on every worker, before a run is stored."""

import asyncio
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from armlab.engine.core.errors import FatalError, InputError
from armlab.engine.core.facts import ArmFacts
from armlab.engine.core.manifest import Manifest
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.planning.hidden_keys import hide_keys
from armlab.engine.running.cluster import operations
from armlab.engine.running.cluster.worker import Worker, connect, workers_of
from armlab.engine.running.executor import first_cause
from armlab.engine.running.machines import MachineLost
from armlab.engine.workspace.context import RunContext


def _versions(facts: ArmFacts) -> dict[str, str]:
    """What must be alike on every worker. A program's own bytes differ between processors."""
    versions = {
        f"the server {name}": f"{each.version} {each.schemas_sha256[:8]}" for name, each in facts.mcp.items()
    }
    return versions | ({facts.agent.name: facts.agent.version} if facts.agent else {})


def _check_alike(by_worker: Mapping[str, Mapping[str, ArmFacts]]) -> None:
    (first, usual), *others = by_worker.items()
    for name, facts in others:
        for arm in usual:
            for program, version in _versions(usual[arm]).items():
                if (other := _versions(facts[arm]).get(program)) != version:
                    cause = f"The workers differ in {program}: {first} has {version}, and {name} has {other}."
                    raise InputError(cause, "Install one version on all of them.")


async def describe_on_cluster(
    store: Path, outline: Manifest, corpora: Sequence[str], snapshots: Mapping[str, Snapshot], run: RunContext
) -> dict[str, ArmFacts]:
    outline = hide_keys(outline, run.name)
    by_id = {snapshot.id: snapshot for snapshot in snapshots.values()}
    needed = [name for name in snapshots if name.rpartition("@")[0] in ("~", *corpora) or name in corpora]

    async def describe(worker: Worker) -> dict[str, ArmFacts]:
        async with worker.attached(outline, store):
            await worker.send([snapshots[name].id for name in needed])
            text = await worker.call(operations.describe, corpora, needed, run.fresh_setup)
        return msgspec.json.decode(text, type=dict[str, ArmFacts])

    async with connect(outline.cluster) as client:
        found = await workers_of(client)
        if not found:
            raise InputError(
                f"The scheduler at {outline.cluster} has no worker.", "Start one with `dask worker`."
            )
        workers = [
            Worker(client, at, each["name"], by_id.__getitem__, run.progress) for at, each in found.items()
        ]
        try:
            async with asyncio.TaskGroup() as group:
                describing = {worker.name: group.create_task(describe(worker)) for worker in workers}
        except* MachineLost as errors:
            raise FatalError(str(first_cause(errors)), "Nothing was run: start again.") from None
        except* Exception as errors:
            raise first_cause(errors) from None
    by_worker = {name: task.result() for name, task in describing.items()}
    _check_alike(by_worker)
    return next(iter(by_worker.values()))
