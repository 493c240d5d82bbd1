import asyncio
import csv
import io
import json

import pytest

from armlab.engine.grading.queue import GradingQueue
from armlab.engine.reports.build import build_report
from armlab.engine.store.records import Grade
from tests.support.judging import ruling
from tests.support.lab import armlab, armlab_json, model_flags
from tests.support.rulings import CRITERIA, by_arm, judged, write_criteria_set
from tests.support.staged import finished_run


def fair_judge(seen):
    """The longer answer meets the first two criteria, and the shorter none."""
    if "Criterion:" not in seen.prompt:
        return ruling("correct")
    met = "3 attempts" in seen.prompt and CRITERIA[2] not in seen.prompt
    return json.dumps({"reason": "It is so.", "met": "yes" if met else "no"})


def comparison(report):
    return next(each for each in report["comparisons"] if each["metric"] == "criteria_met")


def tick(store, run, ticks, **keys):
    for each in store.sessions.of_run(run):
        if each.gradable and (criteria := ticks(each)):
            store.grades.add(Grade(session=each.id, ruling="partial", criteria=criteria, **keys))


def test_a_judge_rules_on_each_criterion_apart_and_they_are_reported(store, tmp_path, server):
    run = asyncio.run(finished_run(store, write_criteria_set(tmp_path, tasks=6), by_arm))
    server.script = fair_judge
    report = judged(store, run, server)
    asked = store.grades.judgements(run)
    assert [sum(each in one.prompt for each in CRITERIA) for one in asked] == [1] * 36
    assert {(s["arm"], s["grade"]) for s in report["sessions"]} == {
        ("baseline", "wrong"),
        ("candidate", "partial"),
    }
    assert (comparison(report)["effect"], comparison(report)["verdict"]) == (pytest.approx(2 / 3), "better")
    first = [
        (each["criterion"], each["met"]) for each in report["criteria"][:6] if each["arm"] == "candidate"
    ]
    assert first == list(zip(CRITERIA, (1, 1, 0), strict=True))
    met = "select criterion, sum(met) from v_criteria where arm = 'candidate' group by 1"
    assert store.connection.rows(met) == [(1, 6), (2, 6), (3, 0)]
    assert "It names the backoff." in armlab("report", run, "--store", store.path).stdout
    rows = csv.DictReader(io.StringIO(armlab("report", run, "--format", "csv", "--store", store.path).stdout))
    assert {row["criteria"] for row in rows if row["arm"] == "candidate"} == {"met; met; not met"}


def test_a_runs_own_judge_rules_on_criteria_beside_the_canonical_answer(store, tmp_path, server):
    server.script = lambda seen: fair_judge(seen) if "<answer-" in seen.prompt else "It makes 3 attempts."
    folder = write_criteria_set(tmp_path, answer="Three.")
    flags = [*model_flags(server), "--judge", "openai/scripted", "--store", store.path]
    report = armlab_json("run", folder, *flags)
    found = [(each["grade"], each["metrics"]["criteria_met"]) for each in report["sessions"]]
    assert found == [("correct", pytest.approx(2 / 3))] * 4


def test_one_unreadable_criterion_leaves_the_answer_ungraded(store, tmp_path, server):
    run = asyncio.run(finished_run(store, write_criteria_set(tmp_path, tasks=1), by_arm))
    server.script = lambda seen: "Hard to say." if CRITERIA[1] in seen.prompt else fair_judge(seen)
    report = judged(store, run, server)
    assert [(each["grade"], each["metrics"]["criteria_met"]) for each in report["sessions"]] == [
        (None, None)
    ] * 2


async def test_a_persons_ticks_outrank_a_judges_and_a_bare_ruling_leaves_them_due(store, tmp_path):
    run = await finished_run(store, write_criteria_set(tmp_path, tasks=1), by_arm)
    queue = GradingQueue(store, run, "ann")
    ticked = queue.current.session
    queue.rule("correct", criteria=(True, True, True))
    bare = queue.current.session
    queue.rule_on(bare, "wrong")
    assert (queue.done, queue.current.session) == (1, bare)
    tick(store, run, lambda _: (True, False, False), grader="model", judge=True)
    met = {each.id: each.value("criteria_met") for each in store.results(run).sessions}
    assert met == {ticked: 1, bare: pytest.approx(1 / 3)}


async def test_failures_meet_no_criterion_and_cannot_carry_a_verdict_while_ticks_are_awaited(store, tmp_path):
    def answer(record):
        return "" if record.arm == "baseline" and record.position < 12 else by_arm(record)

    run = await finished_run(store, write_criteria_set(tmp_path, tasks=12), answer)
    tick(store, run, lambda each: each.position < 12 and (True, True, True), grader="ann")
    found = comparison(build_report(store, run).data)
    assert (found["effect"], found["verdict"]) == (1, "unclear")
    assert "12 ungraded answers" in found["withheld"]


async def test_a_judge_that_is_lenient_on_criteria_blocks_them(store, tmp_path):
    run = await finished_run(store, write_criteria_set(tmp_path, tasks=10), by_arm)
    tick(store, run, lambda each: (each.arm == "candidate",) * 3, grader="model", judge=True)
    tick(store, run, lambda each: each.position < 8 and (False,) * 3, grader="ann")
    report = build_report(store, run).data
    assert [(each["id"], each["metrics"]) for each in report["checks"]] == [
        ("lenient-judge", ["criteria_met"])
    ]
    assert comparison(report)["verdict"] == "unclear"
