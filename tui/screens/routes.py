"""Which screen each tab of the top bar opens."""

from contextlib import suppress

from armlab.engine.core.errors import InputError
from armlab.tui.context import LabContext
from armlab.tui.screens.base import LabScreen
from armlab.tui.screens.kept import KeptScreens


def _run(lab: LabContext) -> str:
    """The run last opened, or else the newest, or else for a newcomer a recording."""
    if lab.current_run:
        with suppress(InputError):  # another command may have deleted it
            return lab.store.runs.find(lab.current_run.id)
    if lab.store.runs.count():
        return lab.store.runs.find("last")
    from armlab.engine.recordings import add_recording

    return add_recording(lab.store)


def _has_only_pairs(lab: LabContext, run: str) -> bool:
    from armlab.engine.grading.gradable import has_pairs

    manifest = lab.store.runs.manifest(run)
    return manifest.cost_only and has_pairs(manifest)


def screen_for(lab: LabContext, view: str, kept: KeptScreens) -> LabScreen:
    if view in ("sets", "runs"):
        return kept.get(view, lambda: _new_screen(lab, view, ""))
    run = _run(lab)
    lab.current_run = lab.store.runs.get(run)
    if view == "grade" and _has_only_pairs(lab, run):
        view = "pairs"
    if view in ("grade", "pairs") or lab.current_run.masked:
        lab.clear_notifications()  # one may name an arm
    return kept.get(f"{view} {run}", lambda: _new_screen(lab, view, run))


def _new_screen(lab: LabContext, view: str, run: str) -> LabScreen:
    if view == "sets":
        from armlab.tui.screens.pick import PickScreen

        return PickScreen()
    if view == "runs":
        from armlab.tui.screens.runs import RunsScreen

        return RunsScreen()
    if view == "results":
        from armlab.tui.screens.results import ResultsScreen

        return ResultsScreen(run)
    if view in ("grade", "pairs"):
        from armlab.tui.screens.grade import GradeScreen
        from armlab.tui.screens.pairs import PairsScreen

        if view == "pairs":
            return PairsScreen(lab.rulings.pair_queue(run), run)
        return GradeScreen(lab.rulings.queue(run), run)
    from armlab.tui.playback.board import Board

    if view == "watch":
        from armlab.tui.screens.watch import WatchScreen

        return WatchScreen(Board(lab.store, run))
    from armlab.tui.screens.replay import ReplayScreen

    return ReplayScreen(Board(lab.store, run, replay=True))
