"""What a session costs and what counts toward the cap, as the Python API reports it."""

import json

import pytest

import armlab
from tests.support.programs import set_of
from tests.support.scripted import Fail, Raw, Say, in_order
from tests.support.scripted_wire import sse
from tests.support.web import web_server

PRICE = 'prices."openai/scripted" = { input = 1000, output = 0 }\n'  # $0.10 for 100 tokens
READ = Say(calls=[("read", {"path": "src/retry.py"})], usage=(100, 5))
ANSWER = Say("Three.", usage=(100, 5))


def run(folder, server, **options):
    return armlab.run(folder, **{"model": "openai/scripted", "base_url": server.url, "trust": True} | options)


def test_a_sessions_cost_includes_the_model_inside_its_tool(tmp_path, server):
    def rerank(request):
        documents = json.loads(request.body)["documents"]
        results = [{"index": index, "relevance_score": 1} for index in range(len(documents))]
        return 200, {"results": results, "usage": {"total_tokens": 30}}

    search = ("ranked_search", {"question": "How many attempts?", "terms": ["attempts"]})
    server.script = [Say(calls=[search], usage=(100, 5)), ANSWER]
    with web_server(rerank) as origin:
        arm = {"tools": ["ranked_search"], "scorer": {"name": "rerank", "base_url": origin, "model": "mine"}}
        folder = set_of(tmp_path, {"a": arm}, top=PRICE + "prices.mine = { input = 1000, output = 0 }")
        [session] = run(folder, server).sessions
    costs = [session.metrics[name] for name in ("model_cost_usd", "nested_cost_usd", "cost_usd")]
    assert costs == pytest.approx([0.2, 0.03, 0.23])


@pytest.mark.parametrize(
    ("model", "top", "cost"),
    [("openai/scripted", "", 0.37), ("openai/gpt-4o", "", 0.37), ("openai/scripted", PRICE, 0.1)],
    ids=["no price", "a listed price", "the set's price"],
)
def test_a_providers_stated_cost_counts_unless_the_set_has_a_price(tmp_path, server, model, top, cost):
    answer = {"choices": [{"index": 0, "delta": {"content": "Three."}, "finish_reason": "stop"}]}
    usage = {"choices": [], "usage": {"prompt_tokens": 100, "completion_tokens": 5, "cost": 0.37}}
    server.script = Raw(sse(answer, usage, "[DONE]"))
    [session] = run(set_of(tmp_path, {"a": {}}, top=top), server, model=model).sessions
    assert session.metrics["cost_usd"] == pytest.approx(cost)


def claude_turn(number, total_usd):
    """Claude Code ends each turn with a result, whose figures cover the session so far."""
    usage = {"input_tokens": 100, "output_tokens": 5}
    message = {"id": f"reply_{number}", "content": [{"type": "text", "text": "Three."}], "usage": usage}
    so_far = {"claude-sonnet-4-5": {"inputTokens": 100 * number, "outputTokens": 5 * number}}
    result = {"result": "Three.", "total_cost_usd": total_usd, "modelUsage": so_far}
    return [{"type": "assistant", "message": message}, {"type": "result", "subtype": "success", **result}]


def test_an_agents_running_total_counts_once(tmp_path, server):
    start = {"type": "system", "subtype": "init", "tools": ["Read", "Grep", "Glob"]}
    stream = "\n".join(map(json.dumps, [start, *claude_turn(1, 0.25), *claude_turn(2, 0.6)]))
    program = f'#!/bin/sh\n[ "$1" = --version ] && echo 2.1.0 && exit\ncat <<END\n{stream}\nEND\n'
    arm = {"agent": "claude", "command": ["{set}/claude"]}
    folder = set_of(tmp_path, {"a": arm}, files={"claude": program})
    [session] = run(folder, server, model="anthropic/claude-sonnet-4-5").sessions
    assert (session.status, session.metrics["total_tokens"]) == ("done", 210)
    assert session.metrics["cost_usd"] == pytest.approx(0.6)


def test_an_attempt_that_was_cut_off_counts_toward_the_cost_cap(tmp_path, server):
    server.script = in_order(READ, Fail(401), ANSWER)
    folder = set_of(tmp_path, {"a": {}}, tasks=3, top=PRICE)
    assert run(folder, server, parallel=1, max_cost=0.15).status == "stopped"
    resumed = armlab.resume()
    assert "cost cap: $0.2000 spent" in resumed.reason
    assert [session.status for session in resumed.sessions].count("done") == 1
