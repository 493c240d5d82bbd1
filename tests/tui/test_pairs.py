from tests.support.rulings import open_questions
from tests.support.screens import open_lab
from tests.support.scripted import ScriptedServer


def side_of(user, text):
    return "1" if next(line.index(text) for line in user.text.split("\n") if text in line) < 40 else "2"


async def test_a_cost_only_run_is_compared_blind_in_pairs_up_to_a_verdict(store, tmp_path):
    run = await open_questions(store, tmp_path, tasks=6)
    async with open_lab(store, "grade", run) as user:
        await user.sees("0 of 6 compared", "◌ blind")
        await user.press("n", "x", "enter", "3", "u", "c")
        await user.sees("0 of 6 compared", "▸1 MAX_ATTEMPTS = 3")
        await user.press("escape")
        for done in range(6):
            await user.sees(f"{done} of 6 compared", "3 attempts")
            assert "candidate" not in user.text
            await user.press(side_of(user, "3 attempts"))
        await user.sees("Every pair is compared.")
        await user.press("r")
        await user.sees("candidate was preferred", "A Pairs")
        await user.press("A", "]")
        await user.sees("You preferred this one")
    assert [(each.blind, each.note) for each in store.preferences.standing(run)] == [
        (True, "x"),
        *[(True, "")] * 5,
    ]


async def test_a_key_has_a_judge_compare_the_pairs_and_its_choice_stays_hidden(store, tmp_path):
    run = await open_questions(store, tmp_path, tasks=2)
    with ScriptedServer('{"reason": "Alike.", "prefer": "tie"}') as server:
        async with open_lab(store, "pairs", run) as user:
            await user.sees("0 of 2 compared")
            await user.press("J")
            await user.type("openai/umpire")
            await user.press("tab")
            await user.type(server.url)
            await user.press("enter")
            await user.sees("Start judging")
            await user.press("enter")
            await user.until(lambda: "2 of 2 pairs" in user.told)
            await user.sees("1 Left")
            assert "The judge preferred" not in user.text
            await user.press("1", "[")
            await user.sees("The judge preferred neither")


async def test_watching_a_cost_only_run_costs_its_pairs_their_blindness(store, tmp_path):
    run = await open_questions(store, tmp_path, tasks=1)
    async with open_lab(store, "watch", run) as user:
        await user.sees("It retries.")
        await user.press("A")
        await user.sees("◉ not blind")


async def test_a_search_finds_a_note_on_a_pair_until_its_ruling_is_taken_back(store, tmp_path):
    run = await open_questions(store, tmp_path, tasks=2)
    async with open_lab(store, "pairs", run) as user:
        await user.sees("0 of 2 compared")
        await user.press("n", "z", "z", "enter", "1")
        await user.sees("1 of 2 compared")
        assert len(store.sessions.search("zz")) == 2
        await user.press("u")
        await user.sees("0 of 2 compared")
        assert store.sessions.search("zz") == []
        await user.press("2", "b", "/")
        await user.type("zz")
        await user.sees("noted: zz")
