"""Options and output that the commands share."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from armlab.engine.system.secrets import redact
from armlab.engine.text.strings import map_strings, printable

if TYPE_CHECKING:
    from armlab.engine.store.store import Store

F = TypeVar("F", bound=Callable[..., Any])
PATH = click.Path(path_type=Path)
REPORT_FORMATS = ("text", "markdown", "json", "csv", "html", "summary")


def _last_model(context: click.Context, _option: click.Parameter, models: tuple[str, ...]) -> str | None:
    if len(models) > 1:
        crosses = any(option.name == "models" for option in context.command.params)
        hint = f" To compare models: --models {','.join(models)}" if crosses else ""
        warn(f"Warning: --model was given {len(models)} times, and only the last counts: {models[-1]}.{hint}")
    return models[-1] if models else None


store_option = click.option(
    "--store",
    "store_path",
    type=PATH,
    metavar="FILE",
    help="The store. Default: $ARMLAB_STORE, else ./store.sqlite.",
)
model_option = click.option(
    "--model",
    multiple=True,
    callback=_last_model,
    metavar="SPEC",
    help="PROVIDER/NAME, or local for the embedded model.",
)
base_url_option = click.option(
    "--base-url", metavar="URL", help="The model's address, up to and including /v1."
)
parallel_option = click.option("--parallel", type=int, metavar="N", help="Sessions at once.")
seed_option = click.option("--seed", type=int, metavar="N", help="Default: a fresh one, which is recorded.")
trust_option = click.option(
    "--trust", is_flag=True, help="Agree to the commands and endpoints that the set names."
)
max_cost_option = click.option(
    "--max-cost", type=float, metavar="USD", help="Start no session past this cost."
)


def format_option(*formats: str) -> Callable[[F], F]:
    """`--format`, as `format_`. The first is the default."""
    formats = formats or ("text", "json")
    choice = click.Choice(formats, case_sensitive=False)
    return click.option("--format", "format_", type=choice, default=formats[0], show_default=True)


def say(text: str) -> None:
    """A result, on standard output."""
    click.echo(printable(redact(text)))


def warn(text: str) -> None:
    """Progress or a warning, on standard error. A terminal that has closed must not stop a run."""
    try:
        click.echo(printable(redact(text)), err=True)
    except OSError:
        return


def print_table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    say("\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows))


def print_json(**keys: object) -> None:
    import json

    import msgspec

    from armlab.engine.core.manifest import FORMAT_VERSION

    plain = msgspec.to_builtins({"format_version": FORMAT_VERSION, **keys})
    click.echo(json.dumps(map_strings(plain, redact), indent=1))


def interactive() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()


@contextmanager
def open_run(
    store_path: Path | None, reference: str, *, trials: bool = True
) -> Iterator[tuple["Store", str]]:
    """An existing store, and the id of the run that the user named."""
    from armlab.engine.store.store import Store

    with Store(store_path, create=False) as store:
        yield store, store.runs.find(reference, trials=trials)


def print_report(store: "Store", run: str, format_: str) -> None:
    from armlab.cli.report import show_report
    from armlab.engine.reports.build import build_report

    built = build_report(store, run, lean=True)
    show_report(built, store, format_)
    if format_ == "text" and sys.stdout.isatty():  # The top of the report has scrolled away by now.
        warn("\n".join(["", *(f"Blocked: {message}" for message in built.blocking), built.headline]))
