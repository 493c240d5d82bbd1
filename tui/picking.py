"""What the picker asks of the engine."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from armlab.engine.core.errors import ArmlabError, InputError
from armlab.engine.core.loaded_set import LoadedSet, RunOptions
from armlab.engine.core.spec import DEFAULT_KIND, ArmSpec
from armlab.engine.kinds.registry import KINDS, kind_named
from armlab.engine.sets.finding import SET_FILE, SetListing, find_set
from armlab.tui.choices import Choices
from armlab.tui.run_options import READ_WITH_THE_SET, RUN_OPTIONS, tick

if TYPE_CHECKING:
    from armlab.engine.planning.draft import Draft
    from armlab.engine.planning.forecast import Forecast


def with_opened(listed: Sequence[SetListing], opened: Sequence[str]) -> list[SetListing]:
    """Sets that were opened from elsewhere come first, while they exist."""
    known = {each.path for each in listed}
    others = [Path(each) for each in filter(os.path.exists, opened) if Path(each) not in known]
    return [*(SetListing(name=path.name, path=path, kind="opened") for path in others), *listed]


def locate(typed: str) -> Path:
    try:
        found = find_set(typed)
    except (RuntimeError, ValueError) as error:  # ~nobody, or a NUL
        raise InputError(f"That is not a path: {error}") from None
    return found.parent if found.name == SET_FILE else found


@dataclass(frozen=True)
class Picked:
    """A set that has been read."""

    loaded: LoadedSet
    arms: dict[str, ArmSpec]  # with those that its kind brings


def read_set(path: Path, typed: Mapping[str, str]) -> Picked:
    from armlab.engine.sets.loading import load_set

    repo, task_file = (Path(typed[name]) if name in typed else None for name in READ_WITH_THE_SET)
    try:
        loaded = load_set(str(path), repo=repo, task_file=task_file)
    except (RuntimeError, ValueError) as error:  # ~nobody, or a NUL
        raise InputError(f"That is not a path: {error}") from None
    try:
        return Picked(loaded, kind_named(loaded.spec.kind).adjust(loaded, RunOptions()).spec.arms)
    except ArmlabError:  # The plan says why.
        return Picked(loaded, loaded.spec.arms)


def option_defaults(loaded: LoadedSet | None, usual_model: str) -> dict[str, str]:
    """The options that apply to a set, each with what it means to leave it alone."""
    kind = kind_named(loaded.spec.kind if loaded else DEFAULT_KIND)
    foreign = {name for other in KINDS.values() if other is not kind for name in other.options}
    if not kind.graded:
        foreign |= {"judge", "stop_early", "cost_only", "amend"}
    if not kind.calls_models:
        foreign |= {"model", "base_url", "models", "agent", "mcp", "setup"}
    defaults = {}
    for option in RUN_OPTIONS:
        own = getattr(loaded.spec, option.name, None) if loaded else None
        if option.read is tick:
            defaults[option.name] = "yes" if own else "no"
        elif own and isinstance(own, tuple):
            defaults[option.name] = ", ".join(own)
        elif isinstance(own, str | int | float):
            defaults[option.name] = str(own).removesuffix(".0")
        else:
            defaults[option.name] = usual_model if option.name == "model" else option.hint
    return {name: text for name, text in defaults.items() if name not in foreign}


def _shared(loaded: LoadedSet | None) -> list[str]:
    """The options that go from set to set. The last model must not override one that a set names."""
    spec = loaded and loaded.spec
    own = ("model", "base_url") if spec and (spec.model or spec.models or spec.agent) else ()
    return [each.name for each in RUN_OPTIONS if each.kept == "every set" and each.name not in own]


def recall(choices: Choices, path: Path, loaded: LoadedSet | None) -> dict[str, str]:
    typed = choices.of_set(path).options | {name: getattr(choices, name) for name in _shared(loaded)}
    return {name: text for name, text in typed.items() if text}


def remember(choices: Choices, path: Path, loaded: LoadedSet | None, typed: Mapping[str, str]) -> None:
    shared = _shared(loaded)
    for name in set(shared).intersection(option_defaults(loaded, "")):
        setattr(choices, name, typed.get(name, ""))
    choices.of_set(path).options = {name: text for name, text in typed.items() if name not in shared}


def forget_one_run(choices: Choices, path: Path) -> None:
    for option in RUN_OPTIONS:
        if option.kept == "one run":
            choices.of_set(path).options.pop(option.name, None)


def run_options(
    typed: Mapping[str, str], arms: tuple[str, ...] = (), tasks: tuple[str, ...] = ()
) -> RunOptions:
    values = {}
    for option in RUN_OPTIONS:
        if option.name in typed and option.name not in READ_WITH_THE_SET:
            try:
                values[option.name] = option.read(typed[option.name])
            except InputError as error:
                raise InputError(f"{option.label}: {error.cause}", error.fix) from None
    return RunOptions(arms=arms, tasks=tasks, **values)


def preview(loaded: LoadedSet, options: RunOptions) -> "Draft":
    """A set with no canonical answers previews as cost only, which starting it then asks about."""
    from armlab.engine.planning.draft import MissingAnswers, draft_run

    try:
        return draft_run(loaded, options)
    except MissingAnswers:
        return draft_run(loaded, replace(options, cost_only=True))


def look_ahead(store_path: Path, draft: "Draft") -> tuple["Forecast", list[str]]:
    """What the run would reuse and cost, and a notice for each model that has no price. Slow."""
    from armlab.engine.planning.forecast import forecast_at
    from armlab.engine.planning.pricing import price_notices

    return forecast_at(store_path, draft), price_notices(draft.design)


def option_at_fault(
    error: ArmlabError, typed: Mapping[str, str], attempt: Callable[[dict[str, str]], object]
) -> str:
    from armlab.engine.planning.arm_editing import field_at_fault

    return field_at_fault(
        error, typed, lambda name: attempt({key: typed[key] for key in typed if key != name})
    )
