"""`--models`: every arm once for each model."""

from collections.abc import Mapping
from typing import NamedTuple

from armlab.engine.core.errors import InputError
from armlab.engine.core.loaded_set import RunOptions
from armlab.engine.core.spec import ArmSpec, SetSpec
from armlab.engine.kinds.base import Kind


class Crossed(NamedTuple):
    arm: str  # its name in the set
    model: str | None


def models_to_cross(spec: SetSpec, options: RunOptions, kind: Kind) -> tuple[str, ...]:
    """--model, like any flag, replaces what the set says."""
    if options.models and options.model:
        raise InputError("--model and --models cannot both be given.", "List every model under --models.")
    models = tuple(model.strip() for model in (() if options.model else options.models or spec.models))
    if models and not kind.graded:
        raise InputError(f"A set of kind {kind.name} cannot be crossed with `models`.", "Leave them out.")
    for place, model in enumerate(models):
        if not model:
            raise InputError("One of the `models` is empty.", "Give it a value, or leave it out.")
        if model in models[:place]:
            raise InputError(f"The model {model} is listed twice.", "To run it again, raise --reps.")
    return models


def cross(arms: Mapping[str, ArmSpec], spec: SetSpec, models: tuple[str, ...]) -> dict[str, Crossed]:
    """By the name that each arm has in the run: ARM+MODEL."""
    for name, arm in arms.items():
        if arm.model != spec.model:
            cause = f"Arm '{name}' names its own model, so it cannot be crossed with `models`."
            raise InputError(cause, "Remove its `model`, or leave the arm out with --arms.")
    bare = [model.partition("/")[2] or model for model in models]
    # Two providers may serve one model under one name.
    labels = [name if bare.count(name) == 1 else model for name, model in zip(bare, models, strict=True)]
    return {
        f"{arm}+{label}": Crossed(arm, model)
        for label, model in zip(labels, models, strict=True)
        for arm in arms
    }


def baselines_of(crossed: Mapping[str, Crossed]) -> dict[str, str]:
    """Each arm's baseline is the first of its model. Empty with one model, or with nothing but models."""
    first: dict[str | None, str] = {}
    for name, each in crossed.items():
        first.setdefault(each.model, name)
    if len(first) == 1:
        return {}
    return {name: first[each.model] for name, each in crossed.items() if name != first[each.model]}
