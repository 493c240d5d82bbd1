"""Finding out each arm's facts, on the machine that will run it."""

from collections.abc import Awaitable, Callable, Mapping, Sequence

from msgspec.structs import replace

from armlab.engine.arms.registry import arm_type
from armlab.engine.core.facts import ArmFacts
from armlab.engine.core.manifest import Manifest, seen_by
from armlab.engine.core.snapshot import EMPTY, Snapshot
from armlab.engine.workspace.context import ArmContext, RunContext, Scope
from armlab.engine.workspace.workspace import open_workspace

Describe = Callable[
    [Manifest, Sequence[str], Mapping[str, Snapshot], RunContext], Awaitable[dict[str, ArmFacts]]
]


async def describe_arms(
    outline: Manifest, corpora: Sequence[str], snapshots: Mapping[str, Snapshot], run: RunContext
) -> dict[str, ArmFacts]:
    """An arm's `setup` runs on each of the corpora, and it is looked at on the first.

    The `outline` has no tasks, and of each arm's facts only its sources.
    """
    facts = {}
    async with run.stack:
        for name, arm in outline.arms.items():
            contexts = [
                ArmContext(
                    arm=arm,
                    snapshot=seen_by(name, corpus, snapshots),
                    home=snapshots.get(f"~@{name}", EMPTY),
                    run=run,
                    corpus=Scope(name=corpus, stack=run.stack),
                )
                for corpus in corpora
            ]
            setups = {}
            for context in contexts:
                if setup := (await open_workspace(context)).setup:
                    setups[context.corpus.name] = setup
            described = arm_type(arm, run.functions)(contexts[0])
            facts[name] = replace(await described.describe(), setup=setups, sources=arm.facts.sources)
    return {name: found for name, found in facts.items() if found != ArmFacts()}
