"""What must be the same for one session to stand for another."""

from collections.abc import Iterator, Mapping
from functools import cached_property

from armlab.engine.analysis.figures import some_names
from armlab.engine.core.manifest import Manifest, digest
from armlab.engine.kinds.registry import kind_named
from armlab.engine.workspace.identity import Identity, arm_identity


class Fingerprints:
    """Of a manifest as it is stored, with its keys hidden. Names and expectations are no part of them."""

    def __init__(self, manifest: Manifest) -> None:
        self.manifest = manifest
        self.identities = {name: arm_identity(arm) for name, arm in manifest.arms.items()}
        self.arms = {name: identity.hash for name, identity in self.identities.items()}

    @cached_property
    def questions(self) -> dict[str, str]:
        """By task: all that an arm is told of it."""
        kind = kind_named(self.manifest.spec.kind)
        return {
            task.id: digest([kind.prompt(task), [each.path for each in task.inputs], task.terms, task.scope])
            for task in self.manifest.tasks
        }

    def _files(self, task: str, arm: str) -> tuple[str, str | None]:
        manifest = self.manifest
        return manifest.snapshot_id(manifest.task_by_id[task], arm), manifest.snapshots.get(f"~@{arm}")

    def of(self, task: str, arm: str) -> str:
        spec = self.manifest.spec
        # armlab's agent, tools and pipelines are part of every arm, hence its version.
        setting = spec.kind, float(spec.deadline), self.manifest.sandboxed, self.manifest.armlab_version
        return digest([self.questions[task], self.arms[arm], self._files(task, arm), setting])[:32]

    def change(self, task: str, arm: str, earlier: "Fingerprints") -> str:
        """In words, how this task and arm differ from an earlier run's. Empty if they do not."""
        old, new = earlier.manifest, self.manifest
        if old.armlab_version != new.armlab_version:
            return f"armlab was {old.armlab_version}, and is {new.armlab_version}"
        if old.spec.deadline != new.spec.deadline:
            return f"the deadline was {old.spec.deadline:g} s"
        if old.sandboxed != new.sandboxed:
            return "only one of the runs has a sandbox"
        old_arm = _counterpart(arm, self.arms, earlier.arms)
        if old_arm is None:
            return "the arm is new"
        if changes := list(_changes(earlier.identities[old_arm], self.identities[arm])):
            return f"the arm changed: {some_names(changes, 4)}"
        old_task = _counterpart(task, self.questions, earlier.questions)
        if old_task is None:
            return "the task is new"
        if earlier.questions[old_task] != self.questions[task]:
            return "the task's prompt changed"
        if earlier._files(old_task, old_arm) != self._files(task, arm):
            return "the corpus changed"
        return ""


def _counterpart(name: str, new: Mapping[str, str], old: Mapping[str, str]) -> str | None:
    """What had the same hash, or else the same name."""
    if old.get(name) == new[name]:
        return name
    if same := next((other for other, found in old.items() if found == new[name]), None):
        return same
    return name if name in old else None


def _changes(old: Identity, new: Identity) -> Iterator[str]:
    for before, after in ((old.keys, new.keys), (old.files, new.files), (old.found, new.found)):
        yield from (key for key in before | after if before.get(key) != after.get(key))
