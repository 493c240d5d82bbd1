import contextlib
import sys

import pytest

from armlab.engine.core.task import HiddenTests, Task
from armlab.engine.mining.edits.row_file import RowFile
from armlab.engine.mining.review import list_tasks
from armlab.tui.app import Lab
from armlab.tui.screens.review import ReviewScreen
from tests.support.histories import shop
from tests.support.lab import armlab
from tests.support.screens import User, open_lab


@pytest.fixture
def mined(tmp_path):
    result = armlab("mine", "sets/shop", "--repo", shop(tmp_path / "shop").folder)
    assert "armlab review sets/shop" in result.stdout
    return tmp_path / "sets" / "shop" / "tasks.md"


def use_editor(monkeypatch, tmp_path, old, new):
    script = tmp_path / "my editor.py"
    script.write_text(
        "import sys, pathlib\nfile = pathlib.Path(sys.argv[1])\n"
        f"file.write_text(file.read_text().replace({old!r}, {new!r}))"
    )
    monkeypatch.setenv("VISUAL", f"{sys.executable} '{script}'")
    monkeypatch.setattr(Lab, "suspend", lambda self: contextlib.nullcontext())  # There is no terminal.


async def test_one_key_keeps_drops_or_edits_and_a_drop_is_undone(store, mined):
    first, second, third = list_tasks(mined)
    async with open_lab(store) as user:
        await user.sees("3 tasks")
        await user.press("v")
        await user.sees("0 of 3 kept", "Stop losing order", first.names[0], "Evidence", first.evidence[:20])
        await user.press("space")
        await user.sees("1 of 3 kept", second.names[0])
        before = mined.read_bytes()
        await user.press("d")
        await user.sees("1 of 2 kept", third.names[0])
        await user.press("u")
        await user.sees("1 of 3 kept", second.names[0])
        assert mined.read_bytes() == before
        await user.press("d", "e")
        await user.sees(f"Edit {third.id}")
        await user.press("tab", "tab")
        await user.type("no colons\n")
        await user.press("ctrl+s")
        await user.sees("'no colons' is not a name")
        user.lab.focused.text = "shop/steps.py::other"
        await user.press("ctrl+s")
        await user.sees("2 of 2 kept", "shop/steps.py::other")
        await user.press("escape")
        await user.sees("2 tasks × 2 arms")
    kept = [(task.id, task.reviewed, task.names, task.prompt) for task in list_tasks(mined)]
    assert kept == [
        (first.id, True, first.names, first.prompt),
        (third.id, True, ("shop/steps.py::other",), third.prompt),
    ]


async def test_an_undo_never_loses_an_edit_made_elsewhere(store, mined, tmp_path, monkeypatch):
    use_editor(monkeypatch, tmp_path, "checkout", "the till")
    lab = Lab(store.path, review=mined.parent)
    async with lab.run_test() as pilot:
        user = User(lab, pilot)
        await user.sees("0 of 3 kept")
        await user.press("E")
        await user.sees("at the till")
        await user.press("d", "d", "d")
        await user.sees("0 of 0 kept")
        mined.write_text(mined.read_text() + "\nA note.\n")
        await user.press("u")
        await user.sees("edited elsewhere")
    assert mined.read_text().endswith("A note.\n")


async def test_edit_tasks_are_reviewed_on_the_same_screen(store, tmp_path):
    file = tmp_path / "tasks.yaml"
    diff = "--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-old\n+new\n"
    tests = HiddenTests(patch=diff, fail_to_pass=("a.py::test_it",))
    for name in "ab":
        RowFile(file).add(Task(id=name, prompt=f"Mend {name}.", rev="0" * 40, fix=diff, tests=tests))
    async with open_lab(store) as user:
        await user.lab.push_screen(ReviewScreen(file))
        await user.sees("Mend a.", "a.py::test_it passes", "The real fix", "+new")
        await user.press("d", "e")
        await user.sees("Edit b")
        assert "Answer" not in user.text
        await user.type("Now: ")
        await user.press("ctrl+s")
        await user.sees("1 of 1 kept")
    assert [(task.id, task.prompt) for task in list_tasks(file)] == [("b", "Now: Mend b.")]
