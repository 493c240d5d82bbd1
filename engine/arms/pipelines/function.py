"""A Python function as a pipeline."""

import asyncio
import inspect
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from armlab.engine.arms.base import ArmType
from armlab.engine.arms.pipelines.output import pieces_from
from armlab.engine.arms.pipelines.pieces import PipelineContext, calling, finish
from armlab.engine.core.arms import PipelineArm
from armlab.engine.core.errors import InputError, ToolError
from armlab.engine.core.events import Ended, Prompted
from armlab.engine.core.facts import ArmFacts
from armlab.engine.core.protocols import Arm
from armlab.engine.core.session import Session
from armlab.engine.workspace.copies import working_copy


def _wanted(name: str, function: Callable[..., Any]) -> list[tuple[inspect.Parameter, str]]:
    """Each parameter after the query, and which of folder, snapshot and top_k it gets."""
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        parameters = []
    wanted = []
    for position, parameter in enumerate(parameters[1:]):
        is_required = parameter.default is parameter.empty and "VAR" not in parameter.kind.name
        if parameter.name in ("folder", "snapshot", "top_k"):
            wanted.append((parameter, parameter.name))
        elif is_required:
            wanted.append((parameter, "" if position else "folder"))
    if not parameters or not all(role for _, role in wanted):
        raise InputError(
            f"The function '{name}' cannot be called as a pipeline.",
            "It takes the query first, and then any of `folder`, `snapshot` and `top_k`.",
        )
    return wanted


class FunctionPipeline:
    def __init__(self, context: PipelineContext, folder: Path | None) -> None:
        self._arm = context.arm
        self._name = context.arm.pipeline
        self._function = context.run.functions[self._name]
        self._wanted = _wanted(self._name, self._function)
        self._folder = folder

    async def run(self, session: Session) -> Ended:
        session.emit(Prompted(session.prompt))
        folder = self._folder
        with calling(session, 1, self._name, query=session.prompt) as shown:
            hits = await self._call(session, folder)
            shown.text = "\n".join(map(str, hits))
        pieces = await asyncio.to_thread(pieces_from, hits, session.snapshot, folder)
        return await finish(session, pieces, self._arm.encoding)

    async def _call(self, session: Session, folder: Path | None) -> list[object]:
        values = {"folder": folder, "snapshot": session.snapshot, "top_k": self._arm.top_k}
        positional = [values[role] for p, role in self._wanted if p.kind is p.POSITIONAL_ONLY]
        named = {p.name: values[role] for p, role in self._wanted if p.kind is not p.POSITIONAL_ONLY}
        try:
            result = await asyncio.to_thread(self._function, session.prompt, *positional, **named)
            if inspect.isawaitable(result):
                result = await result
            if inspect.isasyncgen(result):
                return [hit async for hit in result]
            if isinstance(result, Iterable) and not isinstance(result, str | os.PathLike | Mapping):
                return await asyncio.to_thread(list, result)
        except (Exception, SystemExit) as error:  # One query's failure must not end the run.
            raise ToolError(f"{self._name} raised {type(error).__name__}: {error}") from None
        return [] if result is None else [result]


class FunctionType(ArmType[PipelineArm]):
    async def describe(self, context: PipelineContext) -> ArmFacts:
        name = context.arm.pipeline
        return ArmFacts(parameters=tuple(role for _, role in _wanted(name, context.run.functions[name])))

    async def open(self, context: PipelineContext) -> Arm:
        folder = None
        if "folder" in (await self.describe(context)).parameters:
            folder = await context.corpus.stack.enter_async_context(working_copy(context.snapshot))
        return FunctionPipeline(context, folder)
