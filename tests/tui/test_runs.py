import json
import re
import shlex
import sys

import pytest

from armlab.engine.core.spec import ArmSpec, ScorerSpec, SetSpec
from armlab.engine.reports import build
from armlab.tui import summaries
from armlab.tui.choices import Choices
from armlab.tui.reuse_options import options_of_run
from tests.support.lab import armlab, run_set
from tests.support.programs import TOY
from tests.support.reported import by_arm, store_run
from tests.support.screens import LARGE, SMALL, open_lab
from tests.support.scripted import ScriptedServer
from tests.support.staged import finished_run, stage

SERVER = [sys.executable, str(TOY)]
BETTER = by_arm({"grade": "wrong", "cost_usd": 0.25}, {"grade": "correct", "cost_usd": 0.25})


@pytest.mark.parametrize("size", [SMALL, LARGE])
async def test_a_run_shows_its_verdict_grades_and_cost_in_columns_that_stay_apart(store, size):
    store_run(store, BETTER, set_name="s" * 90)
    store_run(store, by_arm({"cost_usd": 1.0}, {}), set_name="partly")
    store.runs.mark_trial(store_run(store, by_arm({}, {}), tasks=1, set_name="t" * 90))
    async with open_lab(store, size=size) as user:
        await user.press("b")
        await user.sees("▲ better", "not graded")
        assert re.search(r"s…  ▲ better .* 16/16  +\$4.00  ", user.text)
        assert re.search(r"partly .* 0/16  +≥\$8.00  ", user.text)
        assert re.search(r"t… trial  ", user.text)


async def test_only_the_runs_in_view_are_weighed_and_each_once(store, monkeypatch):
    runs, built, real = [store_run(store, BETTER, tasks=1) for _ in range(30)], [], build.build_report
    monkeypatch.setattr(
        build, "build_report", lambda *given, **keys: built.append(given[1]) or real(*given, **keys)
    )
    async with open_lab(store) as user:
        await user.press("b")
        await user.until(lambda: user.text.count("◇ too few tasks") == 12)
        await user.press("S", "b", "j")
        await user.until(lambda: not user.lab.screen._summarising)
    assert len(built) == len(set(built)) and set(built) <= set(runs[-13:])


async def test_a_large_run_gets_its_verdict_when_it_is_opened(store, monkeypatch):
    monkeypatch.setattr(summaries, "LARGEST", 10)
    store_run(store, BETTER)
    async with open_lab(store) as user:
        await user.press("b")
        await user.sees("16/16")
        await user.until(lambda: not user.lab.screen._summarising)
        assert "better" not in user.text
        await user.press("enter")
        await user.sees("8 helped")
        await user.press("b")
        await user.sees("▲ better", "16/16")


async def test_a_name_is_shown_searched_and_listed(store, run):
    store_run(store, BETTER, set_name="other")
    async with open_lab(store, "watch", run) as user:
        await user.press("b", "N")
        await user.sees("Name this run")
        await user.type("[b]Terse")
        await user.press("enter")
        await user.sees_no("Name this run")
        await user.sees("[b]Terse", "other")
        await user.press("/")
        await user.type("terse")
        await user.sees_no("other")
        assert "[b]Terse" in user.text
    assert "demo: [b]Terse" in armlab("runs", "--store", store.path).stdout


async def test_deleting_asks_and_spares_a_run_that_is_going(store, folder, run):
    live = await stage(store, folder, epoch=2e9)
    async with open_lab(store) as user:
        await user.press("b", "D")
        await user.until(lambda: "still going" in user.told)
        await user.press("j", "D")
        await user.sees("4 sessions and 0 grades")
        await user.press("enter")
        await user.sees_no("Delete this run?")
        assert store.runs.count() == 2
        await user.press("D")
        await user.sees("Delete this run?")
        await user.press("y")
        await user.sees_no(run[:7])
    assert [each.id for each in store.runs.newest()] == [live.run]
    live.finish()


async def test_reusing_a_run_opens_its_set_and_pays_only_for_what_changed(store, folder):
    with ScriptedServer("Three.") as server:
        first = await run_set(store, folder, server)
        (folder / "set.toml").write_text((folder / "set.toml").read_text().replace("brief", "exact"))
        async with open_lab(store, size=LARGE) as user:
            await user.press("b")
            await user.sees(first)
            await user.press("u")
            await user.sees(f"2 from run {first}; 2 to run")
            await user.press("s")
            await user.sees("Start demo?")
            await user.press("y")
            await user.until(lambda: store.runs.count() == 2 and store.runs.newest()[0].status == "done")
    second = store.sessions.of_run(store.runs.find("last"))
    assert {(each.arm, each.reused_from) for each in second} == {("baseline", first), ("candidate", None)}


async def test_reusing_a_run_brings_its_flags_along(store, folder):
    flags = {"mcp": shlex.join(SERVER), "setup": "env A=1 touch 'an index'", "deadline": 77, "repetitions": 2}
    with ScriptedServer("Three.") as server:
        first = await run_set(store, folder, server, **flags)
    async with open_lab(store, size=LARGE) as user:
        await user.press("b")
        await user.sees(first)
        await user.press("u")
        await user.sees(f"8 from run {first}; 0 to run")


async def test_reusing_a_run_clears_the_options_that_it_did_not_have(store, folder):
    with ScriptedServer("Three.") as server:
        first = await run_set(store, folder, server)
    async with open_lab(store, size=LARGE) as user:
        await user.press("b")
        await user.sees(first)
        left = {"deadline": "77", "agent": "pi", "scorer": "lexical", "mcp": "a-server", "setup": "an-index"}
        user.lab.choices.of_set(folder).options |= left
        await user.press("u")
        await user.sees(f"4 from run {first}; 0 to run")


async def test_reusing_a_run_asks_for_a_server_file_again(store, folder, tmp_path):
    file = tmp_path / ".mcp.json"
    file.write_text(json.dumps({"mcpServers": {"mine": {"command": SERVER[0], "args": SERVER[1:]}}}))
    with ScriptedServer("Three.") as server:
        first = await run_set(store, folder, server, mcp=str(file), trust=True)
    async with open_lab(store, size=LARGE) as user:
        await user.press("b")
        await user.sees(first)
        await user.press("u")
        await user.until(lambda: "does not keep its MCP option" in user.told)


async def test_an_imported_run_types_no_command_or_address_for_the_user(store, folder, tmp_path):
    with ScriptedServer("Three.") as server:
        first = await run_set(store, folder, server, mcp=shlex.join(SERVER))
    armlab("export", first, tmp_path / "theirs.sqlite")
    store.runs.delete(first)
    assert armlab("import", tmp_path / "theirs.sqlite").exit_code == 0
    async with open_lab(store, size=LARGE) as user:
        await user.press("b")
        await user.sees(first)
        await user.press("u")
        await user.until(lambda: "was imported" in user.told)
        assert (user.lab.choices.base_url, user.lab.choices.of_set(folder).options.get("mcp")) == ("", None)


@pytest.mark.parametrize(("own", "typed"), [(None, "claude"), ("codex", "")])
def test_a_runs_agent_is_brought_along_unless_the_set_names_one(own, typed):
    ran, written = (SetSpec(arms={"baseline": ArmSpec(agent=agent)}) for agent in ("claude", own))
    assert options_of_run(ran, written)["agent"] == typed


@pytest.mark.parametrize(("own", "typed"), [(["lexical"], "jev"), (["jev"], ""), (["jev", "lexical"], "")])
def test_a_runs_scorer_is_brought_along_unless_the_set_has_it_or_compares_scorers(own, typed):
    ran, written = (
        SetSpec(arms={name: ArmSpec(scorer=ScorerSpec(name=name)) for name in names})
        for names in (["jev"], own)
    )
    assert options_of_run(ran, written)["scorer"] == typed


async def test_reusing_a_run_whose_set_has_gone_says_so(store, folder, run):
    folder.rename(folder.with_name("moved"))
    async with open_lab(store) as user:
        await user.press("b", "u")
        await user.sees("The set 'demo' is not in")


async def test_reusing_a_run_on_several_models_brings_its_models_along(store, folder):
    run = await finished_run(store, folder, model=None, models=("openai/big", "openai/small"))
    Choices(model="openai/other").save()
    async with open_lab(store, size=LARGE) as user:
        await user.press("b")
        await user.sees(run)
        await user.press("u")
        await user.sees(f"8 from run {run}; 0 to run")
