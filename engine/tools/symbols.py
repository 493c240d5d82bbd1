"""The three symbol tools, over the index of the session's snapshot."""

import asyncio
import functools
import itertools
import threading
import time
from collections.abc import Callable, Sequence
from typing import Annotated

import numpy as np
from msgspec import Meta

from armlab.engine.core.errors import InvalidCall, ToolError
from armlab.engine.core.protocols import Tool, ToolOutput
from armlab.engine.core.session import Session
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.core.task import Span
from armlab.engine.corpus.index.index import SOURCE_LINES, Symbol, SymbolIndex, build_index
from armlab.engine.corpus.index.lookup import is_under, name_parts, occurrences, resolve
from armlab.engine.corpus.index.ranking import search
from armlab.engine.text.strings import plural
from armlab.engine.tools.base import A, Arguments, TypedTool, in_thread
from armlab.engine.tools.listing import fit, listing_of
from armlab.engine.tools.needles import needles_of
from armlab.engine.workspace.context import AnyContext

_LINE_WIDTH = 2000
_OTHERS = 5  # further symbols of the same name that a reply mentions

Under = Annotated[str, Meta(description="Only in this file or folder")]


class SearchArguments(Arguments):
    query: Annotated[str, Meta(description="A name, or words that describe the code")]
    path: Under = ""
    limit: Annotated[int, Meta(ge=1, le=1000)] = 10


class SourceArguments(Arguments):
    symbol: Annotated[str, Meta(description="A name such as Client.send, or path:line")]
    path: Under = ""
    offset: Annotated[int, Meta(ge=0, description="Line to go on from")] = 0


class UsagesArguments(Arguments):
    symbol: Annotated[str, Meta(description="A name")]
    path: Under = ""
    limit: Annotated[int, Meta(ge=1)] = 50


def _clipped(line: str, width: int = _LINE_WIDTH) -> str:
    return line if len(line) <= width else line[: width - 1] + "…"


def _heading(symbol: Symbol) -> str:
    return f"{symbol.span} {symbol.kind} {symbol.name}".rstrip()


def _under(snapshot: Snapshot, path: str) -> str:
    return listing_of(snapshot).resolve(path) if path else ""


def _needed(text: str, field: str) -> str:
    if not text.strip():
        raise InvalidCall(f"`{field}` is empty.")
    return text


def list_symbols(symbols: Sequence[Symbol], budget: int) -> ToolOutput:
    """What `search_symbols` says: a line for each, which starts with what `get_symbol_source` takes."""
    if not symbols:
        return ToolOutput("No symbols found. Try other words.")
    rows, cut = fit(map(_heading, symbols), budget)
    if cut:
        rows.append(f"[{len(rows)} of {len(symbols)} shown.]")
    return ToolOutput("\n".join(rows), cut_bytes=cut)


def show_symbol(index: SymbolIndex, symbol: Symbol, budget: int, offset: int = 0) -> ToolOutput:
    """What `get_symbol_source` says. A long class gives its head and the names of its members."""
    path, start, end = symbol.span.path, max(symbol.span.start, offset), symbol.span.end
    if start > end:
        raise ToolError(f"{_heading(symbol)} ends before line {offset}.")
    is_summarised = not offset and symbol.is_long and symbol.kind not in ("function", "method")
    members = index.members(symbol) if is_summarised else []
    stop = max(symbol.line, members[0].span.start - 1) if members else end
    lines = index.snapshot.lines(path)[start - 1 : min(stop, start + SOURCE_LINES - 1)]
    heading = _clipped(_heading(symbol), budget // 4)
    numbered = (f"{number}: {_clipped(line)}" for number, line in enumerate(lines, start))
    rows, cut = fit(numbered, budget - len(heading.encode()) - 1)
    last = start + len(rows) - 1
    if members and not cut:
        names = ", ".join(f"{member.name.rpartition('.')[2]} {member.line}" for member in members)
        used = len("\n".join([heading, *rows]).encode())
        rows.append(_clipped(f"[Members and their lines: {names}]", max(0, budget - used - 70)))
    if last < end:
        rows.append(f"[Lines {start}-{last}. Use offset={last + 1} for more.]")
    return ToolOutput("\n".join([heading, *rows]), shown=(Span(path, start, last),), cut_bytes=cut)


def search_symbols(index: SymbolIndex, arguments: SearchArguments, budget: int) -> ToolOutput:
    under = _under(index.snapshot, arguments.path)
    among = np.array([is_under(path, under) for path in index.paths], bool) if under else None
    hits = search(index, _needed(arguments.query, "query"), arguments.limit, among)
    return list_symbols([hit.symbol for hit in hits], budget)


def get_symbol_source(index: SymbolIndex, arguments: SourceArguments, budget: int) -> ToolOutput:
    found = resolve(index, _needed(arguments.symbol, "symbol"), _under(index.snapshot, arguments.path))
    if not found:
        near = "; ".join(_heading(hit.symbol) for hit in search(index, arguments.symbol, 3))
        hint = f"The nearest are: {near}" if near else "Use search_symbols to find one."
        raise ToolError(f"There is no symbol {_clipped(arguments.symbol, 100)}. {hint}")
    others = ", ".join(str(symbol.span) for symbol in found[1 : 1 + _OTHERS])
    more = f" and {len(found) - 1 - _OTHERS} more" if len(found) > 1 + _OTHERS else ""
    note = _clipped(f"\n[Also defined at {others}{more}.]", budget // 4) if others else ""
    output = show_symbol(index, found[0], budget - len(note.encode()), arguments.offset)
    return ToolOutput(output.text + note, shown=output.shown, cut_bytes=output.cut_bytes)


def find_usages(index: SymbolIndex, arguments: UsagesArguments, budget: int) -> ToolOutput:
    name, under = _needed(arguments.symbol, "symbol"), _under(index.snapshot, arguments.path)
    listing, among = listing_of(index.snapshot), None
    if listing.is_on_disk:
        needles = needles_of(name_parts(name)[-1], literal=True)
        among = {path for path, _ in listing.texts(listing.under(under), needles)}
    every = occurrences(index, name, under, among)
    found = list(itertools.islice(every, min(arguments.limit, budget) + 1))
    if not found:
        return ToolOutput("No usages found.")
    lines = []
    for use in found[: arguments.limit]:
        where = " (definition)" if use.defines else f" (in {use.within})" if use.within else ""
        lines.append(f"{use.path}:{use.line}{where}: {_clipped(use.text.strip(), 200)}")
    rows, cut = fit(lines, budget)
    shown = tuple(Span(use.path, use.line, use.line) for use in found[: len(rows)])
    if len(rows) < len(found):
        advice = "Narrow the path." if cut else "Raise limit or narrow the path."
        rows.append(f"[There are more than these {len(rows)}. {advice}]")
    return ToolOutput("\n".join(rows), shown=shown, cut_bytes=cut)


async def open_index(context: AnyContext) -> SymbolIndex:
    """Built once for all the arms that see a snapshot. Its time is kept apart from the sessions'."""

    snapshot = context.snapshot

    async def build() -> SymbolIndex:
        context.run.progress(f"Indexing the symbols of {plural(len(snapshot.files), 'file')}")
        started, stop = time.monotonic(), threading.Event()
        try:
            index = await asyncio.to_thread(build_index, snapshot, stop)
        finally:
            stop.set()  # Otherwise Ctrl-C would wait for the whole index.
        context.run.add_timing("symbol index", time.monotonic() - started)
        return index

    return await context.corpus.shared(("symbol index", snapshot.id), build)


async def open_tools(context: AnyContext) -> list[Tool]:
    index = await open_index(context)
    if index.evidence.streams.is_large:  # Otherwise `find_usages` would unpack every file at each call.
        await asyncio.to_thread(listing_of(index.snapshot).decode_all)
    index_after_edits = functools.lru_cache(maxsize=context.run.parallel)(build_index)

    def tool(run: Callable[[SymbolIndex, A, int], ToolOutput], arguments: type[A], description: str) -> Tool:
        def call(given: A, session: Session) -> ToolOutput:
            if session.snapshot.id == index.snapshot.id:
                return run(index, given, session.tool_bytes)
            return run(index_after_edits(session.snapshot), given, session.tool_bytes)

        return TypedTool(run.__name__, description, arguments, in_thread(call))

    return [
        tool(search_symbols, SearchArguments, "Find functions, classes and sections, best match first."),
        tool(get_symbol_source, SourceArguments, "Show one symbol's source, with line numbers."),
        tool(find_usages, UsagesArguments, "List the lines that mention a name, and the symbol around each."),
    ]
