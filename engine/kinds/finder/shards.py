"""Choosing and dividing the code to hunt in.

Shards are cut before anything is planted, from the places of functions alone. So their edges cannot tell
where a plant is.
"""

import itertools
import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from armlab.engine.core.snapshot import Snapshot
from armlab.engine.core.task import Span
from armlab.engine.kinds.finder.promotion import FEWEST_PLANTS, FEWEST_SHARDS
from armlab.engine.kinds.finder.source import Function, Source, is_target

_ROOM = 3  # functions for each plant, where the target has them, so that most functions are clean
_PLANTS_A_SHARD = 3
_RUN = 8  # neighbouring functions that are drawn together
_POOL = 4  # in a large target, how many times the needed functions are read before drawing


@dataclass(frozen=True)
class Shard:
    functions: list[Function]  # those that can take a plant
    spans: list[Span]  # in the original's lines


def territory(
    snapshot: Snapshot, plants: int, usable: Callable[[Function], bool], rng: random.Random
) -> list[Function]:
    """Every usable function of a small target, or a random part of a large one. In the order of the code."""
    paths = [path for path in snapshot.files if is_target(path)]
    rng.shuffle(paths)
    runs: list[list[Function]] = []
    read = 0
    for files, path in enumerate(paths):
        if read >= plants * _ROOM * _POOL and files >= 8:
            break
        functions = [each for each in Source(path, snapshot.files[path]).functions if usable(each)]
        runs += [functions[start : start + _RUN] for start in range(0, len(functions), _RUN)]
        read += len(functions)
    rng.shuffle(runs)
    chosen = itertools.islice(itertools.chain.from_iterable(runs), plants * _ROOM)
    return sorted(chosen, key=lambda function: (function.source.path, function.first))


def _stretch(function: Function) -> Span:
    """A function with what lies between it and the one before, so that stretches tile the file."""
    source = function.source
    index = source.functions.index(function)
    start = source.functions[index - 1].last + 1 if index else 1
    return Span(source.path, start, len(source.lines) if function is source.functions[-1] else function.last)


def usual_count(plants: int) -> int:
    return max(math.ceil(plants / _PLANTS_A_SHARD), FEWEST_SHARDS if plants >= FEWEST_PLANTS else 1)


def cut(functions: Sequence[Function], count: int) -> list[Shard]:
    """`count` shards with equal numbers of functions. Near neighbours in a file share one range."""
    shards = []
    for index in range(count):
        own = list(functions[index * len(functions) // count : (index + 1) * len(functions) // count])
        spans: list[Span] = []
        for span in map(_stretch, own):
            if spans and spans[-1].path == span.path and span.start - spans[-1].end <= 40:
                span = Span(span.path, spans.pop().start, span.end)
            spans.append(span)
        shards.append(Shard(own, spans))
    return shards
