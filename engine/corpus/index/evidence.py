"""All that ranking can work out before it sees a query."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from armlab.engine.corpus.index.grammars import language_of
from armlab.engine.corpus.index.postings import Numbers, Postings, Scores
from armlab.engine.corpus.index.roles import Role, module_of, role_of, subject_of
from armlab.engine.corpus.index.syntax import TYPES, Definition
from armlab.engine.corpus.index.terms import Terms, Vocabulary, adjacent_pairs, is_part, unmarked, unpack

LARGE_TERMS = 8_000_000  # More are sorted a part at a time, to save memory.
PART_TERMS = 1_000_000
_MINOR = {"lines": 1.0, "signature": 1.0, "variable": 0.5}


class Streams:
    """The terms of one document after another."""

    def __init__(self, packed: Sequence[bytes], sizes: Sequence[int] | None = None) -> None:
        self.terms = unpack(b"".join(packed))
        self.sizes = np.array([len(each) // 4 for each in packed] if sizes is None else sizes, np.intp)
        self.ends = np.cumsum(self.sizes)
        self.is_large = len(self.terms) > LARGE_TERMS

    def owners(self) -> Numbers:
        """The document of each term."""
        return np.repeat(np.arange(len(self.sizes), dtype=np.int32), self.sizes)

    def parts(self, file_of: Numbers) -> Iterator[tuple[Terms, Numbers]]:
        """The terms and their documents, cut only between files."""
        cuts = []
        if self.is_large:
            documents = np.searchsorted(self.ends, np.arange(PART_TERMS, len(self.terms), PART_TERMS))
            cuts = np.unique(np.searchsorted(file_of, file_of[documents])).tolist()
        start = 0
        for first, last in itertools.pairwise([0, *cuts, len(self.sizes)]):
            owners = np.repeat(np.arange(first, last, dtype=np.int32), self.sizes[first:last])
            yield self.terms[start : start + len(owners)], owners
            start += len(owners)

    def of(self, document: int) -> Terms:
        return self.terms[self.ends[document] - self.sizes[document] : self.ends[document]]


class Labels:
    """Short names, of symbols or files."""

    def __init__(self, streams: Streams, files: Postings) -> None:
        parts = is_part(streams.terms)
        self._files = files
        self._postings = Postings([(streams.terms[parts], streams.owners()[parts])], len(streams.sizes), k1=0)
        self._totals = np.maximum(self._postings.totals(files.rarity), 1e-9)

    def scores(self, terms: Terms, weights: Scores) -> tuple[Scores, Scores]:
        """The weight of the terms that each holds; and that again, less where it also holds others."""
        held = self._postings.scores(terms, weights)
        share = self._postings.scores(terms, self._files.rarity(terms)) / self._totals
        return held, held * share * share


def _minor(definitions: list[Definition], file_of: Numbers, paths: list[str]) -> Scores:
    """What is seldom the answer: imports, constants, and the tests inside a Rust file."""
    minor = np.array([1.0 if d.name.startswith("tests.") else _MINOR.get(d.kind, 0.0) for d in definitions])
    has_only_windows = [language_of(path) == "text" and role_of(path) < Role.PROSE for path in paths]
    minor[np.array(has_only_windows, bool)[file_of]] = 0
    return minor


def _pairs(terms: Terms, owners: Numbers) -> tuple[Terms, Numbers]:
    parts = is_part(terms)
    owners = owners[parts]
    within = owners[1:] == owners[:-1]
    return adjacent_pairs(terms[parts])[within], owners[1:][within]


def _at_once(make: Callable[[], Postings]) -> Future[Postings]:
    """In this thread, which can use again the memory that it has freed."""
    future: Future[Postings] = Future()
    future.set_result(make())
    return future


class Evidence:
    def __init__(
        self, paths: list[str], definitions: list[Definition], file_of: Numbers, text: Streams, names: Streams
    ) -> None:
        self.streams = text
        paired = itertools.starmap(_pairs, text.parts(file_of))
        in_symbols = ((unmarked(terms), owners) for terms, owners in text.parts(file_of))
        in_files = ((unmarked(terms), file_of[owners]) for terms, owners in text.parts(file_of))
        with ThreadPoolExecutor(1) as pool:  # numpy sorts outside the interpreter's lock.
            start = _at_once if text.is_large else pool.submit
            pairs = start(lambda: Postings(paired, len(definitions), b=0.5))
            by_symbol = start(lambda: Postings(in_symbols, len(definitions)))
            self.file_text = Postings(in_files, len(paths))
            self.names = Labels(names, self.file_text)
            self.minor = _minor(definitions, file_of, paths)
            self._post_definitions(definitions, file_of, names)
            self._post_paths(paths)
        self.pairs, self.text = pairs.result(), by_symbol.result()

    def _post_definitions(self, definitions: list[Definition], file_of: Numbers, names: Streams) -> None:
        """A name's last term stands for the whole of it."""
        is_code = np.array([definition.kind != "section" for definition in definitions], bool)
        named = np.flatnonzero(is_code & (names.sizes > 0))
        marked, files = names.terms[names.ends[named] - 1], self.file_text.count
        keys = unmarked(marked)
        self.definers = Postings([(keys, file_of[named])], files, k1=0)
        # A one-word function name, such as `get`, is mentioned by chance far more often than on purpose.
        is_type = np.array([definitions[number].kind in TYPES for number in named.tolist()], bool)
        is_top = np.array([definitions[number].parent < 0 for number in named.tolist()], bool)
        mentions = np.maximum(self.file_text.holders(keys) - 1, 0) / self.definers.holders(keys)
        uses = np.bincount(file_of[named], mentions * (is_top & (is_type | ~is_part(marked))), files)
        self.centrality: Scores = np.log1p(uses)

    def _post_paths(self, paths: list[str]) -> None:
        vocabulary, modules = Vocabulary(), [module_of(path) for path in paths]
        stems = Streams([vocabulary.stream_of(module[-1]) for module in modules])
        folders = Streams([vocabulary.stream_of(" ".join(module[:-1])) for module in modules])
        self.stems = Postings([(unmarked(stems.terms), stems.owners())], len(paths))
        self.stem_labels = Labels(stems, self.file_text)
        self.folders = Postings([(unmarked(folders.terms), folders.owners())], len(paths))
        self.modules: dict[str, list[tuple[int, list[str]]]] = defaultdict(list)  # by their last part
        for file, module in enumerate(modules):
            self.modules[module[-1]].append((file, module))
        subjects: dict[str, int] = {}
        self.subjects = np.array(
            [subjects.setdefault(subject_of(path), len(subjects)) for path in paths], int
        )
