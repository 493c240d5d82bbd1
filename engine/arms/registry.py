"""The code that runs each type of arm. It is imported only if an arm needs it."""

from collections.abc import Collection
from typing import Any

from armlab.engine.arms.base import ArmType
from armlab.engine.arms.pipelines.registry import PIPELINES, check_pipeline, pipeline_type
from armlab.engine.core.arms import BaseArm, ExternalArm, HunterArm, PipelineArm
from armlab.engine.core.manifest import Design, Manifest


def arm_type(arm: BaseArm, functions: Collection[str]) -> type[ArmType[Any]]:
    match arm:
        case ExternalArm():
            from armlab.engine.arms.external.arm import ExternalAgent

            return ExternalAgent
        case HunterArm():
            from armlab.engine.arms.hunter import Hunter

            return Hunter
        case PipelineArm():
            return pipeline_type(arm, functions)
    from armlab.engine.arms.agent import Agent

    return Agent


def check_arms(design: Design, functions: Collection[str]) -> None:
    for name, arm in design.arms.items():
        if isinstance(arm, PipelineArm):
            check_pipeline(arm, design.spec.arms[name], functions)
        else:
            arm_type(arm, functions).check(arm, design.spec.arms[name], functions)


def python_functions(manifest: Manifest) -> list[str]:
    """The names of the user's functions among its tools and pipelines. No store holds their code."""
    names = [tool.name for facts in manifest.facts.values() for tool in facts.functions]
    pipelines = (arm.pipeline for arm in manifest.arms.values() if isinstance(arm, PipelineArm))
    return list(dict.fromkeys([*names, *(name for name in pipelines if name not in PIPELINES)]))
