"""What to tell the user of a run that did not finish. `resume` is offered only where it can work."""

import shlex
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from armlab.engine.arms.registry import python_functions
from armlab.engine.core.manifest import Manifest
from armlab.engine.planning.hidden_keys import missing_keys
from armlab.engine.store.records import OBSTACLE_NOTE, Obstacle, Run, last_graded_under

_MOST_TASKS = 20


def _obstacle(notes: Mapping[str, Any]) -> Obstacle:
    return msgspec.convert(notes.get(OBSTACLE_NOTE, {}), Obstacle)


def after_regrading(run: Run, manifest: Manifest, notes: Mapping[str, Any]) -> str:
    """What to do instead, if a resume would grade the rest by other settings than those before."""
    if last_graded_under(manifest, notes) == manifest.spec.settings:
        return ""
    return f"It was graded again under other settings, so go on in a new run: armlab run SET --reuse {run.id}"


def why_not_resume(run: Run, manifest: Manifest, notes: Mapping[str, Any]) -> str:
    """What to do instead of `armlab resume`. Empty if that can work."""
    if run.origin != "local":
        return "It can go on only in the store that it came from."
    if run.trial:
        return "It was a trial: try the set again."
    if _obstacle(notes).wrong_setting:
        return "A stored run keeps its model, address and settings: correct them, and start a new run."
    if functions := python_functions(manifest):
        return f'To go on, from Python: armlab.resume("{run.id}", functions=[{", ".join(functions)}])'
    return after_regrading(run, manifest, notes)


def how_to_go_on(run: Run, manifest: Manifest, notes: Mapping[str, Any], flags: Sequence[str] = ()) -> str:
    """`flags` go at the end of the command, such as the store's."""
    if instead := why_not_resume(run, manifest, notes):
        return instead
    command = shlex.join(["armlab", "resume", run.id, *flags])
    missing = "" if manifest.cluster else missing_keys(manifest)
    first = f"The store keeps no key, so first set {missing}. " if missing else ""
    obstacle = _obstacle(notes)
    if not 0 < len(obstacle.failing_tasks) <= _MOST_TASKS:
        return f"{first}To go on: {command}"
    skipping = f"{command} --skip {shlex.quote(','.join(obstacle.failing_tasks))}"
    if obstacle.failed_before:
        return f"{first}It failed the same way before. To finish without what fails: {skipping}"
    return f"{first}To try again: {command}. To finish without what fails: {skipping}"
