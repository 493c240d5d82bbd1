"""Planning, starting and going on with runs."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypedDict, Unpack

import msgspec

from armlab.api.plumbing import plain, wait
from armlab.api.results import Report, report_of
from armlab.api.sets import Function, Set, load_set
from armlab.engine.core.errors import InputError
from armlab.engine.core.loaded_set import RunOptions
from armlab.engine.planning.draft import Draft, draft_run
from armlab.engine.planning.forecast import forecast_at, plan_data
from armlab.engine.running import patch_grading
from armlab.engine.running.runner import execute
from armlab.engine.running.starting import store_run
from armlab.engine.store.store import Store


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
    margin: float
    scorer: str
    plants: int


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
        return report_of(opened, run_id)


async def run_async(
    set: Set | str | Path, *, store: str | Path | None = None, **options: Unpack[_Options]
) -> Report:
    """`run`, for a program that has its own event loop. Cancelling it leaves the run resumable."""
    return await _run(set, store, options, trial=False)


def run(set: Set | str | Path, *, store: str | Path | None = None, **options: Unpack[_Options]) -> Report:
    """Run a set and give its report. A fatal failure shows in the report's `status` and `reason`."""
    return wait(run_async(set, store=store, **options))


def trial(set: Set | str | Path, *, store: str | Path | None = None, **options: Unpack[_Options]) -> Report:
    """`armlab try`: one task on every arm. The report's `data` has `sent`, `checks` and `estimate`."""
    return wait(_run(set, store, options, trial=True))


def plan(
    set: Set | str | Path, *, store: str | Path | None = None, **options: Unpack[_Options]
) -> dict[str, Any]:
    """The JSON of `--dry-run`: the sessions, what is reused, and an estimate. Nothing is sent or stored."""
    draft = _draft(set, options)
    return plain(plan_data(draft, forecast_at(store, draft)))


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
        wait(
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
        return report_of(opened, run_id)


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
        wait(patch_grading.regrade(opened, run_id, chosen._loaded if chosen else None, trust=trust))
        return report_of(opened, run_id)
