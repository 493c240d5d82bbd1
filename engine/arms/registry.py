"""The code that runs each type of arm. It is imported only if an arm needs it."""

from collections.abc import Collection
from typing import Any

from armlab.engine.arms.base import ArmType
from armlab.engine.core.arms import AgentArm, ExternalArm, HunterArm, PipelineArm, ResolvedArm
from armlab.engine.core.manifest import Design


def arm_type(arm: ResolvedArm) -> ArmType[Any]:
    match arm:
        case AgentArm():
            from armlab.engine.arms.agent import AgentType

            return AgentType()
        case ExternalArm():
            from armlab.engine.arms.external.arm import ExternalType

            return ExternalType()
        case PipelineArm():
            from armlab.engine.arms.pipelines.arm import PipelineType

            return PipelineType()
        case HunterArm():
            from armlab.engine.arms.hunter import HunterType

            return HunterType(arm_type(arm.agent))


def check_arms(design: Design, functions: Collection[str]) -> None:
    for name, arm in design.arms.items():
        arm_type(arm).check(arm, design.spec.arms[name], functions)
