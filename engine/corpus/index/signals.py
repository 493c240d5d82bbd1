"""The evidence for each symbol and each file, mostly from 0 to 1. None of it knows any one corpus."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from armlab.engine.corpus.index.index import SymbolIndex
from armlab.engine.corpus.index.lookup import is_qualified_by
from armlab.engine.corpus.index.outline import own_name
from armlab.engine.corpus.index.postings import Scores
from armlab.engine.corpus.index.query import Query
from armlab.engine.corpus.index.roles import Role
from armlab.engine.corpus.index.terms import is_part, unmarked

Signals = dict[str, Scores]

_AMBIGUOUS = 200  # A name with more definitions, such as __init__, is not worth telling apart in prose.


def _scaled(scores: Scores, least: float = 1e-9) -> Scores:
    return scores / float(scores.max(initial=least))


def direct(index: SymbolIndex, query: Query) -> tuple[Signals, Signals]:
    """What the query's own words say of each symbol, and of each file."""
    evidence, terms = index.evidence, query.terms
    weights = query.weights * evidence.text.rarity(terms)
    text = evidence.text.scores(terms, weights)
    pairs = evidence.pairs.scores(query.pairs, query.pair_weights * evidence.pairs.rarity(query.pairs))
    name, whole_name = map(_scaled, evidence.names.scores(terms, weights))
    defines, file_defines = _definitions(index, query)
    symbols = {
        "text": _scaled(text),
        "pairs": _scaled(pairs, text.max(initial=1e-9)),
        "name": name,
        "whole_name": whole_name,
        "owner_name": np.append(whole_name, 0.0)[index.parents],
        "defines": defines,
        "is_the_name": _the_name(index, query, defines),
        "minor": evidence.minor,
    }
    strength = symbols["text"] * symbols["text"] * symbols["text"]
    stem_weights = query.weights * evidence.stems.rarity(terms)
    files = {
        "file_text": _scaled(
            evidence.file_text.scores(terms, query.weights * evidence.file_text.rarity(terms))
        ),
        "file_matches": _scaled(np.log1p(np.bincount(index.file_of, strength, len(index.paths)))),
        "file_defines": file_defines,
        "stem": _scaled(evidence.stems.scores(terms, stem_weights)),
        "whole_stem": _scaled(evidence.stem_labels.scores(terms, stem_weights)[1]),
        "folder": _scaled(evidence.folders.scores(terms, query.weights * evidence.folders.rarity(terms))),
        "path": _named_files(index, query),
        "central": _scaled(evidence.centrality),
        **_roles(index, query),
    }
    return symbols, files


def _roles(index: SymbolIndex, query: Query) -> Signals:
    """A detailed question may be about any code; a few words or an issue are nearly always about source."""
    is_test = (index.roles == Role.TEST).astype(float)
    is_wanted = (index.roles == Role.PROSE) & query.about_docs
    asks_for_tests = query.about_tests and not query.is_question and not query.is_issue
    return {
        "test_in_question": is_test * query.is_question,
        "test": is_test * (not query.is_question and not asks_for_tests),
        "not_source": ((index.roles >= Role.ASIDE) & ~is_wanted).astype(float),
    }


def _definitions(index: SymbolIndex, query: Query) -> tuple[Scores, Scores]:
    """The symbols and files that define a name in the query. One defined in many files says less."""
    symbols, files = np.zeros(len(index.definitions)), np.zeros(len(index.paths))
    for parts, sure in query.names.items():
        numbers = index.named.get(parts[-1].lower(), [])
        if len(numbers) > _AMBIGUOUS and not query.is_name:
            continue
        numbers = [n for n in numbers if index.definitions[n].kind != "section"]
        qualified = (
            [n for n in numbers if is_qualified_by(index.symbol(n), parts[-2:-1])] if parts[1:] else numbers
        )
        exact = [n for n in qualified or numbers if own_name(index.definitions[n]) == parts[-1]]
        if numbers := exact or qualified or numbers:
            holders = np.unique(index.file_of[numbers])
            weight = sure * (1.0 if qualified else 0.5) * (1.0 if exact else 0.5) / len(holders) ** 0.5
            symbols[_foremost(index, numbers)] += weight
            files[holders] += weight
            if query.is_name:  # `Client.send` asks for `Client` only if it has no `send`.
                break
    return _scaled(symbols, 1.0), _scaled(files, 1.0)


def _foremost(index: SymbolIndex, numbers: list[int]) -> list[int]:
    """The definition itself, not the constructors, `impl` blocks and overloads that share its name."""
    every, lesser = set(numbers), ("impl", "signature")
    foremost = [
        n for n in numbers if index.definitions[n].kind not in lesser and index.parents[n] not in every
    ]
    return foremost or numbers


def _the_name(index: SymbolIndex, query: Query, defines: Scores) -> Scores:
    """What a query of one name asks for: `parse` is the function before it is any class's method."""
    scores = np.zeros_like(defines)
    if query.is_name:
        numbers = np.flatnonzero(defines).tolist()
        is_source = index.roles[index.file_of[numbers]] == Role.SOURCE
        is_top = is_source & np.array(["." not in index.definitions[n].name for n in numbers], bool)
        scores[numbers] = np.where(is_top, 1.0, 0.3) if is_top.any() else 1.0
    return scores


def _named_files(index: SymbolIndex, query: Query) -> Scores:
    """Files that the query names by path or module, as a traceback or an import does."""
    scores = np.zeros(len(index.paths))
    for parts in query.paths:
        matches = list(_path_matches(index, parts))
        longest = max((length for length, _ in matches), default=0)
        if longest >= 2:
            files = [file for length, file in matches if length == longest]
            scores[files] = np.maximum(scores[files], 1 / len(files))
    return scores / math.sqrt(max(1.0, float(scores.sum())))


def _path_matches(index: SymbolIndex, parts: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Files whose module ends at one of the parts, each with the number of parts that agree."""
    for end, part in enumerate(parts):
        for file, module in index.evidence.modules.get(part, ()):
            length = 1
            while length < len(module) and length <= end and module[-1 - length] == parts[end - length]:
                length += 1
            has_extension = end + 1 < len(parts) and index.paths[file].endswith(f"{part}.{parts[end + 1]}")
            yield length + has_extension, file


def related(index: SymbolIndex, leaders: Sequence[int]) -> Signals:
    """What the best symbols so far say of other files: those that they use, and their tests or subject."""
    evidence, used = index.evidence, np.zeros(len(index.paths))
    for rank, number in enumerate(leaders, 1):
        marked = np.unique(evidence.streams.of(number))
        marked = marked[evidence.definers.holders(unmarked(marked)) > 0]
        terms = unmarked(marked)
        weights = evidence.text.rarity(terms) / evidence.definers.holders(terms)
        scores = evidence.definers.scores(terms, weights * np.where(is_part(marked), 0.3, 1.0))
        scores[index.file_of[number]] = 0
        used += scores / rank
    best = index.file_of[leaders[0]]
    twins = (evidence.subjects == evidence.subjects[best]).astype(float)
    twins[best] = 0
    return {"used": _scaled(np.log1p(used)), "twin": twins / max(1.0, float(twins.sum()))}
