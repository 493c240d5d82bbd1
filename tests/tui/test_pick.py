from armlab.engine.planning.draft import Draft
from armlab.tui.choices import Choices
from tests.support.lab import ARMS, READ_THEN_ANSWER, write_set
from tests.support.screens import LARGE, open_lab
from tests.support.scripted import ScriptedServer
from tests.support.staged import NEVER_CALLED, finished_run


def never_launch(monkeypatch):
    monkeypatch.setattr("armlab.engine.running.launch.launch", lambda store, run: None)
    Choices(**NEVER_CALLED).save()


async def agree(user):
    await user.sees("Try one task first")
    await user.press("y")


async def test_a_run_is_picked_watched_graded_and_replayed_after_a_restart(store, folder):
    with ScriptedServer(READ_THEN_ANSWER) as server:
        async with open_lab(store) as user:
            await user.sees("4 = 2 tasks × 2 arms")
            await user.press("m", "tab")
            await user.type("openai/scripted")
            await user.press("down")
            await user.type(server.url)
            await user.sees("goes to 127.0.0.1", "append_system", "cannot give a verdict")
            await user.press("enter")
            await user.until(lambda: user.lab.focused.id == "start")
            await user.press("enter")
            await user.sees("Start demo?")
            await user.press("y")
            await user.sees("4 of 4", "masked")
            await user.press("g")
            await user.sees("0 of 4 graded", "It makes 3 attempts", "Canonically 3 attempts")
            await user.press("1", "3")  # A task's identical answers are ruled on once.
            await user.sees("Every answer is graded")
            await user.press("r")
            await user.sees("Too few tasks")
    sessions = store.sessions.of_run(store.runs.find("last"))
    assert sorted(each.grade for each in sessions) == ["correct", "correct", "wrong", "wrong"]
    assert all(each.blind and each.graded_by == "tester" for each in sessions)

    async with open_lab(store) as user:  # the server is gone
        await user.sees("Before you start")
        await user.press("p")
        await user.sees("ended", "It makes 3 attempts")


async def test_letters_are_keys_again_after_a_run_is_started_from_an_option(store, folder, monkeypatch):
    never_launch(monkeypatch)
    async with open_lab(store) as user:
        await user.sees("4 = 2 tasks")
        await user.press("tab", "ctrl+s")
        await agree(user)
        await user.sees("0 of 4")
        await user.press("S")
        await user.sees("Before you start")
        await user.press("n")
        await user.sees("New experiment")


async def test_ticks_and_numbers_change_the_plan_and_are_remembered(store, folder):
    async with open_lab(store) as user:
        await user.sees("4 = 2 tasks")
        await user.click("[x] 1.2")
        await user.press("h", "l", "j", "B")
        await user.click("Reps")
        await user.press("3")
        await user.sees("6 = 1 task × 2 arms × 3", "Differs   baseline")
    async with open_lab(store) as user:
        await user.sees("6 = 1 task × 2 arms × 3", "[ ] 1.2", "Differs   baseline")
        await user.click("[x] 1.1")
        await user.sees("No task is ticked")
        await user.press("a", "enter")
        await user.sees("Canonical answer", "Canonically 3 attempts.")


async def test_a_server_and_its_setup_are_options(store, folder):
    async with open_lab(store) as user:
        await user.sees("4 = 2 tasks")
        await user.press("tab", *["down"] * 5)
        await user.type("srv")
        await user.sees("mcp: + mcp (srv)", "builds an index")
        await user.press("down")
        await user.type("idx")
        await user.sees("→ idx")
        await user.press("escape")
        await user.sees("MCP       srv", "Setup     idx")  # What is set stays in view.
        assert "Judge" not in user.text


async def test_a_set_opens_from_any_folder_and_a_broken_one_says_why(store, tmp_path):
    elsewhere = write_set(tmp_path / "far [away]", name="other", tasks=7)
    async with open_lab(store, size=LARGE) as user:
        await user.sees("No sets")
        await user.press("o")
        await user.type(str(elsewhere))
        await user.press("enter")
        await user.sees("14 = 7 tasks", "7 tasks can give a verdict")
        (elsewhere / "set.toml").write_text("colour = 1")
        await user.press("ctrl+r")
        await user.sees("set.toml:1", "colour")
        await user.press("o")
        await user.type("no/such")
        await user.press("enter")
        await user.sees("Open a set", "There is no set or task file at no/such")


async def test_a_missing_key_is_named_and_no_run_is_made(store, folder):
    Choices(model="openai/gpt-4o").save()
    async with open_lab(store) as user:
        await user.sees("api.openai.com")
        await user.press("s")
        await user.sees("That did not work", "OPENAI_API_KEY", "Reopen")
    assert store.runs.count() == 0


async def test_a_set_that_names_an_endpoint_runs_only_once_trusted(store, tmp_path, monkeypatch):
    never_launch(monkeypatch)
    write_set(tmp_path / "sets", arms=ARMS + 'model = "openai/x"\nbase_url = "http://127.0.0.1:9/own/v1"\n')
    async with open_lab(store) as user:
        await user.sees("It would")
        for answer, runs in (("n", 0), ("y", 1)):
            await user.press("s")
            await user.sees("Trust this set?", "/own/v1")
            await user.press(answer)
            if runs:
                await agree(user)
            await user.sees("0 of 4" if runs else "Before you start")
            assert store.runs.count() == runs


async def test_bare_questions_run_only_as_cost_only(store, tmp_path, monkeypatch):
    never_launch(monkeypatch)
    write_set(tmp_path / "sets", answer="")
    async with open_lab(store, size=LARGE) as user:
        await user.sees("quality not measured")
        await user.press("s")
        await user.sees("No canonical answer")
        await user.press("y")
        await agree(user)
        await user.sees("0 of 4")
    assert store.runs.manifest(store.runs.find("last")).cost_only


async def test_changed_expectations_need_a_reason(store, tmp_path, monkeypatch):
    never_launch(monkeypatch)
    await finished_run(store, write_set(tmp_path / "sets"))
    write_set(tmp_path / "sets", answer="Four, after all.")
    async with open_lab(store) as user:
        await user.sees("4 = 2 tasks")
        await user.press("s")
        await agree(user)
        await user.sees("Amended expectations")
        await user.type("the code changed")
        await user.press("enter")
        await user.sees("0 of 4")
    assert store.runs.manifest(store.runs.find("last")).amendment.reason == "the code changed"


async def test_the_size_of_a_download_is_said_and_agreed_to_first(store, folder, monkeypatch):
    never_launch(monkeypatch)
    Choices().save()
    monkeypatch.setattr(Draft, "download_bytes", 3_400_000_000)
    async with open_lab(store) as user:
        await user.sees("stays on this machine")
        await user.press("s")
        await user.sees("Download the model?", "3.40 GB")
        await user.press("n")
        await user.sees_no("Download the model?")
    assert store.runs.count() == 0
