"""Freezing a run's prices into its manifest."""

from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace

from armlab.engine.core.errors import InputError
from armlab.engine.core.manifest import Endpoint, Manifest
from armlab.engine.models.prices import listed_price, price_of
from armlab.engine.models.providers import EMBEDDED, resolve

_STATE_THEIR_COST = ("claude", "pi")


def _priced_models(manifest: Manifest) -> Iterator[tuple[str, Endpoint]]:
    yield from ((endpoint.spec, endpoint) for endpoint in manifest.endpoints.values())
    for arm in manifest.arms.values():
        if arm.agent and arm.model:
            with suppress(InputError):  # an agent may have its own names for models, such as "sonnet"
                yield arm.model, resolve(arm.model, arm.base_url, manifest.spec.providers)


def with_prices(manifest: Manifest) -> Manifest:
    """Add today's list price for each model and scorer that the user gave none for."""
    prices = dict(manifest.prices)
    overrides = {name: price.rates for name, price in prices.items()}
    for name, endpoint in _priced_models(manifest):
        if price := price_of(endpoint, overrides):
            prices[name] = price
    for name, arm in manifest.arms.items():
        scorer = manifest.facts.get(name, {}).get("scorer", {}).get("model")
        is_listed = scorer and scorer not in prices and arm.scorer and arm.scorer.name == "jev"
        if is_listed and (price := listed_price("typesafe", scorer)):
            prices[scorer] = price
    return replace(manifest, prices=prices)


def check_cost_cap(manifest: Manifest) -> None:
    """A cap that cannot be kept must not seem to be."""
    for name, arm in manifest.arms.items():
        free = arm.pipeline or (name in manifest.endpoints and manifest.endpoints[name].provider == EMBEDDED)
        if not (free or manifest.price(name) or arm.agent in _STATE_THEIR_COST):
            raise InputError(
                f"--max-cost cannot be kept: the price of {arm.model or arm.agent} is unknown.",
                f'Give it in set.toml or your config.toml, under [prices."{arm.model or "MODEL"}"].',
            )
