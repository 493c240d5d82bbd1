import pytest

from armlab.engine.core.errors import InputError
from tests.support.agents import ANSWER, shell
from tests.support.programs import results_of, set_of
from tests.support.scripted import Say

TOOL = {"files": {"my-search": "#!/bin/sh\necho found it\n"}}
KEYS = {"home": {"bin/my-search": "my-search"}}


async def test_a_blocked_program_does_not_run(agent, arm, store, server, tmp_path):
    """Claude Code and Codex each bring an rg of their own."""
    ways = ["my-search", "sh -c my-search", "env my-search", "echo x | xargs my-search"]
    ways += ['PATH="$HOME/bin:$PATH" my-search', "rg --version", "env rg --version"]
    server.script = [Say(calls=[shell(agent, "; ".join([*ways, "echo the rest runs"]))]), ANSWER]
    table = arm(agent, shell=True, tools=[], block=["my-search", "rg"], **KEYS)
    results = await results_of(store, set_of(tmp_path, {"a": table}, **TOOL), base_url=server.url)
    [shown] = server.requests[-1].tool_results
    assert shown.count("command not found") == len(ways) and "the rest runs" in shown, shown
    assert results.sessions[0].flags == ()


async def test_a_full_path_is_stopped_in_the_agents_shell_and_flagged(agent, arm, store, server, tmp_path):
    server.script = [Say(calls=[shell(agent, "~/bin/my-search")]), ANSWER]
    table = arm(agent, shell=True, block=["my-search"], **KEYS)
    results = await results_of(store, set_of(tmp_path, {"a": table}, **TOOL), base_url=server.url)
    assert "command not found" in server.requests[-1].tool_results[0]
    assert "by a path" in results.sessions[0].flags[0]


async def test_a_plain_command_is_blocked_too_and_setup_is_not(store, tmp_path):
    table = {"agent": "command", "command": ["sh", "-c", "cat built; my-search; echo $?"], **KEYS}
    table |= {"block": ["my-search"], "forbid": ["my-search"], "setup": ["sh", "-c", "my-search > built"]}
    [session] = (await results_of(store, set_of(tmp_path, {"a": table}, **TOOL))).sessions
    assert (session.answer, session.flags) == ("found it\n127", ())


@pytest.mark.parametrize(
    ("table", "said"),
    [
        ({"agent": "claude", "block": ["git log"]}, "not a program's name"),
        ({"agent": "claude", "block": ["../x"]}, "not a program's name"),
        ({"agent": "codex", "block": ["node"]}, "needs"),
        ({"agent": "pi", "block": ["rg"]}, "needs"),
        ({"block": ["rg"], "model": "ollama/m"}, "external agent"),
    ],
)
async def test_what_cannot_be_blocked_is_refused(store, tmp_path, table, said):
    with pytest.raises(InputError, match=said):
        await results_of(store, set_of(tmp_path, {"a": table}))
