"""What every pipeline does: show its calls, count what it returned, and record that compactly."""

import asyncio
import json
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from msgspec.structs import replace

from armlab.engine.arms.base import ArmType
from armlab.engine.core.arms import PipelineArm
from armlab.engine.core.errors import ToolError
from armlab.engine.core.events import Ended, Note, Piece, Prompted, Retrieved, ToolCalled, ToolReturned
from armlab.engine.core.session import Session
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.core.task import Span
from armlab.engine.corpus.index.words import is_identifier, keywords
from armlab.engine.corpus.named_files import mentions
from armlab.engine.text.strings import one_line, plural, storable
from armlab.engine.text.tokens import count_tokens, encoding

LARGEST_BUDGET = 128_000  # tokens; past it no metric needs single pieces, so they are stored file by file
MOST_FILES = 1000  # that are stored by name past that budget
NOTHING = "Nothing found."
KEYWORDS = 12
_PREVIEW = 4000  # characters of a call's output that are stored
_LISTED = 20


def words_of(query: str, is_pattern: bool) -> str:
    """The query for a pipeline that takes words, in which `\\bword` must not read as `bword`."""
    return re.sub(r"\\[A-Za-z]", " ", query).replace("\\", "") if is_pattern else query


def keywords_of(session: Session, is_pattern: bool) -> list[str]:
    return list(session.terms) or keywords(words_of(session.prompt, is_pattern), KEYWORDS)


def terms_of(session: Session, is_pattern: bool) -> str:
    """What `{terms}` stands for. A name such as `Client.send` stays whole."""
    query = words_of(session.prompt, is_pattern)
    if is_identifier(query) and not session.terms:
        return query
    return " ".join(keywords_of(session, is_pattern)) or query


def read_piece(snapshot: Snapshot, path: str, start: int = 0, end: int = 0) -> Piece:
    """Those lines of a file, or all of it."""
    text = snapshot.text(path) or ""
    if not start:
        return Piece(path, 1, max(1, text.count("\n") + (not text.endswith("\n"))), text=text)
    lines = snapshot.lines(path)[start - 1 : max(start, end)]
    if not lines:
        return Piece("", text=f"{path}:{start}")  # It names lines that do not exist, which answers nothing.
    return Piece(path, start, start + len(lines) - 1, text="\n".join(lines) + "\n")


@dataclass
class Shown:
    text: str = ""


@contextmanager
def calling(session: Session, number: int, name: str, /, **arguments: object) -> Iterator[Shown]:
    """Show the work inside as a tool call, with the start of the text that it sets."""
    session.emit(ToolCalled(str(number), name, json.dumps(arguments, ensure_ascii=False)))
    shown, started = Shown(), time.monotonic()
    try:
        yield shown
    except ToolError as error:
        session.emit(ToolReturned(str(number), name, f"Error: {error}", "error", time.monotonic() - started))
        raise
    seconds, text = time.monotonic() - started, shown.text
    if len(text) > _PREVIEW:
        text = f"{text[:_PREVIEW]}\n[{len(text) - _PREVIEW:,} more characters, counted but not stored]"
    session.emit(ToolReturned(str(number), name, text, seconds=seconds))


class Pipeline(ArmType[PipelineArm]):
    keeps_text = False  # whether the text of its pieces is stored, and not only their places

    async def prepare(self) -> None:
        await asyncio.to_thread(encoding, self.arm.encoding)

    async def search(self, session: Session) -> Sequence[Piece]:
        raise NotImplementedError

    async def run(self, session: Session) -> Ended:
        """A pipeline that fails on a query has answered nothing: that is a result, and the run goes on."""
        session.emit(Prompted(session.prompt))
        try:
            pieces = await self.search(session)
        except ToolError as error:
            session.emit(Note("flag", f"The pipeline failed: {one_line(str(error), 300)}"))
            return Ended("done", reason=str(error))
        if not any(piece.path for piece in pieces):
            pieces = await asyncio.to_thread(lambda: [_marked(piece, session) for piece in pieces])
        counted = await asyncio.to_thread(lambda: [self._counted(piece) for piece in pieces])
        session.emit(Retrieved(_folded(counted)))
        return Ended("done", _listing(counted))

    def _counted(self, piece: Piece) -> Piece:
        tokens = piece.tokens or count_tokens(piece.text, self.arm.encoding)
        if self.keeps_text:
            return replace(piece, tokens=tokens, text=storable(piece.text))
        return replace(piece, tokens=tokens, text="" if piece.start else piece.text[:_PREVIEW])


def _marked(piece: Piece, session: Session) -> Piece:
    """Text that mentions a file may be a result in a layout that is not read. It may also echo the query."""
    named = mentions(piece.text, session.snapshot.files)
    is_unread = any(
        span.path not in session.prompt and f"{span.path}:{span.start}" != piece.text for span in named
    )
    return replace(piece, detail={"unread": True}) if is_unread else piece


def _folded(pieces: list[Piece]) -> tuple[Piece, ...]:
    """Megabytes of hits become kilobytes of events, with the same total and the same order of files."""
    spent = kept = 0
    while kept < len(pieces) and spent <= LARGEST_BUDGET:
        spent += pieces[kept].tokens
        kept += 1
    by_file: dict[str, list[Piece]] = {}
    for piece in pieces[kept:]:
        by_file.setdefault(piece.path, []).append(piece)
    files = [
        own[0]
        if len(own) == 1
        else Piece(path, tokens=sum(p.tokens for p in own), detail={"pieces": len(own)})
        for path, own in by_file.items()
    ]
    if rest := files[MOST_FILES:]:
        unseen = {piece.path for piece in rest} - {piece.path for piece in pieces[:kept]} - {""}
        files[MOST_FILES:] = [Piece("", tokens=sum(p.tokens for p in rest), detail={"files": len(unseen)})]
    return (*pieces[:kept], *(replace(piece, text="") for piece in files))


def _listing(pieces: list[Piece]) -> str:
    placed = [piece for piece in pieces if piece.path]
    if not placed:
        return NOTHING
    files, tokens = len({piece.path for piece in placed}), sum(piece.tokens for piece in pieces)
    lines = [f"{plural(len(placed), 'piece')} of {plural(files, 'file')}, {plural(tokens, 'token')}:", ""]
    for number, piece in enumerate(placed[:_LISTED], 1):
        place = Span(piece.path, piece.start, piece.end) if piece.start else piece.path
        lines.append(f"{number}. `{place}` ({plural(piece.tokens, 'token')})")
    if len(placed) > _LISTED:
        lines += ["", f"And {len(placed) - _LISTED:,} more."]
    return "\n".join(lines)
