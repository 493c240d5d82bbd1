"""Which pipeline an arm is. A module is imported only if an arm uses it."""

from collections.abc import Collection

from armlab.engine.arms.pipelines.pieces import Pipeline
from armlab.engine.core.arms import PipelineArm
from armlab.engine.core.errors import InputError
from armlab.engine.core.spec import ArmSpec
from armlab.engine.text.strings import suggest

PIPELINES = (
    *("ripgrep-full", "ripgrep-context", "ripgrep-keywords", "ripgrep-definition"),
    *("symbols", "query-blind", "command", "ranked_search", "mcp"),
)
_KEYS = {  # keys of an arm that only some pipelines can honour
    "command": ("command",),
    "args": ("command",),
    "setup": ("command", "mcp"),
    "mcp": ("mcp",),
    "search": ("mcp",),
    "fetch": ("mcp",),
}


def pipeline_type(arm: PipelineArm, functions: Collection[str]) -> type[Pipeline]:
    if arm.pipeline in functions:
        from armlab.engine.arms.pipelines.function import FunctionPipeline

        return FunctionPipeline
    match arm.pipeline:
        case "symbols":
            from armlab.engine.arms.pipelines.symbols import Symbols

            return Symbols
        case "ripgrep-definition":
            from armlab.engine.arms.pipelines.definition import Definition

            return Definition
        case "query-blind":
            from armlab.engine.arms.pipelines.blind import Blind

            return Blind
        case "command":
            from armlab.engine.arms.pipelines.command import Command

            return Command
        case "ranked_search":
            from armlab.engine.arms.pipelines.ranking import RankingPipeline

            return RankingPipeline
        case "mcp":
            from armlab.engine.arms.pipelines.mcp import McpPipeline

            return McpPipeline
    from armlab.engine.arms.pipelines.ripgrep import BASELINES

    return BASELINES[arm.pipeline]


def check_pipeline(arm: PipelineArm, keys: ArmSpec, functions: Collection[str]) -> None:
    known = (*PIPELINES, *functions)
    if arm.pipeline not in known:
        cause = f"Arm '{arm.name}' names an unknown pipeline '{arm.pipeline}'."
        raise InputError(cause, suggest(arm.pipeline, known))
    for key, pipelines in _KEYS.items():
        if getattr(keys, key) and arm.pipeline not in pipelines:
            raise InputError(
                f"Arm '{arm.name}' sets `{key}`, which the pipeline '{arm.pipeline}' does not use.",
                f'Remove it, or set pipeline = "{pipelines[0]}".',
            )
    if arm.pipeline in ("command", "ranked_search", "mcp"):  # The others have no keys of their own.
        pipeline_type(arm, functions).check(arm, keys, functions)


def is_users_own(arm: PipelineArm) -> bool:
    """Whether it is a program, a server or a function that armlab does not vouch for."""
    return arm.pipeline in ("command", "mcp") or arm.pipeline not in PIPELINES
