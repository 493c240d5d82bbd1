"""`armlab check`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from armlab.cli import common

if TYPE_CHECKING:
    from armlab.engine.planning.set_check import Checked


def _summary(checked: "Checked") -> str:
    from armlab.engine.kinds.registry import kind_named
    from armlab.engine.text.strings import plural

    loaded = checked.loaded
    parts = [plural(len(loaded.spec.arms), "arm")]
    if loaded.tasks:
        categories = {task.category for task in loaded.tasks if task.category}
        within = f" in {plural(len(categories), 'category', 'categories')}" if categories else ""
        parts.insert(0, plural(len(loaded.tasks), *kind_named(loaded.spec.kind).task_nouns) + within)
    if checked.verified:
        parts.append(f"{plural(checked.verified, 'Verify call')} passed")
    counts = [
        plural(len(found), noun)
        for noun, found in (("error", checked.errors), ("warning", checked.warnings))
        if found
    ]
    return f"{loaded.name}: {', '.join(parts)}. {' and '.join(counts) or 'No problems'}."


@click.command()
@click.argument("reference", metavar="SET")
@click.option("--repo", type=click.Path(path_type=Path), metavar="PATH", help="Check against this corpus.")
@click.option("--strict", is_flag=True, help="Exit 1 on a warning.")
@common.format_option()
@common.store_option
def check(reference: str, repo: Path | None, strict: bool, format_: str, store_path: Path | None) -> None:
    """Validate a set and its tasks, and run their Verify lines.

    SET is a name, a folder or a task file. Calls no model and runs none of the set's commands.
    Exits 2 on an error.
    """
    import asyncio

    from armlab.cli.progress import Activity
    from armlab.engine.planning.set_check import check_set
    from armlab.engine.store import store

    activity = Activity()
    try:
        checked = asyncio.run(
            check_set(reference, repo, store=store.store_path(store_path), progress=activity)
        )
    finally:
        activity("")
    for label, messages in (("Warning", checked.warnings), ("Error", checked.errors)):
        for message in messages:
            common.warn(f"{label}: {message}")
    if format_ == "json":
        common.print_json(**checked.as_json())
    else:
        common.say(_summary(checked))
    if checked.errors or (strict and checked.warnings):
        raise SystemExit(2 if checked.errors else 1)
