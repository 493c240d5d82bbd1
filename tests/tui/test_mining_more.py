from armlab.engine.sets.loading import load_set
from tests.support.edits import UNITTEST
from tests.support.histories import Repo, shop
from tests.support.screens import open_lab

TEST = """import unittest, shop
class Shop(unittest.TestCase):
    def test_fee(self):
        assert shop.FEE == {}
"""


async def test_the_form_offers_the_command_that_the_set_was_mined_with(store, tmp_path):
    repo = shop(tmp_path / "shop")
    repo.set = tmp_path / "sets/shop"
    repo.mine(tasks=1, test_command="false -q")
    repo.mine(tasks=1)
    async with open_lab(store) as user:
        await user.sees("2 tasks")
        await user.press("M")
        await user.sees("Mine more tasks", "false -q")


async def test_an_edit_set_is_mined_with_its_own_commands_once_they_are_trusted(store, tmp_path, monkeypatch):
    monkeypatch.setattr("armlab.engine.planning.sandboxing.why_no_sandbox", lambda: "there is none")
    repo = Repo(tmp_path / "shop")
    repo.set = tmp_path / "sets/shop"
    for fee in range(3):
        files = {"shop.py": f"FEE = {fee}\n", "tests/test_shop.py": TEST.format(fee)}
        repo.commit(f"Make `FEE` {fee} coins for each order", files)
    repo.mine(kind="edit", tasks=1, test_command=UNITTEST)
    async with open_lab(store) as user:
        await user.sees("1 task")
        await user.press("M")
        await user.sees("Trust this set?", "{unittest}", "sandbox")
        await user.press("y")
        await user.sees("At most")
        await user.press("enter")
        await user.sees("Mined 1 new task")
    assert len(load_set(str(repo.set)).tasks) == 2
