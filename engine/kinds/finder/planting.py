"""Dealing archetypes out to functions, and the planter that needs no model."""

import random
from collections import Counter
from collections.abc import Iterator

from armlab.engine.arms.findings import MOST_FINDINGS
from armlab.engine.kinds.finder.catalog import Catalog
from armlab.engine.kinds.finder.key import Change, Refused, diffed
from armlab.engine.kinds.finder.mistakes.table import can_plant, edits_for
from armlab.engine.kinds.finder.shards import Shard
from armlab.engine.kinds.finder.source import Function

MOST_IN_SHARD = MOST_FINDINGS  # so that a perfect hunter can report them all
_TRIES = 8  # edits of one archetype in one function


def fitting(function: Function, catalog: Catalog) -> list[str]:
    """The archetypes that have a place in a function. One with no rule may suit any that is not trivial."""
    return [
        name
        for name, archetype in catalog.items()
        if (
            any(edits_for(name, archetype, function))
            if can_plant(name, archetype)
            else len(function.code_lines()) > 2
        )
    ]


def is_usable(function: Function, catalog: Catalog) -> bool:
    return any(fitting(function, {name: archetype}) for name, archetype in catalog.items())


class Dealer:
    """Says where the next plant goes. The archetype is drawn first, so the mix follows the weights."""

    def __init__(self, shards: list[Shard], catalog: Catalog, rng: random.Random) -> None:
        self.changes: list[Change] = []
        self._catalog = catalog
        self._rng = rng
        self._shard = {function: n for n, shard in enumerate(shards) for function in shard.functions}
        self._open = {function: fitting(function, catalog) for function in self._shard}
        self._held: Counter[int] = Counter()

    def deal(self) -> tuple[Function, str] | None:
        """A place that is then taken, until `settle` says how it went. None when there is none left."""
        free = [f for f, names in self._open.items() if names and self._held[self._shard[f]] < MOST_IN_SHARD]
        # A shard without a plant costs a session of each brief and tests nothing.
        free = [function for function in free if not self._held[self._shard[function]]] or free
        if not free:
            return None
        names = sorted({name for function in free for name in self._open[function]})
        (name,) = self._rng.choices(names, [self._catalog[name].weight or 0 for name in names])
        function = self._rng.choice([function for function in free if name in self._open[function]])
        self._held[self._shard[function]] += 1
        del self._open[function]
        return function, name

    def settle(self, function: Function, change: Change | None, instead: list[str]) -> None:
        """Without a change, the function is open again to the archetypes `instead`."""
        if change:
            self.changes.append(change)
        else:
            self._held[self._shard[function]] -= 1
            self._open[function] = instead


def _changes(function: Function, name: str, catalog: Catalog, rng: random.Random) -> Iterator[Change]:
    edits = list(edits_for(name, catalog[name], function))
    data = function.source.data
    for edit in rng.sample(edits, min(len(edits), _TRIES)):
        try:
            yield diffed(function, name, data[: edit.start] + edit.new + data[edit.end :])
        except Refused:
            continue


def plant_by_code(shards: list[Shard], catalog: Catalog, plants: int, rng: random.Random) -> list[Change]:
    """As many of `plants` as the shards take."""
    dealer = Dealer(shards, catalog, rng)
    failed: set[tuple[Function, str]] = set()
    while len(dealer.changes) < plants and (place := dealer.deal()):
        function, name = place
        change = next(_changes(function, name, catalog, rng), None)
        failed.add(place)
        instead = [] if change else [n for n in fitting(function, catalog) if (function, n) not in failed]
        dealer.settle(function, change, instead)
    return dealer.changes
