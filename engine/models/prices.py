"""What a model's tokens cost. A run freezes its prices, so its costs never change afterwards."""

import importlib.util
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from armlab.engine.core.arms import Endpoint
from armlab.engine.core.manifest import Price
from armlab.engine.core.messages import TokenCounts
from armlab.engine.core.spec import PriceSpec
from armlab.engine.models.providers import EMBEDDED, PRESETS, is_loopback

_SELF_HOSTED = {EMBEDDED, "", "ollama", "lmstudio", "vllm", "llamacpp"}
_LISTED_AS = {"gemini": "google", "openai-responses": "openai", "openai-chat": "openai"}
_RATES = ("input", "output", "cache_read", "cache_write")


def price_of(endpoint: Endpoint, overrides: Mapping[str, PriceSpec]) -> Price | None:
    """The user's price, by PROVIDER/NAME or NAME, or else today's list price. None means unknown."""
    if rates := overrides.get(endpoint.spec) or overrides.get(endpoint.name):
        return Price(rates, "set")
    if endpoint.provider in _SELF_HOSTED or not _may_be_listed(endpoint):
        return None
    return listed_price(
        _LISTED_AS.get(endpoint.provider, endpoint.provider), endpoint.name, endpoint.base_url
    )


def how_to_price(model: str) -> str:
    return (
        f'Give it in set.toml or your config.toml, under [prices."{model}"], '
        "as `input` and `output` in US dollars for a million tokens."
    )


def listed_price(provider: str, name: str, base_url: str | None = None) -> Price | None:
    """Today's price in genai-prices. A provider that it does not know by name is found by its URL."""
    import genai_prices
    from genai_prices.data_snapshot import get_snapshot

    snapshot = get_snapshot()
    named = any(listed.id == provider for listed in snapshot.providers)
    if not named and not base_url:
        return None
    try:
        _, model = snapshot.find_provider_model(
            name, None, provider if named else None, None if named else base_url
        )
    except LookupError:
        return None
    prices = vars(model.get_prices(datetime.now(UTC)))
    listed = {rate: prices[f"{rate}_mtok"] for rate in _RATES if prices.get(f"{rate}_mtok") is not None}
    if not listed and any(value is not None for value in prices.values()):
        return None  # It is priced by something other than tokens.
    sizes = sorted({tier.start for rate in listed.values() for tier in getattr(rate, "tiers", ())})
    tiers = tuple((size, _rates_above(size, listed)) for size in sizes)
    return Price(_rates_above(-1, listed), f"genai-prices {genai_prices.__version__}", tiers)


def _rates_above(size: int, listed: dict[str, Any]) -> PriceSpec:
    rates = {"input": 0.0, "output": 0.0}
    for name, rate in listed.items():
        reached = [tier.price for tier in getattr(rate, "tiers", ()) if tier.start <= size]
        rates[name] = float(reached[-1] if reached else getattr(rate, "base", rate))
    return PriceSpec(**rates)


def _may_be_listed(endpoint: Endpoint) -> bool:
    """Importing the list takes a second. For a server on this machine, a look at its text can spare that."""
    if not is_loopback(endpoint.base_url or ""):
        return True
    word = re.search("[a-z]+", endpoint.name.lower().rpartition("/")[2])
    if endpoint.provider not in PRESETS or not word:
        return False
    package = importlib.util.find_spec("genai_prices")
    try:
        text = Path(package.origin or "" if package else "").with_name("data.py").read_bytes()
    except (OSError, ValueError):
        return True
    pattern = rf"{word[0]}(?<=['/^]{word[0]})(?![a-z])"  # A pattern that starts with a literal is found fast.
    return re.search(pattern.encode(), text) is not None


def cost_of(price: Price, tokens: TokenCounts) -> float:
    """US dollars for one request. Cached tokens without a rate of their own cost as much as other input."""
    rates = next((rates for size, rates in reversed(price.tiers) if tokens.input > size), price.rates)
    read, written = tokens.cache_read or 0, tokens.cache_write or 0
    return (
        max(tokens.input - read - written, 0) * rates.input
        + read * (rates.input if rates.cache_read is None else rates.cache_read)
        + written * (rates.input if rates.cache_write is None else rates.cache_write)
        + tokens.output * rates.output
    ) / 1e6
