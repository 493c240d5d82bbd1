import re
import time

import pytest

from armlab.engine.store.records import Grade
from tests.support.lab import run_set, write_set
from tests.support.rulings import by_arm, write_criteria_set
from tests.support.screens import LARGE, SMALL, open_lab
from tests.support.scripted import Say, ScriptedServer
from tests.support.staged import finished_run, stage

TELLING_ARMS = """
[arms.aardvark]
model = "openai/mongoose-7"
tools = ["read"]

[arms.zebra]
model = "openai/pelican-9"
tools = ["read", "search_symbols"]
"""


def own_answer(record):
    return f"Answer number {record.position}, from src/retry.py:1."


def on_card(user, store, run):
    return next(each for each in store.sessions.of_run(run) if f"number {each.position}," in user.text)


@pytest.mark.parametrize("size", [SMALL, LARGE])
async def test_blind_grading_leaks_no_arm(store, tmp_path, size):
    """The arms name themselves, their models and their tools, and differ in tokens and calls."""

    def script(seen):
        if "search_symbols" not in seen.tools:
            return Say("I, aardvark on mongoose-7, used my tool: src/retry.py:1.", usage=(7001, 11))
        if not seen.tool_results:
            return Say(calls=[("search_symbols", {"query": "MAX"})], usage=(9001, 13))
        return Say("I, zebra on pelican-9, used search_symbols: src/retry.py:1.", usage=(9001, 13))

    with ScriptedServer(script) as server:
        run = await run_set(store, write_set(tmp_path, tasks=1, arms=TELLING_ARMS), base_url=server.url)
    sessions = store.sessions.of_run(run)
    assert {each.metrics["total_tokens"] for each in sessions} == {7012, 18028}
    secrets = [
        "aardvark",
        "zebra",
        "mongoose",
        "pelican",
        "search_symbols",
        "7,012",
        "7012",
        "18,028",
        "18028",
    ]
    secrets += [each.id[:7] for each in sessions if each.id[:7] not in run]

    seen, cards = [], []
    async with open_lab(store, "grade", run, size, notifications=True) as user:
        await user.sees("◌ blind", "src/retry.py:1")
        for key in (
            "s",
            "s",
            "c",
            "y",
            "c",
            "?",
            "escape",
            "v",
            "n",
            "ctrl+p",
            "escape",
            "1",
            "u",
            "3",
            "2",
            "]",
        ):
            await user.press(key)
            await user.pilot.pause()
            seen.append(user.text + user.told + user.lab.clipboard)
            if key == "s":
                lines = re.sub(r"[●○]|Answer \d", "", user.text).split("\n")  # but for its shuffled place
                cards.append([line for line in lines if "I," not in line and "py:1" not in line])
    assert [secret for secret in secrets if secret in "".join(seen).lower()] == []
    if size == LARGE:  # where each answer takes one line: all around it is the same for both arms
        assert cards[0] == cards[1]
    assert all(each.blind and each.grade for each in store.sessions.of_run(run))


async def test_a_note_and_marks_go_with_the_ruling_and_undo_brings_them_back(store, folder):
    run = await finished_run(store, folder, own_answer)
    async with open_lab(store, "grade", run) as user:
        await user.sees("Answer number")
        first = on_card(user, store, run)
        await user.press("4", "6", "n", "1", "q", "enter")  # keys are off while a note is typed
        assert store.grades.standing(run) == []
        await user.press("3")
        await user.sees("1 of 4 graded", "[ ] facts")
        assert on_card(user, store, run).id != first.id
        await user.press("u")
        await user.sees("0 of 4 graded", "[x] facts", "1q", f"number {first.position},")
        await user.press("2")
    assert [(g.ruling, g.note, g.marks, g.grader) for g in store.grades.history(first.id)] == [
        ("wrong", "1q", ("facts", "archived"), "tester"),
        (None, "", (), "tester"),
        ("partial", "1q", ("facts", "archived"), "tester"),
    ]


async def test_a_skipped_answer_comes_last(store, folder):
    run = await finished_run(store, folder, own_answer)
    async with open_lab(store, "grade", run) as user:
        await user.sees("Answer number")
        first = on_card(user, store, run)
        await user.press("s", "1", "1", "1")
        await user.sees("3 of 4 graded", f"number {first.position},")


async def test_citations_show_their_lines_and_a_reveal_is_recorded(store, run):
    async with open_lab(store, "grade", run) as user:
        await user.sees("✗ 1 of 2 citations broken", "docs/gone.md:4 no such file", "1 of 1 fact check")
        await user.press("c")
        await user.sees("▸1 MAX_ATTEMPTS = 3")
        await user.press("escape", "v")
        await user.sees("Reveal the arm?")
        await user.press("y")
        await user.sees("Revealed: ", "src/retry.py:1 read", "Transcript", "◉ not blind")
        await user.press("1")
        await user.sees("◌ blind", "2 of 4 graded", "2 identical")
        assert "Revealed" not in user.text
    assert [grade.blind for grade in store.grades.standing(run)] == [False, False]


async def test_the_queue_fills_as_sessions_finish(store, folder):
    live = await stage(store, folder, time.time())
    async with open_lab(store, "grade", live.run) as user:
        await user.sees("Waiting for the next answer")
        live.play(0)
        await user.sees("0 of 1 graded", "3 attempts")
        await user.press("1")
        await user.sees("1 of 1 graded", "Waiting for the next answer")
    live.finish()


async def test_a_key_runs_the_judge_and_its_disagreement_comes_first(store, folder):
    run = await finished_run(store, folder, own_answer)
    disputed = store.sessions.of_run(run)[2]
    store.grades.add(Grade(session=disputed.id, grader="tester", ruling="correct"))
    with ScriptedServer('{"reason": "It names no count.", "ruling": "wrong"}') as server:
        async with open_lab(store, "grade", run, LARGE) as user:
            await user.sees("1 of 4 graded")
            await user.press("J")
            await user.type("openai/umpire")
            await user.press("tab")
            await user.type(server.url)
            await user.press("enter")
            await user.sees("Start judging", "127.0.0.1")
            await user.press("enter")
            await user.until(lambda: "The judge graded 4 of 4" in user.told)
            await user.sees("≠ disputed", "number 2,", "The judge ruled ✗ wrong: It names no count.")
            await user.press("1")
            await user.sees_no("≠ disputed")
            assert "The judge ruled" not in user.text  # it would sway a first ruling


async def test_a_note_and_marks_wait_with_their_answer_while_another_is_shown(store, folder):
    run = await finished_run(store, folder, own_answer)
    async with open_lab(store, "grade", run) as user:
        await user.sees("Answer number")
        first = on_card(user, store, run)
        await user.press("5", "n", "x", "enter", "s", "1", "1", "1", "3")
        await user.sees("4 of 4 graded")
    noted = [(g.session, g.note, g.marks) for g in store.grades.standing(run) if g.note or g.marks]
    assert noted == [(first.id, "x", ("conditions",))]


async def test_a_search_hit_masks_the_names_in_an_answer_that_is_still_to_be_graded(store, tmp_path):
    folder = write_set(tmp_path, tasks=1, arms=TELLING_ARMS)
    await finished_run(store, folder, lambda record: f"I, {record.arm}, count three attempts.", model=None)
    async with open_lab(store) as user:
        await user.press("b", "/")
        await user.type("three")
        await user.until(lambda: user.text.count("I, ▒▒▒, count three attempts.") == 2)


async def test_a_click_sets_a_mark(store, run):
    async with open_lab(store, "grade", run) as user:
        await user.click("[ ] archived")
        await user.sees("[ ] conditions", "[x] archived", "[ ] citations")


def place_of(user, text):
    return next((y, line.index(text)) for y, line in enumerate(user.text.split("\n")) if text in line)


@pytest.mark.parametrize("size", [SMALL, LARGE])
async def test_cited_lines_open_and_close_without_moving_the_answer(store, run, size):
    async with open_lab(store, "grade", run, size) as user:
        await user.sees("It makes 3 attempts")
        before = place_of(user, "It makes 3 attempts")
        await user.press(*(["c"] if size == SMALL else ["c", "c"]))
        await user.sees("▸1 MAX_ATTEMPTS = 3")
        assert place_of(user, "It makes 3 attempts") == before
        await user.press("escape", "t")
        await user.sees("Canonically 3 attempts.", "It makes **3 attempts**")


async def test_a_reveal_ticks_only_lines_that_were_read(store, folder):
    run = await finished_run(store, folder, "See src/retry.py:1 and docs/retry.md:3.")
    async with open_lab(store, "grade", run, LARGE) as user:
        await user.sees("• docs/retry.md:3")
        await user.press("v", "y")
        await user.sees("✓ src/retry.py:1 read", "! docs/retry.md:3 not read")


async def test_criteria_are_ticked_by_key_and_a_ruling_settles_those_left_open(store, tmp_path):
    run = await finished_run(store, write_criteria_set(tmp_path, top='marks = ["stale"]'), by_arm)
    async with open_lab(store, "grade", run) as user:
        await user.sees("▸[ ] It gives the count.", "4 [ ] stale")
        await user.press("space", "2")
        assert "First say which criteria" in user.told
        await user.press("space", "backspace", "x", "space", "4", "5")
        await user.sees("[✓] It gives", "[✗] It cites", "[✓] It names", "2 of 3 met")
        await user.press("2", "u")
        await user.sees("0 of 4 graded", "[✗] It cites")
        await user.press("2", "1", "3")
        await user.click("It cites a line.")
        await user.sees("[✓] It cites")
        await user.press("3")
    assert [(each.criteria, each.marks) for each in store.grades.standing(run)] == [
        ((True, False, True), ("stale",)),
        ((True, True, True), ()),
        ((False, False, False), ()),
        ((False, True, False), ()),
    ]


async def test_the_list_of_tasks_leads_to_another_task(store, folder):
    run = await finished_run(store, folder, own_answer)
    async with open_lab(store, "grade", run, LARGE) as user:
        await user.click("1.2 Attempts 2")
        await user.sees("client 2 make?")
        await user.press("1", "1")
        await user.sees("client 1 make?", "2 of 4 graded")


async def test_a_search_finds_a_note(store, run):
    store.grades.add(
        Grade(session=store.sessions.of_run(run)[0].id, grader="t", ruling="wrong", note="Vague.")
    )
    async with open_lab(store) as user:
        await user.press("b", "/")
        await user.type("vague")
        await user.sees("noted: Vague.")
