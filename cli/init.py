"""`armlab init`."""

import shlex
from pathlib import Path

import click

from armlab.cli import common


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option(
    "--kind",
    type=click.Choice(("qa", "retrieval", "finder"), case_sensitive=False),
    default="qa",
    show_default=True,
)
@click.option(
    "--repo", type=click.Path(path_type=Path), metavar="PATH", help="The corpus. Default: a small example."
)
@common.format_option()
@common.store_option
def init(folder: Path, kind: str, repo: Path | None, format_: str, store_path: Path | None) -> None:
    """Write a commented set that runs as it is. Never overwrites a file."""
    from armlab.engine.sets.scaffold import init_set

    files = init_set(folder, kind, repo)
    if format_ == "json":
        common.print_json(path=str(folder.resolve()), kind=kind, files=[str(file) for file in files])
        return
    name = shlex.quote(str(folder))
    listed = "".join(f"\n  {file}" for file in files)
    common.say(f"Wrote a {kind} set:{listed}\n\nNext:\n  armlab check {name}\n  armlab run {name}")
