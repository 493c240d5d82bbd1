"""The `grep` tool: matching lines, in the order of paths."""

import itertools
import re
import time
from collections.abc import Callable, Iterator
from typing import Annotated

import regex
from msgspec import Meta, field

from armlab.engine.core.errors import InvalidCall, ToolError
from armlab.engine.core.protocols import ToolOutput
from armlab.engine.core.session import Session
from armlab.engine.core.task import Span
from armlab.engine.text.patterns import compile_pattern
from armlab.engine.text.strings import split_lines
from armlab.engine.tools.base import Arguments
from armlab.engine.tools.listing import SECONDS, Listing, fit, glob_filter, listing_of
from armlab.engine.tools.needles import needles_of

_LINE_CHARACTERS = 500
_SPECIAL = re.compile(r"[\\.^$*+?{}\[\]|()]")
_SEES_PAST_THE_LINE = re.compile(r"\(\?[<=!>]|\\[AZzG]|[*+?}]\+")
# Only patterns in which nothing can qualify the first ^, or match without it.
_STARTS_A_LINE = re.compile(r"\^(?![*+?{])(?:(?!\(\?[^:]|\(\*|\\[KG])[^|])*")

Search = Callable[[str, int], tuple[int, int] | None]
"""Where the first match in a text starts and ends, from a position on."""


class GrepArguments(Arguments):
    pattern: Annotated[str, Meta(description="Regular expression")]
    path: Annotated[str, Meta(description="File or folder")] = ""
    glob: Annotated[str, Meta(description="Such as *.py")] = ""
    ignore_case: bool = field(default=False, name="ignoreCase")
    literal: bool = False
    context: Annotated[int, Meta(ge=0, description="Lines around a match")] = 0
    limit: Annotated[int, Meta(ge=1)] = 100


def _compile(pattern: str, ignore_case: bool) -> regex.Pattern[str]:
    try:
        return compile_pattern(pattern, regex.MULTILINE | (regex.IGNORECASE if ignore_case else 0))
    except ValueError as error:
        raise InvalidCall(f"Bad regular expression: {error}. Set literal to true for plain text.") from None


def _searcher(arguments: GrepArguments) -> Search:
    plain = arguments.pattern
    if not arguments.ignore_case and (arguments.literal or not _SPECIAL.search(plain)):
        return lambda text, at: (found, found + len(plain)) if (found := text.find(plain, at)) >= 0 else None
    source = regex.escape(plain) if arguments.literal else plain
    pattern = _compile(source, arguments.ignore_case)
    deadline = time.monotonic() + SECONDS
    if not _STARTS_A_LINE.fullmatch(source):
        return _in_time(pattern.search, deadline)
    # The engine tries ^ at every character, but skips ahead to a line break.
    first_line = _in_time(pattern.match, deadline)
    after_a_break = _in_time(_compile(r"\n" + source[1:], arguments.ignore_case).search, deadline)

    def search(text: str, at: int) -> tuple[int, int] | None:
        if found := first_line(text, at):
            return found
        found = after_a_break(text, at)
        return (found[0] + 1, found[1]) if found else None

    return search


def _in_time(find: Callable[..., regex.Match[str] | None], deadline: float) -> Search:
    def search(text: str, at: int) -> tuple[int, int] | None:
        if (left := deadline - time.monotonic()) <= 0:
            raise TimeoutError
        try:  # Giving up the interpreter for each small file would cost more than the search.
            match = find(text, at, concurrent=False, timeout=0.01)
        except TimeoutError:
            match = find(text, at, concurrent=True, timeout=left)
        return match.span() if match else None

    return search


def _matches(text: str, search: Search, by_line: bool) -> Iterator[tuple[int, int]]:
    """The index and column of each line that matches. Searching the whole text is far quicker."""
    if by_line:
        for index, line in enumerate(split_lines(text)):
            if found := search(line, 0):
                yield index, found[0]
        return
    at = index = 0
    while at < len(text) and (found := search(text, at)):
        start = text.rfind("\n", 0, found[0]) + 1
        if start == len(text):
            return
        end = text.find("\n", start)
        if end < 0:
            end = len(text)
        index += text.count("\n", at, start)
        if found[1] <= end:
            yield index, found[0] - start
        elif within := search(text[start:end], 0):
            yield index, within[0]
        at, index = end + 1, index + 1


def _excerpt(line: str, column: int) -> str:
    if len(line) <= _LINE_CHARACTERS:
        return line
    start = max(0, column - 100) if column > _LINE_CHARACTERS - 100 else 0
    end = start + _LINE_CHARACTERS
    return ("…" if start else "") + line[start:end] + ("…" if end < len(line) else "")


def _rows(listing: Listing, hits: list[tuple[str, int, int]], context: int) -> Iterator[tuple[str, int, str]]:
    for path, group in itertools.groupby(hits, key=lambda hit: hit[0]):
        lines = split_lines(listing.text(path))
        columns = {index: column for _, index, column in group}
        done = 0
        for hit in columns:
            for index in range(max(done, hit - context), min(len(lines), hit + context + 1)):
                mark = ":" if index in columns else "-"
                line = _excerpt(lines[index], columns.get(index, 0))
                yield path, index + 1, f"{path}{mark}{index + 1}{mark} {line}"
                done = index + 1


def _spans(rows: list[tuple[str, int, str]]) -> tuple[Span, ...]:
    spans: list[Span] = []
    for path, number, _ in rows:
        joins = spans and spans[-1].path == path and spans[-1].end == number - 1
        spans.append(Span(path, spans.pop().start if joins else number, number))
    return tuple(spans)


def grep(arguments: GrepArguments, session: Session) -> ToolOutput:
    listing = listing_of(session.snapshot)
    where = listing.resolve(arguments.path)
    paths = listing.under(where)
    if arguments.glob:
        paths = list(filter(glob_filter(arguments.glob, where), paths))
        if not paths:
            return ToolOutput(f"No matches: no file fits the glob {arguments.glob}.")
    search = _searcher(arguments)
    by_line = not arguments.literal and bool(_SEES_PAST_THE_LINE.search(arguments.pattern))
    limit = min(arguments.limit, session.tool_bytes // 4)  # No more than that could be shown.
    needles = needles_of(arguments.pattern, literal=arguments.literal, any_case=arguments.ignore_case)
    texts = listing.texts(paths, needles)
    found = ((path, *match) for path, text in texts for match in _matches(text, search, by_line))
    try:
        hits = list(itertools.islice(found, limit + 1))
    except (TimeoutError, MemoryError):
        raise ToolError(
            f"The search took over {SECONDS:g} s. Simplify the pattern or narrow the path."
        ) from None
    if not hits:
        return ToolOutput("No matches.")
    rows = list(_rows(listing, hits[:limit], arguments.context))
    lines, cut = fit((row[2] for row in rows), session.tool_bytes)
    shown = _spans(rows[: len(lines)])
    if cut:
        lines.append("[More matches were cut. Narrow the pattern, path or glob.]")
    elif len(hits) > limit:
        lines.append(f"[Stopped at {limit} matches. Narrow the search or raise limit.]")
    return ToolOutput("\n".join(lines), shown=shown, cut_bytes=cut)
