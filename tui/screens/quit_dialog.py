"""Quitting while a run is going."""

from collections.abc import Iterator
from contextlib import suppress

from rich.text import Text

from armlab.engine.core.errors import ArmlabError
from armlab.engine.store.records import Run
from armlab.engine.text.strings import one_line
from armlab.tui.context import LabContext
from armlab.tui.widgets.dialogs import Option, Question


def _live(lab: LabContext) -> Iterator[Run]:
    for run_id in sorted(lab.started | ({lab.current_run.id} if lab.current_run else set())):
        with suppress(ArmlabError):  # neither a deleted run nor a broken store may keep the user here
            run = lab.store.runs.get(run_id)
            if run.live:
                yield run


async def leave(lab: LabContext) -> None:
    live = list(_live(lab))
    if not live:
        lab.exit()
        return
    them = "it" if len(live) == 1 else "them"
    question = Question(
        "A run is still going" if len(live) == 1 else "Runs are still going",
        "\n".join(
            f"{one_line(run.set_name)} {run.id}: {run.finished:,} of {run.planned:,} sessions" for run in live
        ),
        Option("g", f"Leave {them} going and quit", "armlab watch comes back"),
        Option("s", f"Stop {them} and quit", "armlab resume goes on"),
    )
    match await lab.push_screen_wait(question):
        case "g":
            lines = [f"Run {run.id} is still going. Follow it with: armlab watch {run.id}" for run in live]
        case "s":
            from armlab.engine.planning.going_on import how_to_go_on

            for run in live:
                lab.store.runs.ask(run.id, "cancel")
            lines = [
                f"Run {run.id} is stopping. {how_to_go_on(run, lab.store.runs.manifest(run.id), {})}"
                for run in live
            ]
        case _:
            return
    lab.exit(message=Text("\n".join(lines)))
