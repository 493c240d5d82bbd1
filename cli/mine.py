"""`armlab mine`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import click

from armlab.cli import common
from armlab.engine.text.strings import plural

if TYPE_CHECKING:
    from armlab.engine.mining.candidates import Mined


def _summary(mined: "Mined", folder: Path) -> str:
    added = sum(mined.added.values())
    lines = [f"Mined {plural(added, 'new task')}. {folder} now has {mined.total:,}."]
    lines += [f"  {family:8} {count:,}" for family, count in mined.added.items()]
    lines += [f"  {family:8} skipped. {reason}" for family, reason in mined.skipped.items()]
    return "\n".join(
        [
            *lines,
            *mined.left_out_lines(),
            "",
            "Keep, drop or edit each task in the lab, and then run them:",
            f"  armlab review {shlex.quote(str(folder))}",
            f"  armlab run {shlex.quote(str(folder))}",
        ]
    )


@click.command()
@click.argument("folder", metavar="DIR", type=common.PATH)
@click.option("--repo", type=common.PATH, metavar="PATH", help="Default: the set's corpus, else this folder.")
# The defaults repeat those of the engine, which is too slow to import for --help.
@click.option(
    "--kind", default="qa", show_default=True, help="qa for questions, or edit for changes with hidden tests."
)
@click.option("--tasks", default=80, show_default=True, metavar="N", help="New tasks, at most.")
@click.option(
    "--test-command",
    default="",
    metavar="COMMAND",
    help="Runs pytest, in a copy of the repository. For edit, also any command with {junit} and {tests}.",
)
@click.option("--seed", default=0, show_default=True, metavar="N", help="Decides which tasks are taken.")
@click.option("--trust", is_flag=True, help="Run the [edit] commands of the set that is mined into.")
@common.format_option()
@common.store_option
def mine(
    folder: Path,
    repo: Path | None,
    kind: str,
    tasks: int,
    test_command: str,
    seed: int,
    trust: bool,
    format_: str,
    store_path: Path | None,
) -> None:
    """Write a set of tasks from a repository's history, tests and type checker.

    Needs no model, and never changes the repository. Run it again for more tasks: your edits and
    deletions stay.
    """
    from armlab.cli.progress import activity_line
    from armlab.engine.mining.mine import Mining
    from armlab.engine.system.signals import run_interruptibly

    mining = Mining(
        folder, repo, kind=kind.lower(), tasks=tasks, test_command=test_command, seed=seed, trust=trust
    )
    try:
        with activity_line() as activity:
            mined = run_interruptibly(mining.run(activity))
    except KeyboardInterrupt:
        kept = plural(sum(mining.mined.added.values()), "new task")
        common.warn(f"Interrupted, with {kept} written. Run the command again to go on.")
        raise
    for note in mined.notes:
        common.warn(f"Warning: {note}")
    if format_ == "json":
        common.print_json(**vars(mined) | {"path": str(mined.path)})
    else:
        common.say(_summary(mined, folder))
