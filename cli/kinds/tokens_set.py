"""The set that `armlab tokens` runs, from its flags."""

import dataclasses
import math
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from armlab.engine.core.errors import InputError
from armlab.engine.core.loaded_set import LoadedSet
from armlab.engine.core.spec import CorpusSpec, SetSpec
from armlab.engine.kinds.retrieval.pipelines import STANDARD, is_ripgrep
from armlab.engine.mining.search_queries import as_search_query
from armlab.engine.sets.loading import build_set, load_set, repo_folder
from armlab.engine.system.paths import package_dir
from armlab.engine.tasks.queries import load_queries
from armlab.engine.text.strings import plural
from armlab.engine.userfiles.files import missing_fix

DEFAULT_SET = "httpx-tokens"
MOST_HITS = 1000


def _file(flag: str, given: Path | None, usual: Path | None = None) -> Path | None:
    if given is None:
        return usual if usual and usual.is_file() else None
    path = given.expanduser().absolute()
    if not path.is_file():
        raise InputError(f"{flag} {given} is not a file.", missing_fix(path))
    return path


def _from_files(repo: Path, queries: Path | None, truth: Path | None, spans: Path | None) -> LoadedSet:
    """What is not named is looked for beside what is, under its usual name."""
    folder = (queries or truth or spans or Path()).expanduser().absolute().parent
    queries = _file("--queries", queries)
    truth = _file("--groundtruth", truth, folder / "groundtruth.json")
    beside = truth.with_name("spans.json") if truth and truth.name == "groundtruth.json" else None
    spans = _file("--spans", spans, beside)
    repo = repo_folder(repo)
    tasks, warnings = load_queries(queries, truth, spans)
    loaded = LoadedSet(
        name=f"{repo.name}-tokens",
        folder=folder,
        spec=SetSpec(kind="retrieval", corpus=CorpusSpec(path=str(repo))),
        tasks=tuple(tasks),
        task_file=queries or truth,
        own_files=tuple(filter(None, (queries, truth, spans))),
        warnings=tuple(warnings),
    )
    return build_set(loaded)


def _as_queries(loaded: LoadedSet) -> LoadedSet:
    """The tasks of another kind of set, such as a mined one, with their relevant files as the truth."""
    tasks = tuple(as_search_query(task) for task in loaded.tasks if task.files and task.names != ())
    if not tasks:
        fix = "Use `armlab run` for it, or --queries for a file of queries."
        raise InputError(
            f"'{loaded.name}' is not a retrieval set, and no task of it has relevant files.", fix
        )
    warnings = loaded.warnings
    if without := len(loaded.tasks) - len(tasks):
        warnings += (f"Left out, for having nothing to find: {plural(without, 'task')}.",)
    spec = SetSpec(kind="retrieval", corpora=loaded.spec.corpora)
    name = f"{loaded.name}-tokens"
    return dataclasses.replace(loaded, name=name, spec=spec, tasks=tasks, warnings=warnings)


def _from_set(reference: str | None, repo: Path | None) -> LoadedSet:
    loaded = load_set(reference or str(package_dir() / "sets" / DEFAULT_SET), repo=repo)
    if loaded.spec.kind != "retrieval":
        return _as_queries(loaded)
    if repo and not reference:
        warning = "Without --queries, the bundled queries about httpx are asked of this corpus."
        return dataclasses.replace(loaded, warnings=(warning, *loaded.warnings))
    return loaded


def benchmark_set(
    reference: str | None = None, repo: Path | None = None, skip_ripgrep: bool = False, **flags: Any
) -> LoadedSet:
    """`flags` are the files of queries and truth, and keys of [retrieval]. None leaves the set's own."""
    files = [flags.pop(name, None) for name in ("queries", "groundtruth", "spans")]
    given = {key: value for key, value in flags.items() if value is not None}
    if not 1 <= given.get("top_k", 1) <= MOST_HITS:
        raise InputError(f"--top-k must be from 1 to {MOST_HITS:,}, not {given['top_k']}.")
    if not 0 <= given.get("budget_ratio", 0) < math.inf:
        raise InputError(
            f"--budget-ratio must be 0 or more, not {given['budget_ratio']}.", "0 disables the gate."
        )
    if reference and any(files):
        raise InputError("A set brings its own queries and truth.", "Name a set or --queries, not both.")
    loaded = _from_files(repo or Path(), *files) if any(files) else _from_set(reference, repo)
    spec = loaded.spec
    arms = spec.arms or STANDARD
    if skip_ripgrep:
        arms = {name: arm for name, arm in arms.items() if not is_ripgrep(arm.pipeline)}
    if not arms:
        raise InputError(f"--skip-ripgrep leaves the set '{loaded.name}' no pipeline.", "Leave the flag out.")
    return dataclasses.replace(loaded, spec=replace(spec, settings=spec.settings | given, arms=arms))
