import pytest

from armlab.cli.run import run as run_command
from armlab.engine.core.errors import ArmlabError
from armlab.engine.core.loaded_set import RunOptions
from armlab.engine.planning.draft import draft_run
from armlab.engine.sets import finding, loading
from armlab.engine.system.paths import package_dir
from armlab.tui.choices import Choices, SetChoices
from armlab.tui.drawing.problems import advice, cause, in_lab_words
from armlab.tui.run_options import RUN_OPTIONS, flag_of
from tests.support.lab import READ_THEN_ANSWER, draft, run_set, write_set
from tests.support.screens import LARGE, open_lab
from tests.support.scripted import ScriptedServer
from tests.support.staged import NEVER_CALLED, stage
from tests.tui.test_pick import never_launch

# Ticks, the question before a start, the plan, and the lab's own store and screens.
OTHERWISE_IN_THE_LAB = {"--arms", "--tasks", "--trust", "--dry-run", "--format", "--store"}


def test_every_flag_of_run_is_an_option():
    flags = {each.opts[0]: each.name for each in run_command.params if each.opts[0].startswith("--")}
    wanted = {flag: name for flag, name in flags.items() if flag not in OTHERWISE_IN_THE_LAB}
    assert {flag_of(each): each.name for each in RUN_OPTIONS} == wanted


@pytest.mark.parametrize(
    "options",
    [
        {"repetitions": 0},
        {"setup": "index"},
        {"mcp": "a | b"},
        {"mcp": "'"},
        {"plants": 3},
        {"base_url": "http://127.0.0.1:9/v1"},
        {"model": "nobody/x"},
        {"stop_early": True},
        {"stop_early": True, "arms": ("baseline",)},
        {"judge": "local", "cost_only": True},
        {"rerun": ("baseline",)},
        {"model": "local", "models": ("local", "local/tiny")},
    ],
)
def test_no_problem_names_a_flag(folder, options):
    with pytest.raises(ArmlabError) as raised:
        draft(folder, **options)
    assert "--" not in f"{cause(raised.value)} {advice(raised.value)}".replace("--stdio", "")


def test_the_users_words_and_other_programs_flags_stay():
    text = "Give --mcp a command, not 'srv --model x', and --ctx-size or --max-model-len."
    assert in_lab_words(text) == text.replace("--mcp", "“MCP”")
    assert cause(ArmlabError("It said: unknown flag --model")) == "It said: unknown flag --model"


async def test_the_last_option_is_reached_in_a_small_terminal_and_a_problem_is_beside_its_field(
    store, folder
):
    async with open_lab(store) as user:
        await user.sees("4 = 2 tasks")
        await user.press("tab", "down", "down", "0")
        await user.until(lambda: user.text.count("“Reps” must be above 0") == 2)
        lines = user.text.split("\n")
        assert (
            "! “Reps”" in lines[next(at for at, line in enumerate(lines) if "Reps      0" in line) + 1][:30]
        )
        await user.press("backspace", *["up"] * 5, "space")
        await user.sees("x▌ Run setup afresh", "4 = 2 tasks", "Start")


async def test_enter_alone_never_starts_a_run(store, folder, monkeypatch):
    never_launch(monkeypatch)
    async with open_lab(store) as user:
        await user.sees("4 = 2 tasks")
        await user.press("enter", "enter")
        await user.sees(
            "Start demo?", "Start 4 sessions", "No estimate of cost or time yet: a trial gives one"
        )
        await user.press("enter")
        await user.sees_no("Start demo?")
    assert store.runs.count() == 0


async def test_starting_says_what_is_reused_and_what_the_rest_costs(store, tmp_path, monkeypatch):
    never_launch(monkeypatch)
    folder = write_set(
        tmp_path / "sets", top='prices = { "openai/scripted" = { input = 1000, output = 1000 } }'
    )
    with ScriptedServer(READ_THEN_ANSWER) as server:
        first = await run_set(store, folder, server)
        typed = SetChoices(options={"reuse": "last", "rerun": "candidate"})
        Choices(model="openai/scripted", base_url=server.url, sets={str(folder): typed}).save()
    spent = sum(each.metrics["cost_usd"] for each in store.sessions.of_run(first) if each.arm == "candidate")
    async with open_lab(store) as user:
        await user.sees(f"2 from run {first}")
        await user.press("s")
        await user.sees("Start 2 sessions", f"cost ${spent:.2f}")
        await user.press("y")
        await user.sees("2 of 4")
        assert user.lab.choices.of_set(folder).options == {}
    assert store.runs.reuse(store.runs.find("last")).reused == 2


async def test_the_plan_says_how_to_price_a_model(store, folder):
    Choices(model="openai/unheard-of", base_url="http://127.0.0.1:9/v1").save()
    async with open_lab(store, size=LARGE) as user:
        await user.sees("No price is known for openai/unheard-of")


async def test_the_last_model_does_not_override_the_one_that_a_set_names(store, tmp_path):
    write_set(tmp_path / "sets", top='model = "openai/its-own"')
    Choices(**NEVER_CALLED).save()
    async with open_lab(store, size=LARGE) as user:
        await user.sees("Model     openai/its-own", "api.openai.com")


async def test_sets_shows_a_run_that_is_still_going(store, folder):
    live = await stage(store, folder)
    live.play(0)
    async with open_lab(store) as user:
        await user.sees("▶ 1/4", "demo is running: 1 of 4 sessions. w watches it.")
        live.finish()
        await user.sees_no("▶")


async def test_a_token_set_lists_the_arms_that_its_kind_brings(store, monkeypatch):
    monkeypatch.setattr(finding, "package_dir", package_dir)
    Choices(last_set=str(package_dir() / "sets" / "armlab-tokens")).save()
    async with open_lab(store, size=LARGE) as user:
        await user.sees("[x] ripgrep-full", "6 of 6", "× 6 arms")
        await user.press("l", "space")
        await user.sees("5 of 6", "× 5 arms")


def test_a_brief_differs_by_its_words_and_not_its_front_matter():
    contest = draft_run(loading.load_set(str(package_dir() / "sets" / "httpx-briefs")), RunOptions())
    summary = next(each.summary for each in contest.differences if each.arm == "checklist")
    assert "→ Review the code against this list." in summary


async def test_reusing_from_runs_fills_in_the_option(store, run):
    async with open_lab(store) as user:
        await user.sees("4 = 2 tasks")
        await user.press("b")
        await user.sees(run[:8])
        await user.press("u")
        await user.sees(f"Reuse     {run}", f"from run {run}")


async def test_another_task_file_is_read_as_it_is_typed(store, folder, tmp_path):
    (tmp_path / "a b.csv").write_text("prompt,answer\nWhy?,Because.\n")
    async with open_lab(store) as user:
        await user.sees("4 = 2 tasks")
        await user.press("tab", *["up"] * 7, *"a b")
        await user.sees("no such file")
        await user.press(*".csv")
        await user.sees("2 = 1 task", "Why?")
