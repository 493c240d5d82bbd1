"""`armlab report`, `show` and `compare`, and how every command writes a report."""

import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click
from click.core import ParameterSource

from armlab.cli.common import REPORT_FORMATS, F, format_option, open_run, print_json, say, store_option, warn
from armlab.engine.core.errors import InputError

if TYPE_CHECKING:
    from armlab.engine.reports.report import Report
    from armlab.engine.store.store import Store

_BY_SUFFIX = {".md": "markdown", ".json": "json", ".csv": "csv", ".html": "html", ".htm": "html"}
_WIDEST = 120  # longer lines of prose are hard to read


def report_options(command: F) -> F:
    command = click.option(
        "--fail-if-worse",
        "gates",
        multiple=True,
        metavar="METRIC",
        help="Exit 1 if an arm is worse on METRIC, or if that cannot be told. May be repeated.",
    )(store_option(command))
    command = click.option(
        "--margin",
        type=float,
        metavar="POINTS",
        help="The loss in a score that would matter. A gate then passes only if that loss is ruled out.",
    )(command)
    command = click.option(
        "--out",
        type=click.Path(path_type=Path, dir_okay=False, readable=False),
        metavar="FILE",
        help="Write to FILE. Without --format, its ending picks the format.",
    )(command)
    return format_option(*REPORT_FORMATS)(command)


@click.command()
@click.argument("run")
@click.option("--baseline", metavar="ARM", help="Compare the arms with this one instead. Exploratory.")
@report_options
def report(
    run: str,
    baseline: str | None,
    format_: str,
    out: Path | None,
    gates: Sequence[str],
    margin: float | None,
    store_path: Path | None,
) -> None:
    """Print a run's verdicts and figures. RUN is an id or `last`."""
    from armlab.engine.reports.build import build_report

    with open_run(store_path, run, trials=False) as (store, run_id):
        built = build_report(store, run_id, lean=True, margin=margin, baseline=baseline)
        deliver(built, store, format_, out, gates)


@click.command()
@click.argument("run")
@click.argument("task")
@format_option()
@store_option
def show(run: str, task: str, format_: str, store_path: Path | None) -> None:
    """Print every arm's transcript of one task.

    Your later grades of these answers are not blind.
    """
    from armlab.engine.reports.one_task import OneTask

    with open_run(store_path, run) as (store, run_id):
        shown = OneTask(store, run_id, task)
        if format_ == "json":
            print_json(**shown.data())
        else:
            say(shown.text())


@click.command()
@click.argument("before", metavar="RUN")
@click.argument("after", metavar="RUN")
@report_options
def compare(
    before: str,
    after: str,
    format_: str,
    out: Path | None,
    gates: Sequence[str],
    margin: float | None,
    store_path: Path | None,
) -> None:
    """Compare two runs of one set, paired by task and arm. The first is the baseline."""
    from armlab.engine.reports.two_runs import compare_runs

    with open_run(store_path, before, trials=False) as (store, first):
        built = compare_runs(store, first, store.runs.find(after, trials=False), margin=margin)
        deliver(built, store, format_, out, gates)


def deliver(built: "Report", store: "Store", format_: str, out: Path | None, metrics: Sequence[str]) -> None:
    """Act on `report_options`. The report is written even when a gate then fails."""
    from armlab.engine.reports.gate import with_gates

    built, gates = with_gates(built, metrics)
    context = click.get_current_context()
    if out is None or str(out) == "-":
        show_report(built, store, format_)
    else:
        if context.get_parameter_source("format_") is ParameterSource.DEFAULT:
            format_ = _BY_SUFFIX.get(out.suffix.lower(), format_)
        _save(built, store, format_, out.expanduser())
    for gate in gates:
        warn(str(gate))
    if any(gate.status != "passed" for gate in gates):
        context.exit(1)


def show_report(built: "Report", store: "Store", format_: str) -> None:
    """Write to standard output piece by piece, so that a large report takes little memory."""
    from armlab.engine.reports.render import chunks

    color = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    width = min(_WIDEST, shutil.get_terminal_size((100, 24)).columns)
    pieces = chunks(built, format_, store, width=width, color=color)
    # Only text is meant for the terminal; the other formats are UTF-8 whatever the locale.
    encoding = (format_ == "text" and sys.stdout.encoding) or "utf-8"
    sys.stdout.flush()
    try:
        for piece in pieces:
            sys.stdout.buffer.write(piece.encode(encoding, "replace"))
        sys.stdout.buffer.flush()
    except BrokenPipeError:  # `| head` has read enough, and the exit code must still be the gate's
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _save(built: "Report", store: "Store", format_: str, out: Path) -> None:
    from armlab.engine.grading.gradable import takes_rulings
    from armlab.engine.reports.render import UNBLINDING, render
    from armlab.engine.system.paths import write_atomically

    data = render(built, format_, store).encode()
    try:
        if out.is_file() and _is_store(out, store):
            raise InputError(f"{out} is a store, which a report would destroy.", "Name another --out file.")
        if out.resolve() in _set_files(built):
            raise InputError(
                f"{out} is a file of the run's set, and would be lost.", "Name another --out file."
            )
        if out.exists() and not out.is_file():  # a pipe or a device cannot be replaced
            out.write_bytes(data)
        else:
            write_atomically(out.resolve(), data)
    except OSError as error:
        raise InputError(f"Cannot write {out}: {error.strerror}.", "Name another --out file.") from error
    warn(f"Wrote {out}")
    is_ungraded = any(session.gradable and not session.grade for session in built.results.sessions)
    if format_ in UNBLINDING and is_ungraded and takes_rulings(built.results.manifest):
        warn("It shows each answer beside its arm, so your later rulings on them are marked not blind.")


def _is_store(path: Path, store: "Store") -> bool:
    # The open store is never read here: closing a second handle would drop its locks.
    if path.samefile(store.path) or str(path.resolve()).startswith(f"{store.path}-"):
        return True
    with path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


def _set_files(built: "Report") -> set[Path]:
    manifests = [results.manifest for results in built.runs]
    return {
        Path(each.folder, name).resolve()
        for each in manifests
        for name in (each.spec.tasks or "", "set.toml")
    }
