"""The `armlab` command."""

import importlib
import os
import sys
from pathlib import Path

import click

from armlab.cli.common import store_option
from armlab.engine.core.errors import ArmlabError

# Each command is the attribute of that name in its module.
COMMANDS = {
    "sets": "sets",
    "init": "init",
    "check": "check",
    "run": "run",
    "resume": "run",
    "tokens": "kinds.tokens",
    "briefs": "kinds.briefs",
    "runs": "runs",
    "watch": "lab",
    "replay": "lab",
    "grade": "lab",
    "judge": "judge",
    "report": "report",
    "compare": "compare",
    "export": "exchange",
    "import": "exchange",
    "cancel": "runs",
    "delete": "runs",
    "prune": "prune",
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = importlib.import_module(f"armlab.cli.{COMMANDS[cmd_name]}")
        command: click.Command = getattr(module, "import_" if cmd_name == "import" else cmd_name)
        return command

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except ArmlabError as error:
            from armlab.cli.common import warn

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
        from armlab.cli.lab import open_lab

        open_lab(store_path)
    elif store_path:
        os.environ["ARMLAB_STORE"] = str(store_path)
