"""The ranked search: a weighted sum of signals, none of which knows any particular corpus."""

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from armlab.engine.corpus.index.index import Symbol, SymbolIndex
from armlab.engine.corpus.index.postings import Scores
from armlab.engine.corpus.index.query import read_query
from armlab.engine.corpus.index.roles import Role


class Hit(Struct, frozen=True):
    symbol: Symbol
    score: float


def _scaled(scores: Scores) -> Scores:
    return scores / (scores.max(initial=0.0) or 1.0)


def search(index: SymbolIndex, text: str, limit: int, among: NDArray[np.bool_] | None = None) -> list[Hit]:
    query = read_query(text)
    weights = query.weights * index.text.rarity(query.terms)
    scores = _scaled(index.text.scores(query.terms, weights))
    scores += 0.4 * _scaled(index.names.scores(query.terms, weights))
    for parts, sure in query.names.items():
        numbers = index.named.get(parts[-1].lower(), [])
        scores[numbers] += sure / max(1, len(numbers)) ** 0.5
    files = _scaled(index.file_text.scores(query.terms, weights))
    scores = (scores + (scores > 0) * files[index.file_of]) * np.where(index.roles == Role.SOURCE, 1, 0.5)[
        index.file_of
    ]
    if among is not None:
        scores *= among[index.file_of]
    return [
        Hit(index.symbol(n), float(scores[n]))
        for n in np.argsort(-scores, kind="stable")[:limit].tolist()
        if scores[n] > 0
    ]
