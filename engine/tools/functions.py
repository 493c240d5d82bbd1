"""A plain Python function as a tool: its signature is the schema, and its docstring the description."""

import asyncio
import copy
import functools
import inspect
import json
import typing
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import msgspec

from armlab.engine.core.errors import InputError, ToolError
from armlab.engine.core.protocols import Tool, ToolOutput
from armlab.engine.core.session import Session
from armlab.engine.tools.base import Arguments, TypedTool
from armlab.engine.workspace.context import AnyContext
from armlab.engine.workspace.copies import lasting_copy

FOLDER = "folder"  # a parameter of this name gets a copy of the corpus, and the model never sees it


def _arguments(name: str, function: Callable[..., Any]) -> type[Arguments]:
    fields: list[tuple[str, Any] | tuple[str, Any, Any]] = []
    for parameter in inspect.signature(function, eval_str=True).parameters.values():
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise TypeError(f"a model cannot fill in `{parameter}`")
        if parameter.name != FOLDER:
            typed = str if parameter.annotation is parameter.empty else parameter.annotation
            fresh = msgspec.field(default_factory=functools.partial(copy.copy, parameter.default))
            default = () if parameter.default is parameter.empty else (fresh,)
            fields.append(typing.cast(tuple[str, Any], (parameter.name, typed, *default)))
    return typing.cast(type[Arguments], msgspec.defstruct(name, fields, bases=(Arguments,), kw_only=True))


def _plain(value: object) -> object:
    if dump := getattr(value, "model_dump", None):  # pydantic's
        return dump()
    return list(value) if isinstance(value, Iterable) else str(value)


def _text(result: object) -> str:
    """What the model reads. Escapes such as \\u00e9 would cost the arm tokens that its tool did not."""
    if isinstance(result, bytes):
        return result.decode(errors="replace")
    if isinstance(result, str):
        return result
    plain = msgspec.to_builtins(result, enc_hook=_plain, str_keys=True)
    return json.dumps(plain, ensure_ascii=False)


async def call_function(function: Callable[..., Any], /, *positional: object, **named: object) -> object:
    """The result of a user's function, which may block, be a coroutine or be an async generator."""
    result = await asyncio.to_thread(function, *positional, **named)
    if inspect.isawaitable(result):
        result = await result
    return [item async for item in result] if inspect.isasyncgen(result) else result


def function_tool(name: str, function: Callable[..., Any], folder: Path | None = None) -> Tool:
    async def run(arguments: Arguments, session: Session) -> ToolOutput:
        keywords = msgspec.structs.asdict(arguments) | ({FOLDER: folder} if folder else {})
        try:
            result = await call_function(function, **keywords)
            return ToolOutput(await asyncio.to_thread(_text, result))
        except (Exception, SystemExit) as error:  # The user's code may raise anything; the model is told.
            raise ToolError(f"{type(error).__name__}: {error}") from None

    try:
        return TypedTool(name, inspect.getdoc(function) or name, _arguments(name, function), run)
    except (TypeError, ValueError, NameError) as error:
        fix = "Give it named parameters of types that JSON can hold, such as str, int, bool and list[str]."
        raise InputError(f"The function '{name}' cannot be a tool: {str(error).rstrip('.')}.", fix) from None


async def open_function(context: AnyContext, name: str) -> Tool:
    function = context.run.functions[name]
    folder = await lasting_copy(context) if FOLDER in inspect.signature(function).parameters else None
    return function_tool(name, function, folder)
