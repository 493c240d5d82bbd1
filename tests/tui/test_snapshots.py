"""Each screen as text, at both sizes. After a deliberate change: pytest tests/tui --snapshot-update"""

import re
from dataclasses import replace
from types import SimpleNamespace

import pytest

from armlab.engine.core import blocks
from armlab.engine.core.events import Text
from armlab.engine.kinds.base import Section
from armlab.engine.reports import build
from armlab.engine.reports.build import build_report
from armlab.engine.sets import finding as sets
from armlab.engine.store.records import Grade
from armlab.tui.choices import Choices
from armlab.tui.playback import board
from tests.support.screens import LARGE, SMALL, open_lab
from tests.support.staged import EPOCH, NEVER_CALLED, stage

pytestmark = pytest.mark.parametrize("size", [SMALL, LARGE], ids=["80x24", "200x50"])


async def settled(user, *texts):
    await user.sees(*texts)
    while True:
        before = user.text
        await user.pilot.pause(0.12)  # two frames
        if user.text == before:
            return before


async def test_pick(store, folder, size, snapshot, monkeypatch):
    monkeypatch.setattr(sets, "package_dir", lambda: folder.parents[1])  # bundled, so its path is not shown
    Choices(**NEVER_CALLED).save()
    async with open_lab(store, size=size) as user:
        assert await settled(user, "4 = 2 tasks", "No price is known") == snapshot(name="sets")
        await user.press("?")
        assert await settled(user, "Start the run") == snapshot(name="help")


async def test_a_live_run(store, folder, size, snapshot, monkeypatch):
    monkeypatch.setattr(board, "time", SimpleNamespace(time=lambda: EPOCH + 25))
    live = await stage(store, folder, parallel=2)
    live.play(0)
    for position in (1, 2):
        live.begin(position, 10 * position)
    live.read(1, 11)
    live.say(1, Text("It makes three attempts, and"), at=12)
    async with open_lab(store, "watch", live.run, size) as user:
        assert await settled(user, "1 of 4", "makes three", "950    1") == snapshot(name="watch")
        await user.press("m")
        assert await settled(user, "answer A") == snapshot(name="masked")
        await user.press("q")
        assert await settled(user, "still going") == snapshot(name="quit")
    live.finish()


async def test_a_finished_run(store, run, size, snapshot):
    first, *_ = sessions = store.sessions.of_run(run)
    store.grades.add(*(Grade(session=each.id, grader="tester", ruling="partial") for each in sessions[1:]))
    async with open_lab(store, "grade", run, size) as user:
        assert await settled(user, "3 of 4 graded") == snapshot(name="grade")
        await user.press("1")
        assert await settled(user, "Every answer") == snapshot(name="graded")
        await user.press("w")
        await user.sees(f"{first.task} {first.arm}")
        await user.press("enter")
        assert await settled(user, "▸ system") == snapshot(name="session")
        await user.press("c")
        assert await settled(user, "1.1 candidate") == snapshot(name="side by side")
        await user.press("p")
        await user.sees("true timing")
        await user.press("space", "0", *">" * 7)
        await user.until(lambda: re.search(r"baseline +1✓ +950 +1.*\n.*candidate +0", user.text))
        assert await settled(user, "0:11") == snapshot(name="replay")
        await user.press("b")
        assert await settled(user, "◇ too few tasks", "Too few") == snapshot(name="list of runs")
        await user.press("/")
        await user.type("backoff")
        assert await settled(user, "─ 4 ─") == snapshot(name="runs")


async def test_results(store, run, size, snapshot, monkeypatch):
    """One of each block, in fixed words, so that this pins the drawing and not the report's wording."""
    behind = tuple(each.id for each in store.sessions.of_run(run))
    report = replace(
        build_report(store, run),
        title="demo",
        headline="No detectable difference in grades.",
        subtitle="2 tasks × 2 arms",
        checks=(),
        alerts=["A tool was never called."],
        labels=["Synthetic diagnostic."],
        findings=(),
        compared=False,
        section=Section(),
        closing=[
            blocks.Intervals(
                "Effects",
                (
                    blocks.Interval("grade", 0.1, -0.1, 0.3, "difference", "unclear", behind),
                    blocks.Interval("tokens", 0.7, 0.5, 0.9, "ratio", "better: −30%"),
                ),
            ),
            blocks.Table(
                "Arms", ("arm", "tokens"), (("baseline", blocks.Cell("1,900", behind)),), note="Means."
            ),
            blocks.Bars(
                "Context", ("system", "read"), {"baseline": (100, 800), "candidate": (150, 400)}, "tokens"
            ),
            blocks.Curves(
                "Recall", "tokens", "recall", (100, 1e3, 1e4), {"a": (0, 0.5, 1), "b": (0.2, 0.2, 1)}, True
            ),
            blocks.Listing("Plant 1", "-    if a < b:\n+    if a <= b:\n", "diff"),
        ],
    )
    monkeypatch.setattr(build, "build_report", lambda *_, **__: report)
    async with open_lab(store, "grade", run, size) as user:
        await user.press("r")
        assert await settled(user, "Attempts 2") == snapshot(name="scoreboard")
        await user.press("enter")
        assert await settled(user, "Answers") == snapshot(name="task")
        await user.press("escape", "f")
        assert await settled(user, "Effects") == snapshot(name="results")
        if size == SMALL:
            await user.press("end")
            assert await settled(user, "Plant 1") == snapshot(name="plots")
        await user.press("home", "enter")
        assert await settled(user, "behind this figure") == snapshot(name="behind")
