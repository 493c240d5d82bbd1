"""What a type of arm supplies."""

from collections.abc import Collection
from typing import Generic, TypeVar

from armlab.engine.core.arms import BaseArm
from armlab.engine.core.events import Ended
from armlab.engine.core.facts import ArmFacts
from armlab.engine.core.session import Session
from armlab.engine.core.spec import ArmSpec
from armlab.engine.tools.registry import describe_tools
from armlab.engine.workspace.context import ArmContext

A = TypeVar("A", bound=BaseArm)


class ArmType(Generic[A]):
    """An instance is one arm on one corpus. It is either described, or prepared and then run."""

    def __init__(self, context: ArmContext[A]) -> None:
        self.context = context
        self.arm = context.arm

    @staticmethod
    def check(arm: A, keys: ArmSpec, functions: Collection[str]) -> None:
        """Raise InputError for written `keys` that this type cannot honour. Quick, and starts nothing."""

    async def describe(self) -> ArmFacts:
        """Facts for the manifest, such as versions and tool lists. Called once, after trust is given.

        This is also where a missing program or login is found, before a run is stored.
        """
        return await describe_tools(self.context)

    async def prepare(self) -> None:
        """Do the one-time work for the corpus, such as indexing. Called at each start and resume."""

    async def run(self, session: Session) -> Ended:
        raise NotImplementedError
