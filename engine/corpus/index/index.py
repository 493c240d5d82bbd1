"""A snapshot's symbols and their postings."""

import os
import threading
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from msgspec import Struct

from armlab.engine.core.snapshot import Snapshot
from armlab.engine.core.task import Span
from armlab.engine.corpus.index.cache import OutlineCache
from armlab.engine.corpus.index.grammars import GRAMMARS, language_of
from armlab.engine.corpus.index.outline import Outline, outline_file, own_name
from armlab.engine.corpus.index.postings import Numbers, Postings
from armlab.engine.corpus.index.roles import role_of
from armlab.engine.corpus.index.terms import Terms, Vocabulary, adjacent_pairs, is_part, unmarked, unpack

_THREADS = 3  # Only the parser runs outside the interpreter's lock, so more would just queue.
_PACKAGE_FILES = frozenset({"__init__", "index", "mod", "lib"})


class Symbol(Struct, frozen=True):
    number: int  # its position in the index
    name: str  # qualified, as in Client.send; empty for plain lines
    kind: str
    span: Span
    line: int  # where its name is


class SymbolIndex:
    """Symbols are numbered file by file. Once built it never changes, so threads may share it."""

    def __init__(self, snapshot: Snapshot, outlines: dict[str, Outline], parsed: int) -> None:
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
        self.roles = np.array([role_of(path) for path in self.paths], np.int8)
        self.kinds = np.array([definition.kind for definition in self.definitions], "U9")
        self.named: dict[str, list[int]] = defaultdict(list)  # by own name, in lower case
        for number, definition in enumerate(self.definitions):
            if definition.name:
                self.named[own_name(definition).lower()].append(number)
        self.modules: dict[str, list[int]] = defaultdict(list)  # files, by the last part of their module
        for number, path in enumerate(self.paths):
            self.modules[module_of(path)[-1]].append(number)
        self._post_text(kept)
        self._post_names(kept)
        self._post_paths()

    def _post_text(self, outlines: list[Outline]) -> None:
        stream = unpack(b"".join(outline.text for outline in outlines))
        owners = _owners([size for outline in outlines for size in outline.text_sizes])
        terms, count = unmarked(stream), len(self.definitions)
        self.text = Postings(terms, owners, count, k1=1.2, b=0.75)
        self.file_text = Postings(terms, self.file_of[owners], len(self.paths), k1=1.2, b=0.75)
        self.file_sizes = np.array([len(outline.text) // 4 for outline in outlines])
        parts = is_part(stream)
        owners = owners[parts]
        within = owners[1:] == owners[:-1]
        self.pairs = Postings(adjacent_pairs(stream[parts])[within], owners[1:][within], count, k1=1.2, b=0.5)

    def _post_names(self, outlines: list[Outline]) -> None:
        stream = unpack(b"".join(outline.names for outline in outlines))
        owners = _owners([size for outline in outlines for size in outline.name_sizes])
        self.names = Postings(unmarked(stream), owners, len(self.definitions), k1=1.2, b=0.75)

    def _post_paths(self) -> None:
        vocabulary = Vocabulary()
        modules = [module_of(path) for path in self.paths]

        def post(texts: list[str]) -> Postings:
            streams = [vocabulary.stream_of(text) for text in texts]
            terms: Terms = unmarked(unpack(b"".join(streams)))
            return Postings(terms, _owners([len(s) // 4 for s in streams]), len(texts), k1=1.2, b=0.75)

        self.stems = post([module[-1] for module in modules])
        self.folders = post([" ".join(module[:-1]) for module in modules])

    def symbol(self, number: int) -> Symbol:
        found = self.definitions[number]
        span = Span(self.paths[self.file_of[number]], found.start, found.end)
        return Symbol(number, found.name, found.kind, span, found.line)

    def symbols_in(self, path: str) -> list[Symbol]:
        """Outer before inner, and plain lines last."""
        file = self.file_numbers.get(path)
        return [] if file is None else list(map(self.symbol, range(*self.firsts[file : file + 2])))

    def members(self, symbol: Symbol) -> list[Symbol]:
        first, end = self.firsts[self.file_of[symbol.number] :][:2]
        inside = range(symbol.number + 1, end)
        return [self.symbol(n) for n in inside if self.definitions[n].parent == symbol.number - first]


def module_of(path: str) -> list[str]:
    """A path as an import would name it: `a/b/__init__.py` and `a/b.rs` are both a, b."""
    *folders, name = path.split("/")
    stem = name.rpartition(".")[0] or name
    return folders if folders and stem in _PACKAGE_FILES else [*folders, stem]


def _owners(sizes: list[int]) -> Numbers:
    return np.repeat(np.arange(len(sizes), dtype=np.int32), np.array(sizes, np.intp))


def build_index(snapshot: Snapshot, stop: threading.Event | None = None) -> SymbolIndex:
    """Only content that the cache has never seen is parsed. Setting `stop` raises InterruptedError."""
    cache, vocabulary = OutlineCache(), Vocabulary()
    keys = {path: (content, language_of(path)) for path, content in snapshot.hashes.items()}
    known = {key: outline for key in set(keys.values()) if (outline := cache.get(*key))}
    missing = {key: path for path, key in keys.items() if key not in known}

    def make(key: tuple[str, str]) -> None:
        if stop and stop.is_set():
            raise InterruptedError
        known[key] = outline_file(snapshot.files[missing[key]], key[1], vocabulary)
        if known[key].skipped != "binary":  # Telling that again is quicker than reading it back.
            cache.put(*key, known[key])

    with ThreadPoolExecutor(min(_THREADS, os.cpu_count() or 1)) as pool:
        list(pool.map(make, sorted(missing, key=lambda key: key[1] not in GRAMMARS)))
    parsed = sum(known[key].skipped != "binary" for key in missing)
    return SymbolIndex(snapshot, {path: known[key] for path, key in keys.items()}, parsed)
