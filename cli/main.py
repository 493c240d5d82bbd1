"""The `armlab` command."""

import os
import sys
from pathlib import Path

import click

from armlab.cli import exchange, judge, lab, report, run, runs, sets
from armlab.cli.common import store_option, warn
from armlab.cli.kinds import briefs, tokens
from armlab.engine.core.errors import ArmlabError

# In the order of --help. Their modules are quick to import, since each leaves the engine until it runs.
COMMANDS = {
    str(command.name): command
    for command in (
        *(sets.sets, sets.init, sets.check),
        *(run.try_, run.run, run.resume, tokens.tokens, briefs.briefs),
        *(runs.runs, lab.watch, lab.replay, lab.grade, judge.judge, report.report, report.compare),
        *(exchange.export, exchange.import_, runs.cancel, runs.delete, runs.prune),
    )
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return COMMANDS.get(cmd_name)

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except ArmlabError as error:
            warn(f"Error: {error.cause.rstrip()}" + (f"\n{error.fix}" if error.fix else ""))
            ctx.exit(error.exit_code)
        except (KeyboardInterrupt, click.Abort):
            ctx.exit(130)
        except BrokenPipeError:  # as after `| head`; Python would complain again as it flushed
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(0)


@click.group(
    "armlab",
    cls=Commands,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="armlab")
@store_option
@click.pass_context
def main(context: click.Context, store_path: Path | None) -> None:
    """Find out whether a prompt, a search tool or an MCP server helps a coding agent.

    With no command, opens the lab.
    """
    if context.invoked_subcommand is None:
        lab.open_lab(store_path)
    elif store_path:
        os.environ["ARMLAB_STORE"] = str(store_path)
