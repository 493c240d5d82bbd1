"""Expectations come first: changing them once answers exist takes a stated reason."""

from collections.abc import Iterable, Mapping

from armlab.engine.core.errors import InputError
from armlab.engine.core.manifest import Amendment, digest
from armlab.engine.core.task import Task
from armlab.engine.store.store import Store


class AmendmentNeeded(InputError):
    pass


def _hash_words(text: str | None) -> str:
    """Wrapping a paragraph again changes nothing."""
    return digest((text or "").split())


def _expectations(task: Task) -> str:
    return digest([_hash_words(task.answer), sorted(task.files), sorted(task.fact_checks)])


def _question(task: Task) -> str:
    """The same prompt about another revision is another question."""
    return _hash_words(f"{task.prompt} {task.rev}")


def expectation_rows(tasks: Iterable[Task], snapshots: Mapping[str, str]) -> list[tuple[str, str, str, str]]:
    return [(task.id, _question(task), snapshots[task.corpus_key], _expectations(task)) for task in tasks]


def amendment_of(
    store: Store, set_name: str, rows: Iterable[tuple[str, str, str, str]], reason: str | None
) -> Amendment | None:
    changed = tuple(
        task
        for task, prompt, snapshot, expectations in rows
        if store.runs.answered_expectations(set_name, prompt, snapshot) not in (None, expectations)
    )
    if not changed:
        return None
    if not reason or not reason.strip():
        names = ", ".join(changed[:10]) + (f" and {len(changed) - 10} more" if len(changed) > 10 else "")
        raise AmendmentNeeded(
            f"The expectations of task {names} were added or changed after this store held answers to it.",
            'Say why with --amend "reason"; the report will name the amended tasks.',
        )
    return Amendment(reason.strip(), changed)
