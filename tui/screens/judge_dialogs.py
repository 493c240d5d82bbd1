"""Having a model judge a run's answers."""

import asyncio

from armlab.engine.core.errors import ArmlabError
from armlab.tui.context import LabContext
from armlab.tui.widgets.dialogs import Busy, Option, confirm
from armlab.tui.widgets.fields import MODEL_NAMES, Field
from armlab.tui.widgets.forms import Form

_ABOUT = (
    "A model rules on each answer against the canonical answer and criteria, blind to the arm. Your grades "
    "outrank the judge's, and answers on which you disagree come first in your queue."
)
_ABOUT_PAIRS = (
    "A model says which answer of each pair it prefers, blind to the arms. It is asked in both orders, and "
    "a split is a tie. Your preferences outrank the judge's."
)


async def judge(lab: LabContext, run: str, *, pairs: bool = False) -> None:
    """Raises ArmlabError."""
    from armlab.engine.grading.judge import judge_run
    from armlab.engine.grading.judge_models import choose_judge
    from armlab.engine.grading.pair_judge import judge_pairs

    title = "Judge the pairs" if pairs else "Judge the answers"
    work = judge_pairs if pairs else judge_run
    choices = lab.choices
    fields = (
        Field("Model", choices.judge_model, "PROVIDER/NAME, or local", MODEL_NAMES),
        Field("URL", choices.judge_base_url, "the provider's own"),
    )
    typed = await lab.push_screen_wait(Form(title, _ABOUT_PAIRS if pairs else _ABOUT, *fields))
    if not typed:
        return
    choices.judge_model, choices.judge_base_url = model, base_url = typed
    choices.save()
    store = lab.store
    chosen = await asyncio.to_thread(
        lambda: choose_judge(store.results(run), model or None, base_url or None)
    )
    options = Option("y", "Start judging"), Option("n", "Go back")
    if not await confirm(title, chosen.notice, *options):
        return
    busy = Busy("Judging", lambda progress: work(store, run, chosen, progress=progress))
    finished = await lab.push_screen_wait(busy)
    if isinstance(finished, ArmlabError):
        raise finished
    if finished is None:
        lab.tell("Stopped. The rulings so far are kept, and judging again goes on from there.")
    else:  # without the judge's name, which may be an arm's model
        lab.tell(str(finished).replace(chosen.name, "The judge"), warning=bool(finished.ungraded))
