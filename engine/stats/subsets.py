"""The means of all subsets of the paired differences, from which the test and its interval are both read.

Flipping the signs of a subset raises the sum exactly when the subset's mean is below zero. So one
distribution answers the test for zero and for every other shift, and the two cannot disagree.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Groups = list[tuple[float, int]]  # each distinct difference, and how many tasks have it

_FEW_SUBSETS = 2**13  # listing this many is quicker than any table
_MOST_SUBSETS = 2**20
_MOST_CELLS = 2**18
_MOST_GRID_WORK = 5e8  # cell updates, as bounded beforehand
_NEGLIGIBLE = 1e-20
_SPREAD = 10  # chances above _NEGLIGIBLE lie within this many times the root of the sum of squares
_SEED = 20_261_225


@dataclass(frozen=True)
class Subsets:
    """`means[i]` has the chance `weights[i]`. The empty subset, which flips nothing, is kept apart."""

    means: Floats
    weights: Floats
    empty: float
    exact: bool


def subsets_of(differences: Sequence[float]) -> Subsets:
    """Exact where the ties or the size allow it, and else a seeded sample. Order does not matter."""
    groups = _tied(differences)
    distinct = math.prod(count + 1 for _, count in groups)
    if distinct > _FEW_SUBSETS and (on_grid := _convolve(groups)):
        drawn, exact = on_grid, True
    elif distinct <= _MOST_SUBSETS:
        drawn, exact = _enumerate(groups), True
    else:
        drawn, exact = _sample(groups), False
    sums, sizes, weights = drawn
    # 0.1 + 0.2 - 0.3 is a tie, whatever the floats say.
    sums[np.abs(sums) <= 1e-11 * sum(abs(value) * count for value, count in groups)] = 0.0
    some = sizes > 0
    return Subsets(sums[some] / sizes[some], weights[some], float(weights[~some].sum()), exact)


def _tied(differences: Sequence[float]) -> Groups:
    values = np.sort(np.asarray(differences, dtype=np.float64))
    largest = float(np.abs(values).max(initial=0.0)) or 1.0
    _, first, counts = np.unique(np.round(values / largest, 12), return_index=True, return_counts=True)
    return list(zip(values[first].tolist(), counts.tolist(), strict=True))


def _binomial(count: int) -> Floats:
    """The chance that a subset holds 0, 1, ... of `count` tasks."""
    ways, total, chances = 1, 2**count, []
    for taken in range(count + 1):
        chances.append(ways / total)
        ways = ways * (count - taken) // (taken + 1)
    return np.array(chances)


def _enumerate(groups: Groups) -> tuple[Floats, Floats, Floats]:
    sums, sizes, weights = np.zeros(1), np.zeros(1), np.ones(1)
    for value, count in groups:
        taken = np.arange(count + 1.0)
        sums = np.add.outer(taken * value, sums).ravel()
        sizes = np.add.outer(taken, sizes).ravel()
        weights = np.multiply.outer(_binomial(count), weights).ravel()
    return sums, sizes, weights


def _grid_step(groups: Groups) -> float | None:
    """A step of which every difference is a multiple, as grades and small counts are."""
    least = min((abs(value) for value, _ in groups if value), default=1.0)
    parts = 1
    for value, _ in groups:
        ratio = Fraction(value / least).limit_denominator(200)
        parts = math.lcm(parts, ratio.denominator)
        if parts > 200 or not math.isclose(ratio, value / least, rel_tol=1e-11):
            return None
    return least / parts


def _convolve(groups: Groups) -> tuple[Floats, Floats, Floats] | None:
    """Build the table of chances by subset size and sum, one group of ties at a time."""
    step = _grid_step(groups)
    if step is None:
        return None
    steps = sorted(((round(value / step), count) for value, count in groups), key=lambda s: abs(s[0]))

    def span(whole: float, squares: float) -> float:
        return min(whole, _SPREAD * math.sqrt(squares)) + 1

    tasks = sum(count for _, count in steps)
    cells = span(tasks, tasks) * span(sum(abs(s) * n for s, n in steps), sum(s * s * n for s, n in steps))
    if cells > _MOST_CELLS or cells * sum(span(n, n) for _, n in steps) > _MOST_GRID_WORK:
        return None

    table, least_size, least_sum = np.ones((1, 1)), 0, 0
    for shift, count in steps:
        chances = _binomial(count)
        skipped = int(np.argmax(chances > _NEGLIGIBLE))
        chances = chances[skipped : count + 1 - skipped]
        reach = len(chances) - 1
        height, width = table.shape
        grown = np.zeros((height + reach, width + reach * abs(shift)))
        start = max(0, -shift * reach)
        for taken, chance in enumerate(chances):
            column = start + taken * shift
            grown[taken : taken + height, column : column + width] += chance * table
        rows = np.flatnonzero(grown.max(axis=1) > _NEGLIGIBLE)
        columns = np.flatnonzero(grown.max(axis=0) > _NEGLIGIBLE)
        table = grown[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        least_size += skipped + int(rows[0])
        least_sum += skipped * shift - start + int(columns[0])
    sizes, sums = np.nonzero(table > _NEGLIGIBLE)
    totals = (sums + least_sum).astype(np.float64) * step
    return totals, (sizes + least_size).astype(np.float64), table[sizes, sums]


def _sample(groups: Groups) -> tuple[Floats, Floats, Floats]:
    """Random subsets, with the empty one among them, which keeps the test valid at any sample size."""
    values = np.repeat([value for value, _ in groups], [count for _, count in groups])
    if values.sum() < 0:  # Swapping the two arms then mirrors the result exactly.
        values = values[::-1]
    draws = 40_000 if len(values) <= 500 else 10_000
    bits = (np.arange(256)[:, None] >> np.arange(8)) & 1
    # A bit generator's raw stream, unlike the methods of `Generator`, is the same in every NumPy release.
    source = np.random.PCG64(_SEED)
    sums, sizes = np.zeros(draws), np.zeros(draws)
    for start in range(0, len(values), 8):  # One random byte picks among eight tasks.
        eight = values[start : start + 8]
        picks = source.random_raw(draws // 8).astype("<u8").view(np.uint8) & np.uint8(2 ** len(eight) - 1)
        sums += (bits[:, : len(eight)] @ eight).take(picks)
        sizes += np.bitwise_count(picks)
    sums[0] = sizes[0] = 0.0
    return sums, sizes, np.full(draws, 1 / draws)
