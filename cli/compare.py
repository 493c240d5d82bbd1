"""`armlab compare`."""

from collections.abc import Sequence
from pathlib import Path

import click

from armlab.cli.common import open_run
from armlab.cli.report import deliver, report_options


@click.command()
@click.argument("before", metavar="RUN")
@click.argument("after", metavar="RUN")
@report_options
def compare(
    before: str, after: str, format_: str, out: Path | None, gates: Sequence[str], store_path: Path | None
) -> None:
    """Compare two runs of one set, paired by task and arm. The first is the baseline."""
    from armlab.engine.reports.two_runs import compare_runs

    with open_run(store_path, before) as (store, first):
        deliver(compare_runs(store, first, store.runs.find(after)), store, format_, out, gates)
