"""The models that prepare a contest, and what they spend. None of it is part of a brief's figures."""

from dataclasses import dataclass, field
from typing import Self

from armlab.engine.core.arms import Endpoint
from armlab.engine.core.errors import InputError
from armlab.engine.core.events import Event, Usage
from armlab.engine.core.manifest import Design, Price
from armlab.engine.kinds.finder.settings import finder_settings
from armlab.engine.models.prices import cost_of, price_of
from armlab.engine.models.providers import EMBEDDED, resolve
from armlab.engine.userfiles.settings import load_settings


@dataclass
class Meter:
    price: Price | None
    usages: list[Usage] = field(default_factory=list)

    @classmethod
    def of(cls, design: Design, endpoint: Endpoint) -> Self:
        return cls(price_of(endpoint, {name: price.rates for name, price in design.prices.items()}))

    def hear(self, event: Event) -> None:
        if isinstance(event, Usage):
            self.usages.append(event)

    @property
    def tokens(self) -> int:
        return sum(usage.tokens.input + usage.tokens.output for usage in self.usages)

    @property
    def estimated(self) -> bool:
        return any(usage.estimated for usage in self.usages)

    @property
    def cost(self) -> float | None:
        costs = [cost_of(self.price, each.tokens) if self.price else each.cost_usd for each in self.usages]
        return None if None in costs else sum(cost or 0.0 for cost in costs)


def endpoint_named(design: Design, spec: str) -> Endpoint:
    """A model of the hunters' provider is sought on the hunters' server."""
    hunters = design.endpoints.get(design.baseline)
    same_server = hunters and hunters.provider == spec.partition("/")[0] != EMBEDDED
    url = design.spec.arms[design.baseline].base_url if same_server else None
    return resolve(spec, url, {**load_settings().providers, **design.spec.providers})


def plant_endpoint(design: Design) -> Endpoint:
    chosen = finder_settings(design.spec).plant_model
    endpoint = endpoint_named(design, chosen) if chosen else design.endpoints.get(design.baseline)
    if endpoint is None:
        raise InputError("The plant agent has no model.", "Set `plant_model` under [finder].")
    return endpoint
