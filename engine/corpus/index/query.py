"""What a query says: its terms, the names that it mentions and the files that it points at."""

import re
from dataclasses import dataclass

import numpy as np

from armlab.engine.corpus.index.postings import Scores
from armlab.engine.corpus.index.terms import Terms, Vocabulary, adjacent_pairs, is_part, unmarked, unpack
from armlab.engine.corpus.index.words import STOP_WORDS, is_identifier, looks_like_code

_LONGEST = 20_000  # characters that are read of a query
_TITLE_REPEATS = 3  # The first line of a longer text, such as an issue, says what it is about.
_SATURATION = 2.0
_QUESTION_TERMS = 9
_NAME = re.compile(r"(?:[^\W\d]|\$)[\w$]*(?:(?:\.|::|#|->)[\w$]+)*")
_PATH = re.compile(r"[\w-]+(?:[./\\]|::)(?:[\w-]|[./\\]|::)*\w")
_SEPARATORS = re.compile(r"[./\\#]|::|->")
_KIND_AFTER = re.compile(
    r"\s+(?:class|function|method|property|decorator|struct|trait|interface|type|model)\b"
)
_ABOUT_TESTS = re.compile(r"(?<![A-Za-z])[Tt]est(?:s|ed|ing)?(?![a-z])|[a-z]Tests?(?![a-z])|\bfixtures?\b")
_ABOUT_DOCS = re.compile(r"\b(?:docs?|documentation|documented|readme|changelog|guide|tutorial)\b", re.I)


@dataclass(frozen=True, kw_only=True)
class Query:
    terms: Terms
    weights: Scores
    pairs: Terms
    pair_weights: Scores
    names: dict[tuple[str, ...], float]  # dotted names in parts, and how surely each is meant as code
    paths: set[tuple[str, ...]]  # what may be a path or a module, in parts
    is_name: bool
    is_question: bool  # one long sentence
    is_issue: bool  # several lines
    about_tests: bool
    about_docs: bool


def read_query(text: str) -> Query:
    text = text.strip()[:_LONGEST]
    title, _, body = text.partition("\n")
    vocabulary = Vocabulary()
    streams = [unpack(vocabulary.stream_of(title))] * (_TITLE_REPEATS if body else 1)
    streams.append(unpack(vocabulary.stream_of(body)))
    terms, weights = _weigh(unmarked(np.concatenate(streams)))
    pairs, pair_weights = _weigh(np.concatenate([adjacent_pairs(s[is_part(s)]) for s in streams]))
    is_name = is_identifier(text)
    return Query(
        terms=terms,
        weights=weights,
        pairs=pairs,
        pair_weights=pair_weights,
        names=_names(text, len(title), is_name),
        paths={tuple(_SEPARATORS.split(path)) for path in _PATH.findall(text)},
        is_name=is_name,
        is_question=not body and len(terms) >= _QUESTION_TERMS,
        is_issue=bool(body),
        about_tests=bool(_ABOUT_TESTS.search(title)),
        about_docs=bool(_ABOUT_DOCS.search(title)),
    )


def _weigh(stream: Terms) -> tuple[Terms, Scores]:
    terms, counts = np.unique(stream, return_counts=True)
    return terms, counts * (_SATURATION + 1) / (counts + _SATURATION)


def _names(text: str, title_end: int, is_name: bool) -> dict[tuple[str, ...], float]:
    names: dict[tuple[str, ...], float] = {}
    for match in _NAME.finditer(text):
        name, (start, end) = match[0], match.span()
        parts = tuple(_SEPARATORS.split(name))[-8:]
        if is_name or len(parts) > 1 or looks_like_code(name) or text[end : end + 1] in ("(", "`"):
            sure = 1.0
        elif name.lower() in STOP_WORDS:
            continue
        elif name[0].isupper() and start:
            sure = 1.0 if _KIND_AFTER.match(text, end) else 0.5
        else:
            continue
        sure *= 1.0 if start < title_end else 0.5
        for length in range(len(parts), 0, -1):  # `a.B.c` also mentions `a.B`, less pointedly
            share = 1.0 if length == len(parts) else 0.5
            names[parts[:length]] = max(names.get(parts[:length], 0.0), sure * share)
    return names
