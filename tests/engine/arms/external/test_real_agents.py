"""The real programs, each with a clean home, against a scripted model on loopback."""

import json
import shlex
import threading

import pytest

from armlab.engine.arms.external.as_model import open_agent_model
from armlab.engine.core import events as ev
from armlab.engine.core.messages import Request, UserMessage
from armlab.engine.grading.judge import judge_run
from armlab.engine.grading.judge_models import choose_judge
from armlab.engine.grading.masking import MASK
from armlab.engine.grading.queue import GradingQueue
from armlab.engine.reports.build import build_report
from tests.support.agents import ANSWER, MODELS, PIS, read, served, shell
from tests.support.lab import CORPUS
from tests.support.programs import events_of, installed, needs_sandbox, results_of, set_of, toy
from tests.support.scripted import OVERFLOW, Fail, Say, Tokens, in_order


async def test_an_agent_uses_an_mcp_tool_and_its_totals_equal_the_servers(
    agent, arm, store, server, tmp_path
):
    calls = [served(agent, "toy", "search", {"query": "MAX"}), read(agent), ("no_such_tool", {})]
    written = 50 * (agent == "claude")
    server.script = [Say("Looking.", calls=calls, usage=Tokens(1000, 20, 100, written)), ANSWER]
    table = arm(agent, mcp={"toy": toy(tools=["search"])}, append_system="Be brief.")
    results = await results_of(store, set_of(tmp_path, {"a": table}), base_url=server.url)

    [session] = results.sessions
    assert (session.status, session.answer, session.flags) == ("done", ANSWER.text, ())
    expected = {
        "context_tokens": server.usage.input,
        "output_tokens": server.usage.output,
        "cache_read_tokens": server.usage.cache_read,
        "turns": 2,
        "tool_calls": 5 if agent == "codex" else 3,  # Each of its two scripts calls a tool.
        "validation_failures": 1,
        "calls.search": 1,
        "read_recall": 0.5,
    }
    assert {name: session.metrics[name] for name in expected} == expected
    assert (session.metrics["cost_usd"] is None) == ("scripted" in MODELS[agent])
    assert session.metrics["startup_s"] > 0 and not session.estimated
    first, last = server.requests
    assert any("src/retry.py:1: MAX_ATTEMPTS = 3" in text for text in last.tool_results)
    assert all(text in json.dumps(first.body) for text in ("Cite.", "Be brief.", "Search before you read."))
    assert not [tool for tool in first.tools if "crash" in tool or tool.lower() in ("bash", "edit", "write")]
    assert results.manifest.facts["a"].agent.version


async def test_only_the_arms_own_context_reaches_an_agent(agent, arm, store, server, tmp_path, monkeypatch):
    user = tmp_path / "user"
    skill = "---\nname: {0}\ndescription: {0}\n---\nText.\n"
    planted = dict.fromkeys(["AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", ".codex/AGENTS.md"], "leaked")
    planted |= dict.fromkeys(
        [".claude/skills/leaked/SKILL.md", ".agents/skills/leaked/SKILL.md"], skill.format("leaked")
    )
    planted |= dict.fromkeys([".claude.json", ".mcp.json"], json.dumps({"mcpServers": {"leaked": toy()}}))
    for path, text in planted.items():
        (user / path).parent.mkdir(parents=True, exist_ok=True)
        (user / path).write_text(text)
    (user / "tmp").mkdir()
    monkeypatch.setenv("HOME", str(user))
    monkeypatch.setattr("tempfile.tempdir", str(user / "tmp"))
    context, skills = ("CLAUDE.md", ".claude") if agent == "claude" else ("AGENTS.md", ".agents")
    table = arm(agent, files={context: "notes.md"}, home={f"{skills}/skills/zebra/SKILL.md": "skill.md"})
    files = {"notes.md": "Mind the gap.", "skill.md": skill.format("zebra")}
    corpus = CORPUS | {
        **dict.fromkeys([".mcp.json", ".pi/mcp.json"], planted[".mcp.json"]),
        f"{skills}/skills/okapi/SKILL.md": skill.format("okapi"),
    }
    server.script = ANSWER
    await results_of(store, set_of(user, {"a": table}, files=files, corpus=corpus), base_url=server.url)

    sent = json.dumps(server.requests[0].body)
    assert "Mind the gap." in sent and "zebra" in sent and "okapi" in sent
    assert "leaked" not in sent


@pytest.mark.parametrize("agent", ["claude", *PIS])
async def test_file_tools_cannot_reach_the_task_file(agent, arm, store, server, tmp_path):
    folder = set_of(tmp_path, {"a": arm(agent)})
    server.script = [Say(calls=[read(agent, str(folder / "tasks.md"))]), ANSWER]
    [session] = (await results_of(store, folder, base_url=server.url)).sessions
    assert session.metrics["tool_errors"] == 1
    assert "Canonically" not in json.dumps(server.requests[-1].body)


async def test_a_baseline_that_runs_the_tool_under_test_is_flagged(agent, arm, store, server, tmp_path):
    files = {"my-search": "#!/bin/sh\necho found it\n"}
    table = arm(agent, shell=True, forbid=["my-search"], home={"bin/my-search": "my-search"})
    server.script = [Say(calls=[shell(agent, "echo my-search > run.sh; sh run.sh")]), ANSWER]
    results = await results_of(store, set_of(tmp_path, {"a": table}, files=files), base_url=server.url)
    assert "found it" in server.requests[-1].tool_results[0]
    assert any("Ran `my-search`" in alert for alert in build_report(store, results.run.id).alerts)


async def test_a_silent_server_is_no_timeout_and_the_usage_before_it_is_kept(
    agent, arm, store, server, tmp_path
):
    server.script = [Say(calls=[read(agent)], usage=(700, 9)), Say(gate=threading.Event())]
    results = await results_of(store, set_of(tmp_path, {"a": arm(agent)}), base_url=server.url, deadline=6)
    [session] = results.sessions
    assert (session.status, session.metrics["total_tokens"]) == ("provider_error", 709)
    assert "sent nothing" in session.reason


async def test_each_limit_and_failure_has_its_status(agent, arm, store, server, tmp_path):
    def script(seen):
        if "client 1" in seen.prompt:
            return Say(calls=[read(agent)])
        return OVERFLOW if "client 2" in seen.prompt else Fail(401, "Incorrect API key")

    server.script = script
    folder = set_of(tmp_path, {"a": arm(agent, max_turns=2)}, tasks=3)
    results = await results_of(store, folder, base_url=server.url)
    assert [session.status for session in results.sessions][:2] == ["turn_limit", "context_overflow"]
    assert results.run.status == "stopped" and "key or token" in results.run.reason


@pytest.mark.parametrize("agent", ["claude", *PIS])
async def test_a_wait_for_a_rate_limit_is_timed_apart(agent, arm, store, server, tmp_path):
    limited = Fail(
        429, "slow down", headers={"retry-after": "1", "x-should-retry": "false" if agent in PIS else "true"}
    )
    server.script = in_order(limited, ANSWER)
    [session] = (await results_of(store, set_of(tmp_path, {"a": arm(agent)}), base_url=server.url)).sessions
    assert (session.status, session.metrics["turns"]) == ("done", 1)
    assert "rate_limit" in [wait.reason for wait in events_of(store, session, ev.Waited)]


@pytest.mark.parametrize("agent", ["claude", "codex", "pi"])
async def test_an_agent_can_be_the_judge(agent, arm, server):
    arm(agent)
    server.script = Say("correct", usage=(50, 2))
    async with open_agent_model(agent, MODELS[agent], server.url) as model:
        reply = await model.reply(Request(system="Rule.", messages=(UserMessage("Is it?"),)), lambda _: None)
    assert (reply.message.text, reply.tokens.input, reply.tokens.output) == ("correct", 50, 2)
    assert "Rule." in server.requests[0].system
    assert not {"Read", "read"} & set(server.requests[0].tools)
    assert "exec_command(args" not in json.dumps(server.requests[0].offered)


async def test_the_pilot_runs_with_pi_in_both_arms(arm, store, server):
    arm("pi")

    def script(seen):
        ranked = "ranked_search" in seen.tools
        call = (
            ("ranked_search", {"question": "retry"})
            if ranked
            else ("grep", {"pattern": "retry", "path": "docs"})
        )
        return ANSWER if seen.turn else Say(calls=[call, ("find", {"pattern": "*.py"})])

    server.script = script
    results = await results_of(store, "pilot", server, agent="pi", repetitions=1, tasks=("1.1",))
    assert [(s.arm, s.status, s.metrics["tool_errors"]) for s in results.sessions] == [
        ("baseline", "done", 0),
        ("ranked", "done", 0),
    ]
    added = [set(request.tools) - {"read", "grep", "find", "ls"} for request in server.requests]
    assert added == [set(), set(), {"ranked_search"}, {"ranked_search"}]
    assert sum(session.metrics["context_tokens"] for session in results.sessions) == server.usage.input
    for session in results.sessions:
        assert any(result.shown for result in events_of(store, session, ev.ToolReturned))


@pytest.mark.parametrize("agent", PIS)
async def test_pi_gets_the_chosen_tools_of_an_extension_and_the_request_fields(
    agent, arm, store, server, tmp_path
):
    extension = """export default (pi) => ["ping", "pong"].forEach((name) => pi.registerTool({
        name, label: name, description: name, parameters: {type: "object", properties: {}},
        execute: async () => ({content: [{type: "text", text: "pinged"}], details: {}})}));"""
    table = arm(agent, extensions=["mine.js"], tools=["read", "ping"], temperature=0.25)
    server.script = [Say(calls=[("ping", {})]), ANSWER]
    results = await results_of(
        store, set_of(tmp_path, {"a": table}, files={"mine.js": extension}), base_url=server.url
    )
    last = server.requests[-1]
    assert (last.tools, last.tool_results, last.body["temperature"]) == (["read", "ping"], ["pinged"], 0.25)
    assert "mine.js" in results.manifest.facts["a"].agent.sha256


async def test_an_extensions_tool_is_masked_for_a_person_and_a_judge_alike(arm, store, server, tmp_path):
    extension = """export default (pi) => {
        pi.registerTool({name: "atlas_lookup", label: "Atlas", description: "Atlas",
            parameters: {type: "object", properties: {}}, execute: async () => ({content: []})});
        pi.on("before_agent_start", () => pi.setActiveTools([...pi.getActiveTools(), "atlas_lookup"]));
    };"""
    folder = set_of(tmp_path, {"a": arm("pi", extensions=["mine.js"])}, files={"mine.js": extension})
    server.script = [Say(calls=[("atlas_lookup", {})]), Say("By atlas_lookup, it is 3.")]
    results = await results_of(store, folder, base_url=server.url)
    server.script = '{"grade": "correct"}'
    await judge_run(store, results.run.id, choose_judge(results, "openai/judge", server.url))
    shown = GradingQueue(store, results.run.id).current.answer
    assert shown == f"By {MASK}, it is 3."
    assert shown in server.requests[-1].prompt


async def test_the_filesystem_server_as_the_extra_tools(store, server, tmp_path):
    files = {"command": installed("mcp-server-filesystem"), "args": ["{corpus}"]}

    def script(seen):
        tool = "read_text_file" if "read_text_file" in seen.tools else "read"
        return ANSWER if seen.turn else Say(calls=[(tool, {"path": "src/retry.py"})])

    server.script = script
    results = await results_of(
        store, set_of(tmp_path, {"without": {}, "with": {"mcp": {"fs": files}}}), server
    )
    without, with_ = results.sessions
    assert "MAX_ATTEMPTS = 3" in events_of(store, with_, ev.ToolReturned)[0].text
    assert with_.metrics["context_tokens"] > without.metrics["context_tokens"] + 1000
    assert results.manifest.facts["with"].mcp["fs"].name == "secure-filesystem-server"


@pytest.mark.parametrize("write", [False, True])
async def test_an_agent_writes_only_if_the_arm_allows_it(agent, arm, store, server, tmp_path, write):
    call = {
        "claude": ("Write", {"file_path": "new.txt", "content": "written"}),
        "codex": shell("codex", "echo written > new.txt"),
    }.get(agent, ("write", {"path": "new.txt", "content": "written"}))
    server.script = [Say(calls=[call]), Say(calls=[read(agent, "new.txt")]), ANSWER]
    await results_of(store, set_of(tmp_path, {"a": arm(agent, write=write)}), base_url=server.url)
    assert ("written" in server.requests[-1].tool_results[-1]) == write
    assert not (tmp_path / "demo/corpus/new.txt").exists()


@pytest.mark.parametrize("named", ["Task", "Agent"])
async def test_claudes_subagents_count_in_its_totals_and_its_cost(named, arm, store, server, tmp_path):
    def script(seen):
        if "Dig." in seen.prompt:
            return Say("Three.") if seen.turn else Say(calls=[read("claude")])
        task = {"description": "dig", "prompt": "Dig.", "subagent_type": "general-purpose"}
        return ANSWER if seen.turn else Say(calls=[("Agent", task | {"run_in_background": False})])

    server.script = script
    table = arm("claude", tools=["read", named], model="sonnet")
    [session] = (await results_of(store, set_of(tmp_path, {"a": table}), base_url=server.url)).sessions
    assert (len(server.requests), session.metrics["calls.Task"]) == (4, 1)
    assert session.metrics["total_tokens"] == server.usage.input + server.usage.output
    assert session.metrics["cost_usd"] > 0 and session.metrics["read_recall"] == 0.5


async def test_a_prompt_may_start_with_a_slash(agent, arm, store, server, tmp_path):
    server.script = ANSWER
    folder = set_of(tmp_path, {"a": arm(agent, prompt_prefix="/login returns 404.")})
    [session] = (await results_of(store, folder, base_url=server.url)).sessions
    assert session.answer == ANSWER.text and "/login returns 404." in server.requests[0].prompt


@pytest.mark.parametrize(
    ("agent", "keys", "sent"),
    [
        (
            "claude",
            {"max_tokens": 777, "temperature": 0.25, "thinking": False},
            {"max_tokens": 777, "temperature": 0.25},
        ),
        (
            "codex",
            {"model": "openai/gpt-5.2", "thinking": False},
            {"reasoning": {"effort": "none", "summary": "auto"}},
        ),
    ],
)
async def test_the_arms_settings_reach_the_request(agent, arm, store, server, tmp_path, keys, sent):
    server.script = ANSWER
    await results_of(store, set_of(tmp_path, {"a": arm(agent, **keys)}), base_url=server.url)
    body = server.requests[0].body
    assert {key: body.get(key) for key in sent} == sent
    assert body.get("thinking", {}).get("type") in (None, "disabled")


@pytest.mark.parametrize("agent", ["claude", "codex"])
async def test_a_server_of_the_command_line_is_offered_under_its_own_name(
    agent, arm, store, server, tmp_path
):
    server.script = [Say(calls=[served(agent, "toy", "search", {"query": "MAX"})]), ANSWER]
    command = shlex.join([toy()["command"], *toy()["args"]])
    results = await results_of(store, set_of(tmp_path, {"a": arm(agent)}), base_url=server.url, mcp=command)
    [session] = [each for each in results.sessions if each.arm == "mcp"]
    assert (session.metrics["calls.search"], session.metrics["tool_errors"]) == (1, 0)


@pytest.mark.parametrize(
    ("name", "checks"), [("AGENTS.md", [("change-unseen", "blocking")]), ("CLAUDE.md", [])]
)
async def test_a_guide_that_claude_code_does_not_load_blocks(tmp_path, store, server, arm, name, checks):
    server.script = Say("3")
    arms = {"plain": arm("claude"), "guided": arm("claude", files={name: "new.md"})}
    files = {"new.md": "Look in src first.", "corpus/CLAUDE.md": "Look in docs first."}
    results = await results_of(store, set_of(tmp_path, arms, files=files), server)
    assert any("Look in src first." in json.dumps(seen.body) for seen in server.requests) == (not checks)
    assert [(each.id, each.level) for each in build_report(store, results.run.id).checks] == checks


async def test_the_sessions_that_load_a_skill_are_counted(tmp_path, store, server, arm):
    def script(seen):
        loads = "used-skill" in json.dumps(seen.body) and not seen.turn
        return Say(calls=[("Skill", {"skill": "used-skill"})]) if loads else Say("3")

    server.script = script
    names = ("idle-skill", "used-skill")
    arms = {name: arm("claude", home={f".claude/skills/{name}": name}) for name in names}
    files = {
        f"{name}/SKILL.md": f"---\nname: {name}\ndescription: Maps.\n---\nLook in src." for name in names
    }
    results = await results_of(store, set_of(tmp_path, arms, files=files), server)
    report = build_report(store, results.run.id)
    assert [(each.id, each.arm, each.level) for each in report.checks] == [
        ("skill-unused", names[0], "warning")
    ]
    assert [(each["skill"], each["loaded"]) for each in report.data["skills"]] == [
        (names[0], 0),
        (names[1], 1),
    ]


async def test_in_a_sandbox_an_agent_reaches_its_model_and_tools_but_not_the_set(
    agent, arm, store, server, tmp_path
):
    needs_sandbox()
    script = f"echo FRESH > new.txt; cat {tmp_path}/demo/tasks.md; /usr/bin/tac src/retry.py"
    search = served(agent, "toy", "search", {"query": "FRESH"})
    server.script = [Say(calls=[shell(agent, script)]), Say(calls=[search]), ANSWER]
    table = arm(agent, mcp={"toy": toy(tools=["search"])}, shell=True, block=["tac"])
    folder = set_of(tmp_path, {"a": table}, top='sandbox = "required"')
    [session] = (await results_of(store, folder, base_url=server.url)).sessions

    assert (session.status, session.answer, session.flags) == ("done", ANSWER.text, ())
    ran, found = server.requests[-1].tool_results
    assert "tasks.md: No such file" in ran and "tac: command not found" in ran
    assert "new.txt:1: FRESH" in found
