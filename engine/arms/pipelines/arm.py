"""Which pipeline an arm is. A module is imported only if an arm uses it."""

import asyncio
import importlib
from collections.abc import Iterable
from typing import Any

from armlab.engine.arms.base import ArmType
from armlab.engine.core.errors import InputError, ToolError
from armlab.engine.core.events import Ended, Note
from armlab.engine.core.protocols import Arm
from armlab.engine.core.session import Session
from armlab.engine.core.spec import ArmSpec
from armlab.engine.text.strings import one_line, suggest
from armlab.engine.text.tokens import encoding
from armlab.engine.workspace.context import RunContext

PIPELINES = {
    "ripgrep-full": ("ripgrep", "FULL"),
    "ripgrep-context": ("ripgrep", "CONTEXT"),
    "ripgrep-keywords": ("ripgrep", "KEYWORD"),
    "symbols": ("symbols", "ARM_TYPE"),
    "query-blind": ("blind", "ARM_TYPE"),
    "command": ("command", "ARM_TYPE"),
    "ranked_search": ("ranking", "ARM_TYPE"),
    "mcp": ("mcp", "ARM_TYPE"),
}
_KEYS = {  # keys of an arm that only some pipelines can honour
    "command": ("command",),
    "args": ("command",),
    "setup": ("command", "mcp"),
    "mcp": ("mcp",),
    "search": ("mcp",),
    "fetch": ("mcp",),
}


def _check_name(name: str, spec: ArmSpec, functions: Iterable[str]) -> None:
    known = (*PIPELINES, *functions)
    if spec.pipeline not in known:
        fix = suggest(spec.pipeline or "", known)
        raise InputError(f"Arm '{name}' names an unknown pipeline '{spec.pipeline}'.", fix)


def _type_of(name: str, spec: ArmSpec, functions: Iterable[str]) -> ArmType:
    _check_name(name, spec, functions)
    pipeline = spec.pipeline or ""
    module, attribute = ("function", "ARM_TYPE") if pipeline in functions else PIPELINES[pipeline]
    found: ArmType = getattr(importlib.import_module(f"armlab.engine.arms.pipelines.{module}"), attribute)
    return found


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


class PipelineType(ArmType):
    def check(self, name: str, spec: ArmSpec, functions: tuple[str, ...]) -> None:
        _check_name(name, spec, functions)
        for key, pipelines in _KEYS.items():
            if getattr(spec, key) and spec.pipeline not in pipelines:
                raise InputError(
                    f"Arm '{name}' sets `{key}`, which the pipeline '{spec.pipeline}' does not use.",
                    f'Remove it, or set pipeline = "{pipelines[0]}".',
                )
        if spec.pipeline in ("command", "ranked_search", "mcp"):  # The others have no keys of their own.
            _type_of(name, spec, functions).check(name, spec, functions)

    async def describe(self, context: RunContext, name: str) -> dict[str, Any]:
        return await _type_of(name, context.manifest.arms[name], context.functions).describe(context, name)

    async def open(self, context: RunContext, name: str) -> Arm:
        await asyncio.to_thread(
            encoding, context.manifest.spec.retrieval.encoding
        )  # not on a session's clock
        return _Guarded(
            await _type_of(name, context.manifest.arms[name], context.functions).open(context, name)
        )


ARM_TYPE = PipelineType()
