import time

from armlab.engine.core import events as ev
from armlab.engine.store.records import Grade
from armlab.tui.drawing.labels import Labels
from armlab.tui.playback.board import Board
from tests.support.lab import write_set
from tests.support.screens import LARGE, open_lab
from tests.support.staged import finished_run, stage

TELLING = ("baseline", "candidate", "find_callers", "path=", "tok", "reasoning", "starting", "retry.py →")
PADDING = " And then there is a good deal more to say about that."


async def test_text_streams_with_nothing_that_tells_the_arm_and_grades_stay_blind(store, folder):
    live = await stage(store, folder, time.time(), parallel=2)
    store.runs.set_masked(live.run, True)
    store.runs.set_activity(live.run, "Checking the agent of arm 'candidate'")
    live.play(0, "As the baseline, I say three.", at=-5)
    live.begin(1, 0)
    live.read(1, 0)
    live.say(1, ev.ToolCalled("c", "find_callers", "{}"), ev.Paused("startup"), at=0)
    live.say(1, ev.Text(f"Here it streams.{PADDING} I ran find_cal"), at=0)
    async with open_lab(store, "watch", live.run, LARGE, notifications=True) as user:

        async def blindly_sees(*texts):
            await user.sees(*texts)
            assert [word for word in (*TELLING, "find_") if word in user.text + user.lab.clipboard] == []

        await blindly_sees("As the ▒▒▒, I say three.", "Here it streams.", "1.1 answer A", "1.1 answer B")
        assert user.colours("answer A") == user.colours("answer B")
        live.say(1, ev.Text(f"lers twice.{PADDING}"), at=0)
        await blindly_sees("▒▒▒ twice.")
        live.end(1, "It is three.", 1)
        await blindly_sees("2 of 4")
        await user.press("c", "P", "enter", "y", "1", "3")
        await blindly_sees("✓ correct", "✗ wrong", "wrong, blind")
        await user.press("u")
        await user.sees_no("✗ wrong")
        await user.press("2", "escape", "j", "x")
        await blindly_sees("Cancel 1.2 answer")
    grades = store.grades.standing(live.run)
    assert sorted((each.ruling, each.blind) for each in grades) == [("correct", True), ("partial", True)]
    live.finish()


async def test_a_column_follows_neither_the_arm_nor_the_order_of_starting(store, tmp_path):
    staged = await stage(store, write_set(tmp_path, tasks=60))
    store.runs.set_masked(staged.run, True)
    labels = Labels(Board(store, staged.run), "tester")
    first = [labels.across(position)[0] for position in range(0, 120, 2)]
    assert 15 < sum(each.arm == "baseline" for each in first) < 45
    assert 15 < sum(each.position % 2 for each in first) < 45
    staged.finish()


async def test_a_judges_ruling_is_hidden_and_its_answer_still_awaits_a_grade(store, run):
    store.runs.set_masked(run, True)
    sessions = store.sessions.of_run(run)
    store.grades.add(
        *(Grade(session=each.id, grader="model", judge=True, ruling="wrong") for each in sessions)
    )
    async with open_lab(store, "watch", run) as user:
        await user.sees("1.1 answer A")
        assert "✗" not in user.text
        await user.press("1", "1", "1", "1")
    assert {(each.grade, each.blind) for each in store.sessions.of_run(run)} == {("correct", True)}


async def test_masking_belongs_to_the_run_on_every_screen_that_was_left(store, folder, run):
    other = await finished_run(store, folder)
    store.runs.set_masked(other, True)
    async with open_lab(store, "replay", run, LARGE) as user:
        await user.sees("1.1 baseline")
        await user.press("w", "m", "p")
        assert "baseline" not in user.text
        await user.sees("not blind: you have seen its arm")
        await user.press("m")
        await user.sees("1.1 baseline")
        user.lab.open_run(other, "watch")
        await user.sees("1.1 answer A", "It makes 3 attempts")
    assert [store.runs.get(each).masked for each in (run, other)] == [False, True]
    assert not any(store.grades.exposed(each.id, "tester") for each in store.sessions.of_run(other))
