"""Arms that were not treated alike, against a scripted server."""

import pytest

from armlab.engine.reports.build import build_report
from armlab.engine.reports.gate import check_gate
from armlab.engine.running.live_checks import LiveChecks
from armlab.engine.running.runner import execute
from tests.support.lab import run_set, write_set
from tests.support.reported import comparison, report_of
from tests.support.scripted import Fail, Say

PRICED = '[prices."openai/scripted"]\ninput = 10\noutput = 10\ncache_read = 1\n'
RIGHT, LOST = {"grade": "correct"}, {"status": "provider_error"}


def failed(report):
    return [(check.id, check.arm, check.level) for check in report.checks]


def is_candidate(seen):
    return "Be brief" in seen.system


async def test_an_arm_that_is_refused_the_hard_half_is_blocked(tmp_path, store, server):
    def script(seen):
        is_hard = int(seen.prompt.split()[-2]) % 2
        return Fail(400, "Bad request.") if is_hard and is_candidate(seen) else Say("3.")

    server.script = script
    report = build_report(store, await run_set(store, write_set(tmp_path, tasks=12), server))
    assert failed(report) == [("lost-sessions", "candidate", "blocking")]
    assert "candidate lost sessions on 6 of 12 tasks" in report.alerts[0]
    assert "HTTP 400" in report.alerts[0]
    assert LiveChecks(store, report.results.run.id).look(report.results.run.finished) == report.checks


@pytest.mark.parametrize(
    ("lost", "blocked"),
    [
        (lambda task, arm: arm == "baseline" and task < 5, ["baseline"]),
        (lambda task, arm: arm == "ranked" and task == 0, []),
        (lambda task, arm: task < 5, []),
        (lambda task, arm: task < 8 and task % 2 == (arm == "ranked"), []),
    ],
)
def test_only_losses_that_fall_on_one_side_block(store, lost, blocked):
    def outcome(task, arm, repetition):
        return LOST if lost(task, arm) else RIGHT

    assert [check.arm for check in report_of(store, outcome, tasks=20).checks] == blocked


@pytest.mark.parametrize(("burnt", "verdict"), [(8000, "unclear"), (20, "better")])
async def test_spend_that_a_resume_discards_is_shown_and_undoes_a_saving(
    tmp_path, store, server, burnt, verdict
):
    def working(seen):
        return Say("3.", usage=(600 if is_candidate(seen) else 1000, 10))

    def failing(seen):
        if not is_candidate(seen):
            return working(seen)
        return Fail(400, "Bad.") if seen.tool_results else Say(calls=[("ls", {})], usage=(burnt, 10))

    server.script = failing
    run = await run_set(store, write_set(tmp_path, tasks=6), server)
    server.script = working
    await execute(store, run)
    report = build_report(store, run)
    assert comparison(report, "total_tokens", "candidate").verdict == verdict
    assert any(f"candidate {6 * (burnt + 10):,} tokens in 6 attempts" in label for label in report.labels)
    assert report.data["discarded"][0]["total_tokens"] == 6 * (burnt + 10)
    # A busy machine can make it block time alone.
    blocks = [
        (each.id, each.arm) for each in report.checks if each.blocking and "total_tokens" in each.metrics
    ]
    assert (("discarded-spend", "candidate") in blocks) is (verdict == "unclear")


@pytest.mark.parametrize(("sent", "verdict"), [(5000, "unclear"), (4500, "better")])
async def test_a_cost_verdict_must_hold_from_a_cold_cache(tmp_path, store, server, sent, verdict):
    def script(seen):
        if is_candidate(seen):
            return Say("3.", usage=(sent, 10, 4400))
        return Say("3.", usage=(5000, 10))

    server.script = script
    report = build_report(store, await run_set(store, write_set(tmp_path, tasks=6, top=PRICED), server))
    cost = comparison(report, "cost_usd", "candidate")
    assert (cost.effect < 0.3, cost.verdict) == (True, verdict)
    assert comparison(report, "uncached_tokens", "candidate").verdict == verdict
    assert failed(report) == ([("warm-cache", "candidate", "warning")] if verdict == "unclear" else [])
    assert check_gate(report, "cost_usd").status == ("passed" if verdict == "better" else "not_evaluated")
