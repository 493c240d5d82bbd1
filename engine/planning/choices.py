"""Laying the user's choices over a set: which arms and tasks, and which model for each arm."""

import dataclasses
from collections.abc import Collection
from typing import Any

from msgspec.structs import replace

from armlab.engine.arms.agent import DEFAULT_TURNS
from armlab.engine.core.errors import InputError
from armlab.engine.core.loaded_set import LoadedSet, RunOptions
from armlab.engine.core.manifest import Endpoint
from armlab.engine.core.session import DEFAULT_TOOL_BYTES
from armlab.engine.core.spec import ArmSpec, SetSpec
from armlab.engine.core.task import Task
from armlab.engine.models.embedded.catalog import describe
from armlab.engine.models.providers import EMBEDDED, resolve
from armlab.engine.text.strings import suggest
from armlab.engine.tools.registry import tool_names
from armlab.engine.userfiles.settings import Settings


def _check_known(noun: str, chosen: Collection[str], known: Collection[str], loaded: LoadedSet) -> None:
    for name in chosen:
        if name not in known:
            raise InputError(f"The set '{loaded.name}' has no {noun} '{name}'.", suggest(name, known))


def with_plants(loaded: LoadedSet, options: RunOptions) -> LoadedSet:
    if options.plants is None:
        return loaded
    if loaded.spec.kind != "finder":
        raise InputError(f"--plants is for a finder set, and '{loaded.name}' is of kind {loaded.spec.kind}.")
    finder = replace(loaded.spec.finder, plants=options.plants, shards=None)
    return dataclasses.replace(loaded, spec=replace(loaded.spec, finder=finder))


def chosen_tasks(loaded: LoadedSet, options: RunOptions) -> tuple[Task, ...]:
    if options.tasks and loaded.spec.kind == "finder":
        cause = "A contest's shards are drawn for each run, so --tasks does not apply."
        raise InputError(cause, "For a shorter run, pass a smaller --plants.")
    _check_known("task", options.tasks, dict.fromkeys(task.id for task in loaded.tasks), loaded)
    wanted = set(options.tasks)
    return tuple(task for task in loaded.tasks if not wanted or task.id in wanted)


def chosen_arms(loaded: LoadedSet, options: RunOptions, required: Collection[str]) -> dict[str, ArmSpec]:
    """In the order asked for, since the first is the baseline; then those that the kind requires."""
    arms = loaded.spec.arms
    _check_known("arm", options.arms, arms, loaded)
    return {name: arms[name] for name in (*(options.arms or arms), *required)}


def _provider(model: str | None) -> str:
    return (model or "").partition("/")[0]


def _model_and_url(
    arm: ArmSpec, spec: SetSpec, options: RunOptions, settings: Settings
) -> tuple[str | None, str | None]:
    """The arm's own choice, then the command line's, the set's and the user's settings'."""
    own_model = arm.model if arm.model != spec.model else None
    own_url = arm.base_url if arm.base_url != spec.base_url else None
    model = own_model or options.model or spec.model or (settings.model if arm.uses_model else None)
    url = own_url or options.base_url
    # An address written beside a model belongs to that model's provider.
    for beside, address in ((spec.model, spec.base_url), (settings.model, settings.base_url)):
        if not url and (not beside or _provider(beside) == _provider(model)):
            url = address if arm.uses_model or address is spec.base_url else None
    if arm.uses_model and not model and url:
        fix = "Add --model openai/NAME, with the name that this server knows."
        raise InputError(f"There is an address, {url}, but no model to ask for there.", fix)
    return model, None if _provider(model) == EMBEDDED else url


def resolve_arm(
    arm: ArmSpec, spec: SetSpec, options: RunOptions, settings: Settings
) -> tuple[ArmSpec, Endpoint | None]:
    """The arm with every default written out, so that the manifest records them."""
    if arm.pipeline:
        return arm, None
    model, url = _model_and_url(arm, spec, options, settings)
    if not arm.uses_model:
        tools = arm.tools if arm.agent == "command" else tool_names(arm)
        return replace(arm, model=model, base_url=url, tools=tools), None
    endpoint = resolve(model or EMBEDDED, url, {**settings.providers, **spec.providers})
    caps: dict[str, Any] = {"max_turns": DEFAULT_TURNS, "max_tool_bytes": DEFAULT_TOOL_BYTES}
    if endpoint.provider == EMBEDDED:
        info = describe(endpoint.name)
        if info.name != endpoint.name:
            endpoint = replace(endpoint, name=info.name, spec=f"{EMBEDDED}/{info.name}")
        caps = {key: getattr(info, key) or caps.get(key) for key in (*caps, "max_tokens")}
    filled = {key: getattr(arm, key) or value for key, value in caps.items()}
    return replace(arm, model=endpoint.spec, base_url=url, tools=tool_names(arm), **filled), endpoint
