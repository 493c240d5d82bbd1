"""A Python function as a pipeline."""

import asyncio
import inspect
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from armlab.engine.arms.base import ArmType
from armlab.engine.arms.pipelines.output import pieces_from
from armlab.engine.arms.pipelines.pieces import calling, finish, top_k
from armlab.engine.core.errors import InputError, ToolError
from armlab.engine.core.events import Ended, Prompted
from armlab.engine.core.protocols import Arm
from armlab.engine.core.session import Session
from armlab.engine.workspace.context import RunContext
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


class Function:
    def __init__(self, context: RunContext, arm: str, folders: dict[str, Path]) -> None:
        self._name = context.manifest.arms[arm].pipeline or ""
        self._function = context.functions[self._name]
        self._wanted = _wanted(self._name, self._function)
        self._top_k = top_k(context.manifest, arm)
        self._encoding = context.manifest.spec.retrieval.encoding
        self._folders = folders

    async def run(self, session: Session) -> Ended:
        session.emit(Prompted(session.prompt))
        folder = self._folders.get(session.corpus)
        with calling(session, 1, self._name, query=session.prompt) as shown:
            hits = await self._call(session, folder)
            shown.text = "\n".join(map(str, hits))
        pieces = await asyncio.to_thread(pieces_from, hits, session.snapshot, folder)
        return await finish(session, pieces, self._encoding)

    async def _call(self, session: Session, folder: Path | None) -> list[object]:
        values = {"folder": folder, "snapshot": session.snapshot, "top_k": self._top_k}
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


class FunctionType(ArmType):
    async def describe(self, context: RunContext, name: str) -> dict[str, Any]:
        function = context.manifest.arms[name].pipeline or ""
        return {"parameters": [role for _, role in _wanted(function, context.functions[function])]}

    async def open(self, context: RunContext, name: str) -> Arm:
        folders = {}
        if "folder" in (await self.describe(context, name))["parameters"]:
            for corpus, snapshot in context.corpora(name).items():
                folders[corpus] = await context.stack.enter_async_context(working_copy(snapshot))
        return Function(context, name, folders)


ARM_TYPE = FunctionType()
