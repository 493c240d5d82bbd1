"""`armlab prune`."""

from pathlib import Path

import click

from armlab.cli import common


@click.command()
@click.option("--models", is_flag=True, help="Also remove converted models, which are slow to make again.")
@click.option("--dry-run", is_flag=True, help="Say what would go, and remove nothing.")
@common.format_option()
@common.store_option
def prune(models: bool, dry_run: bool, format_: str, store_path: Path | None) -> None:
    """Empty the cache, and shrink the store after deletions.

    No run or grade is touched.
    """
    from armlab.engine.store.pruning import prune_cache, shrink_store

    freed = prune_cache(models=models, dry_run=dry_run)
    if not dry_run:
        freed |= shrink_store(store_path)
    if format_ == "json":
        common.print_json(dry_run=dry_run, freed_bytes=freed)
        return
    lines = [f"{size / 1e6:10,.1f} MB  {path}" for path, size in freed.items()]
    common.say(
        "\n".join([*lines, f"{'Would free' if dry_run else 'Freed'} {sum(freed.values()) / 1e6:,.1f} MB."])
    )
