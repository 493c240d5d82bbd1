"""The built-in tools by name. A module is imported only if an arm uses it."""

from typing import TYPE_CHECKING

from armlab.engine.core.arms import RANKED_SEARCH
from armlab.engine.core.facts import ArmFacts
from armlab.engine.core.protocols import Tool
from armlab.engine.core.spec import FILE_TOOLS
from armlab.engine.workspace.context import AnyContext

if TYPE_CHECKING:
    from armlab.engine.tools.mcp.toolset import McpTools

SYMBOL_TOOLS = ("search_symbols", "get_symbol_source", "find_usages")
BUILT_IN = (*FILE_TOOLS, *SYMBOL_TOOLS, RANKED_SEARCH)


async def _open_family(context: AnyContext, name: str) -> list[Tool]:
    """A tool, and those that share its preparation."""
    if name in context.run.functions:
        from armlab.engine.tools.functions import open_function

        return [await open_function(context, name)]
    if name in FILE_TOOLS:
        from armlab.engine.tools.files import open_tools
    elif name in SYMBOL_TOOLS:
        from armlab.engine.tools.symbols import open_tools
    else:
        from armlab.engine.tools.ranked import open_tools
    return [tool for tool in await open_tools(context) if tool.spec.name not in context.run.functions]


async def open_tools(context: AnyContext, names: tuple[str, ...]) -> dict[str, Tool]:
    """The named tools, in that order. Slow preparation is done here, before any session's clock starts."""
    found: dict[str, Tool] = {}
    for name in names:
        if name not in found:
            found |= {tool.spec.name: tool for tool in await _open_family(context, name)}
    return {name: found[name] for name in names}


async def open_servers(context: AnyContext) -> "McpTools | None":
    if not context.arm.mcp:
        return None
    from armlab.engine.tools.mcp.toolset import open_mcp

    return await open_mcp(context)


async def describe_tools(context: AnyContext) -> ArmFacts:
    """The facts of an arm's functions, scorer and MCP servers."""
    from armlab.engine.tools.functions import function_tool

    arm, given = context.arm, context.run.functions
    functions = tuple(function_tool(tool, given[tool]).spec for tool in arm.tools if tool in given)
    scorer, servers = None, {}
    if arm.ranks:
        from armlab.engine.tools.scorers.choice import key_of, pin

        scorer = pin(arm.scorer)
        key_of(arm.scorer)  # A missing key is found before the run is stored.
    if arm.mcp:
        from armlab.engine.tools.mcp.toolset import describe_mcp

        servers = await describe_mcp(context)
    return ArmFacts(functions=functions, scorer=scorer, mcp=servers)
