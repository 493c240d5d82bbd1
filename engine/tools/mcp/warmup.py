"""The call that a server gets before any session's clock starts."""

import json

from armlab.engine.core.errors import InputError, ToolError
from armlab.engine.system import secrets
from armlab.engine.text.strings import one_line, suggest
from armlab.engine.tools.mcp.replies import text_of
from armlab.engine.tools.mcp.server import Server
from armlab.engine.workspace.place import fill


async def warm_up(server: Server) -> None:
    """The tool need not be one that the model is offered. Raises InputError."""
    call = server.spec.warmup
    if call is None:
        return
    owner, names = f"The `warmup` of the MCP server '{server.name}'", [tool.name for tool in server.tools]
    if call.tool not in names:
        raise InputError(f"{owner} names a tool '{call.tool}' that it lacks.", suggest(call.tool, names))
    paths = server.place.paths if server.place else {}
    in_json = {name: json.dumps(path)[1:-1] for name, path in paths.items()}
    try:
        result = await server.call(call.tool, json.loads(fill(json.dumps(call.arguments), in_json)))
        if result.is_error:
            raise ToolError(text_of(result))
    except ToolError as error:
        said = one_line(secrets.redact(str(error)), 300)
        raise InputError(f"{owner} failed: {said}", "Check its `arguments`, or raise `timeout`.") from None
