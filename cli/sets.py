"""`armlab sets`."""

from pathlib import Path

import click

from armlab.cli import common


@click.command()
@common.format_option()
@common.store_option
def sets(format_: str, store_path: Path | None) -> None:
    """List the sets under ./sets and the bundled ones."""
    from armlab.engine.sets.loading import list_sets
    from armlab.engine.text.strings import one_line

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
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    common.say("\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows))
