"""The commands that open the lab: `watch`, `replay`, `grade` and `review`."""

import os
import sys
from pathlib import Path
from typing import Literal

import click

from armlab.cli import common
from armlab.engine.core.errors import InputError

_mask_option = click.option(
    "--mask", is_flag=True, help="Mask the run's arms first, so that grades stay blind."
)


def open_lab(
    store_path: Path | None,
    screen: Literal["home", "watch", "replay", "grade", "pairs"] = "home",
    reference: str | None = None,
    review: Path | None = None,
    *,
    mask: bool = False,
) -> None:
    from armlab.engine.store import store as stores

    run = None
    word, _, set_name = (reference or "").partition(":")
    if word == "recording":
        from armlab.engine.recordings import FIRST, add_recording

        with stores.Store(store_path) as store:
            run = add_recording(store, set_name or FIRST)
    elif reference:
        with common.open_run(store_path, reference) as (_, run):
            pass
    if not (common.interactive() and sys.stdout.isatty()):
        fix = "Without one, use `armlab run`, `armlab report` and `armlab grade RUN --import FILE`."
        raise InputError("The lab needs a terminal.", fix)
    if run and mask:
        with stores.Store(store_path) as store:
            store.runs.set_masked(run, True)
    from armlab.tui.app import run_lab

    run_lab(stores.store_path(store_path), screen, run, review)


@click.command()
@click.argument("reference", metavar="RUN", default="last")
@_mask_option
@common.store_option
def watch(reference: str, store_path: Path | None, mask: bool = False) -> None:
    """Open the lab on a run's live wall."""
    open_lab(store_path, "watch", reference, mask=mask)


@click.command()
@click.argument("reference", metavar="RUN", default="last")
@_mask_option
@common.store_option
def replay(reference: str, store_path: Path | None, mask: bool = False) -> None:
    """Open the lab on a run's replay.

    `armlab replay recording` plays a run that ships with armlab. So do `recording:armlab-tokens`
    and `recording:pilot`.
    """
    open_lab(store_path, "replay", reference, mask=mask)


@click.command()
@click.argument("reference", metavar="RUN", default="last")
@click.option("--import", "file", type=common.PATH, metavar="FILE", help="CSV: session, grade, note.")
@click.option("--pairs", is_flag=True, help="Compare two answers at a time. Needs no canonical answer.")
@click.option("--grader", metavar="NAME", help="Default: $ARMLAB_GRADER, your config.toml, or your login.")
@common.format_option()
@common.store_option
def grade(
    reference: str, file: Path | None, pairs: bool, grader: str | None, format_: str, store_path: Path | None
) -> None:
    """Open the lab on a run's grading queue, or import grades."""
    if grader:
        os.environ["ARMLAB_GRADER"] = grader
    if pairs and file:
        raise InputError("--import reads grades, and not preferences.", "Leave out --pairs or --import.")
    if file is None:
        open_lab(store_path, "pairs" if pairs else "grade", reference)
        return
    from armlab.engine.grading.graders import grader_name
    from armlab.engine.grading.importing import import_grades

    with common.open_run(store_path, reference, trials=False) as (store, run):
        imported = import_grades(store, run, file, grader_name())
        for line in (*imported.warnings, str(imported)):
            common.warn(line)
        common.print_report(store, run, format_)


@click.command()
@click.argument("set_", metavar="SET")
@common.store_option
def review(set_: str, store_path: Path | None) -> None:
    """Open the lab on a set's tasks, to keep, drop or edit each."""
    from armlab.engine.mining.review import file_to_review
    from armlab.engine.sets.loading import load_set

    loaded = load_set(set_)
    file_to_review(loaded)
    open_lab(store_path, review=Path(set_) if Path(set_).is_file() else loaded.folder)
