"""Making a tool from a function and a Struct of its arguments, and running a call."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, Generic, Literal, TypeVar

import msgspec

from armlab.engine.core.errors import InvalidCall, ToolError
from armlab.engine.core.events import ToolReturned
from armlab.engine.core.messages import ToolCall, ToolSpec
from armlab.engine.core.protocols import Tool, ToolOutput
from armlab.engine.core.session import Session
from armlab.engine.text.strings import storable, suggest


class Arguments(msgspec.Struct, forbid_unknown_fields=True):
    """The base of a tool's arguments. Describe a field with `Annotated[..., Meta(description=...)]`."""


A = TypeVar("A", bound=Arguments)


def schema_of(arguments: type[Arguments]) -> dict[str, Any]:
    """The plainest JSON Schema: every word of it is paid for on every turn."""
    _, components = msgspec.json.schema_components([arguments])
    schema = components.pop(arguments.__name__)
    if components:
        raise TypeError(f"{', '.join(components)} is not a plain type")
    for field in schema["properties"].values():
        field.pop("default", None)
        if choices := field.pop("anyOf", None):
            kept = [choice for choice in choices if choice.get("type") != "null"]
            field.update(kept[0] if len(kept) == 1 else {"anyOf": kept})
    return {"type": "object", "properties": schema["properties"], "required": schema.get("required", [])}


class TypedTool(Generic[A]):
    def __init__(
        self,
        name: str,
        description: str,
        arguments: type[A],
        run: Callable[[A, Session], Awaitable[ToolOutput]],
    ) -> None:
        self.spec = ToolSpec(name, description, schema_of(arguments))
        self._arguments = arguments
        self._run = run

    async def call(self, arguments: dict[str, Any], session: Session) -> ToolOutput:
        given = {key: value for key, value in arguments.items() if value is not None}
        try:
            parsed = msgspec.convert(given, self._arguments)
        except msgspec.ValidationError as error:
            known = ", ".join(self.spec.parameters["properties"])
            raise InvalidCall(f"{error}. {self.spec.name} takes: {known}.") from None
        return await self._run(parsed, session)


def in_thread(run: Callable[[A, Session], ToolOutput]) -> Callable[[A, Session], Awaitable[ToolOutput]]:
    """For a tool that computes: other sessions keep streaming meanwhile. It must not emit."""
    return lambda arguments, session: asyncio.to_thread(run, arguments, session)


def _parse(arguments: str) -> dict[str, Any]:
    try:
        parsed = json.loads(arguments.strip() or "{}")
    except (ValueError, RecursionError) as error:
        raise InvalidCall(f"The arguments are not valid JSON: {error}.") from None
    if not isinstance(parsed, dict):
        raise InvalidCall("The arguments must be a JSON object.")
    return parsed


def _within(text: str, limit: int) -> tuple[str, int]:
    data = storable(text).encode()
    if len(data) <= limit:
        return data.decode(), 0
    cut = len(data) - limit
    return f"{data[:limit].decode(errors='ignore')}\n[cut: {cut:,} more bytes]", cut


async def call_tool(tools: Mapping[str, Tool], call: ToolCall, session: Session) -> ToolReturned:
    """Whatever is wrong with the call becomes a result that the model can read."""
    started = time.monotonic()
    outcome: Literal["ok", "invalid", "error"] = "ok"
    try:
        if call.name not in tools:
            raise InvalidCall(f"There is no tool '{call.name}'. {suggest(call.name, tools)}")
        output = await tools[call.name].call(_parse(call.arguments), session)
    except ToolError as error:
        outcome = "invalid" if isinstance(error, InvalidCall) else "error"
        output = ToolOutput(f"Error: {error}")
    text, cut = _within(output.text, session.tool_bytes)
    seconds = time.monotonic() - started
    return ToolReturned(
        call.id, call.name, text, outcome, seconds, cut + output.cut_bytes, output.opened, output.shown
    )
