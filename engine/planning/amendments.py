"""Expectations come first: changing them once answers exist takes a stated reason."""

from msgspec.structs import replace

from armlab.engine.core.errors import InputError
from armlab.engine.core.manifest import Amendment, Manifest, digest
from armlab.engine.core.task import Task
from armlab.engine.store.store import Store


class AmendmentNeeded(InputError):
    pass


def _hash_words(text: str | None) -> str:
    """Wrapping a paragraph again changes nothing."""
    return digest((text or "").split())


def _expectations(task: Task) -> str:
    return digest([_hash_words(task.answer), sorted(task.files), sorted(task.fact_checks)])


def expectation_rows(manifest: Manifest) -> list[tuple[str, str, str, str]]:
    return [
        (task.id, _hash_words(task.prompt), manifest.snapshots[task.corpus], _expectations(task))
        for task in manifest.tasks
    ]


def with_amendment(store: Store, manifest: Manifest, reason: str | None) -> Manifest:
    changed = tuple(
        task
        for task, prompt, snapshot, expectations in expectation_rows(manifest)
        if store.runs.answered_expectations(manifest.set_name, prompt, snapshot) not in (None, expectations)
    )
    if not changed:
        return manifest
    if not reason or not reason.strip():
        names = ", ".join(changed[:10]) + (f" and {len(changed) - 10} more" if len(changed) > 10 else "")
        raise AmendmentNeeded(
            f"The expectations of task {names} were added or changed after this store held answers to it.",
            'Say why with --amend "reason"; the report will name the amended tasks.',
        )
    return replace(manifest, amendment=Amendment(reason.strip(), changed))
