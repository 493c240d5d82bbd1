import json
import sys

import pytest

from armlab.engine.analysis.tool_replies import trace_call
from armlab.engine.core.events import ToolReturned
from tests.support.checked import QUERY_SERVER, raised, run_report, searching, with_server
from tests.support.lab import armlab, armlab_json, model_flags, write_set
from tests.support.scripted import Say


@pytest.mark.parametrize(
    ("reply", "check"),
    [
        ("Warming up", "tool-not-ready"),
        ("No project is loaded, so {query} cannot be looked up", "tool-not-ready"),
        ("No Acme project is loaded for {query}.{advice}", "tool-not-ready"),
        ("Please come back later", "tool-same-reply"),
        ("No results for {query}", "tool-same-reply"),
        ("Rate limit exceeded for {query}. Try again later", "tool-same-reply"),
        ("Error searching for {query}: cannot open index.db", "tool-failed"),
        ("fails", "tool-failed"),
    ],
)
def test_replies_that_ignore_the_query_block_and_are_quoted(tmp_path, server, reply, check):
    server.script = searching("search")
    report = run_report(tmp_path, server, tasks=8, arms=with_server(reply))
    assert raised(report) == [(check, "candidate", "blocking")]
    assert reply.partition("{")[0] in report["alerts"][0]


def test_a_reply_that_differs_only_in_the_path_of_the_copy_is_one_reply(tmp_path, server):
    server.script = searching("search")
    arms = with_server("Nobody has looked at {folder}", shared=False)
    report = run_report(tmp_path, server, "run", "--parallel", 3, arms=arms)
    assert raised(report) == [("tool-same-reply", "candidate", "blocking")]


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        ('{"query": "tax", "results": [{"path": "a.py"}], "errors": []}', "data"),
        ('{"definition": {"path": "a.py", "line": 3}, "references": []}', "data"),
        ('{"error": null, "results": ["a.py"]}', "data"),
        ("Error handling lives in a.py", "data"),
        ('{"query": "tax", "results": []}', "nothing"),
        ("Found 0 chunks", "nothing"),
        ("Error: could not find tax", "nothing"),
        ('{"error": "Invalid API key"}', "failed"),
        ('Traceback (most recent call last):\n  File "s.py", line 3\nKeyError: 1', "failed"),
        ('{"status": "indexing", "progress": 12}', "unready"),
    ],
)
def test_the_kind_of_a_reply(reply, kind):
    assert trace_call('{"query": "tax"}', ToolReturned("1", "search", reply)).kind == kind


@pytest.mark.parametrize(
    ("key", "reply", "different"),
    [
        ("query", "Busy: {} ({} ms)", 1),
        ("query", "Hits for {}:\na.py:1: x", 1),
        ("query", "{} is in cart.py", 2),
        ("path", "{} is clean", 2),
    ],
)
def test_an_echoed_query_does_not_make_another_reply(key, reply, different):
    calls = [
        trace_call(json.dumps({key: value}), ToolReturned("1", "tool", reply.format(value, len(value))))
        for value in ("tax", "total")
    ]
    assert len({call.reply for call in calls}) == different


@pytest.mark.parametrize(("good", "checks"), [(1, [("tool-failed", "candidate", "blocking")]), (5, [])])
def test_a_tool_that_fails_in_nearly_every_session_blocks(tmp_path, server, good, checks):
    def script(seen):
        if "search" not in seen.tools or seen.turn:
            return Say("3")
        number = int("".join(filter(str.isdigit, seen.prompt)))
        return Say(calls=[("search", {"query": f"a.py:{number}" if number <= good else f"quota {number}"})])

    server.script = script
    assert raised(run_report(tmp_path, server, tasks=10, arms=with_server("works"))) == checks


def test_a_long_result_that_mentions_a_status_is_data(tmp_path, server):
    server.script = searching("search")
    arms = with_server("Results for {query}{advice}\nraise Error('no project is loaded')")
    assert raised(run_report(tmp_path, server, arms=arms)) == []


def test_a_blocked_run_keeps_its_figures_and_has_no_verdict_in_any_format_or_gate(tmp_path, server):
    server.script = searching("search")
    folder = write_set(tmp_path, tasks=6, arms=with_server("Warming up"))
    progress = armlab("run", folder, "--trust", *model_flags(server)).stderr
    assert progress.index("Blocked: In candidate") < progress.index("Ctrl-C") < progress.index("[12/12]")
    report = armlab_json("report", "last")
    tokens = next(each for each in report["comparisons"] if each["metric"] == "total_tokens")
    assert (tokens["verdict"], tokens["withheld"]) == ("unclear", report["checks"][0]["message"])
    assert tokens["effect"] > 1 and tokens["p"] < 0.05
    for form in ("text", "markdown", "html"):
        text = armlab("report", "last", "--format", form).stdout
        assert text.index("Warming up") < text.index("No verdict on grades")
    gated = armlab("report", "last", "--fail-if-worse", "validation_failures", "--format", "json")
    assert (gated.exit_code, json.loads(gated.stdout)["gates"][0]["status"]) == (1, "not_evaluated")


def test_a_run_stored_without_traces_is_checked_from_its_events(tmp_path, server, store):
    server.script = searching("search")
    report = run_report(tmp_path, server, arms=with_server("Warming up"))
    store.connection.change("update sessions set trace = null", ())
    assert armlab_json("report", "last")["checks"] == report["checks"] != []


def test_a_fault_in_one_of_two_runs_blocks_their_comparison(tmp_path, server):
    server.script = searching("search")
    first = run_report(tmp_path, server, arms=with_server("works"))["run"]["id"]
    run_report(tmp_path, server, arms=with_server("Warming up"))
    compared = armlab_json("compare", first, "last")
    assert ("tool-not-ready", "candidate", "blocking") in raised(compared)
    blocked = {each["arm"] for each in compared["comparisons"] if "Warming up" in (each["withheld"] or "")}
    assert blocked == {"candidate"}


def test_a_server_with_many_tools_is_in_use_if_one_is(tmp_path, server):
    server.script = searching("set_root", "search")
    report = run_report(tmp_path, server, arms=with_server("many"))
    assert (report["checks"], report["alerts"]) == ([], [])


def test_a_server_that_is_never_called_is_a_warning(tmp_path, server):
    assert raised(run_report(tmp_path, server, arms=with_server("many"))) == [
        ("tool-unused", "candidate", "warning")
    ]


def test_a_slow_first_call_names_warmup_and_shared(tmp_path, server):
    server.script = searching("search", "search")
    report = run_report(tmp_path, server, tasks=3, arms=with_server("cold", shared=False))
    assert raised(report) == [("cold-server", "candidate", "warning")]
    assert "`warmup`" in report["alerts"][0] and "`shared" in report["alerts"][0]


def test_a_pipeline_that_is_not_ready_blocks_the_token_gate(tmp_path):
    armlab_json("init", "search", "--kind", "retrieval")
    with (tmp_path / "search/set.toml").open("a") as file:
        file.write(
            '[arms.mine]\npipeline = "mcp"\nsearch = { tool = "search" }\n'
            "[arms.mine.mcp.mine]\nshared = true\n"
            f'command = "{sys.executable}"\nargs = ["{QUERY_SERVER}", "No project is loaded"]\n'
        )
    result = armlab("tokens", "search", "--trust", "--strict", "--format", "json")
    report = json.loads(result.stdout)
    assert ("tool-not-ready", "mine", "blocking") in raised(report)
    assert {check["arm"] for check in report["checks"]} == {"mine"}
    assert (result.exit_code, report["gate"]) == (1, "not_evaluated")


def test_a_server_that_replaces_a_basic_tool_is_checked_too(tmp_path, server):
    def script(seen):
        return (
            Say("3") if seen.turn or "read" in seen.tools else Say(calls=[("grep", {"query": seen.prompt})])
        )

    server.script = script
    arms = (
        "[arms.baseline]\n[arms.candidate]\ntools = []\n[arms.candidate.mcp.mine]\nshared = true\n"
        f'command = "{sys.executable}"\nargs = ["{QUERY_SERVER}", "Warming up", "grep"]\n'
    )
    assert raised(run_report(tmp_path, server, tasks=3, arms=arms)) == [
        ("tool-not-ready", "candidate", "blocking")
    ]


def test_a_command_that_echoes_its_query_over_fixed_results_passes_no_gate(tmp_path):
    armlab_json("init", "search", "--kind", "retrieval")
    command = json.dumps(["printf", "Hits for %s\\npricing.py:1:x", "{query}"])
    with (tmp_path / "search/set.toml").open("a") as file:
        file.write(f'[arms.mine]\npipeline = "command"\ncommand = {command}\n')
    report = armlab_json("tokens", "search", "--trust", "--gate", "mine")
    assert (raised(report), report["gate"]) == ([("tool-same-reply", "mine", "blocking")], "not_evaluated")


@pytest.mark.parametrize("tool", ["saveMemory", "memoryStore", "sequentialthinking"])
def test_a_tool_that_acts_may_always_say_ok(tmp_path, server, tool):
    server.script = lambda seen: Say(
        calls=[(tool, {"query": seen.prompt})] if tool in seen.tools and not seen.turn else (), text="3"
    )
    arms = with_server("ok").replace('"ok"', f'"ok", "{tool}"')
    assert raised(run_report(tmp_path, server, tasks=3, arms=arms)) == []
