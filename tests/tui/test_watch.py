import re
import time

import pytest

from armlab.engine.core.events import Paused, Reasoning, Retried, Text
from armlab.engine.store.records import Grade
from armlab.tui.drawing.seating import tiling
from tests.support.lab import READ_THEN_ANSWER, create, write_set
from tests.support.screens import LARGE, open_lab
from tests.support.scripted import ScriptedServer
from tests.support.staged import Staged, finished_run, stage


@pytest.fixture
async def live(store, folder):
    staged = await stage(store, folder, time.time(), parallel=2)
    yield staged
    staged.finish()


async def test_text_reasoning_and_calls_stream_onto_the_wall(store, live):
    async with open_lab(store, "watch", live.run, LARGE) as user:
        store.runs.set_activity(live.run, "Downloading: 12%")
        await user.sees("Downloading: 12%", "0 of 4")
        live.begin(0, 0)
        live.read(0, 0)
        live.say(0, Text("It makes "), at=0)
        await user.sees("should be in the source", "read path=src/retry.py → 2 lines", "420 tok")
        live.say(0, Text("three."), Retried("connection dropped", 1), Paused("rate_limit"), at=0)
        await user.sees("It makes three.", "connection dropped", "‖ rate limit")
        live.read(0, 0, "No matches.")
        await user.sees("→ No matches.")
        live.end(0, "", 30, "timeout")
        await user.sees("T timeout", "1 of 4", "about 45 s left")


async def test_an_answer_is_graded_on_the_wall_while_another_streams(store, live):
    live.play(0, at=-5)
    live.begin(1, 0)
    async with open_lab(store, "watch", live.run, LARGE) as user:
        await user.sees("Canonically 3 attempts.")
        await user.press("2")
        await user.sees("◐ partial")
        graded = store.sessions.get(live.records[0].id)
        assert (graded.grade, graded.blind) == ("partial", False)
        await user.press("l", "1")
        assert "It has not finished" in user.told
        await user.press("u")
        await user.sees_no("◐ partial")
    assert store.grades.standing(live.run) == []


async def test_pausing_and_cancelling_go_through_the_store(store, live):
    live.begin(0, 0)
    async with open_lab(store, "watch", live.run) as user:
        await user.sees("▶ running")
        await user.press("space")
        assert store.runs.request(live.run) == "pause"
        await user.press("space", "x")
        assert store.runs.request(live.run) == ""
        await user.sees("leaves the comparison")
        await user.press("y")
        await user.until(
            lambda: [each.id for each in store.sessions.to_cancel(live.run)] == [live.records[0].id]
        )
        await user.press("X", "enter")  # the safe answer comes first
        assert store.runs.request(live.run) == ""
        await user.press("X", "y")
        await user.sees("cancelling")


@pytest.mark.parametrize(("key", "asked"), [("g", ""), ("s", "cancel")])
async def test_quitting_asks_whether_to_stop_the_run(store, live, key, asked):
    async with open_lab(store, "watch", live.run) as user:
        await user.press("q")
        await user.sees("A run is still going")
        await user.press(key)
        await user.until(lambda: user.lab.return_code == 0)
    assert store.runs.request(live.run) == asked


async def test_a_stopped_run_says_why_and_resumes(store, folder):
    with ScriptedServer(READ_THEN_ANSWER) as server:
        staged = Staged(store, await create(store, folder, server))
        staged.finish("stopped", "The key was refused.")
        async with open_lab(store, "watch", staged.run) as user:
            await user.sees("The key was refused. Press s to resume.")
            await user.press("s")
            await user.sees("4 of 4", "It makes 3 attempts")


async def test_a_session_follows_new_text_until_the_user_scrolls_up(store, live):
    live.begin(0, 0)
    live.read(0, 0)
    async with open_lab(store, "watch", live.run) as user:
        await user.sees("▶ running")
        await user.press("enter")
        await user.sees("▸ system")
        await user.press("enter")
        await user.sees("MAX_ATTEMPTS = 3")
        await user.press("enter", "end")
        await user.sees_no("MAX_ATTEMPTS = 3")
        live.say(0, Text("".join(f"- line {n}\n" for n in range(60))), at=0)
        await user.sees("• line 59")
        await user.press("up")
        await user.sees("end to follow")
        live.say(0, Text("".join(f"- line {n}\n" for n in range(60, 90))), at=0)
        await user.until(lambda: "line 89" in user.lab.focused.text)
        assert "line 58" in user.text and "line 89" not in user.text
        await user.press("G")
        await user.sees("• line 89")
        await user.press("t")
        await user.sees("- line 89")


async def test_sessions_that_have_no_pane_are_counted_and_can_be_reached(store, tmp_path):
    live = await stage(store, write_set(tmp_path, tasks=10), time.time(), parallel=20)
    for position in range(20):
        live.begin(position, 0)
        live.say(position, Text(f"words of {position}."), at=0)
    async with open_lab(store, "watch", live.run) as user:
        await user.sees("more running")
        assert not store.grades.exposed(live.records[19].id, "tester")
        await user.press("end")
        await user.sees("words of 19.")
    live.finish()


async def test_the_mouse_picks_a_pane_and_opens_it(store, run):
    async with open_lab(store, "watch", run, LARGE) as user:
        await user.click("1.1 candidate", times=2)
        await user.sees("▸ system")
        await user.press("c")
        await user.sees("1.1 baseline · ● done", "1.1 candidate · ● done")
        await user.press("3", "1", "]")  # the focus stayed with the candidate
        await user.sees("1.2 baseline", "1.2 candidate")
        await user.click("Results")
        await user.sees("2 of 4 graded")
    assert [each.grade for each in store.sessions.of_run(run)] == ["correct", "wrong", None, None]


def test_sixteen_panes_fit_a_large_terminal():
    assert tiling(8, 2, 154, 25) == (4, 4)
    assert tiling(4, 3, 154, 25)[0] % 3 == 0  # no task is split between two rows
    assert tiling(8, 2, 10, 3) == (1, 1)


async def test_a_ruling_does_not_land_on_an_answer_that_the_cursor_has_just_slipped_to(
    store, tmp_path, monkeypatch
):
    monkeypatch.setattr("armlab.tui.screens.watch._REACTION", 600)
    live = await stage(store, write_set(tmp_path, tasks=3), time.time())
    live.play(0, "The one being read.", at=0)
    async with open_lab(store, "watch", live.run) as user:
        await user.sees("The one being read.")
        live.play(1, "Another.", at=1)
        live.play(2, "A third.", at=2)
        live.play(3, "A third.", at=3)
        await user.sees("A third.", "client 2")
        await user.press("1")
        assert "Nothing was graded" in user.told
        assert store.grades.standing(live.run) == []
        await user.press("1")
        assert len(store.grades.standing(live.run)) == 1
    live.finish()


async def test_a_fault_shows_after_the_first_tasks_with_the_key_that_stops(store, live):
    async with open_lab(store, "watch", live.run, LARGE) as user:
        for position in range(4):
            live.begin(position, 0)
            live.end(position, '{"name": "read", "arguments": {}}', 1)
        await user.sees("Blocked: In 2 of 2 sessions of baseline", "X stops the run")
        await user.press("X", "y")
        await user.sees("cancelling")


async def test_the_large_pane_shows_a_long_answer_from_its_start_and_a_ruling_moves_on(store, tmp_path):
    def answer(record):
        return f"# By {record.arm} on {record.task}\n\n" + "More.\n\n" * 80 + "The end."

    run = await finished_run(store, write_set(tmp_path, tasks=3), answer)
    graded = [each for each in store.sessions.of_run(run) if each.task == "1.2"]
    store.grades.add(*(Grade(session=each.id, grader="another", ruling="wrong") for each in graded))
    async with open_lab(store, "watch", run) as user:
        await user.sees("client 1 make?", "│ By baseline on 1.1", "Canonically 3 attempts.")
        assert "The end." not in user.text
        await user.press("tab", "tab", "end")
        await user.sees("The end.")
        await user.press("escape", "l", "1")
        await user.sees("By baseline on 1.1")
        await user.press("2")
        await user.sees("By baseline on 1.3", "client 3 make?")
        await user.until(lambda: re.search(r"baseline +1◐ 1✗ +[\d,]+ +3", user.text))
        assert re.search(r"candidate +1✓ 1✗", user.text)


async def test_a_grader_who_has_caught_up_is_taken_to_the_next_answer_that_finishes(store, live):
    live.play(0, "The first.", at=0)
    async with open_lab(store, "watch", live.run) as user:
        await user.sees("The first.")
        await user.press("1")
        live.play(2, "The next.", at=0)
        await user.sees("1.2 candidate · ● done")


async def test_a_tasks_arms_keep_their_places_and_colours_whichever_started_first(store, live):
    for position in (2, 3, 0):
        live.begin(position, 0)
    async with open_lab(store, "watch", live.run, LARGE) as user:
        await user.until(lambda: re.search(r"1\.2 baseline .* 1\.2 candidate", user.text))
        assert re.search(r"1\.1 baseline .* 1\.1 candidate", user.text)
        colours = user.colours("baseline"), user.colours("candidate")
        assert [len(each) for each in colours] == [1, 1] and colours[0] != colours[1]


async def test_reasoning_is_folded_and_streaming_text_is_markdown(store, live):
    live.begin(0, 0)
    live.say(0, Reasoning("Hmm.\n" + "And so on. " * 40 + "Thus."), Text("- **one**\n\nAnd"), at=0)
    async with open_lab(store, "watch", live.run, LARGE) as user:
        await user.sees("reasoning Hmm. And so on.", "• one")
        assert "Thus." not in user.text
        await user.press("o")
        await user.sees("Thus.")


async def test_the_deadline_is_named_as_one_and_only_when_near(store, live):
    live.begin(0, -5)
    live.begin(1, 25 - live.manifest.spec.deadline)
    async with open_lab(store, "watch", live.run, LARGE) as user:
        await user.sees("times out in 0:")
        assert user.text.count("times out") == 1 and " left" not in user.text


async def test_zoom_gives_the_whole_screen_to_the_wall_or_the_large_pane(store, run):
    async with open_lab(store, "watch", run) as user:
        await user.sees("Sessions")
        await user.press("z", "j")
        await user.until(lambda: re.search(r"^┏ 1\.2 baseline .{60,}╮$", user.text, re.MULTILINE))
        await user.press("z", "tab", "z")
        await user.until(lambda: re.search(r"^┏━ 1\.2 baseline .{63}┓$", user.text, re.MULTILINE))
        await user.press("escape", "k")
        await user.sees("Sessions", "1.1 baseline")


@pytest.mark.parametrize(
    ("size", "names"),
    [((80, 24), ("A base…+big-1", "C base…+wee-1")), ((130, 32), ("bas…+big-1 can…+big-1 bas…+wee-1",))],
)
async def test_arms_on_several_models_can_be_told_apart_on_the_wall(store, folder, size, names):
    run = await finished_run(store, folder, model=None, models=("openai/maker-big-1", "openai/maker-wee-1"))
    async with open_lab(store, "watch", run, size=size) as user:
        await user.sees(*names)
