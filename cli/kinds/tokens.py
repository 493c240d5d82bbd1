"""`armlab tokens`."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from armlab.cli import common
from armlab.engine.core.errors import InputError

_TRUTHS = {"true": True, "t": True, "1": True, "false": False, "f": False, "0": False}


class _EitherDash(click.Command):
    """Takes flags as Go programs do too: `-top-k 5` and `-strict=true`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        options = {name: p for p in self.get_params(ctx) if isinstance(p, click.Option) for name in p.opts}
        usual: list[str] = []
        is_value = False
        for arg in args:
            name, equals, value = f"--{arg.removeprefix('-').removeprefix('-')}".partition("=")
            option = options.get(name) if arg.startswith("-") and not is_value else None
            if option is None:
                is_long = not is_value and len(name) > 3 and arg.startswith("-")
                usual.append(name + equals + value if is_long else arg)
            elif option.is_flag and value.lower() in _TRUTHS:
                usual += [name] if _TRUTHS[value.lower()] else []
            else:
                usual.append(name + equals + value)
            is_value = option is not None and not option.is_flag and not equals
        return super().parse_args(ctx, usual)


def _file_option(*names: str, help: str) -> Callable[[common.F], common.F]:
    return click.option(*names, type=common.PATH, metavar="PATH", help=help)


def _check_writable(path: Path, inputs: list[Path]) -> None:
    """Before the run, so that a slip costs no time and never the user's queries."""
    if path.resolve() in inputs:
        raise InputError(
            f"{path} is already used by this run, and would be overwritten.", "Name another file."
        )
    nearest = next(each for each in (path.absolute(), *path.absolute().parents) if os.path.exists(each))  # noqa: PTH110
    if nearest.is_dir() == (nearest == path.absolute()) or not os.access(nearest, os.W_OK):
        raise InputError(f"Cannot write {path}.", "Name a file in a folder that you can write to.")


def _write(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror}.", "`armlab report last` prints it."
        ) from None
    common.warn(f"Wrote {path}.")


@click.command(cls=_EitherDash)
@click.argument("reference", metavar="[SET]", required=False)
@_file_option("--repo", help="The corpus. Default: the set's, or . with --queries.")
@_file_option("--queries", help="A JSON list of queries, or any task file.")
@_file_option(
    "--groundtruth", help="Each query's expected files. Default: groundtruth.json beside the queries."
)
@_file_option("--spans", help="Each query's expected lines. Default: spans.json beside groundtruth.json.")
@click.option("--top-k", type=int, metavar="N", help="Hits whose source is read. Default: 5.")
@_file_option("--out", help="Write the report here, not to standard output.")
@_file_option("--json", "json_path", help="Also write the JSON report here.")
@common.format_option("markdown", "json", "text", "csv", "html")
@click.option(
    "--budget-ratio",
    type=float,
    metavar="R",
    help="The most that the gated median tokens may be of ripgrep-full's. Default: 0.5; 0 is no gate.",
)
@click.option("--gate", metavar="PIPELINE", help="The pipeline that the gate judges. Default: symbols.")
@click.option("--strict", is_flag=True, help="Exit with 1 if the gate fails or cannot be evaluated.")
@click.option("--skip-ripgrep", is_flag=True, help="Leave out the pipelines that need rg.")
@click.option("--encoding", metavar="NAME", help="cl100k_base (the default) or o200k_base.")
@click.option("--patterns", is_flag=True, default=None, help="The queries are regular expressions.")
@common.parallel_option
@common.trust_option
@common.store_option
def tokens(
    out: Path | None,
    json_path: Path | None,
    format_: str,
    strict: bool,
    parallel: int | None,
    trust: bool,
    store_path: Path | None,
    **flags: Any,
) -> None:
    """Compare search pipelines by the tokens that they return and the files that they find.

    It needs no model. SET is a retrieval set, or one whose tasks have relevant files, such as a mined one.
    The default is httpx-tokens. Flags take one dash or two.
    """
    from armlab.cli.kinds.tokens_set import benchmark_set
    from armlab.cli.progress import exit_as, start
    from armlab.engine.core.loaded_set import RunOptions
    from armlab.engine.kinds.retrieval.gate import budget_gate
    from armlab.engine.planning.draft import draft_run
    from armlab.engine.reports.build import build_report
    from armlab.engine.reports.render import render
    from armlab.engine.store.store import Store

    loaded = benchmark_set(**flags)
    draft = draft_run(loaded, RunOptions(parallel=parallel, trust=trust))
    files = [(path, form) for path, form in ((out, format_), (json_path, "json")) if path]
    with Store(store_path) as store:
        for path, form in files:
            rivals = [other.resolve() for other, its_form in files if its_form != form]
            _check_writable(path, [*loaded.own_files, store.path, *rivals])
        state = start(store, draft)
        if not out:
            common.print_report(store, state.id, format_)
        if files:
            report = build_report(store, state.id)
            for path, form in files:
                _write(path, render(report, form, store))
        exit_as(store, state)
        gate = budget_gate(draft.kind.checked(store, store.results(state.id)))
    common.warn(str(gate))
    if strict and gate.status in ("failed", "not_evaluated"):
        raise SystemExit(1)
