"""The price of the model that answered, which may not be the one that was asked for."""

import functools

from msgspec.structs import replace

from armlab.engine.core.arms import Endpoint
from armlab.engine.core.manifest import Manifest, Price
from armlab.engine.models.names import same_model
from armlab.engine.models.prices import price_of


def served_price(manifest: Manifest, arm: str, served: str) -> Price | None:
    asked, endpoint = manifest.price(arm), manifest.arms[arm].endpoint
    if not served or endpoint is None or same_model(endpoint.name, served):
        return asked
    frozen = manifest.prices.get(f"{endpoint.provider}/{served}") or manifest.prices.get(served)
    alike = (price for name, price in manifest.prices.items() if same_model(name, served))
    # The user's own price is for that address, whatever its server calls the model.
    fallback = asked if asked and asked.source == "set" else None
    return frozen or next(alike, None) or _listed(endpoint, served) or fallback


@functools.lru_cache(maxsize=64)
def _listed(endpoint: Endpoint, served: str) -> Price | None:
    return price_of(replace(endpoint, name=served, spec=f"{endpoint.provider}/{served}"), {})
