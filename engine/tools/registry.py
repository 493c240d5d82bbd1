"""The built-in tools by name.

Each module has `async def open_tools(context, arm) -> list[Tool]`, which does any slow preparation
before the first session's clock starts. A module is imported only if an arm uses it.
"""

import importlib

from armlab.engine.core.errors import InputError
from armlab.engine.core.protocols import Tool
from armlab.engine.core.spec import ArmSpec
from armlab.engine.text.strings import suggest
from armlab.engine.workspace.context import RunContext

FILE_TOOLS = ("read", "grep", "find", "ls")
SYMBOL_TOOLS = ("search_symbols", "get_symbol_source", "find_usages")
MODULES = {
    **dict.fromkeys(FILE_TOOLS, "files"),
    **dict.fromkeys(SYMBOL_TOOLS, "symbols"),
    "ranked_search": "ranked",
}


def tool_names(arm: ArmSpec) -> tuple[str, ...]:
    return FILE_TOOLS if arm.tools is None else arm.tools


def check_tool_names(name: str, arm: ArmSpec, functions: tuple[str, ...] = ()) -> None:
    known = (*MODULES, *functions)
    for tool in tool_names(arm):
        if tool not in known:
            raise InputError(f"Arm '{name}' names an unknown tool '{tool}'.", suggest(tool, known))


async def open_tools(context: RunContext, arm: str, names: tuple[str, ...]) -> dict[str, Tool]:
    """The named tools, in that order, set up for an arm."""
    found: dict[str, Tool] = {}
    for module in dict.fromkeys(MODULES[name] for name in names if name not in context.functions):
        opened = await importlib.import_module(f"armlab.engine.tools.{module}").open_tools(context, arm)
        found.update((tool.spec.name, tool) for tool in opened)
    for name in names:
        if name in context.functions:
            from armlab.engine.tools.functions import open_function

            found[name] = await open_function(context, arm, name)
    return {name: found[name] for name in names}
