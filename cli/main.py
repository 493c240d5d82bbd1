"""The `armlab` command."""

import errno
import gc
import os
import sys
from contextlib import suppress
from pathlib import Path

import click

from armlab.cli import exchange, judge, lab, mine, regrade, report, run, runs, sets
from armlab.cli.common import store_option, warn
from armlab.cli.kinds import briefs, tokens
from armlab.engine.core.errors import ArmlabError, FatalError

# In the order of --help. Their modules are quick to import, since each leaves the engine until it runs.
COMMANDS = {
    str(command.name): command
    for command in (
        *(sets.sets, sets.init, mine.mine, lab.review, sets.check),
        *(run.try_, run.run, run.resume, tokens.tokens, briefs.briefs),
        *(runs.runs, lab.watch, lab.replay, lab.grade, judge.judge, regrade.regrade),
        *(report.report, report.show, report.compare),
        *(exchange.export, exchange.import_, runs.cancel, runs.delete, runs.prune),
    )
}


def _ran_out_of_room(error: BaseException | None) -> bool:
    """Whether a full disk lies behind an error, whichever message it was given on the way."""
    while error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            return True
        error = error.__context__
    return False


def _drop_output() -> None:
    """Python would meet the same error as it flushed standard output on exit."""
    with suppress(OSError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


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
            ctx.exit(FatalError.exit_code if _ran_out_of_room(error) else error.exit_code)
        except (KeyboardInterrupt, click.Abort):
            ctx.exit(130)
        except BrokenPipeError:  # as after `| head`
            _drop_output()
            ctx.exit(0)
        except OSError as error:  # Python's own exit code for it is that of a failed gate.
            where = f" ({error.filename})" if error.filename else ""
            fix = "\nFree some space and try again." if _ran_out_of_room(error) else ""
            warn(f"Error: {error.strerror or error}{where}.{fix}")
            _drop_output()
            ctx.exit(FatalError.exit_code)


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
    # At Python's own pace, the collector goes over a large corpus's listing again and again as it is built.
    gc.set_threshold(50_000)
    if context.invoked_subcommand is None:
        lab.open_lab(store_path)
    elif store_path:
        os.environ["ARMLAB_STORE"] = str(store_path)
