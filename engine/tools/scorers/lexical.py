"""BM25 over literal terms. It picks the candidates, and its order is the one that other scorers must beat."""

import math
from collections import defaultdict
from collections.abc import Sequence

_K1 = 1.2
_B = 0.75


def bm25(terms: Sequence[str], folded: Sequence[str]) -> dict[int, float]:
    """The score of each casefolded text that holds a term, by its index. Terms match inside words too."""
    scores: dict[int, float] = defaultdict(float)
    usual = sum(map(len, folded)) / max(len(folded), 1)
    for term in dict.fromkeys(term.casefold() for term in terms):
        holding = [index for index, text in enumerate(folded) if term in text]
        rarity = math.log(1 + (len(folded) - len(holding) + 0.5) / (len(holding) + 0.5))
        for index in holding:
            count = folded[index].count(term)
            scores[index] += (
                rarity * count * (_K1 + 1) / (count + _K1 * (1 - _B + _B * len(folded[index]) / usual))
            )
    return scores
