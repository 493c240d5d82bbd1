import re
import shutil
from types import SimpleNamespace

import pytest

from armlab.engine.core.events import Ended, Text
from armlab.engine.recordings import add_recording
from armlab.engine.running.recorder import Recorder
from armlab.tui.playback.board import Board
from armlab.tui.playback.player import IDLE, Player
from tests.support.screens import LARGE, open_lab
from tests.support.staged import ANSWER, stage


def states(board):
    return [board.as_of_now(board.at(position)).status for position in range(board.run.planned)]


def shown(board):
    return {each.record.id: each.transcript.entries for each in board.followed.values()}


def test_a_replay_keeps_true_time_at_each_speed(store, run):
    player = Player(Board(store, run, replay=True))
    player.tick(3.9)
    assert states(player.board) == ["running", "pending", "pending", "pending"]
    player.change_speed(1)
    player.tick(3.1)
    assert player.position == pytest.approx(10.1)
    assert states(player.board) == ["done", "running", "pending", "pending"]
    player.tick(60)
    assert (player.playing, player.position, states(player.board)) == (False, 34, ["done"] * 4)


def test_skipping_idle_time_leaves_a_short_silence(store, run):
    player = Player(Board(store, run, replay=True))
    player.skip_idle = True
    player.seek(player.start + 4)
    player.tick(0.01)
    assert player.position == pytest.approx(10 - IDLE)


@pytest.mark.parametrize("moment", [0.5, 2, 11.5, 24, 33])
def test_seeking_either_way_shows_what_playing_would(store, run, moment):
    played, sought = (Player(Board(store, run, replay=True)) for _ in range(2))
    played.tick(moment)
    sought.seek(sought.end)
    sought.seek(sought.start + moment)
    assert shown(sought.board) == shown(played.board)
    assert states(sought.board) == states(played.board)


def test_steps_go_one_event_either_way(store, run):
    player = Player(Board(store, run, replay=True))
    cursors = [player.board.cursor]
    for way in (1, 1, -1, -1):
        player.step(way)
        cursors.append(player.board.cursor)
    assert [each - cursors[0] for each in cursors] == [0, 1, 2, 1, 0]


async def test_a_session_that_was_cut_off_does_not_run_for_ever(store, folder):
    staged = await stage(store, folder)
    staged.begin(0, 0)
    staged.say(0, Text("It ma"), at=1)
    staged.play(1)
    staged.finish("interrupted")
    player = Player(Board(store, staged.run, replay=True))
    assert states(player.board)[0] == "running"
    player.tick(60)
    assert states(player.board) == ["interrupted", "done", "pending", "pending"]


async def test_the_wall_replays_by_key_without_the_corpus(store, folder, run):
    shutil.rmtree(folder)
    async with open_lab(store, "replay", run, LARGE) as user:
        await user.press("space", "0")
        await user.sees("‖ paused  0:00", "▶ running")
        await user.press(".")
        await user.sees("should be in the source")
        await user.press(",")
        await user.sees_no("should be in the source")
        await user.press(">", ">")
        await user.sees("0:03", ANSWER[:30])
        await user.press("<")
        await user.sees_no(ANSWER[:30])
        await user.press("+", "+", "+", "+", "+", "i", "space")
        await user.sees("64×", "idle skipped", "■ ended   0:34", "1.2 candidate")


async def test_a_newcomer_gets_from_the_first_screen_to_a_verdict_a_grade_and_plots(tmp_path):
    async with open_lab(SimpleNamespace(path=tmp_path / "new.sqlite")) as user:
        await user.sees("New here?")
        await user.press("p")
        await user.sees("code-map", "all start together", "r shows the verdict", "g grades", "R has more")
        await user.press("r")
        await user.sees("described", "caveats")
        await user.press("g")
        await user.sees("0 of 24", "Canonical answer")
        await user.press("3")
        await user.sees_no("0 of 24")
        await user.press("R")
        await user.sees("Replay a recording")
        await user.press("2")
        await user.sees("armlab-tokens", "r shows the verdict")
        assert "g grades" not in user.text and "all start together" not in user.text
        await user.press("r")
        await user.sees("symbols returns a median", "v Plots")
        await user.press("v")
        await user.sees("Recall against the token budget", "┤")


async def test_a_store_that_holds_the_pilots_recording_opens_on_it_and_takes_another(store):
    pilot = add_recording(store, "pilot")
    async with open_lab(store, "replay", "") as user:
        await user.sees("pilot · r shows the verdict")
        await user.press("R")
        await user.sees("Replay a recording")
        await user.press("1")
        await user.sees("code-map · r shows the verdict")
    assert (store.runs.count(), store.runs.get(pilot).planned) == (2, 16)


async def test_two_arms_replay_side_by_side_on_one_clock(store, run):
    async with open_lab(store, "watch", run, LARGE) as user:
        await user.sees("1.1 baseline")
        await user.press("P")
        await user.sees("true timing")
        await user.press("c")
        await user.sees("1.1 candidate")
        await user.press("space", "0")
        await user.sees("1.1 baseline · ▶ running", "1.1 candidate · ▶ running", " 0:04 ")
        await user.press("$")
        await user.until(lambda: user.text.count("It makes 3 attempts") == 2)
        await user.press("escape")
        await user.sees("4 of 4")


async def test_a_notice_leaves_the_seek_bar_in_view(store, run):
    async with open_lab(store, "replay", run, notifications=True) as user:
        await user.sees("Grades of answers seen here", "true timing")


async def test_all_sessions_can_start_together_and_the_bar_says_so(store, run):
    async with open_lab(store, "replay", run, LARGE) as user:
        await user.sees("true timing")
        assert "all start together" not in user.text
        await user.press("a", "space", "0", *">" * 6)
        await user.sees("all start together", " 0:04 ", "1.2 candidate")
        assert states(user.lab.screen.board) == ["running"] * 4
        await user.until(lambda: re.search(r"candidate +0", user.text))
        await user.press("$")
        await user.until(lambda: re.search(r"candidate +2,011 +2", user.text))
        await user.press("a")
        await user.sees(" 0:34 ")
        assert "all start together" not in user.text


async def test_a_session_that_never_started_is_skipped_by_the_end_of_a_replay(store, folder):
    staged = await stage(store, folder)
    staged.play(0)
    recorder = Recorder(store, staged.run, staged.manifest)
    for record in staged.records[1:]:
        recorder.drop(record, Ended("skipped"))
    recorder.flush()
    staged.finish()
    player = Player(Board(store, staged.run, replay=True))
    assert states(player.board)[1:] == ["pending"] * 3
    player.seek(player.end)
    assert states(player.board) == ["done", "skipped", "skipped", "skipped"]
