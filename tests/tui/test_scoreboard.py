import re

from armlab.engine.store.records import Grade
from tests.support.edits import FIXING, SOURCE, shell_arm, write_edit_set
from tests.support.lab import draft, run_set, write_set
from tests.support.reported import by_arm, store_run
from tests.support.screens import LARGE, open_lab
from tests.support.staged import finished_run


def rule(store, run, wrong, **fields):
    """Every answer is correct but those of `wrong`, each a task, an arm and a repetition."""
    for each in store.sessions.of_run(run):
        loses = (each.task, each.arm, each.repetition) in wrong
        ruling = {"ruling": "wrong", **fields} if loses else {"ruling": "correct"}
        store.grades.add(Grade(session=each.id, grader="ann", **ruling))


async def test_the_verdict_and_the_losses_fit_a_small_terminal_and_caveats_fold(store):
    def outcome(task, arm, repetition):
        return {"grade": "wrong" if arm == "ranked" and task >= 30 else "correct"}

    store_run(store, outcome, tasks=40, spec={"labels": ("Synthetic.", "[b]Long[/b] " * 12 + "The end.")})
    async with open_lab(store) as user:
        await user.press("r")
        await user.sees("▼ worse", "grade -25 points", "10 hurt · 30 level", "Synthetic. [b]Long")
        assert re.search(r"▌▼ t30 Q30\? +✓ correct +✗ wrong", user.text)
        assert "The end." not in user.text
        await user.press("c")
        await user.sees("The end.")


async def test_a_blocking_check_stands_where_the_verdict_would(store):
    store_run(store, by_arm({"grade": "wrong"}, {"grade": {"ruling": "correct", "grader": "bob"}}))
    async with open_lab(store) as user:
        await user.press("r")
        await user.sees("Blocked: The arms had different graders", "▼ blocked")
        assert "100 points" not in user.text


async def test_grades_given_elsewhere_reach_the_scoreboard(store, run):
    async with open_lab(store) as user:
        await user.press("r")
        await user.sees("not graded", "provisional: 0 of 4 graded")
        rule(store, run, [("1.2", "candidate", 1)])
        await user.sees("1 hurt · 1 level")


async def test_arms_that_do_not_fit_are_brought_in_and_a_task_opens_on_the_one_that_lost(store):
    arms = ("baseline", *(f"arm{n}" for n in range(7)))
    store_run(store, lambda task, arm, _: {"grade": "wrong" if arm == "arm6" else "correct"}, arms=arms)
    async with open_lab(store) as user:
        await user.press("r")
        await user.sees("4 more arms")
        await user.press(*"llll")
        await user.until(lambda: re.search(r"task +baseline +arm4 +arm5 +arm6", user.text))
        await user.press("enter")
        await user.until(lambda: re.search(r"baseline +✓ correct │ arm6 +✗ wrong", user.text))
        await user.press("a")
        await user.sees("│ arm0")


async def test_a_task_says_why_at_the_repetition_that_lost(store, tmp_path):
    folder = write_set(tmp_path, top="repetitions = 2")
    run = await finished_run(store, folder, lambda s: f"**Said** {s.arm}{s.repetition} (src/retry.py:9)")
    rule(store, run, [("1.2", "candidate", 2)], note="Guessed [it].", marks=("facts",))
    async with open_lab(store, size=LARGE) as user:
        await user.press("r")
        await user.sees("1 hurt")
        await user.press("enter")
        await user.sees("docs/retry.md missed", "src/retry.py:9 no such line", "Guessed [it].", "facts")
        assert re.search(r"Said baseline2 .*│ Said candidate2", user.text)
        assert re.search(r"= read path=src/retry.py.*│ = read path=src/retry.py", user.text)
        assert re.search(r"read results +\d+", user.text)
        await user.press("n", "t", "o")
        await user.sees("**Said** candidate1", "MAX_ATTEMPTS = 3")
        await user.press("]")
        await user.sees("1.1 Attempts 1", "task 2 of 2")
        await user.press("escape")
        await user.sees("▌= 1.1")


async def test_opening_a_task_ends_blindness_for_it_alone_and_a_masked_run_asks_first(store, run):
    def exposed():
        return {each.task for each in store.sessions.of_run(run) if store.grades.exposed(each.id, "tester")}

    store.runs.set_masked(run, True)
    async with open_lab(store) as user:
        await user.press("r")
        await user.sees("ungraded")
        await user.press("enter")
        await user.sees("4 answers still to grade")
        await user.press("enter")
        await user.sees_no("still to grade. A")
        assert exposed() == set()
        await user.press("enter")
        await user.sees("Show the arms?")
        await user.press("y")
        await user.sees("Answers")
    assert exposed() == {"1.1"}


async def test_an_edit_task_shows_patches_and_the_test_that_failed(store, tmp_path):
    arms = {"good": shell_arm(FIXING), "idle": shell_arm(f"echo '# later' >> {SOURCE}")}
    folder = write_edit_set(tmp_path, arms)
    draft(folder).grant_trust()
    await run_set(store, folder)
    async with open_lab(store, size=LARGE) as user:
        await user.press("r")
        await user.sees("hurt")
        await user.press("enter")
        await user.sees("+    return a + b", "+# later", "wrong by code", "test_zz_sum failed")
