"""The four file tools. They see only the session's snapshot, and answer in a fixed order."""

import asyncio
import re
from typing import Annotated

from msgspec import Meta

from armlab.engine.core.errors import ToolError
from armlab.engine.core.protocols import Tool, ToolOutput
from armlab.engine.core.session import Session
from armlab.engine.core.task import Span
from armlab.engine.text.strings import split_lines
from armlab.engine.tools.base import Arguments, TypedTool, in_thread
from armlab.engine.tools.grep import GrepArguments, grep
from armlab.engine.tools.listing import fit, glob_filter, listing_of
from armlab.engine.workspace.context import AnyContext

Limit = Annotated[int, Meta(ge=1)]
_SLASH = re.compile("/")


class ReadArguments(Arguments):
    path: str
    offset: Annotated[int, Meta(ge=0, description="First line, from 1")] = 1
    limit: Annotated[int, Meta(ge=1, description="Number of lines")] = 2000


class FindArguments(Arguments):
    pattern: Annotated[str, Meta(description="Glob, such as **/*.py")]
    path: Annotated[str, Meta(description="Folder")] = ""
    limit: Limit = 1000


class LsArguments(Arguments):
    path: str = ""
    limit: Limit = 500


def read(arguments: ReadArguments, session: Session) -> ToolOutput:
    listing = listing_of(session.snapshot)
    path = listing.resolve(arguments.path)
    if path not in listing.files:
        raise ToolError(f"{path or '.'} is a folder. Use ls to see what it holds.")
    lines = split_lines(listing.text(path))
    if not lines:
        if session.snapshot.text(path) is None:
            raise ToolError(f"{path} is a binary file of {len(listing.files[path]):,} bytes.")
        return ToolOutput("[The file is empty.]", opened=(Span(path, 1, 1),))
    first = max(arguments.offset, 1)
    if first > len(lines):
        raise ToolError(f"{path} ends at line {len(lines)}.")
    wanted = lines[first - 1 : first - 1 + arguments.limit]
    rows, cut = fit((f"{number}: {line}" for number, line in enumerate(wanted, first)), session.tool_bytes)
    last = first + len(rows) - 1
    if last < len(lines):
        rows.append(f"[Lines {first}-{last} of {len(lines)}. Use offset={last + 1} for more.]")
    elif cut:
        rows.append("[The line was cut. Use grep to see another part of it.]")
    return ToolOutput("\n".join(rows), opened=(Span(path, first, last),), cut_bytes=cut)


def _names(names: list[str], limit: int, session: Session, advice: str) -> ToolOutput:
    rows, cut = fit(names[:limit], session.tool_bytes)
    if len(rows) < len(names):
        rows.append(f"[{len(rows)} of {len(names)} shown. {advice if cut else 'Raise limit for more.'}]")
    return ToolOutput("\n".join(rows), cut_bytes=cut)


def find(arguments: FindArguments, session: Session) -> ToolOutput:
    listing = listing_of(session.snapshot)
    folder = listing.resolve(arguments.path)
    glob = arguments.pattern.strip().rstrip("/")
    fits = glob_filter("*" if glob in ("", ".") else glob, folder)
    files = listing.under(folder)
    folders = {path[: slash.start()] for path in files for slash in _SLASH.finditer(path, len(folder) + 1)}
    found = sorted([*filter(fits, files), *(f"{path}/" for path in folders if fits(path))])
    if not found:
        hint = "" if "*" in glob else f" For part of a name, use *{glob}*."
        return ToolOutput(f"No files found.{hint}")
    return _names(found, arguments.limit, session, "Narrow the pattern or path.")


def ls(arguments: LsArguments, session: Session) -> ToolOutput:
    listing = listing_of(session.snapshot)
    folder = listing.resolve(arguments.path)
    if folder in listing.files:
        return ToolOutput(folder)
    skip = len(folder) + 1 if folder else 0
    names = {"".join(path[skip:].partition("/")[:2]) for path in listing.under(folder)}
    ordered = sorted(names, key=lambda name: (name.lower(), name))
    return _names(ordered, arguments.limit, session, "Use find with a pattern.")


TOOLS: tuple[Tool, ...] = (
    TypedTool("read", "Read a file, with line numbers.", ReadArguments, in_thread(read)),
    TypedTool("grep", "Search the text of files. Gives path:line: text.", GrepArguments, in_thread(grep)),
    TypedTool("find", "Find files by name.", FindArguments, in_thread(find)),
    TypedTool("ls", "List a folder.", LsArguments, in_thread(ls)),
)


async def open_tools(context: AnyContext) -> list[Tool]:
    """Decodes the text now, so that the arm that happens to search first is not the slower for it."""
    await asyncio.to_thread(listing_of(context.snapshot).decode_all)
    return list(TOOLS)
