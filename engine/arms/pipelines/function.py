"""A Python function as a pipeline."""

import asyncio
import inspect
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from armlab.engine.arms.pipelines.output import pieces_from
from armlab.engine.arms.pipelines.pieces import Pipeline, calling
from armlab.engine.core.errors import InputError, ToolError
from armlab.engine.core.events import Piece
from armlab.engine.core.facts import ArmFacts
from armlab.engine.core.session import Session
from armlab.engine.tools.functions import call_function
from armlab.engine.workspace.copies import lasting_copy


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


class FunctionPipeline(Pipeline):
    async def describe(self) -> ArmFacts:
        self._function = self.context.run.functions[self.arm.pipeline]
        self._wanted = _wanted(self.arm.pipeline, self._function)
        return ArmFacts(parameters=tuple(role for _, role in self._wanted))

    async def prepare(self) -> None:
        await super().prepare()
        self._folder = None
        if "folder" in (await self.describe()).parameters:
            self._folder = await lasting_copy(self.context)

    async def search(self, session: Session) -> list[Piece]:
        with calling(session, 1, self.arm.pipeline, query=session.prompt) as shown:
            hits = await self._call(session)
            shown.text = "\n".join(map(str, hits))
        return await asyncio.to_thread(pieces_from, hits, session.snapshot, self._folder)

    async def _call(self, session: Session) -> list[object]:
        values = {"folder": self._folder, "snapshot": session.snapshot, "top_k": self.arm.top_k}
        positional = [values[role] for p, role in self._wanted if p.kind is p.POSITIONAL_ONLY]
        named = {p.name: values[role] for p, role in self._wanted if p.kind is not p.POSITIONAL_ONLY}
        try:
            result = await call_function(self._function, session.prompt, *positional, **named)
            if isinstance(result, Iterable) and not isinstance(result, str | os.PathLike | Mapping):
                return await asyncio.to_thread(list, result)
        except (Exception, SystemExit) as error:  # One query's failure must not end the run.
            raise ToolError(f"{self.arm.pipeline} raised {type(error).__name__}: {error}") from None
        return [] if result is None else [result]
