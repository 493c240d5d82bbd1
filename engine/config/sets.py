"""Finding a set, reading it, and folding its keys into the form that a run takes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from msgspec import structs

from armlab.engine.config.files import missing_fix
from armlab.engine.config.keys import KeyPath, Source, read_keys
from armlab.engine.config.loaded import LoadedSet
from armlab.engine.config.notes import Notes, at
from armlab.engine.config.queries import read_queries
from armlab.engine.config.rules import check_spec, resolve_path
from armlab.engine.config.spec import ArmSpec, CorpusSpec, ModelKeys, SetSpec
from armlab.engine.config.tasks import check_ids, read_tasks
from armlab.engine.core.errors import ArmlabError, InputError
from armlab.engine.core.paths import package_dir
from armlab.engine.core.task import DEFAULT_CORPUS, Task
from armlab.engine.core.text import suggest

SET_FILE = "set.toml"
SYSTEM = (
    "You answer questions about a code repository. Use the tools to find and read the relevant code "
    "before you answer, and cite path:line. If what is asked about does not exist, say so."
)
_FILE_TOOLS = ("read", "grep", "find", "ls")
_TASK_FILE_ARMS = {
    "baseline": ArmSpec(description="The four file tools", tools=_FILE_TOOLS),
    "symbols": ArmSpec(
        description="The file tools and the symbol tools",
        tools=(*_FILE_TOOLS, "search_symbols", "get_symbol_source", "find_usages"),
    ),
}


@dataclass(frozen=True, kw_only=True)
class SetListing:
    name: str
    path: Path  # its folder, which `load_set` takes even where two sets share a name
    kind: str = ""
    description: str = ""
    bundled: bool = False
    error: str | None = None  # why its set.toml cannot be read


def _set_folders() -> Iterator[Path]:
    """The user's sets come first, so theirs wins a shared name."""
    for root in dict.fromkeys((Path("sets").resolve(), package_dir() / "sets")):
        yield from sorted(file.parent for file in root.glob(f"*/{SET_FILE}"))


def _is_bundled(folder: Path) -> bool:
    return folder.parent == package_dir() / "sets"


def list_sets() -> list[SetListing]:
    """Those under ./sets, then the bundled ones. Reads only each set.toml."""
    found = []
    for folder in _set_folders():
        listing = SetListing(name=folder.name, path=folder, bundled=_is_bundled(folder))
        try:
            spec, _ = read_keys(folder / SET_FILE, SetSpec)
            found.append(replace(listing, kind=spec.kind, description=spec.description))
        except ArmlabError as error:
            found.append(replace(listing, error=str(error)))
    return found


def find_set(ref: str) -> Path:
    """The set file or task file that a name or a path stands for."""
    named = {folder.name: folder for folder in reversed(list(_set_folders()))}
    path = Path(ref).expanduser().absolute()
    try:
        if path.exists() and not path.is_dir():
            return path.parent.resolve() / path.name
        if (path / SET_FILE).exists():
            return path.resolve() / SET_FILE
    except OSError as error:
        raise InputError(at(path, 0, f"It cannot be read: {error.strerror}.")) from None
    if ref in named:  # before the folder, since ./httpx is likelier to be a checkout than a set
        return named[ref].resolve() / SET_FILE
    if path.is_dir():
        raise InputError(
            f"The folder {ref} has no {SET_FILE}.", "Name a task file, or make a set with `armlab init`."
        )
    if "/" in ref or path.suffix:
        raise InputError(f"There is no set or task file at {ref}.", missing_fix(path))
    raise InputError(f"There is no set named '{ref}'.", suggest(ref, sorted(named)))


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
                    f"names an unknown corpus '{task.corpus}'. Add [corpora.{task.corpus}] to a {SET_FILE}."
                )
            else:
                problem = f"names an unknown corpus '{task.corpus}'. {suggest(task.corpus, corpora)}"
            notes.error(file, task.line, f"Task {task.id} {problem}")
            yield task


def _folded(loaded: LoadedSet, notes: Notes) -> LoadedSet:
    spec = loaded.spec
    corpora = {
        name: structs.replace(corpus, path=corpus.path and corpus.path.replace("\\", "/"))
        for name, corpus in (({DEFAULT_CORPUS: spec.corpus} if spec.corpus else {}) | spec.corpora).items()
    }
    arms = {name: fold_arm(spec, arm) for name, arm in spec.arms.items()}
    check_ids(loaded.task_file, loaded.tasks, notes)
    return replace(
        loaded,
        spec=structs.replace(spec, corpus=None, corpora=corpora, arms=arms),
        tasks=tuple(_placed(loaded.tasks, list(corpora), loaded.task_file, notes)),
        own_files=tuple(dict.fromkeys(file.resolve() for file in loaded.own_files)),
        warnings=(*loaded.warnings, *notes.warnings),
    )


def build_set(
    name: str,
    folder: Path,
    spec: SetSpec,
    tasks: Iterable[Task] = (),
    *,
    task_file: Path | None = None,
    own_files: Iterable[Path] = (),
    warnings: Iterable[str] = (),
    trusted: bool = True,
) -> LoadedSet:
    """Check and fold a set made in code, as `load_set` does one that it reads."""
    notes = Notes()
    check_spec(Source(), spec, folder)
    loaded = LoadedSet(
        name=name,
        folder=folder.resolve(),
        spec=spec,
        tasks=tuple(tasks),
        task_file=task_file,
        own_files=(*filter(None, [task_file]), *own_files),
        warnings=tuple(warnings),
        trusted=trusted,
    )
    loaded = _folded(loaded, notes)
    notes.raise_errors()
    return loaded


def _repo_corpus(repo: Path, replaced: CorpusSpec | None = None) -> CorpusSpec:
    path = repo.expanduser().resolve()
    if not path.is_dir():
        raise InputError(f"--repo {repo} is not a folder.", missing_fix(path))
    return structs.replace(
        replaced or CorpusSpec(), path=str(path), git=None, rev=None, pypi=None, sha256=None
    )


def _read_task_file(file: Path, repo: Path | None, notes: Notes) -> LoadedSet:
    spec = SetSpec(corpus=_repo_corpus(repo or Path()), tasks=file.name, system=SYSTEM, arms=_TASK_FILE_ARMS)
    tasks = read_tasks(file, notes)
    loaded = LoadedSet(
        name=file.stem,
        folder=file.parent,
        spec=spec,
        tasks=tasks,
        task_file=file,
        own_files=(file,),
        trusted=True,
    )
    return _folded(loaded, notes)


def _named_files(spec: SetSpec) -> Iterator[tuple[KeyPath, str | None]]:
    yield ("tasks",), spec.tasks
    yield ("retrieval", "groundtruth"), spec.retrieval.groundtruth
    yield ("retrieval", "spans"), spec.retrieval.spans
    yield ("finder", "catalog"), spec.finder.catalog
    for name, arm in spec.arms.items():
        yield ("arms", name, "brief"), arm.brief
        for index, step in enumerate(arm.steps):
            yield ("arms", name, "steps", index, "brief"), step.brief


def _read_set_file(file: Path, repo: Path | None, notes: Notes) -> LoadedSet:
    folder = file.parent
    spec, source = read_keys(file, SetSpec)
    if repo is not None:
        only = next(iter(spec.corpora)) if len(spec.corpora) == 1 and not spec.corpus else DEFAULT_CORPUS
        corpus = _repo_corpus(repo, spec.corpora.get(only, spec.corpus))
        spec = structs.replace(spec, corpus=None, corpora={**spec.corpora, only: corpus})
    check_spec(source, spec, folder)
    if spec.tasks is None and spec.kind != "finder":
        usual = [name for name in ("tasks.md", "queries.json") if (folder / name).exists()]
        if not usual and not spec.retrieval.groundtruth:
            raise source.error((), "The set names no tasks.", 'Add tasks = "tasks.md" at the top.')
        spec = structs.replace(spec, tasks=next(iter(usual), None))
    files = {
        keys: resolve_path(folder, written) for keys, written in _named_files(spec) if written is not None
    }
    for keys, path in files.items():
        if not path.is_file():
            raise source.error(keys, f"There is no file {path}.", missing_fix(path))
    task_file, truth = files.get(("tasks",)), files.get(("retrieval", "groundtruth"))
    if spec.kind == "retrieval":
        tasks = read_queries(task_file, truth, files.get(("retrieval", "spans")), notes)
    else:
        tasks = read_tasks(task_file, notes) if task_file else ()
    loaded = LoadedSet(
        name=folder.name if file.name == SET_FILE else file.stem,
        folder=folder,
        spec=spec,
        tasks=tasks,
        task_file=task_file or truth,
        own_files=(file, *files.values()),
        trusted=_is_bundled(folder),
    )
    return _folded(loaded, notes)


def read_set(ref: str, repo: Path | None, notes: Notes) -> LoadedSet:
    """`load_set`, but faults of single tasks go to `notes`, so that all can be reported."""
    file = find_set(ref)
    return (_read_set_file if file.suffix.lower() == ".toml" else _read_task_file)(file, repo, notes)


def load_set(ref: str, *, repo: Path | None = None) -> LoadedSet:
    """`ref` is a set's name, its folder, its set.toml or a task file. `repo` replaces the default corpus."""
    notes = Notes()
    loaded = read_set(ref, repo, notes)
    notes.raise_errors()
    return loaded


def load_task_file(file: Path, repo: Path | None = None) -> LoadedSet:
    """A task file alone, with the arms `baseline` and `symbols`, over `repo` or the working directory."""
    notes = Notes()
    loaded = _read_task_file(file.expanduser().absolute(), repo, notes)
    notes.raise_errors()
    return loaded
