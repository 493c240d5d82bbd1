"""The public Python API. Its types are its own, so that the engine's can change beneath them."""

import asyncio
import dataclasses
from collections.abc import Callable, Coroutine, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypedDict, TypeVar, Unpack

import msgspec

from armlab.engine.core.errors import ArmlabError as ArmlabError
from armlab.engine.core.errors import InputError
from armlab.engine.core.loaded_set import LoadedSet, RunOptions
from armlab.engine.core.spec import DEFAULT_KIND
from armlab.engine.grading.graders import grader_name
from armlab.engine.mining.mine import DEFAULT_TASKS, Mining
from armlab.engine.planning.draft import Draft, draft_run
from armlab.engine.planning.forecast import forecast_at, plan_data
from armlab.engine.reports.build import build_report
from armlab.engine.reports.one_task import OneTask
from armlab.engine.reports.render import render
from armlab.engine.running import patch_grading
from armlab.engine.running.runner import execute
from armlab.engine.running.starting import store_run
from armlab.engine.sets import loading
from armlab.engine.store.encoding import to_json
from armlab.engine.store.records import SCORES, Grade
from armlab.engine.store.store import Store, store_path

T = TypeVar("T")
Function = Callable[..., Any]


@dataclass(frozen=True, kw_only=True)
class Task:
    id: str
    category: str
    prompt: str
    answer: str | None
    files: tuple[str, ...]
    criteria: tuple[str, ...] = ()
    names: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Set:
    """A set that `load_set` read."""

    _loaded: LoadedSet = field(repr=False)
    _functions: Mapping[str, Function] = field(default_factory=dict, repr=False)

    @property
    def name(self) -> str:
        return self._loaded.name

    @property
    def kind(self) -> str:
        return self._loaded.spec.kind

    @property
    def arms(self) -> tuple[str, ...]:
        return tuple(self._loaded.spec.arms)

    @property
    def tasks(self) -> tuple[Task, ...]:
        return tuple(_typed(Task, msgspec.structs.asdict(task)) for task in self._loaded.tasks)

    def with_arm(
        self,
        name: str,
        *,
        tools: Sequence[str | Function] | None = None,
        pipeline: str | Function | None = None,
        **keys: Any,
    ) -> "Set":
        """A copy with one more arm, or one replaced. `keys` are those of an arm in set.toml."""
        functions = dict(self._functions)

        def named(tool: str | Function) -> str:
            if isinstance(tool, str):
                return tool
            label = getattr(tool, "__name__", "")
            if not label.isidentifier() or functions.setdefault(label, tool) != tool:
                cause = f"Arm '{name}' has a function with no name of its own: {tool!r}."
                raise InputError(cause, "Define it with `def`, under a name that no other function here has.")
            return label

        if tools is not None:
            keys["tools"] = [named(tool) for tool in tools]
        if pipeline is not None:
            keys["pipeline"] = named(pipeline)
        return Set(loading.with_arm(self._loaded, name, keys), functions)


@dataclass(frozen=True, kw_only=True)
class Session:
    id: str
    task: str
    arm: str
    repetition: int
    attempt: int
    status: str
    answer: str
    grade: str | None
    graded_by: str | None
    blind: bool | None
    estimated: bool
    metrics: Mapping[str, float | None]
    patch: str | None = None
    reused_from: str | None = None


@dataclass(frozen=True, kw_only=True)
class Comparison:
    metric: str
    primary: bool
    baseline: str
    arm: str
    tasks: int
    baseline_total: float | None
    arm_total: float | None
    scale: str
    effect: float | None
    low: float | None
    high: float | None
    p: float | None
    p_adjusted: float | None
    verdict: str
    worst_case: float | None = None
    no_worse: bool | None = None
    looks: int = 1


@dataclass(frozen=True, kw_only=True)
class Report:
    """A run's results, as they were when this was made."""

    id: str
    status: str
    reason: str | None
    headline: str
    alerts: tuple[str, ...]
    labels: tuple[str, ...]
    sessions: tuple[Session, ...] = field(repr=False)
    comparisons: tuple[Comparison, ...] = field(repr=False)
    data: Mapping[str, Any] = field(repr=False)  # all of the JSON report
    store: Path
    margin: float | None = None  # the one asked for, in place of the set's
    baseline: str | None = None  # likewise, in place of the first arm

    def render(self, format: Literal["text", "markdown", "json", "csv", "html", "summary"] = "text") -> str:
        """The report as the store has it now, later grades included."""
        with Store(self.store, create=False) as store:
            built = build_report(store, self.id, margin=self.margin, baseline=self.baseline)
            return render(built, format, store)


@dataclass(frozen=True, kw_only=True)
class Mined:
    """What `mine` did."""

    path: Path  # of the set, which `run` takes
    added: Mapping[str, int]  # new tasks, by family
    total: int
    skipped: Mapping[str, str]  # why a family gave none
    notes: Sequence[str]
    left_out: Mapping[str, int]  # changes that made no edit task, by reason


class _Options(TypedDict, total=False):
    arms: Sequence[str]
    tasks: Sequence[str]
    model: str
    models: Sequence[str]
    reuse: str
    rerun: Sequence[str]
    base_url: str
    repetitions: int
    parallel: int
    deadline: float
    max_cost: float
    seed: int
    amend: str
    cost_only: bool
    trust: bool
    agent: str
    mcp: str
    setup: str
    fresh_setup: bool
    cluster: str
    judge: str
    stop_early: bool
    scorer: str
    plants: int


def _typed(kind: Any, values: Mapping[str, Any]) -> Any:
    return kind(**{each.name: values[each.name] for each in dataclasses.fields(kind)})


def _plain(data: Mapping[str, Any]) -> dict[str, Any]:
    return msgspec.json.decode(to_json(data), type=dict[str, Any])


def _report(store: Store, run_id: str, margin: float | None = None, baseline: str | None = None) -> Report:
    data = build_report(store, run_id, margin=margin, baseline=baseline).data
    return Report(
        id=run_id,
        status=data["run"]["status"],
        reason=data["run"]["reason"],
        headline=data["headline"],
        alerts=tuple(data["alerts"]),
        labels=tuple(data["labels"]),
        sessions=tuple(_typed(Session, each) for each in data["sessions"]),
        comparisons=tuple(_typed(Comparison, each) for each in data["comparisons"]),
        data=data,
        store=store.path,
        margin=margin,
        baseline=baseline,
    )


def _wait(job: Coroutine[Any, Any, T]) -> T:
    """Run to the end, also in a notebook, where a loop is already running."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, job).result()
    return asyncio.run(job)


def load_set(reference: str | Path, *, repo: str | Path | None = None) -> Set:
    """Read a set by its name, its folder or a task file. `repo` replaces its corpus."""
    return Set(loading.load_set(str(reference), repo=None if repo is None else Path(repo)))


def mine(
    folder: str | Path,
    *,
    repo: str | Path | None = None,
    kind: str = DEFAULT_KIND,
    tasks: int = DEFAULT_TASKS,
    test_command: str | Sequence[str] = (),
    seed: int = 0,
    trust: bool = False,
) -> Mined:
    """Write a set from a repository, or add tasks to one, as `armlab mine` does."""
    source = None if repo is None else Path(repo)
    mining = Mining(
        Path(folder), source, kind=kind, tasks=tasks, test_command=test_command, seed=seed, trust=trust
    )
    return Mined(**vars(_wait(mining.run())))


async def run_async(
    set: Set | str | Path, *, store: str | Path | None = None, **options: Unpack[_Options]
) -> Report:
    """`run`, for a program that has its own event loop. Cancelling it leaves the run resumable."""
    return await _run(set, store, options, trial=False)


def _draft(set: Set | str | Path, options: _Options) -> Draft:
    chosen = set if isinstance(set, Set) else load_set(set)
    if unknown := options.keys() - _Options.__annotations__.keys():
        raise TypeError(f"run() got an unexpected keyword argument '{min(unknown)}'")
    try:
        given = msgspec.convert(
            {key: value for key, value in options.items() if value is not None}, RunOptions
        )
    except msgspec.ValidationError as error:
        raise InputError(f"An option of run() is wrong: {error}.") from None
    return draft_run(chosen._loaded, given, chosen._functions)


async def _run(set: Set | str | Path, store: str | Path | None, options: _Options, *, trial: bool) -> Report:
    draft = dataclasses.replace(_draft(set, options), trial=trial)
    with Store(store) as opened:
        run_id = await store_run(opened, draft)
        await execute(opened, run_id, functions=draft.functions)
        return _report(opened, run_id)


def run(set: Set | str | Path, *, store: str | Path | None = None, **options: Unpack[_Options]) -> Report:
    """Run a set and give its report. A fatal failure shows in the report's `status` and `reason`."""
    return _wait(run_async(set, store=store, **options))


def trial(set: Set | str | Path, *, store: str | Path | None = None, **options: Unpack[_Options]) -> Report:
    """`armlab try`: one task on every arm. The report's `data` has `sent`, `checks` and `estimate`."""
    return _wait(_run(set, store, options, trial=True))


def plan(
    set: Set | str | Path, *, store: str | Path | None = None, **options: Unpack[_Options]
) -> dict[str, Any]:
    """The JSON of `--dry-run`: the sessions, what is reused, and an estimate. Nothing is sent or stored."""
    draft = _draft(set, options)
    return _plain(plan_data(draft, forecast_at(store, draft)))


def show(run: str, task: str, *, store: str | Path | None = None) -> dict[str, Any]:
    """The JSON of `armlab show`: the task, and every arm's sessions of it with their events."""
    with Store(store, create=False) as opened:
        return _plain(OneTask(opened, opened.runs.find(run), task).data())


def resume(
    run: str = "last",
    *,
    store: str | Path | None = None,
    max_cost: float | None = None,
    functions: Sequence[Function] = (),
    parallel: int | None = None,
    skip: Sequence[str] = (),
    cluster: str | None = None,
) -> Report:
    """Go on with a run. `functions` are those that its arms use as tools or pipelines."""
    named = {each.__name__: each for each in functions}
    tasks = [skip] if isinstance(skip, str) else skip
    with Store(store, create=False) as opened:
        run_id = opened.runs.find(run, trials=False)
        _wait(
            execute(
                opened,
                run_id,
                max_cost=max_cost,
                parallel=parallel,
                skip=tasks,
                cluster=cluster,
                functions=named,
            )
        )
        return _report(opened, run_id)


def regrade(
    run: str = "last",
    *,
    store: str | Path | None = None,
    set: Set | str | Path | None = None,
    trust: bool = False,
) -> Report:
    """Run the hidden tests on a run's patches again. `set` gives its [edit] table in place of the run's."""
    chosen = load_set(set) if isinstance(set, str | Path) else set
    with Store(store, create=False) as opened:
        run_id = opened.runs.find(run, trials=False)
        _wait(patch_grading.regrade(opened, run_id, chosen._loaded if chosen else None, trust=trust))
        return _report(opened, run_id)


def report(
    run: str = "last",
    *,
    store: str | Path | None = None,
    margin: float | None = None,
    baseline: str | None = None,
) -> Report:
    """The report of a stored run, by its id or "last".

    `margin`, in points, replaces the set's. `baseline` gives another pairing, which is exploratory.
    """
    with Store(store, create=False) as opened:
        return _report(opened, opened.runs.find(run, trials=False), margin, baseline)


def runs(*, store: str | Path | None = None) -> list[str]:
    """The ids of the stored runs, newest first."""
    if not store_path(store).exists():
        return []
    with Store(store) as opened:
        return [each.id for each in opened.runs.newest()]


def grade(
    session: str,
    ruling: Literal["correct", "partial", "wrong"],
    *,
    note: str = "",
    grader: str | None = None,
    store: str | Path | None = None,
) -> None:
    """Add a person's grade. It is recorded as not blind, since a program can see the arm."""
    if ruling not in SCORES:
        raise InputError(f"'{ruling}' is not a grade.", "Choose from: correct, partial, wrong.")
    with Store(store, create=False) as opened:
        record = opened.sessions.get(session)
        if record is None or not record.gradable:
            raise InputError(f"The store has no session '{session}' with an answer to grade.")
        opened.grades.add(
            Grade(session=session, grader=grader or grader_name(), ruling=ruling, note=note, blind=False)
        )
