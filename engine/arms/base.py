"""What a type of arm supplies, and which type an arm is."""

import importlib
from typing import Any

from armlab.engine.core.protocols import Arm
from armlab.engine.core.spec import ArmSpec
from armlab.engine.workspace.context import RunContext


class ArmType:
    def check(self, name: str, spec: ArmSpec, functions: tuple[str, ...]) -> None:
        """Raise InputError for keys that this type cannot honour. Quick, and starts nothing."""

    async def describe(self, context: RunContext, name: str) -> dict[str, Any]:
        """Facts for the manifest, such as versions and tool lists. Called once, after trust is given.

        This is also where a missing program or login is found, before a run is stored.
        """
        return {}

    async def open(self, context: RunContext, name: str) -> Arm:
        """Do the one-time work, such as indexing or `setup`. Called at each start and resume."""
        raise NotImplementedError


def arm_type(spec: ArmSpec) -> ArmType:
    """Each type's module has an `ARM_TYPE`, and is imported only if an arm needs it."""
    if spec.pipeline:
        module = "pipelines.arm"
    elif spec.brief is not None or spec.steps:
        module = "hunter"
    elif spec.agent:
        module = "external.arm"
    else:
        module = "agent"
    found: ArmType = importlib.import_module(f"armlab.engine.arms.{module}").ARM_TYPE
    return found
