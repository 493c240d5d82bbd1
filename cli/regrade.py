"""`armlab regrade`."""

from pathlib import Path

import click

from armlab.cli import common


@click.command()
@click.argument("run")
@click.option("--set", "reference", metavar="SET", help="Take the [edit] table from this set, as it is now.")
@click.option("--trust", is_flag=True, help="Run the test commands of that set, or of an imported run.")
@common.format_option(*common.REPORT_FORMATS)
@common.store_option
def regrade(run: str, reference: str | None, trust: bool, format_: str, store_path: Path | None) -> None:
    """Run the hidden tests on a run's patches again.

    It calls no model. A person's grade still outranks the tests. Exits 3 if a patch could not be graded.
    """
    from armlab.cli.progress import activity_line
    from armlab.engine.running import patch_grading
    from armlab.engine.sets.loading import load_set
    from armlab.engine.system.signals import run_interruptibly

    loaded = load_set(reference) if reference else None
    with common.open_run(store_path, run, trials=False) as (store, run_id):
        with activity_line() as activity:
            work = patch_grading.regrade(store, run_id, loaded, trust=trust, progress=activity)
            regraded = run_interruptibly(work)
        common.warn(str(regraded))
        common.print_report(store, run_id, format_)
    if regraded.faults:
        raise SystemExit(3)
