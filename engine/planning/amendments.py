"""Expectations come first: changing them once answers exist takes a stated reason."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher

from armlab.engine.core.errors import InputError
from armlab.engine.core.manifest import Amendment, digest
from armlab.engine.core.task import Task
from armlab.engine.store.store import Store

_SAME_QUESTION = 0.9  # the share of its characters that a prompt keeps when it is touched up


class AmendmentNeeded(InputError):
    pass


def _hash_words(text: str | None) -> str:
    """Wrapping a paragraph again changes nothing."""
    return digest((text or "").split())


def _expectations(task: Task) -> str:
    parts: list[object] = [_hash_words(task.answer), sorted(task.files), sorted(task.fact_checks)]
    if task.criteria or task.names is not None:  # Stores hold the hashes of tasks that have neither.
        parts += [sorted(map(_hash_words, task.criteria)), task.names and sorted(task.names)]
    if tests := task.tests:
        lists = [] if tests.measured else [sorted(tests.fail_to_pass), sorted(tests.pass_to_pass)]
        parts += [tests.patch, sorted(tests.files.items()), task.fix, *filter(None, lists)]
    return digest(parts)


def same_expectations(old: Task, new: Task) -> bool:
    return _expectations(old) == _expectations(new)


def criteria_places(old: Task, new: Task) -> list[int]:
    """Where each criterion stood in a task with the same expectations, of which their order is no part."""
    places: dict[str, list[int]] = {}
    for place, criterion in enumerate(old.criteria):
        places.setdefault(_hash_words(criterion), []).append(place)
    return [places[_hash_words(criterion)].pop(0) for criterion in new.criteria]


def _question(task: Task) -> str:
    """The same prompt about another revision, or other inputs, is another question."""
    inputs = [digest(task.inputs)] if task.inputs else []
    return _hash_words(" ".join((task.prompt, task.rev, *inputs)))


def expectation_rows(tasks: Iterable[Task], snapshots: Mapping[str, str]) -> list[tuple[str, str, str, str]]:
    return [(task.id, _question(task), snapshots[task.corpus_key], _expectations(task)) for task in tasks]


def _is_reworded(old: Task, new: Task) -> bool:
    before, after = ("".join(task.prompt.casefold().split()) for task in (old, new))
    return old.rev == new.rev and SequenceMatcher(None, before, after).ratio() >= _SAME_QUESTION


def _changed(
    store: Store, set_name: str, tasks: Sequence[Task], snapshots: Mapping[str, str]
) -> Iterator[str]:
    """A task is known by its prompt, or else by its id and a prompt that was only touched up."""
    asked = {_question(task) for task in tasks}
    for task in tasks:
        answered = store.runs.answered_expectations(set_name, _question(task), snapshots[task.corpus_key])
        if answered is None and (last := store.runs.last_answered(set_name, task.id)):
            run, expectations = last
            if expectations != _expectations(task):
                old = store.runs.manifest(run).task_by_id[task.id]
                # If the old prompt is still there, the tasks were numbered anew.
                if _question(old) not in asked and _is_reworded(old, task):
                    answered = expectations
        if answered not in (None, _expectations(task)):
            yield task.id


def amendment_of(
    store: Store, set_name: str, tasks: Sequence[Task], snapshots: Mapping[str, str], reason: str | None
) -> Amendment | None:
    changed = tuple(_changed(store, set_name, tasks, snapshots))
    if not changed:
        return None
    if not reason or not reason.strip():
        names = ", ".join(changed[:10]) + (f" and {len(changed) - 10} more" if len(changed) > 10 else "")
        raise AmendmentNeeded(
            f"The expectations of task {names} were added or changed after this store held answers to it.",
            'Say why with --amend "reason"; the report will name the amended tasks.',
        )
    return Amendment(reason.strip(), changed)


def carried_over(
    earlier: Amendment | None, tasks: Mapping[str, str], own: Amendment | None
) -> Amendment | None:
    """Reused answers keep the mark of an amendment. `tasks` are those reused, by their old ids."""
    still = [tasks[task] for task in earlier.tasks if task in tasks] if earlier else []
    if not earlier or not still:
        return own
    if not own:
        return Amendment(earlier.reason, tuple(still))
    reason = "; ".join(dict.fromkeys((earlier.reason, own.reason)))
    return Amendment(reason, tuple(dict.fromkeys((*still, *own.tasks))))
