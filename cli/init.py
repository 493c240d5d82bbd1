"""`armlab init`."""

import shlex
from pathlib import Path

import click

from armlab.cli import common
from armlab.engine.core.spec import DEFAULT_KIND


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option("--kind", default=DEFAULT_KIND, show_default=True, help="As `kind` in set.toml.")
@click.option(
    "--repo", type=click.Path(path_type=Path), metavar="PATH", help="The corpus. Default: a small example."
)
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
