import json
from pathlib import Path

import pytest

from armlab.engine.analysis.calls_as_text import is_call
from armlab.engine.core.events import Prompted, ToolCalled
from armlab.engine.core.messages import ToolSpec
from armlab.engine.models.names import same_model
from tests.support.checked import raised, run_report
from tests.support.lab import CORPUS, armlab_json, model_flags
from tests.support.scripted import Raw, Say
from tests.support.scripted_wire import sse

CALLS = json.loads(Path(__file__).with_name("calls-as-text.json").read_text())
LONG = CORPUS | {"long.py": "".join(f"value_{n} = compute({n}, {n * 7})\n" for n in range(1500))}
PRICES = '[prices."openai/scripted"]\ninput = 1\noutput = 0\n[prices."openai/small"]\ninput = 0.1\noutput = 0'


def chunk(model="scripted", finish="stop", **delta):
    choice = {"index": 0, "delta": delta, "finish_reason": finish}
    usage = {"prompt_tokens": 1000, "completion_tokens": 5}
    return Raw(sse({"model": model, "choices": [choice], "usage": usage}, "[DONE]"))


def is_candidate(seen):
    return "Be brief" in seen.system


@pytest.mark.parametrize(("window", "cut"), [(4096, True), (700, True), (8000, True), (10**6, False)])
def test_a_prompt_that_the_server_cut_blocks(tmp_path, server, window, cut):
    def script(seen):
        usage = (min(window, seen.size // 4), 5)
        reads = is_candidate(seen) and not seen.turn
        return Say(calls=[("read", {"path": "long.py"})], usage=usage) if reads else Say("3", usage=usage)

    server.script = script
    report = run_report(tmp_path, server, tasks=2, corpus=LONG)
    assert raised(report) == ([("prompt-cut", "candidate", "blocking")] if cut else [])
    assert ("OLLAMA_CONTEXT_LENGTH" in str(report["alerts"])) == cut


def test_another_model_is_priced_as_served_and_blocks_if_the_arms_differ(tmp_path, server):
    server.script = lambda seen: chunk("small" if is_candidate(seen) else "scripted-2026-01-15", content="3")
    report = run_report(tmp_path, server, tasks=2, top=PRICES)
    assert raised(report) == [("other-model", "candidate", "blocking")]
    costs = {each["arm"]: each["metrics"]["cost_usd"] for each in report["sessions"]}
    assert costs == pytest.approx({"baseline": 0.001, "candidate": 0.0001})


def test_a_name_that_came_to_mean_a_newer_model_is_a_warning(tmp_path, server):
    server.script = chunk("scripted-2026-01-15", content="3")
    first = run_report(tmp_path, server, tasks=2)
    server.script = chunk("scripted-2026-06-01", content="3")
    assert first["checks"] == run_report(tmp_path, server, tasks=2)["checks"] == []
    compared = armlab_json("compare", first["run"]["id"], "last")
    assert raised(compared) == [("other-model", arm, "warning") for arm in ("baseline", "candidate")]


def test_another_model_for_every_arm_is_a_warning(tmp_path, server):
    server.script = lambda seen: chunk("small", content="3")
    assert {level for _, _, level in raised(run_report(tmp_path, server, tasks=2))} == {"warning"}


@pytest.mark.parametrize(
    ("asked", "served", "same"),
    [
        ("gpt-5", "gpt-5-2025-08-07", True),
        ("claude-sonnet-4-5", "claude-sonnet-4-5-20250929", True),
        ("anthropic/claude-sonnet-4.5", "claude-sonnet-4-5", True),
        ("sonnet", "claude-sonnet-4-5", True),
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", "claude-sonnet-4-5", True),
        ("anthropic/claude-sonnet-4.5", "anthropic/claude-4.5-sonnet-20250929", True),
        ("claude-sonnet-4-5", "claude-5.4-sonnet", False),
        ("qwen3", "qwen3:latest", True),
        ("gpt-5", "gpt-5-mini", False),
        ("qwen3:8b", "qwen3:32b", False),
        ("scripted", "scripted-mini", False),
        ("claude-sonnet-4", "claude-sonnet-4-5", False),
    ],
)
def test_a_dated_name_is_the_same_model(asked, served, same):
    assert same_model(asked, served) == same


@pytest.mark.parametrize("call", CALLS)
def test_calls_written_as_text_block(tmp_path, server, call):
    server.script = Say(call)
    report = run_report(tmp_path, server, tasks=2)
    assert raised(report) == [("calls-as-text", arm, "blocking") for arm in ("baseline", "candidate")]


@pytest.mark.parametrize(
    "call",
    [
        'I will look.\n```json\n{"name": "read", "arguments": {"path": "a"}}\n```',
        '{"arguments": {"path": "a"}, "name": "read"}',
        '<tools>\n{"tool": "read", "args": {"path": "a"}}\n</tools>',
        '[read(path="a")]',
        '```tool_code\nread(path="a")\n```',
        '<|channel|>commentary to=functions.read<|message|>{"path": "a"}<|call|>',
        '<|tool_call_start|>[read(path="a")]<|tool_call_end|>',
    ],
)
def test_each_family_of_models_writes_calls_in_its_own_way(call):
    prompted = Prompted("Why?", "", (ToolSpec("read", "", {}),))
    assert is_call(call, [prompted])
    assert not is_call(call.replace("read", "fetch"), [prompted])


def test_an_answer_that_follows_real_calls_may_end_in_an_example():
    events = [Prompted("Why?", "", (ToolSpec("read", "", {}),)), ToolCalled("1", "read", "{}")]
    assert not is_call('The parser takes:\n```json\n{"name": "read", "arguments": {}}\n```', events)


def test_an_answer_may_quote_such_a_call(tmp_path, server):
    server.script = Say(f"The parser takes:\n```\n{CALLS[0]}\n```\nand `<tool_call>` starts a read.")
    assert run_report(tmp_path, server, tasks=2)["checks"] == []


@pytest.mark.parametrize("reply", [{"finish": "content_filter"}, {"refusal": "I cannot help."}])
def test_a_filtered_reply_is_named_as_the_reason(tmp_path, server, reply):
    server.script = lambda seen: chunk(**reply) if is_candidate(seen) else Say("3")
    report = run_report(tmp_path, server, tasks=2)
    assert raised(report) == [("reply-filtered", "candidate", "blocking")]
    assert all("content filter" in s["reason"] for s in report["sessions"] if s["arm"] == "candidate")


def test_a_blocked_contest_promotes_nobody(server):
    armlab_json("init", "finder", "--kind", "finder")
    server.script = Say(CALLS[0])
    report = armlab_json("run", "finder", "--plants", 2, *model_flags(server))
    assert report["promoted"] is None
    assert "the check calls-as-text blocks it" in report["note"]
