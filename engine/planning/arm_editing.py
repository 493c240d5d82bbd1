"""Adding, copying, changing and removing the arms of a set.toml. Only a sound change is saved."""

import copy
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

import msgspec

from armlab.engine.core.errors import ArmlabError, InputError
from armlab.engine.core.loaded_set import RunOptions
from armlab.engine.core.spec import DEFAULT_KIND
from armlab.engine.kinds.registry import kind_named
from armlab.engine.planning.arm_fields import ARM_FIELDS, WrittenArm
from armlab.engine.planning.draft import draft_run
from armlab.engine.sets.loading import load_set_text
from armlab.engine.sets.rules import NAME_RULE, is_name, takes_key
from armlab.engine.sets.writing import SetDocument

NAME = "name"
EVERY_ARM = "set."  # before a key at the top of the file, as the name of a field
Problems = dict[str, ArmlabError]  # by field; under "" if no one field is at fault


def field_at_fault(error: ArmlabError, fields: Collection[str], try_without: Callable[[str], object]) -> str:
    """The field without which all is well, or else the first without which the error is another."""
    changes_it = []
    for name in fields:
        try:
            try_without(name)
        except ArmlabError as other:
            if other.cause != error.cause:
                changes_it.append(name)
        else:
            return name
    return next(iter(changes_it), "")


def _with_arms_written(file: Path) -> SetDocument:
    """A kind may bring arms to a set that has none. Writing one would then take the others away."""
    document = SetDocument(file)
    if not document.get(("arms",)):
        loaded = load_set_text(file, document.text)
        for name, arm in kind_named(loaded.spec.kind).adjust(loaded, RunOptions()).spec.arms.items():
            document.put_arm(name, msgspec.json.decode(msgspec.json.encode(arm)))
    return document


def _written(document: SetDocument, name: str) -> dict[str, Any]:
    keys: dict[str, Any] | None = document.get(("arms", name))
    if keys is None:
        raise InputError(
            f"The arm '{name}' is not written in {document.path.name}: it comes with the set's kind."
        )
    return keys


def _check(document: SetDocument, options: RunOptions) -> None:
    quiet = RunOptions(
        model=options.model, base_url=options.base_url, agent=options.agent, cost_only=True, stop_early=False
    )
    draft_run(load_set_text(document.path, document.text), quiet)


def remove_arm(file: Path, name: str) -> None:
    document = _with_arms_written(file)
    _written(document, name)
    if len(document.data["arms"]) == 1:
        raise InputError(f"'{name}' is the set's only arm.", "Add another first.")
    document.put(("arms", name), None)
    document.save()


class ArmEdit:
    """One arm in a form. It starts as the arm `like`, or else empty, and takes the place of `replaces`.

    With `alone`, it and `like` become the set's only arms.
    `options` supply a model and an agent to check the set with, where it names none.
    """

    def __init__(
        self, file: Path, options: RunOptions, *, like: str = "", replaces: str = "", alone: bool = False
    ) -> None:
        self._file, self._options, self._like, self._replaces = file, options, like, replaces
        self._alone = alone
        document = _with_arms_written(file)
        kind = kind_named(str(document.get(("kind",)) or DEFAULT_KIND).lower())
        arm = self._arm(document)
        self.arms = list(document.data["arms"])
        self.shown = {NAME: replaces} | {
            name: field.show(arm) for name, field in ARM_FIELDS.items() if takes_key(kind.name, field.key)
        }
        self.calls_models = kind.calls_models

    def _arm(self, document: SetDocument) -> WrittenArm:
        keys = copy.deepcopy(_written(document, self._like)) if self._like else {}
        return WrittenArm(keys, self._file.parent, document.get(("agent",)) or self._options.agent or "")

    def _apply(self, name: str, changes: Mapping[str, str]) -> tuple[SetDocument, Problems]:
        document, problems = _with_arms_written(self._file), Problems()
        if self._alone:
            for other in document.data["arms"].keys() - {self._like}:
                document.put(("arms", other), None)
            names_an_agent = changes.get("agent") or changes.get(f"{EVERY_ARM}agent")
            if names_an_agent and not document.get(("append_system",)):  # `system` would replace its own
                document.put(("append_system",), document.get(("system",)))
                document.put(("system",), None)
        if not is_name(name):
            problems[NAME] = InputError(
                "That cannot be an arm's name." if name else "It needs a name.", NAME_RULE
            )
        elif name != self._replaces and name in document.data["arms"]:
            problems[NAME] = InputError(f"The set has an arm '{name}' already.")
        for field, text in changes.items():
            if field.startswith(EVERY_ARM):
                document.put((field.removeprefix(EVERY_ARM),), text or None)
        arm = self._arm(document)
        if "agent" in changes and "skill" not in changes:  # the new agent may look for the skill elsewhere
            changes = {**changes, "skill": ARM_FIELDS["skill"].show(arm)}
        for field in filter(changes.__contains__, ARM_FIELDS):
            try:
                ARM_FIELDS[field].write(arm, changes[field])
            except InputError as error:
                problems[field] = error
        if not problems:
            if self._replaces and name != self._replaces:
                _written(document, self._replaces)
                document.rename_arm(self._replaces, name)
            document.put_arm(name, arm.keys)
        return document, problems

    def save(self, typed: Mapping[str, str]) -> Problems:
        """Writes the fields that were changed, and no other key. With any problem, nothing is written."""
        name = typed[NAME]
        changes = {field: text for field, text in typed.items() if text != self.shown.get(field, "").strip()}
        changes.pop(NAME, None)

        def try_without(field: str) -> None:
            document, problems = self._apply(name, {key: changes[key] for key in changes if key != field})
            if problems:
                raise next(iter(problems.values()))
            _check(document, self._options)

        document, problems = self._apply(name, changes)
        if problems:
            return problems
        try:
            _check(document, self._options)
        except ArmlabError as error:
            field = field_at_fault(error, changes, try_without)
            if field or not self._was_there_before(error):
                return {field: error}
        document.save()
        return {}

    def _was_there_before(self, error: ArmlabError) -> bool:
        """Another arm's fault must not keep this one from being mended."""
        try:
            _check(SetDocument(self._file), self._options)
        except ArmlabError as earlier:
            return earlier.cause == error.cause
        return False
