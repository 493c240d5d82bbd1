"""Laying the user's choices over a set: which arms and which tasks."""

from collections.abc import Collection

from armlab.engine.core.errors import InputError
from armlab.engine.core.loaded_set import LoadedSet, RunOptions
from armlab.engine.core.spec import ArmSpec
from armlab.engine.core.task import Task
from armlab.engine.text.strings import suggest


def _check_known(noun: str, chosen: Collection[str], known: Collection[str], loaded: LoadedSet) -> None:
    for name in chosen:
        if name not in known:
            raise InputError(f"The set '{loaded.name}' has no {noun} '{name}'.", suggest(name, known))


def chosen_tasks(loaded: LoadedSet, options: RunOptions) -> tuple[Task, ...]:
    _check_known("task", options.tasks, dict.fromkeys(task.id for task in loaded.tasks), loaded)
    wanted = set(options.tasks)
    return tuple(task for task in loaded.tasks if not wanted or task.id in wanted)


def chosen_arms(loaded: LoadedSet, options: RunOptions, required: Collection[str]) -> dict[str, ArmSpec]:
    """In the order asked for, since the first is the baseline; then those that the kind requires."""
    arms = loaded.spec.arms
    _check_known("arm", options.arms, arms, loaded)
    return {name: arms[name] for name in (*(options.arms or arms), *required)}
