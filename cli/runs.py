"""Keeping the store: `armlab runs`, `cancel`, `delete` and `prune`."""

import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from armlab.cli import common
from armlab.engine.core.errors import InputError
from armlab.engine.text.strings import one_line, plural

if TYPE_CHECKING:
    from armlab.engine.store.records import Run


def _row(run: "Run") -> tuple[str, ...]:
    started = time.strftime("%Y-%m-%d %H:%M", time.localtime(run.created_at))
    name = run.set_name + ("" if run.origin == "local" else f" ({run.origin})")
    if run.trial:
        name += " (trial)"
    if run.name:
        name += f": {one_line(run.name)}"
    sessions, models = f"{run.finished}/{run.planned}", ", ".join(run.models or run.arms)
    status = "done, stopped early" if run.stopped_early else run.status
    return run.id, started, name, status, sessions, models


@click.command()
@click.option("--limit", type=click.IntRange(1), metavar="N", help="Only the newest N.")
@common.format_option()
@common.store_option
def runs(limit: int | None, format_: str, store_path: Path | None) -> None:
    """List the runs in the store, newest first."""
    import msgspec

    from armlab.engine.store import store as stores

    found = []
    if stores.store_path(store_path).exists():
        with stores.Store(store_path) as store:
            found = store.runs.newest(limit=limit)
    if format_ == "json":
        listed = [msgspec.structs.asdict(run) for run in found]
        common.print_json(runs=[{"id": run["id"], "set": run.pop("set_name"), **run} for run in listed])
    elif found:
        rows = [("RUN", "STARTED", "SET", "STATUS", "SESSIONS", "MODEL OR ARMS"), *map(_row, found)]
        common.print_table(rows)
    else:
        common.warn("No runs yet. Start one with: armlab run pilot")


@click.command()
@click.argument("reference", metavar="RUN")
@common.store_option
def cancel(reference: str, store_path: Path | None) -> None:
    """Stop a running run. It can be resumed."""
    with common.open_run(store_path, reference) as (store, run):
        state = store.runs.get(run)
        if state.live:
            store.runs.ask(run, "cancel")
            common.warn(f"Asked run {run} to stop.")
        else:
            common.warn(f"Run {run} is not running: it is {state.status}.")


@click.command()
@click.argument("reference", metavar="RUN")
@click.option("--yes", is_flag=True, help="Do not ask.")
@common.store_option
def delete(reference: str, yes: bool, store_path: Path | None) -> None:
    """Delete a run with its sessions and grades."""
    with common.open_run(store_path, reference) as (store, run):
        state = store.runs.get(run)
        held = f"{plural(state.finished, 'session')} and {plural(len(store.grades.standing(run)), 'grade')}"
        if preferences := store.preferences.standing(run):
            held += f", with {plural(len(preferences), 'preference')}"
        what = f"run {run} of {one_line(state.set_name)}, with {held}"
        if not yes and not common.interactive():
            raise InputError(f"This would delete {what}, for good.", "Pass --yes if you mean it.")
        if yes or click.confirm(f"Delete {what}?", err=True):
            store.runs.delete(run)
            common.warn(f"Deleted {what}.")


@click.command()
@click.option("--models", is_flag=True, help="Also remove converted models, which are slow to make again.")
@click.option("--dry-run", is_flag=True, help="Say what would go, and remove nothing.")
@common.format_option()
@common.store_option
def prune(models: bool, dry_run: bool, format_: str, store_path: Path | None) -> None:
    """Empty the cache, remove leftover copies, and shrink the store.

    No run or grade is touched.
    """
    from armlab.engine.store.pruning import prune_cache, prune_temporary, shrink_store
    from armlab.engine.system.scratch import temporary_roots
    from armlab.engine.workspace.copies import scratch_root

    freed = prune_cache(models=models, dry_run=dry_run)
    freed |= prune_temporary({temporary_roots()[0], scratch_root()}, dry_run=dry_run)
    if not dry_run:
        freed |= shrink_store(store_path)
    if format_ == "json":
        common.print_json(dry_run=dry_run, freed_bytes=freed)
        return
    for path, size in freed.items():
        common.say(f"{size / 1e6:10,.1f} MB  {path}")
    common.say(f"{'Would free' if dry_run else 'Freed'} {sum(freed.values()) / 1e6:,.1f} MB.")
