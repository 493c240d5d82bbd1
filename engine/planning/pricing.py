"""Freezing a run's prices into its manifest."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from armlab.engine.core.arms import BaseArm, Endpoint, ExternalArm
from armlab.engine.core.errors import InputError
from armlab.engine.core.facts import ArmFacts
from armlab.engine.core.manifest import Design, Manifest, Price
from armlab.engine.grading.judge_models import judge_of
from armlab.engine.models.prices import how_to_price, listed_price, price_of
from armlab.engine.models.providers import EMBEDDED, resolve

_STATE_THEIR_COST = ("claude", "pi")


def _priced_models(design: Design) -> Iterator[tuple[str, Endpoint]]:
    yield from ((endpoint.spec, endpoint) for endpoint in design.endpoints.values())
    for arm in design.arms.values():
        if isinstance(arm.actor, ExternalArm) and arm.model:
            with suppress(InputError):  # an agent may have its own names for models, such as "sonnet"
                yield arm.model, resolve(arm.model, arm.actor.base_url, design.spec.providers)


def prices_for(design: Design, facts: Mapping[str, ArmFacts]) -> dict[str, Price]:
    """The user's prices, and today's list price for each model and scorer that has none of those."""
    prices = dict(design.prices)
    overrides = {name: price.rates for name, price in prices.items()}
    for name, endpoint in _priced_models(design):
        if price := price_of(endpoint, overrides):
            prices[name] = price
    scorers = [each.scorer for each in facts.values() if each.scorer and each.scorer.name == "jev"]
    for model in {scorer.model for scorer in scorers if scorer.model} - prices.keys():
        if price := listed_price("typesafe", model):
            prices[model] = price
    return prices


def _needs_no_price(arm: BaseArm) -> bool:
    if isinstance(arm, ExternalArm):
        return arm.agent in _STATE_THEIR_COST
    return arm.endpoint is None or arm.endpoint.provider == EMBEDDED


def price_notices(design: Design) -> list[str]:
    """For each model whose cost will be unknown. It may load the price list, which takes a second."""
    prices = prices_for(design, {})
    models = (arm.model for arm in design.arms.values() if not _needs_no_price(arm.actor))
    return [
        f"No price is known for {model}, so its cost will be unknown. {how_to_price(model)}"
        for model in dict.fromkeys(models)
        if model and model not in prices and not model.startswith("openrouter/")  # which states its cost
    ]


def check_cost_cap(manifest: Manifest) -> None:
    """A cap that cannot be kept must not seem to be."""
    for name, arm in manifest.arms.items():
        if not manifest.price(name) and not _needs_no_price(arm.actor):
            raise InputError(
                f"--max-cost cannot be kept: the price of {arm.model_label} is unknown.",
                how_to_price(arm.model or "MODEL"),
            )
    judge = judge_of(manifest)
    if judge and not (judge.price or judge.embedded):
        cause = f"--max-cost cannot be kept: the price of the judge {judge.name} is unknown."
        raise InputError(cause, how_to_price(judge.name))
