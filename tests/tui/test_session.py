from armlab.engine.core import events as ev
from tests.support.screens import open_lab
from tests.support.staged import finished_run, stage


async def test_a_finished_session_opens_at_its_answer_and_search_finds_what_is_folded(store, folder):
    staged = await stage(store, folder)
    staged.begin(0, 0)
    staged.read(0, 1, "1: a [needle] in here")
    for _ in range(30):
        staged.read(0, 1)
    answer = "It starts here.\n\n" + "More.\n\n" * 30 + "x " * 35 + "a [Needle] in the answer."
    staged.say(0, ev.Text(answer), at=2)
    staged.end(0, answer, 3)
    staged.finish()
    async with open_lab(store, "watch", staged.run) as user:
        await user.press("enter")
        await user.sees("┃ It starts here.")
        await user.press("slash", "1", "backspace")
        await user.type("[needle] in")
        await user.press("enter")
        await user.sees("match 3 of 3", "the answer.")
        await user.press("n")
        await user.sees("match 1 of 3", "▏ 1: a [needle] in here")
        assert user.colours("[needle]") != user.colours("here")
        await user.press("slash")
        await user.type(" hay")
        await user.press("enter")
        await user.sees("no match")
        await user.press("escape")
        await user.sees_no("no match")
        assert "Totals" not in user.text  # it cleared the search, and did not leave
    assert store.grades.standing(staged.run) == []


async def test_the_focus_stays_with_its_arm_through_compare_and_next(store, run):
    async with open_lab(store, "watch", run) as user:
        await user.press("l", "enter", "c", "]", "c", "c", "3")
    assert [(each.task, each.arm) for each in store.sessions.of_run(run) if each.grade] == [
        ("1.2", "candidate")
    ]


async def test_screens_are_as_they_were_left(store, folder):
    run = await finished_run(store, folder, "".join(f"Line {n}.\n\n" for n in range(90)))
    async with open_lab(store, "watch", run) as user:
        left = {}
        for view, ready, moves in (
            ("r", "Too few tasks", ["f", "pagedown"]),
            ("S", "4 = 2 tasks", ["l", "l", "j"]),
            ("w", "Line 0.", ["j", "l"]),
        ):
            await user.press(view)
            await user.sees(ready)
            await user.press(*moves)
            focused = user.lab.focused
            left[view] = focused, focused.scroll_y
        assert left["r"][1] > 0
        for view, (focused, y) in left.items():
            await user.press(view)
            assert (user.lab.focused, focused.scroll_y) == (focused, y)
        await user.sees("1.2 candidate · ● done")
        await user.press("enter", "pagedown", "pagedown")
        await user.sees("Line 20.")
        await user.press("escape", "b", "w", "enter")
        await user.sees("Line 20.")
