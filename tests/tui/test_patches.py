from tests.support.edits import FIXING, SOURCE, shell_arm, write_edit_set
from tests.support.programs import results_of
from tests.support.screens import open_lab

WIDE = (160, 50)


async def test_a_session_shows_its_diff_and_its_tests_beside_the_real_fix(store, tmp_path):
    arms = {"a": shell_arm(f"{FIXING}; echo 'add = max  # [bold]' >> {SOURCE}")}
    results = await results_of(store, write_edit_set(tmp_path, arms))
    async with open_lab(store, "watch", results.run.id, size=WIDE) as user:
        user.lab.screen.lab.open_sessions(results.sessions)
        await user.sees("patch 1 file, +2 −1", "+add = max  # [bold]", "The real fix", "test_zz_sum failed")
        await user.press("o")
        await user.sees("AssertionError: 2 != 3")


async def test_a_grader_sees_the_patch_and_overrules_the_tests(store, tmp_path):
    results = await results_of(store, write_edit_set(tmp_path, {"a": shell_arm(FIXING)}))
    async with open_lab(store, "grade", results.run.id, size=WIDE) as user:
        await user.sees("Code ruled", "-    return a - b", "The real fix", "c Tests")
        await user.press("3")
        await user.until(lambda: store.sessions.get(results.sessions[0].id).grade == "wrong")
