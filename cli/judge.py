"""`armlab judge`."""

from pathlib import Path
from typing import Any

import click

from armlab.cli import common
from armlab.engine.core.errors import FatalError


@click.command()
@click.argument("run")
@common.model_option
@common.base_url_option
@click.option("--agent", metavar="NAME", help="Let claude, pi or codex judge, with no tools.")
@click.option("--pairs", is_flag=True, help="Ask which of two answers is better. Needs no canonical answer.")
@click.option("--parallel", type=int, metavar="N", help="Answers at once. Default: 4.")
@click.option("--deadline", type=float, default=300, metavar="SECONDS", help="For each reply. Default: 300.")
@click.option("--max-cost", type=float, metavar="USD", help="Take up no further answer past this cost.")
@click.option("--again", is_flag=True, help="Also judge the answers that this judge has ruled on.")
@common.format_option(*common.REPORT_FORMATS)
@common.store_option
def judge(
    run: str,
    model: str | None,
    base_url: str | None,
    agent: str | None,
    pairs: bool,
    format_: str,
    store_path: Path | None,
    **options: Any,
) -> None:
    """Have a model grade a run's answers, blind to the arm.

    It rules on each against the canonical answer, and on each criterion. Run the command again to go on
    where it stopped. A person's grade always outranks the judge's.
    """
    from armlab.cli.progress import activity_line
    from armlab.engine.grading.judge import answers_to_judge, judge_run
    from armlab.engine.grading.judge_models import choose_judge
    from armlab.engine.grading.pair_judge import judge_pairs, pairs_to_judge
    from armlab.engine.system.signals import run_interruptibly

    with common.open_run(store_path, run, trials=False) as (store, run_id):
        results = store.results(run_id)
        if pairs:
            pairs_to_judge(store, run_id)
        else:
            answers_to_judge(results)
        work = judge_pairs if pairs else judge_run
        chosen = choose_judge(results, model, base_url, agent)
        common.warn(chosen.notice)
        try:
            with activity_line() as activity:
                judged = run_interruptibly(work(store, run_id, chosen, progress=activity, **options))
        except KeyboardInterrupt:
            common.warn("Interrupted; the rulings so far are kept. Run the same command to go on.")
            raise
        except FatalError:
            common.print_report(store, run_id, format_)
            raise
        common.warn(str(judged))
        common.print_report(store, run_id, format_)
