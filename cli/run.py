"""`armlab run` and `armlab resume`."""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from armlab.cli import common
from armlab.engine.core.errors import InputError

if TYPE_CHECKING:
    from armlab.engine.planning.draft import Draft


def _names(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
    names = tuple(name.strip() for value in values for name in value.split(",") if name.strip())
    if values and not names:
        raise click.BadParameter("it names nothing.")
    return names


def _print_plan(draft: "Draft", store_path: Path | None, format_: str) -> None:
    from armlab.cli.progress import describe_draft
    from armlab.engine.planning.forecast import forecast_at, plan_data, planned_sessions

    design, ahead = draft.design, forecast_at(store_path, draft)
    if format_ == "json":
        common.print_json(**plan_data(draft, ahead))
        return
    lines = [*ahead.reuse_lines(), *describe_draft(draft), *design.labels]
    lines += [f"It would {each}." for each in draft.commands]
    lines += [f"{name} uses {arm.model}." for name, arm in design.arms.items() if arm.model]
    for place, (task, arm, number) in enumerate(planned_sessions(draft), 1):
        mark = "  reused" if (task, arm, number) in ahead.reused else ""
        lines.append(f"{place:>5}  {task}  {arm}  #{number}{mark}")
    if not draft.trial:
        lines += ahead.estimate_lines()
    common.say("\n".join([*lines, "Dry run: nothing was sent or stored."]))


@click.command()
@click.argument("set_", metavar="[SET]", required=False)
@click.option("--task-set", type=common.PATH, metavar="FILE", help="A task file to run.")
@click.option("--repo", type=common.PATH, metavar="PATH", help="The corpus.")
@click.option("--arms", multiple=True, callback=_names, metavar="A,B", help="The first is the baseline.")
@click.option("--tasks", multiple=True, callback=_names, metavar="ID,ID", help="Only these tasks.")
@common.model_option
@click.option(
    "--models", multiple=True, callback=_names, metavar="SPEC,SPEC", help="Every arm on each model."
)
@common.base_url_option
@click.option("--reps", "repetitions", type=int, metavar="N", help="Repetitions of each task.")
@common.parallel_option
@click.option("--deadline", type=float, metavar="SECONDS", help="For each session.")
@common.max_cost_option
@common.seed_option
@click.option(
    "--reuse", metavar="RUN", help="Take over this run's unchanged sessions, and run only the rest."
)
@click.option(
    "--rerun", multiple=True, callback=_names, metavar="ARM,ARM", help="Reuse nothing of these arms."
)
@click.option("--amend", metavar="REASON", help="Why expectations changed after answers existed.")
@click.option("--cost-only", is_flag=True, help="Run without canonical answers; quality is not measured.")
@common.trust_option
@click.option("--dry-run", is_flag=True, help="Print the plan and send nothing.")
@click.option("--agent", metavar="NAME", help="claude, pi or codex, in place of armlab's own agent.")
@click.option("--mcp", metavar="COMMAND|URL|FILE", help="Compare with and without this MCP server.")
@click.option("--setup", metavar="COMMAND", help="Builds the index of the --mcp server beforehand.")
@click.option("--fresh-setup", is_flag=True, help="Run `setup` again, though its result is cached.")
@click.option("--judge", metavar="SPEC", help="A model or an agent that grades answers as they finish.")
@click.option(
    "--stop-early/--no-stop-early", default=None, help="Stop at a planned look, once the answer is in."
)
@click.option("--cluster", metavar="ADDRESS", help="Run the sessions on this Dask scheduler's workers.")
@click.option("--margin", type=float, metavar="POINTS", help="The loss in a score that would matter.")
@click.option("--scorer", metavar="NAME", help="For ranked_search: lexical, cross-encoder or jev.")
@click.option("--plants", type=int, metavar="K", help="For a finder set: how many defects to plant.")
@common.format_option(*common.REPORT_FORMATS)
@common.store_option
def run(
    set_: str | None,
    task_set: Path | None,
    repo: Path | None,
    dry_run: bool,
    format_: str,
    store_path: Path | None,
    trial: bool = False,
    **options: Any,
) -> None:
    """Run a set and print its report.

    SET is a bundled set's name, a folder or a task file.
    """
    from armlab.cli.progress import run_and_report
    from armlab.engine.core.loaded_set import RunOptions
    from armlab.engine.planning.draft import draft_run
    from armlab.engine.sets.loading import load_set, load_task_file

    if set_:
        loaded = load_set(set_, repo=repo, task_file=task_set)
    elif task_set:
        loaded = load_task_file(task_set, repo)
    else:
        raise InputError(
            "There is nothing to run.", "Name a set (`armlab sets` lists them), or a --task-set."
        )
    draft = dataclasses.replace(draft_run(loaded, RunOptions(**options)), trial=trial)
    if dry_run:
        _print_plan(draft, store_path, format_)
    else:
        run_and_report(draft, store_path, format_)


@click.command("try", params=list(run.params))
@click.pass_context
def try_(context: click.Context, /, **options: Any) -> None:
    """Run one task on every arm, before money is spent.

    Shows what each arm was sent, each tool's first reply, the checks, and an estimate for the whole run.
    It takes the flags of `run`, and is never part of a comparison.
    """
    context.invoke(run, trial=True, **options)


@click.command()
@click.argument("reference", metavar="RUN")
@common.max_cost_option
@common.parallel_option
@click.option(
    "--skip", multiple=True, callback=_names, metavar="TASK,TASK", help="Leave these out of every arm."
)
@click.option("--cluster", metavar="ADDRESS", help="Where the run's Dask scheduler is now.")
@common.format_option(*common.REPORT_FORMATS)
@common.store_option
def resume(
    reference: str,
    max_cost: float | None,
    parallel: int | None,
    skip: tuple[str, ...],
    cluster: str | None,
    format_: str,
    store_path: Path | None,
) -> None:
    """Go on with a run that did not finish.

    Finished sessions never run again.
    """
    from armlab.cli.progress import exit_as, proceed

    with common.open_run(store_path, reference, trials=False) as (store, run_id):
        state = proceed(store, run_id, max_cost, parallel, skip, cluster)
        common.print_report(store, run_id, format_)
        exit_as(store, state)
