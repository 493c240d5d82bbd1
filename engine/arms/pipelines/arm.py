"""Which pipeline an arm is. A module is imported only if an arm uses it."""

import asyncio
from collections.abc import Collection

from armlab.engine.arms.base import ArmType
from armlab.engine.arms.pipelines.pieces import PipelineContext
from armlab.engine.core.arms import PipelineArm
from armlab.engine.core.errors import InputError, ToolError
from armlab.engine.core.events import Ended, Note
from armlab.engine.core.facts import ArmFacts
from armlab.engine.core.protocols import Arm
from armlab.engine.core.session import Session
from armlab.engine.core.spec import ArmSpec
from armlab.engine.text.strings import one_line, suggest
from armlab.engine.text.tokens import encoding

PIPELINES = (
    *("ripgrep-full", "ripgrep-context", "ripgrep-keywords"),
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


def _type_of(arm: PipelineArm, functions: Collection[str]) -> ArmType[PipelineArm]:
    if arm.pipeline in functions:
        from armlab.engine.arms.pipelines.function import FunctionType

        return FunctionType()
    match arm.pipeline:
        case "symbols":
            from armlab.engine.arms.pipelines.symbols import SymbolsType

            return SymbolsType()
        case "query-blind":
            from armlab.engine.arms.pipelines.blind import BlindType

            return BlindType()
        case "command":
            from armlab.engine.arms.pipelines.command import CommandType

            return CommandType()
        case "ranked_search":
            from armlab.engine.arms.pipelines.ranking import RankingType

            return RankingType()
        case "mcp":
            from armlab.engine.arms.pipelines.mcp import McpPipelineType

            return McpPipelineType()
    from armlab.engine.arms.pipelines.ripgrep import RipgrepType

    return RipgrepType()


class _Guarded:
    """A pipeline that fails on a query has answered nothing: that is a result, and the run goes on."""

    def __init__(self, arm: Arm) -> None:
        self._arm = arm

    async def run(self, session: Session) -> Ended:
        try:
            return await self._arm.run(session)
        except ToolError as error:
            session.emit(Note("flag", f"The pipeline failed: {one_line(str(error), 300)}"))
            return Ended("done", reason=str(error))


class PipelineType(ArmType[PipelineArm]):
    def check(self, arm: PipelineArm, keys: ArmSpec, functions: Collection[str]) -> None:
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
            _type_of(arm, functions).check(arm, keys, functions)

    async def describe(self, context: PipelineContext) -> ArmFacts:
        return await _type_of(context.arm, context.run.functions).describe(context)

    async def open(self, context: PipelineContext) -> Arm:
        await asyncio.to_thread(encoding, context.arm.encoding)  # not on a session's clock
        return _Guarded(await _type_of(context.arm, context.run.functions).open(context))
