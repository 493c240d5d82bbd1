"""`armlab briefs`."""

import re
import shlex
from pathlib import Path
from typing import Any

import click

from armlab.cli import common
from armlab.engine.core.errors import InputError

_COUNT = click.IntRange(min=1)


def _by_name(files: tuple[Path, ...]) -> dict[str, str]:
    paths = {}
    for file in files:
        name = re.sub(r"[^\w.+=-]+", "-", file.stem).lstrip(".+=-")[:64] or "brief"
        if name in paths:
            raise InputError(f"Two briefs are named '{name}'.", "A brief takes its file's name: rename one.")
        paths[name] = str(file.expanduser().absolute())
    return paths


def _command(_context: click.Context, _option: click.Parameter, line: str | None) -> tuple[str, ...]:
    try:
        return tuple(shlex.split(line or ""))
    except ValueError as error:
        raise click.BadParameter(f"it is not a command line: {error}.") from None


@click.command()
@click.argument("task_class")
@click.option(
    "--repo", type=common.PATH, required=True, metavar="PATH", help="The target. Plants go in a copy."
)
@click.option(
    "--brief", "files", type=common.PATH, multiple=True, required=True, metavar="FILE", help="Repeatable."
)
@click.option("--plants", type=_COUNT, metavar="K", help="Default: 120, or as many as the target takes.")
@common.model_option
@common.base_url_option
@common.parallel_option
@common.seed_option
@click.option("--planter", type=click.Choice(["code", "agent"]), help="Default: code.")
@click.option("--plant-model", metavar="SPEC", help="Plant with this model. Default: the hunters'.")
@click.option(
    "--reader-model", metavar="SPEC", help="Have it read the briefs for kinds of defect that they name."
)
@click.option("--catalog", type=common.PATH, metavar="FILE", help="Further archetypes.")
@click.option(
    "--test-command", callback=_command, metavar="COMMAND", help="Mark the plants that it fails on."
)
@click.option("--shards", type=_COUNT, metavar="N", help="Default: one for three plants.")
@click.option("--max-turns", type=_COUNT, metavar="N", help="For each brief on each shard.")
@click.option("--deadline", type=float, metavar="SECONDS", help="For each brief on each shard.")
@common.max_cost_option
@click.option("--agent", metavar="NAME", help="claude, pi or codex, in place of armlab's own agent.")
@common.format_option(*common.REPORT_FORMATS)
@common.store_option
def briefs(
    task_class: str,
    repo: Path,
    files: tuple[Path, ...],
    plants: int | None,
    planter: str | None,
    plant_model: str | None,
    reader_model: str | None,
    catalog: Path | None,
    test_command: tuple[str, ...],
    shards: int | None,
    max_turns: int | None,
    format_: str,
    store_path: Path | None,
    **options: Any,
) -> None:
    """Rank finder briefs on planted defects, and promote a clear winner.

    TASK_CLASS names the champion's file, .claude/graph-memory/TASK_CLASS.md in the target.
    """
    import msgspec

    from armlab.cli.progress import run_and_report
    from armlab.engine.core.loaded_set import LoadedSet, RunOptions
    from armlab.engine.core.spec import ArmSpec, CorpusSpec, SetSpec
    from armlab.engine.kinds.finder.champion import checked_task_class
    from armlab.engine.kinds.finder.settings import FinderSettings
    from armlab.engine.planning.draft import draft_run
    from armlab.engine.sets.loading import build_set

    if plant_model and planter == "code":
        raise InputError("--plant-model does not apply to the code planter.", "Leave one of them out.")
    catalog = catalog and catalog.expanduser().absolute()
    finder = FinderSettings(
        task_class=checked_task_class(task_class),
        plants=plants,
        planter="agent" if plant_model or planter == "agent" else "code",
        plant_model=plant_model,
        reader_model=reader_model,
        catalog=str(catalog) if catalog else None,
        test_command=test_command,
        shards=shards,
    )
    corpus = CorpusSpec(path=str(repo.expanduser().absolute()))
    spec = SetSpec(
        kind="finder",
        corpus=corpus,
        settings=msgspec.to_builtins(finder),
        max_turns=max_turns,
        arms={name: ArmSpec(brief=path) for name, path in _by_name(files).items()},
    )
    own_files = (catalog,) if catalog else ()
    loaded = LoadedSet(name=task_class, folder=Path.cwd(), spec=spec, tasks=(), own_files=own_files)
    run_and_report(draft_run(build_set(loaded), RunOptions(**options)), store_path, format_)
