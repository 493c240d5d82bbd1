"""A snapshot's symbols."""

import sys
import threading
from collections import Counter, defaultdict

import numpy as np
from msgspec import Struct

from armlab.engine.core.snapshot import Snapshot
from armlab.engine.core.task import Span
from armlab.engine.corpus.index.cache import OutlineCache
from armlab.engine.corpus.index.evidence import Evidence, Streams
from armlab.engine.corpus.index.grammars import language_of
from armlab.engine.corpus.index.outline import Outline, outline_file, own_name
from armlab.engine.corpus.index.postings import Numbers
from armlab.engine.corpus.index.roles import roles_of
from armlab.engine.corpus.index.terms import Vocabulary
from armlab.engine.corpus.index.workers import shared_out

SOURCE_LINES = 120  # that are shown of one symbol at a time


class Symbol(Struct, frozen=True):
    number: int  # its position in the index
    name: str  # qualified, as in Client.send; empty for plain lines
    kind: str
    span: Span
    line: int  # where its name is

    @property
    def is_long(self) -> bool:
        return self.span.end - self.span.start >= SOURCE_LINES


class SymbolIndex:
    """Symbols are numbered file by file. Once built it never changes, so threads may share it."""

    def __init__(self, snapshot: Snapshot, outlines: dict[str, Outline], parsed: int) -> None:
        """Empties `outlines`, so that their terms are not in memory twice."""
        self.snapshot = snapshot
        self.parsed = parsed  # files that were not in the cache
        self.skipped = Counter(outline.skipped for outline in outlines.values() if outline.skipped)
        self.paths = [path for path, outline in outlines.items() if outline.definitions]
        kept = [outlines[path] for path in self.paths]
        self.definitions = [definition for outline in kept for definition in outline.definitions]
        counts = np.array([len(outline.definitions) for outline in kept], np.int32)
        self.firsts = np.concatenate([[0], np.cumsum(counts)])  # each file's first symbol, and then the end
        self.file_of: Numbers = np.repeat(np.arange(len(kept), dtype=np.int32), counts)
        self.file_numbers = {path: number for number, path in enumerate(self.paths)}
        roles = dict(zip(outlines, roles_of(list(outlines)), strict=True))
        self.roles = np.array([roles[path] for path in self.paths], np.int8)
        self.named: dict[str, list[int]] = defaultdict(list)  # by own name, in lower case
        for number, definition in enumerate(self.definitions):
            definition.kind = sys.intern(definition.kind)
            if definition.name:
                self.named[own_name(definition).lower()].append(number)
        parents = np.array([definition.parent for definition in self.definitions], np.intp)
        self.parents = np.where(parents < 0, -1, parents + self.firsts[self.file_of])

        text = Streams([each.text for each in kept], [size for each in kept for size in each.text_sizes])
        names = Streams([each.names for each in kept], [size for each in kept for size in each.name_sizes])
        kept.clear()
        outlines.clear()
        self.evidence = Evidence(self.paths, self.definitions, self.file_of, text, names)

    def symbol(self, number: int) -> Symbol:
        found = self.definitions[number]
        span = Span(self.paths[self.file_of[number]], found.start, found.end)
        return Symbol(number, found.name, found.kind, span, found.line)

    def symbols_in(self, path: str) -> list[Symbol]:
        """Outer before inner, and plain lines last."""
        file = self.file_numbers.get(path)
        return [] if file is None else list(map(self.symbol, range(*self.firsts[file : file + 2])))

    def members(self, symbol: Symbol) -> list[Symbol]:
        return list(map(self.symbol, np.flatnonzero(self.parents == symbol.number).tolist()))


def build_index(snapshot: Snapshot, stop: threading.Event | None = None) -> SymbolIndex:
    """Only content that the cache has never seen is parsed. Setting `stop` raises InterruptedError."""
    cache, vocabulary = OutlineCache(), Vocabulary()
    keys = {path: (content, language_of(path)) for path, content in snapshot.hashes.items()}
    known = {key: outline for key in set(keys.values()) if (outline := cache.get(*key))}
    jobs = [key for key in dict.fromkeys(keys.values()) if key not in known]
    with shared_out(jobs, snapshot.uncached) as ordered:
        for content, language in ordered:
            if stop and stop.is_set():
                raise InterruptedError
            if (outline := cache.get(content, language)) is None:
                outline = outline_file(snapshot.uncached(content), language, vocabulary)
                cache.put(content, language, outline)
            known[content, language] = outline
    outlines = {path: known[key] for path, key in keys.items()}
    known.clear()
    vocabulary.clear()
    return SymbolIndex(snapshot, outlines, len(jobs))
