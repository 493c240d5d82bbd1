"""The set that `armlab tokens` runs, from its flags."""

import dataclasses
import math
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from armlab.engine.core.errors import InputError
from armlab.engine.core.loaded_set import LoadedSet
from armlab.engine.core.spec import CorpusSpec, SetSpec
from armlab.engine.kinds.retrieval.pipelines import STANDARD, is_ripgrep
from armlab.engine.sets.loading import build_set, load_set
from armlab.engine.system.paths import package_dir
from armlab.engine.tasks.queries import load_queries
from armlab.engine.userfiles.files import missing_fix

DEFAULT_SET = "httpx-tokens"
MOST_HITS = 1000


class Benchmark(Struct, frozen=True, kw_only=True):
    """None leaves the set's own value."""

    set: str | None = None
    repo: Path | None = None
    queries: Path | None = None
    groundtruth: Path | None = None
    spans: Path | None = None
    top_k: int | None = None
    budget_ratio: float | None = None
    encoding: str | None = None
    patterns: bool | None = None
    skip_ripgrep: bool = False


def _file(flag: str, given: Path | None, usual: Path | None = None) -> Path | None:
    if given is None:
        return usual if usual and usual.is_file() else None
    path = given.expanduser().absolute()
    if not path.is_file():
        raise InputError(f"{flag} {given} is not a file.", missing_fix(path))
    return path


def _from_files(flags: Benchmark, given: Path) -> LoadedSet:
    """What is not named is looked for beside what is, under its usual name."""
    folder = given.expanduser().absolute().parent
    queries = _file("--queries", flags.queries)
    truth = _file("--groundtruth", flags.groundtruth, folder / "groundtruth.json")
    beside = truth.with_name("spans.json") if truth and truth.name == "groundtruth.json" else None
    spans = _file("--spans", flags.spans, beside)
    repo = (flags.repo or Path()).expanduser().resolve()
    if not repo.is_dir():
        raise InputError(f"--repo {flags.repo} is not a folder.", missing_fix(repo))
    tasks, warnings = load_queries(queries, truth, spans)
    return build_set(
        f"{repo.name}-tokens",
        folder,
        SetSpec(kind="retrieval", corpus=CorpusSpec(path=str(repo))),
        tasks,
        task_file=queries or truth,
        own_files=filter(None, (truth, spans)),
        warnings=warnings,
    )


def _load(flags: Benchmark) -> LoadedSet:
    if flags.set and (flags.queries or flags.groundtruth or flags.spans):
        raise InputError("A set brings its own queries and truth.", "Name a set or --queries, not both.")
    if given := flags.queries or flags.groundtruth or flags.spans:
        return _from_files(flags, given)
    loaded = load_set(flags.set or str(package_dir() / "sets" / DEFAULT_SET), repo=flags.repo)
    if loaded.spec.kind != "retrieval":
        fix = "Use `armlab run` for a set of another kind, or --queries for a file of queries."
        raise InputError(f"'{flags.set}' is not a retrieval set.", fix)
    if flags.repo and not flags.set:
        warning = "Without --queries, the bundled queries about httpx are asked of this corpus."
        return dataclasses.replace(loaded, warnings=(warning, *loaded.warnings))
    return loaded


def benchmark_set(flags: Benchmark) -> LoadedSet:
    if flags.top_k is not None and not 1 <= flags.top_k <= MOST_HITS:
        raise InputError(f"--top-k must be from 1 to {MOST_HITS:,}, not {flags.top_k}.")
    if flags.budget_ratio is not None and not 0 <= flags.budget_ratio < math.inf:
        raise InputError(
            f"--budget-ratio must be 0 or more, not {flags.budget_ratio}.", "0 disables the gate."
        )
    loaded = _load(flags)
    spec = loaded.spec
    keys = ("top_k", "budget_ratio", "encoding", "patterns")
    settings = spec.settings | {key: getattr(flags, key) for key in keys if getattr(flags, key) is not None}
    arms = {
        name: arm
        for name, arm in (spec.arms or STANDARD).items()
        if not (flags.skip_ripgrep and is_ripgrep(arm.pipeline))
    }
    if not arms:
        raise InputError(f"--skip-ripgrep leaves the set '{loaded.name}' no pipeline.", "Leave the flag out.")
    return dataclasses.replace(loaded, spec=replace(spec, settings=settings, arms=arms))
