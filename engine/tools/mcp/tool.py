"""One tool of an MCP server, as the agent loop sees it."""

import asyncio
import contextlib
import itertools
import re
from typing import Any

import jsonschema
import referencing
from mcp import types

from armlab.engine.core.errors import InputError, InvalidCall, ToolError
from armlab.engine.core.events import Note
from armlab.engine.core.messages import ToolSpec
from armlab.engine.core.protocols import ToolOutput
from armlab.engine.core.session import Session
from armlab.engine.corpus.named_files import lines_named
from armlab.engine.text.strings import one_line, suggest
from armlab.engine.tools.mcp.replies import text_of
from armlab.engine.tools.mcp.server import Broken, Server


def plain_name(name: str) -> str:
    """MCP allows dots and longer names than the model providers do."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)[:64]


class McpTool:
    def __init__(self, server: Server, listed: types.Tool, taken: set[str]) -> None:
        """Adds its name to `taken`: after the server's, if another tool has it."""
        self.server = server
        self.listed = listed
        name = self.wanted_name = plain_name(server.spec.prefix + listed.name)
        marks = (f"{server.name[:20]}{number if number > 1 else ''}_" for number in itertools.count(1))
        while name in taken:
            name = plain_name(next(marks) + self.wanted_name)
        taken.add(name)
        schema = {"type": "object", "properties": {}, **listed.input_schema}
        self.spec = ToolSpec(name, listed.description or "", schema)

    def _check(self, arguments: dict[str, Any]) -> None:
        schema, error = self.spec.parameters, None
        with contextlib.suppress(Exception):  # If the schema itself is faulty, the server decides.
            # The empty registry keeps a $ref from being fetched.
            validator = jsonschema.validators.validator_for(schema)(schema, registry=referencing.Registry())
            error = jsonschema.exceptions.best_match(validator.iter_errors(arguments))
        if error:
            where = ".".join(map(str, error.absolute_path))
            raise InvalidCall(f"{where + ': ' if where else ''}{one_line(error.message, 300)}.")

    async def result(self, arguments: dict[str, Any], session: Session) -> types.CallToolResult:
        """The reply as the server gave it. Raises ToolError."""
        try:
            return await self.server.call(self.listed.name, arguments)
        except Broken as error:
            session.emit(Note("flag", str(error)))
            raise
        except asyncio.CancelledError:
            cut = f"The MCP server '{self.server.name}' was cut off before it answered {self.listed.name}."
            session.emit(Note("flag", cut))
            raise

    async def text(self, arguments: dict[str, Any], session: Session) -> str:
        self._check(arguments)
        result = await self.result(arguments, session)
        if result.is_error:
            raise ToolError(text_of(result).removeprefix("Error: "))
        return text_of(result)

    async def call(self, arguments: dict[str, Any], session: Session) -> ToolOutput:
        text = await self.text(arguments, session)
        shown = await asyncio.to_thread(lines_named, text[: session.tool_bytes], session.snapshot.files)
        return ToolOutput(text or "(no output)", shown=shown)


def chosen_tools(server: Server, taken: set[str]) -> list[McpTool]:
    """Those that the set chose, in its order, or else all in the server's."""
    listed = {tool.name: tool for tool in server.tools}
    if not listed:
        raise InputError(f"The MCP server '{server.name}' offers no tools.", "Check its arguments.")
    for name in server.spec.tools or ():
        if name not in listed:
            raise InputError(f"The MCP server '{server.name}' has no tool '{name}'.", suggest(name, listed))
    names = listed if server.spec.tools is None else dict.fromkeys(server.spec.tools)
    return [McpTool(server, listed[name], taken) for name in names]
