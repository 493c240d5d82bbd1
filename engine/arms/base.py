"""What a type of arm supplies."""

from collections.abc import Collection
from typing import Generic, TypeVar

from armlab.engine.core.arms import BaseArm
from armlab.engine.core.facts import ArmFacts
from armlab.engine.core.protocols import Arm
from armlab.engine.core.spec import ArmSpec
from armlab.engine.tools.registry import describe_tools
from armlab.engine.workspace.context import ArmContext

A = TypeVar("A", bound=BaseArm)


class ArmType(Generic[A]):
    def check(self, arm: A, keys: ArmSpec, functions: Collection[str]) -> None:
        """Raise InputError for written `keys` that this type cannot honour. Quick, and starts nothing."""

    async def describe(self, context: ArmContext[A]) -> ArmFacts:
        """Facts for the manifest, such as versions and tool lists. Called once, after trust is given.

        This is also where a missing program or login is found, before a run is stored.
        """
        return await describe_tools(context)

    async def open(self, context: ArmContext[A]) -> Arm:
        """Do the one-time work for one corpus, such as indexing. Called at each start and resume."""
        raise NotImplementedError
