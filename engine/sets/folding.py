"""Folding a set into the form that a run takes: every key on its arm, and every task on its corpus."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from msgspec import structs

from armlab.engine.core.loaded_set import LoadedSet
from armlab.engine.core.spec import ArmSpec, ModelKeys
from armlab.engine.core.task import DEFAULT_CORPUS, Task
from armlab.engine.sets.server_files import server_files, with_servers_read
from armlab.engine.tasks.inputs import find_inputs
from armlab.engine.tasks.task_files import check_ids
from armlab.engine.text.strings import suggest
from armlab.engine.userfiles.notes import Notes


def fold_arm(top: ModelKeys, arm: ArmSpec) -> ArmSpec:
    """The arm's own key wins, but `append_system`, `env` and `extra` add to the set's."""
    keys: dict[str, Any] = {
        key: getattr(top, key) for key in ModelKeys.__struct_fields__ if getattr(arm, key) is None
    }
    keys["append_system"] = "\n\n".join(filter(None, (top.append_system, arm.append_system))) or None
    keys["env"] = tuple({entry.partition("=")[0]: entry for entry in (*top.env, *arm.env)}.values())
    keys["extra"] = _merged(top.extra, arm.extra)
    return structs.replace(arm, **keys)


def _merged(under: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    both = {
        key for key, value in over.items() if isinstance(value, dict) and isinstance(under.get(key), dict)
    }
    return {**under, **over, **{key: _merged(under[key], over[key]) for key in both}}


def _placed(tasks: Iterable[Task], corpora: list[str], file: Path | None, notes: Notes) -> Iterator[Task]:
    """Each task with the name of a corpus that the set has."""
    by_lower_name = {name.lower(): name for name in corpora}
    for task in tasks:
        if task.corpus in corpora:
            yield task
        elif task.corpus.lower() in by_lower_name:
            yield structs.replace(task, corpus=by_lower_name[task.corpus.lower()])
        elif task.corpus == DEFAULT_CORPUS and len(corpora) == 1:
            yield structs.replace(task, corpus=corpora[0])
        else:
            if task.corpus == DEFAULT_CORPUS:
                problem = f"names no corpus, and the set has no default one. {suggest('', corpora)}"
            elif corpora == [DEFAULT_CORPUS]:
                problem = (
                    f"names an unknown corpus '{task.corpus}'. Add [corpora.{task.corpus}] to a set.toml."
                )
            else:
                problem = f"names an unknown corpus '{task.corpus}'. {suggest(task.corpus, corpora)}"
            notes.error(file, task.line, f"Task {task.id} {problem}")
            yield task


def fold_set(loaded: LoadedSet, notes: Notes) -> LoadedSet:
    spec = loaded.spec
    corpora = {
        name: structs.replace(corpus, path=corpus.path and corpus.path.replace("\\", "/"))
        for name, corpus in (({DEFAULT_CORPUS: spec.corpus} if spec.corpus else {}) | spec.corpora).items()
    }
    arms = {
        name: fold_arm(spec, with_servers_read(arm, loaded.folder, notes)) for name, arm in spec.arms.items()
    }
    named = [file for arm in spec.arms.values() for file in server_files(arm, loaded.folder)]
    check_ids(loaded.task_file, loaded.tasks, notes)
    return replace(
        loaded,
        spec=structs.replace(spec, corpus=None, corpora=corpora, arms=arms),
        tasks=tuple(_placed(loaded.tasks, list(corpora), loaded.task_file, notes)),
        own_files=tuple(dict.fromkeys(file.resolve() for file in (*loaded.own_files, *named))),
        input_files=find_inputs(loaded.tasks, loaded.task_file or loaded.folder, loaded.folder, notes),
        warnings=tuple(dict.fromkeys((*loaded.warnings, *notes.warnings))),
    )
