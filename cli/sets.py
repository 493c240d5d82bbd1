"""Working on sets: `armlab sets`, `init` and `check`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import click

from armlab.cli import common
from armlab.engine.text.strings import one_line, plural

if TYPE_CHECKING:
    from armlab.engine.planning.set_check import Checked


@click.command()
@common.format_option()
@common.store_option
def sets(format_: str, store_path: Path | None) -> None:
    """List the sets under ./sets and the bundled ones."""
    from armlab.engine.sets.finding import list_sets

    found = list_sets()
    if format_ == "json":
        common.print_json(sets=[{**vars(each), "path": str(each.path)} for each in found])
        return
    rows = [("SET", "KIND", "FROM", "DESCRIPTION")]
    for each in found:
        about = f"Cannot be read: {each.error}" if each.error else each.description
        rows.append(
            (each.name, each.kind or "?", "bundled" if each.bundled else "./sets", one_line(about, 300))
        )
    common.print_table(rows)


@click.command()
@click.argument("folder", metavar="DIR", type=common.PATH)
# The default repeats DEFAULT_KIND, whose module is too slow to import for --help.
@click.option("--kind", default="qa", show_default=True, help="As `kind` in set.toml.")
@click.option("--repo", type=common.PATH, metavar="PATH", help="The corpus. Default: a small example.")
@common.format_option()
@common.store_option
def init(folder: Path, kind: str, repo: Path | None, format_: str, store_path: Path | None) -> None:
    """Write a commented set that runs as it is. Never overwrites a file."""
    from armlab.engine.sets.scaffold import init_set

    kind = kind.lower()
    files = init_set(folder, kind, repo)
    if format_ == "json":
        common.print_json(path=str(folder.resolve()), kind=kind, files=[str(file) for file in files])
        return
    name = shlex.quote(str(folder))
    listed = "".join(f"\n  {file}" for file in files)
    common.say(f"Wrote a {kind} set:{listed}\n\nNext:\n  armlab check {name}\n  armlab run {name}")


def _summary(checked: "Checked") -> str:
    from armlab.engine.kinds.registry import kind_named

    loaded = checked.loaded
    parts = [plural(len(loaded.spec.arms), "arm")]
    if loaded.tasks:
        categories = {task.category for task in loaded.tasks if task.category}
        within = f" in {plural(len(categories), 'category', 'categories')}" if categories else ""
        parts.insert(0, plural(len(loaded.tasks), *kind_named(loaded.spec.kind).task_nouns) + within)
    if checked.verified:
        parts.append(f"{plural(checked.verified, 'Verify call')} passed")
    if checked.proved:
        parts.append(f"{plural(len(checked.proved), 'task')} proved")
    problems = {"error": checked.errors, "warning": checked.warnings}
    counts = [plural(len(found), noun) for noun, found in problems.items() if found]
    return f"{loaded.name}: {', '.join(parts)}. {' and '.join(counts) or 'No problems'}."


@click.command()
@click.argument("reference", metavar="SET")
@click.option("--repo", type=common.PATH, metavar="PATH", help="Check against this corpus.")
@click.option("--strict", is_flag=True, help="Exit 1 on a warning.")
@click.option("--trust", is_flag=True, help="Run the set's tests, to prove its tasks.")
@common.format_option()
@common.store_option
def check(
    reference: str, repo: Path | None, strict: bool, trust: bool, format_: str, store_path: Path | None
) -> None:
    """Validate a set and its tasks, and run their Verify lines.

    SET is a name, a folder or a task file. Calls no model. Of the set's commands it runs only those
    that prove an edit task, once they are trusted. Exits 2 on an error.
    """
    import asyncio

    from armlab.cli.progress import activity_line
    from armlab.engine.planning.set_check import check_set
    from armlab.engine.store import store

    with activity_line() as activity:
        checked = asyncio.run(
            check_set(reference, repo, store=store.store_path(store_path), trust=trust, progress=activity)
        )
    for label, messages in (("Warning", checked.warnings), ("Error", checked.errors)):
        for message in messages:
            common.warn(f"{label}: {message}")
    if format_ == "json":
        common.print_json(**checked.as_json())
    else:
        common.say(_summary(checked))
    if checked.errors or (strict and checked.warnings):
        raise SystemExit(2 if checked.errors else 1)
