import re
import tomllib

import pytest

from armlab.engine.sets import finding
from armlab.engine.sets.loading import load_set
from armlab.engine.system.paths import package_dir
from tests.support.histories import shop
from tests.support.screens import open_lab
from tests.support.scripted import Say, ScriptedServer
from tests.tui.test_review import use_editor


def right_only_when_told(seen):
    number = int(re.search(r"order number (\d+)", str(seen.body))[1])
    letter = "abcdefgh"[number] if "Think twice." in str(seen.body) else "z"
    return Say(f"```answer\nshop/steps.py::step_{letter}\n```")


async def fill(user, *texts):
    for text in texts:
        await user.type(text)
        await user.press("tab")
    await user.press("ctrl+s")


async def begin(user, source):
    await user.press("n")
    await user.sees("1 of 3 · Repository")
    await user.press("enter")
    await user.sees("Mine them")
    await user.press(source)


async def test_from_an_empty_folder_with_a_repository_to_a_verdict(store, tmp_path):
    shop(tmp_path / "shop", fixes=8)
    with ScriptedServer(right_only_when_told) as server:
        async with open_lab(store) as user:
            await user.sees("No sets")
            await begin(user, "m")
            await user.sees("At most")
            await user.press("enter")
            await user.sees("Mined 8 new tasks")
            assert "--" not in user.text
            await user.press("v")
            await user.sees("0 of 8 kept")
            await user.press("space", "d", "escape")
            await user.sees("What do you want to test?")
            await user.press("p")
            await user.sees("The baseline runs without it")
            await fill(user, "Think twice.", "openai/scripted", server.url)
            await user.sees("Trust this set?")
            await user.press("y")
            await user.sees("Start 14 sessions")
            await user.press("enter")
            await user.sees("No check failed", "The whole run of 14 sessions")
            await user.press("enter")
            await user.sees("Start shop?", "Estimate")
            await user.press("y")
            await user.sees("14 of 14")
            await user.press("r")
            await user.until(lambda: "better" in user.text.lower())
    assert server.count == 2 + 14
    written = tomllib.loads((tmp_path / "sets/shop/set.toml").read_text())
    assert (written["corpus"], list(written["arms"])) == ("../../shop", ["baseline", "prompt"])


async def test_typed_tasks_and_a_skill_with_each_problem_beside_its_field(store, tmp_path):
    (tmp_path / "map").mkdir()
    (tmp_path / "map" / "SKILL.md").write_text("Read the map.")
    async with open_lab(store) as user:
        await begin(user, "t")
        await user.sees("Task 1.")
        await fill(user, "How many\n# attempts?")
        await user.sees("Write the answer, or the names")
        await fill(user, "Three.")
        await user.sees("Task 2.")
        await user.press("escape")
        await user.sees("What do you want to test?")
        await user.press("s")
        await user.sees("Skill")
        await fill(user, "map")
        await user.sees("Only an external agent loads skills")
        await user.press("up")
        await fill(user, "claude")
        await user.sees_no("3 of 3")
    loaded = load_set(str(next((tmp_path / "sets").iterdir())))
    assert [(task.prompt, task.answer) for task in loaded.tasks] == [("How many\n# attempts?", "Three.")]
    baseline, skill = loaded.spec.arms.values()
    assert (baseline.agent, baseline.home, baseline.system) == ("claude", {}, None)
    assert skill.home == {".claude/skills/map": "../../map"}


async def test_a_task_file_that_cannot_be_read_makes_no_set(store, tmp_path):
    (tmp_path / "q.csv").write_text("colour,size\nred,1\n")
    async with open_lab(store) as user:
        await begin(user, "o")
        await user.sees("Task file")
        await fill(user, "q.csv")
        await user.sees("! q.csv")
        assert not (tmp_path / "sets").exists()
        (tmp_path / "q.csv").write_text("prompt,answer\nWhy?,Because.\n")
        await user.press("enter")
        await user.sees("What do you want to test?")
        await user.press("escape")
        await user.sees("1 task × 1 arm")


async def test_arms_are_copied_changed_and_removed_in_a_form(store, folder):
    file = folder / "set.toml"
    file.write_text(file.read_text().replace('"Be brief."', '"Be brief."  # mine'))
    before = file.read_text()
    async with open_lab(store) as user:
        await user.sees("4 = 2 tasks")
        await user.press("l", "j", "c")
        await user.sees("Copy the arm candidate", "Be brief.")
        await user.click("Tools")
        await user.press("end", *" raed", "enter")
        await user.sees("unknown tool 'raed'")
        assert file.read_text() == before
        assert user.lab.focused.value.endswith("raed")
        await user.press("ctrl+u", *"read", "enter")
        await user.sees("2 tasks × 3 arms")
        assert (
            file.read_text()
            == before + '\n[arms.candidate-2]\ntools = ["read"]\nappend_system = "Be brief."\n'
        )
        await user.press("j", "d")
        await user.sees("Remove the arm?")
        await user.press("y")
        await user.sees("2 tasks × 2 arms")
        await user.press("enter")
        await user.sees("Change the arm candidate")
        await user.press(*"brief", "enter")
        await user.sees("[x] brief")
    assert file.read_text() == before.replace("arms.candidate", "arms.brief")


async def test_one_key_opens_the_editor_and_the_set_is_read_again(store, folder, tmp_path, monkeypatch):
    use_editor(monkeypatch, tmp_path, "candidate", "other")
    async with open_lab(store) as user:
        await user.sees("[x] candidate")
        await user.press("E")
        await user.sees("[x] other")
        monkeypatch.setenv("VISUAL", "no-such-editor")
        await user.press("E")
        await user.sees("The editor 'no-such-editor' cannot be run")


@pytest.mark.parametrize("name", ["armlab-tokens", "pilot-ranking"])
async def test_a_bundled_set_is_copied_before_it_is_changed(store, monkeypatch, name):
    monkeypatch.setattr(finding, "package_dir", package_dir)
    bundled = package_dir() / "sets" / name
    before = (bundled / "set.toml").read_text()
    async with open_lab(store) as user:
        await user.sees("Sessions")
        user.lab.choices.pick(bundled)
        await user.press("ctrl+r")
        await user.until(lambda: user.lab.screen.loaded and user.lab.screen.loaded.name == name)
        arms = len(user.lab.screen.arms.items)
        await user.press("l", "c")
        await user.sees("bundled with armlab")
        await user.press("enter")
        await user.sees("Copy the arm", "Pipeline")
        await user.press("enter")
        await user.sees(f"my-{name}", f"{arms + 1} of {arms + 1}")
    assert (bundled / "set.toml").read_text() == before
