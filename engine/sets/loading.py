"""Reading a set."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from msgspec import structs

from armlab.engine.core.errors import InputError
from armlab.engine.core.loaded_set import LoadedSet
from armlab.engine.core.spec import FILE_TOOLS, ArmSpec, CorpusSpec, SetSpec
from armlab.engine.core.task import DEFAULT_CORPUS
from armlab.engine.kinds.registry import kind_named
from armlab.engine.kinds.set_files import SetFiles
from armlab.engine.sets.finding import SET_FILE, find_set, is_bundled
from armlab.engine.sets.folding import fold_arm, fold_set
from armlab.engine.sets.rules import check_arm, check_spec, is_name
from armlab.engine.sets.server_files import server_files, with_servers_read
from armlab.engine.sets.set_file import read_arm, read_set_file
from armlab.engine.system.paths import resolve_path
from armlab.engine.tasks.task_files import read_tasks
from armlab.engine.userfiles.files import missing_fix
from armlab.engine.userfiles.notes import Notes
from armlab.engine.userfiles.toml_keys import Source

SYSTEM = (
    "You answer questions about a code repository. Use the tools to find and read the relevant code "
    "before you answer, and cite path:line. If what is asked about does not exist, say so."
)
_TASK_FILE_ARMS = {
    "baseline": ArmSpec(description="The four file tools", tools=FILE_TOOLS),
    "symbols": ArmSpec(
        description="The file tools and the symbol tools",
        tools=(*FILE_TOOLS, "search_symbols", "get_symbol_source", "find_usages"),
    ),
}


def build_set(loaded: LoadedSet) -> LoadedSet:
    """Check and fold a set made from the user's own command line, as `load_set` does one that it reads."""
    notes = Notes()
    check_spec(Source(), loaded.spec, loaded.folder)
    loaded = fold_set(replace(loaded, folder=loaded.folder.resolve(), trusted=True), notes)
    notes.raise_errors()
    return loaded


def repo_folder(repo: Path) -> Path:
    path = repo.expanduser().resolve()
    if not path.is_dir():
        raise InputError(f"--repo {repo} is not a folder.", missing_fix(path))
    return path


def _corpora_under(repo: CorpusSpec, names: set[str]) -> dict[str, CorpusSpec]:
    """With no set.toml, tasks that name one corpus mean the repo, and several mean folders in it."""
    root, usable = Path(repo.path or ""), sorted(filter(is_name, names))
    if len(names) == 1 and usable:
        return {usable[0]: repo}
    corpora = {name: CorpusSpec(path=str(root / name)) for name in usable if (root / name).is_dir()}
    return {**corpora, DEFAULT_CORPUS: repo} if DEFAULT_CORPUS in names or not corpora else corpora


def _read_task_file(file: Path, repo: Path | None, notes: Notes) -> LoadedSet:
    own_files = [file]
    tasks = read_tasks(file, notes, own_files)
    corpora = _corpora_under(
        CorpusSpec(path=str(repo_folder(repo or Path()))), {task.corpus for task in tasks}
    )
    spec = SetSpec(corpora=corpora, tasks=file.name, system=SYSTEM, arms=_TASK_FILE_ARMS)
    loaded = LoadedSet(
        name=file.stem,
        folder=file.parent,
        spec=spec,
        tasks=tasks,
        task_file=file,
        own_files=tuple(own_files),
        trusted=True,
    )
    return fold_set(loaded, notes)


def _read_set_folder(
    file: Path, repo: Path | None, other_tasks: Path | None, notes: Notes, text: str | None = None
) -> LoadedSet:
    folder = file.parent
    spec, source = read_set_file(file, text)
    if repo is not None:
        only = next(iter(spec.corpora)) if len(spec.corpora) == 1 and not spec.corpus else DEFAULT_CORPUS
        own = spec.corpora.get(only, spec.corpus) or CorpusSpec()
        corpus = CorpusSpec(path=str(repo_folder(repo)), include=own.include, exclude=own.exclude)
        spec = structs.replace(spec, corpus=None, corpora={**spec.corpora, only: corpus})
    check_spec(source, spec, folder)
    files = SetFiles(spec, source, folder, notes, other_tasks)
    tasks = kind_named(spec.kind).read_tasks(files)
    if other_tasks:
        label = f"The tasks come from {other_tasks.name}; what the set says of its own tasks may not apply."
        spec = structs.replace(spec, tasks=str(other_tasks), labels=(*spec.labels, label))
    elif files.task_file:
        spec = structs.replace(spec, tasks=files.written_tasks)
    loaded = LoadedSet(
        name=folder.name if file.name == SET_FILE else file.stem,
        folder=folder,
        spec=spec,
        tasks=tasks,
        task_file=files.task_file,
        own_files=(file, *files.claimed, *filter(None, [other_tasks])),
        trusted=is_bundled(folder),
    )
    return fold_set(loaded, notes)


def read_set(ref: str, repo: Path | None, notes: Notes, task_file: Path | None = None) -> LoadedSet:
    """`load_set`, but faults of single tasks go to `notes`, so that all can be reported."""
    file = find_set(ref)
    if file.suffix.lower() == ".toml":
        return _read_set_folder(file, repo, task_file and task_file.expanduser().absolute(), notes)
    if task_file:
        raise InputError(f"{ref} is itself a task file.", "Name a set, or leave out --task-set.")
    return _read_task_file(file, repo, notes)


def load_set(ref: str, *, repo: Path | None = None, task_file: Path | None = None) -> LoadedSet:
    """`ref` is a set's name, its folder, its set.toml or a task file.

    `repo` replaces the default corpus, and `task_file` the tasks.
    """
    notes = Notes()
    loaded = read_set(ref, repo, notes, task_file)
    notes.raise_errors()
    return loaded


def load_set_text(file: Path, text: str) -> LoadedSet:
    """The set as it would be if its file held this text."""
    notes = Notes()
    loaded = _read_set_folder(file, None, None, notes, text)
    notes.raise_errors()
    return loaded


def with_arm(loaded: LoadedSet, name: str, keys: Mapping[str, Any]) -> LoadedSet:
    """The set with an arm added or replaced. `keys` are those of [arms.NAME]."""
    arm = read_arm(name, keys)
    check_arm(Source(), name, arm, loaded.spec)
    named, notes = server_files(arm, loaded.folder), Notes()
    arm = with_servers_read(arm, loaded.folder, notes)
    spec = structs.replace(loaded.spec, arms={**loaded.spec.arms, name: fold_arm(loaded.spec, arm)})
    briefs = [
        resolve_path(loaded.folder, each) for each in (arm.brief, *(step.brief for step in arm.steps)) if each
    ]
    own_files = tuple(dict.fromkeys((*loaded.own_files, *briefs, *named)))
    trusted = loaded.trusted and not named  # The caller did not write the commands of a file.
    return replace(
        loaded, spec=spec, own_files=own_files, warnings=(*loaded.warnings, *notes.warnings), trusted=trusted
    )


def load_task_file(file: Path, repo: Path | None = None) -> LoadedSet:
    """A task file alone, with the arms `baseline` and `symbols`, over `repo` or the working directory."""
    notes = Notes()
    loaded = _read_task_file(file.expanduser().absolute(), repo, notes)
    notes.raise_errors()
    return loaded
