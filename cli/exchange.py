"""`armlab export` and `armlab import`."""

from pathlib import Path

import click

from armlab.cli import common
from armlab.engine.core.errors import InputError


@click.command()
@click.argument("reference", metavar="RUN")
@click.argument("file", type=click.Path(path_type=Path, dir_okay=False))
@click.option("--force", is_flag=True, help="Replace a FILE that is not an export.")
@click.option(
    "--predictions", "arm", metavar="ARM", help="Write this arm's patches as SWE-bench predictions."
)
@click.option("--repetition", type=int, metavar="N", help="Of the predictions. Default: 1.")
@common.format_option()
@common.store_option
def export(
    reference: str,
    file: Path,
    force: bool,
    arm: str | None,
    repetition: int | None,
    format_: str,
    store_path: Path | None,
) -> None:
    """Write one run, with its evidence, to a file.

    A FILE that ends in .jsonl gets the manifest, session summaries and raw events as JSON lines.
    """
    from armlab.engine.exchange import export_jsonl, export_predictions, export_run
    from armlab.engine.reports.build import build_report

    if repetition is not None and arm is None:
        raise InputError("--repetition goes with --predictions.")
    with common.open_run(store_path, reference) as (store, run):
        report = build_report(store, run)
        if arm is not None:
            export_predictions(store, run, file, arm, 1 if repetition is None else repetition, force=force)
        elif file.suffix.lower() == ".jsonl":
            export_jsonl(store, run, file, report.labels, force=force)
        else:
            export_run(store, run, file, force=force)
    if format_ == "json":
        state = report.results.run
        summary = {"id": run, "set": state.set_name, "status": state.status}
        common.print_json(run=summary, labels=report.labels, file=str(file))
    else:
        common.say(f"Wrote run {run} to {file}.")


@click.command("import")
@click.argument("file", type=common.PATH)
@common.format_option()
@common.store_option
def import_(file: Path, format_: str, store_path: Path | None) -> None:
    """Add an exported run to the store.

    Importing it again adds only what is new, such as a colleague's grades.
    """
    from armlab.engine.exchange import import_runs
    from armlab.engine.store.store import Store

    with Store(store_path) as store:
        found = import_runs(store, file)
    if format_ == "json":
        common.print_json(runs=[{"id": run, "changed": changed} for run, changed in found.items()])
        return
    for run, changed in found.items():
        common.say(f"Imported run {run}." if changed else f"Run {run} is already here; nothing changed.")
