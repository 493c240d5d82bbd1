"""The streams in recorded/ are those of the real programs, less some fields that armlab does not read.

In each, the model called an MCP tool, read a file and named an unknown tool, and then answered. The
server counted 1,000 input tokens (100 cached) and 20 output, then 1,200 (900 cached) and 30.
"""

import json
from pathlib import Path

import pytest

from armlab.engine.arms.external.drivers import driver_of
from armlab.engine.core import events as ev
from armlab.engine.core.errors import ContextOverflow, FatalError, ProviderError
from armlab.engine.core.session import Session
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.workspace.place import Place

RECORDED = Path(__file__).with_name("recorded")
AGENTS = ["claude", "codex", "pi"]


def recorded(name):
    return [json.loads(line) for line in (RECORDED / f"{name}.jsonl").read_text().splitlines()]


@pytest.fixture
def play(tmp_path):
    def play(agent, lines, log=None):
        if agent == "codex" and log != []:
            file = tmp_path / f"home/.codex/sessions/2026/rollout-{recorded('codex')[0]['thread_id']}.jsonl"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text("".join(json.dumps(line) + "\n" for line in log or recorded("codex-log")))
        events, driver = [], driver_of(agent)
        snapshot = Snapshot.of({"src/retry.py": b"MAX_ATTEMPTS = 3\nBACKOFF = 2.0\n"})
        session = Session(prompt="", snapshot=snapshot, emit=events.append)
        stream = driver.stream(session, Place(tmp_path, tmp_path), driver.title)
        stream.names = {**driver.names, "mcp__toy__search": "search"}
        for line in lines:
            stream.feed(line if isinstance(line, bytes) else json.dumps(line).encode())
        stream.close(0)
        return stream, events

    return play


def of(events, kind):
    return [event for event in events if isinstance(event, kind)]


def totals(events):
    tokens = [usage.tokens for usage in of(events, ev.Usage)]
    return tuple(
        sum(getattr(each, name) or 0 for each in tokens) for name in ("input", "cache_read", "output")
    )


@pytest.mark.parametrize("agent", AGENTS)
def test_each_dialect_gives_the_same_session_and_the_servers_totals(play, agent):
    stream, events = play(agent, recorded(agent))
    assert stream.answer == "It makes 3 attempts (src/retry.py:1)."
    assert "".join(text.text for text in of(events, ev.Text)) == f"Looking.{stream.answer}"
    assert totals(events) == (2200, 1000, 50)
    second = events.index(ev.TurnStarted(2))
    results = of(events[:second], ev.ToolReturned)
    assert sorted(result.outcome for result in results) == ["invalid", "ok", "ok"]
    assert [str(span) for result in results for span in result.opened] == ["src/retry.py:1-2"]
    assert [str(span) for result in results for span in result.shown] == ["src/retry.py:1"]
    assert stream.turns == 2


@pytest.mark.parametrize("agent", AGENTS)
def test_lines_that_make_no_sense_are_noted_and_change_nothing(play, agent):
    junk = [b"Update available!", b"[]", b"\xff", b"[" * 100_000, b'{"type": "new_kind"}', b"{}"]
    stream, events = play(agent, [*junk, *recorded(agent), *junk])
    assert stream.answer and totals(events) == (2200, 1000, 50)
    assert "Update available!" in of(events, ev.Note)[0].text


def test_claude_without_partial_messages_counts_a_reply_once(play):
    _, events = play("claude", [line for line in recorded("claude") if line["type"] != "stream_event"])
    assert totals(events) == (2200, 1000, 50)


def test_claudes_subagents_count_and_its_cost_only_for_its_own_models(play):
    *lines, result = recorded("claude")
    assert not any(usage.total_usd for usage in of(play("claude", [*lines, result])[1], ev.Usage))
    models = {
        "claude-a": result["modelUsage"]["scripted"],
        "claude-b": {"inputTokens": 500, "outputTokens": 5},
    }
    _, events = play("claude", [*lines, result | {"modelUsage": models}])
    assert totals(events) == (2700, 1000, 55)
    assert of(events, ev.Usage)[-1].total_usd == result["total_cost_usd"]


def test_a_reply_of_claudes_that_is_cut_off_is_paid_for_as_an_estimate(play):
    lines = recorded("claude")
    last = max(at for at, line in enumerate(lines) if line.get("event", {}).get("type") == "message_delta")
    stream, events = play("claude", lines[:last])
    assert stream.answer is None and totals(events)[0] == 2200
    assert [usage.estimated for usage in of(events, ev.Usage)] == [False, True]


def test_codex_has_its_totals_from_either_its_output_or_its_log(play):
    assert totals(play("codex", recorded("codex"), log=[])[1]) == (2200, 1000, 50)
    assert totals(play("codex", recorded("codex")[:-1])[1]) == (2200, 1000, 50)


def test_without_its_log_codexs_printed_results_are_kept_and_flagged(play):
    stream, events = play("codex", recorded("codex"), log=[])
    assert [result.name for result in of(events, ev.ToolReturned)] == ["search", "bash"]
    assert "".join(text.text for text in of(events, ev.Text)) == f"Looking.{stream.answer}"
    assert ["no log" in note.text for note in of(events, ev.Note) if note.kind == "flag"] == [True]


def test_usage_that_pi_was_not_told_is_unknown_and_not_zero(play):
    lines = recorded("pi")
    for line in lines:
        if "usage" in line.get("message", {}):
            line["message"]["usage"] |= dict.fromkeys(("input", "output", "cacheRead"), 0)
    stream, events = play("pi", lines)
    assert stream.answer and not of(events, ev.Usage)


@pytest.mark.parametrize(
    ("message", "meaning"),
    [
        ("400 the request exceeds the available context size", ContextOverflow),
        ("Codex ran out of room in the model's context window.", ContextOverflow),
        ("unexpected status 401 Unauthorized", FatalError),
        ("You've hit your usage limit.", FatalError),
        ("404 The model `x` does not exist", FatalError),
        ("Connection error.", FatalError),
        ("500 oops", ProviderError),
    ],
)
def test_an_error_is_no_answer_although_pi_exits_with_zero(play, message, meaning):
    reply = {
        "role": "assistant",
        "usage": {"input": 0, "output": 0},
        "stopReason": "error",
        "errorMessage": message,
    }
    stream, _ = play("pi", [{"type": "message_end", "message": reply}])
    assert isinstance(stream.error, meaning) and stream.answer is None


def test_endless_retries_are_the_providers_failure_and_not_a_timeout(play):
    retry = {"type": "system", "subtype": "api_retry", "error_status": 529, "retry_delay_ms": 1}
    with pytest.raises(ProviderError):
        play("claude", [retry] * 5)
