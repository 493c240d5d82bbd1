import asyncio
import json

import pytest

from armlab.engine.exchange import export_run, import_runs
from armlab.engine.grading.pair_queue import PairQueue
from armlab.engine.grading.rulings import PREFERS, read_reply
from armlab.engine.reports.build import build_report
from armlab.engine.reports.two_runs import compare_runs
from armlab.engine.store.store import Store
from tests.support.lab import ARMS, armlab, model_flags, write_set
from tests.support.reported import report_of
from tests.support.rulings import by_arm, judged, open_questions
from tests.support.staged import finished_run


def likes_a_count(seen):
    first = seen.prompt.partition("Answer 2:")[0]
    return json.dumps({"reason": "It has the count.", "prefer": "1" if "3 attempts" in first else "2"})


def preference(report):
    return {each["arm"]: each for each in report["comparisons"] if each["metric"] == "preference"}


def prefer_all(queue, text, most=99):
    while queue.current and queue.done < most:
        queue.prefer("first" if text in queue.current.left.answer else "second")


def test_a_cost_only_run_gets_a_verdict_on_preference_beside_length(store, tmp_path, server):
    run = asyncio.run(open_questions(store, tmp_path))
    assert preference(build_report(store, run).data) == {}
    assert "--pairs" in armlab("judge", run, *model_flags(server), "--store", store.path).stderr
    server.script = likes_a_count
    report = judged(store, run, server, "--pairs")
    found = preference(report)["candidate"]
    assert (found["effect"], found["verdict"], found["scale"]) == (1, "better", "difference")
    assert (
        "preference, not correctness; candidate wrote 37 characters an answer against 11"
        in report["headline"]
    )
    assert (report["pairs"][0]["won"], report["judges"]) == (8, [])
    judged(store, run, server, "--pairs")
    assert len(store.grades.judgements(run)) == 16  # both orders, and nothing twice


def test_a_judge_that_always_likes_the_first_gives_ties(store, tmp_path, server):
    run = asyncio.run(open_questions(store, tmp_path))
    server.script = '{"reason": "It came first.", "prefer": "1"}'
    found = preference(judged(store, run, server, "--pairs"))["candidate"]
    assert (found["effect"], found["verdict"]) == (0, "unclear")
    text = " ".join(armlab("report", run, "--store", store.path).stdout.split())
    assert "The orders disagreed on 8" in text


def test_identical_answers_tie_and_any_answer_beats_none_unasked(store, tmp_path, server):
    fixed = {("1.1", "candidate"): "It retries.", ("1.2", "candidate"): "", ("1.3", "baseline"): ""}
    run = asyncio.run(
        open_questions(store, tmp_path, 4, lambda each: fixed.get((each.task, each.arm), by_arm(each)))
    )
    server.script = likes_a_count
    sessions = (judged(store, run, server, "--pairs"))["sessions"]
    assert [each["metrics"]["preference"] for each in sessions if each["arm"] == "candidate"] == [0, -1, 1, 1]
    assert len(store.grades.judgements(run)) == 2


async def test_sides_are_shuffled_and_each_arm_meets_the_baseline(store, tmp_path):
    def answer(record):
        return {"baseline": "Middling.", "candidate": "Best.", "third": "Worst."}[record.arm]

    run = await open_questions(store, tmp_path, 12, answer, ARMS + "[arms.third]\n", 'primary = "preference"')
    queue, lefts = PairQueue(store, run), []
    while card := queue.current:
        lefts.append(card.left.answer)
        queue.prefer("first" if card.left.answer < card.right.answer else "second")
    assert 1 < lefts.count("Middling.") < 23
    found = preference(build_report(store, run).data)
    assert {arm: (each["verdict"], each["primary"]) for arm, each in found.items()} == {
        "candidate": ("better", True),
        "third": ("worse", True),
    }


async def test_with_several_models_an_arm_meets_the_baseline_of_its_own(store, tmp_path):
    answers = {"baseline+a": "1", "candidate+a": "2", "baseline+b": "4", "candidate+b": "3"}
    folder = write_set(tmp_path, tasks=8, answer="", top='primary = "preference"')
    options = {"cost_only": True, "model": None, "models": ["openai/a", "openai/b"]}
    run = await finished_run(store, folder, lambda record: answers[record.arm], **options)
    queue = PairQueue(store, run)
    assert queue.total == 16
    while card := queue.current:
        queue.prefer("first" if card.left.answer > card.right.answer else "second")
    report = build_report(store, run).data
    assert {arm: each["verdict"] for arm, each in preference(report).items()} == {
        "candidate+a": "better",
        "candidate+b": "worse",
    }
    assert [(each["baseline"], each["arm"], each["won"]) for each in report["pairs"]] == [
        ("baseline+a", "candidate+a", 8),
        ("baseline+b", "candidate+b", 0),
    ]


def test_a_person_outranks_the_judge_and_a_clear_lean_blocks_the_verdict(store, tmp_path, server):
    run = asyncio.run(open_questions(store, tmp_path, tasks=30))
    prefer_all(PairQueue(store, run), "It retries.", most=8)
    assert "provisional: 8 of 30 pairs" in build_report(store, run).headline
    server.script = likes_a_count
    report = judged(store, run, server, "--pairs")
    assert (report["pairs"][0]["won"], report["pairs"][0]["lost"]) == (22, 8)
    assert [(each["id"], each["metrics"]) for each in report["checks"]] == [("lenient-judge", ["preference"])]
    assert preference(report)["candidate"]["verdict"] == "unclear"


async def test_preferences_travel_with_an_export_and_go_with_their_run(store, tmp_path):
    run = await open_questions(store, tmp_path, tasks=2)
    queue = PairQueue(store, run)
    prefer_all(queue, "3 attempts")
    queue.undo()
    export_run(store, run, tmp_path / "run.armlab")
    with Store(tmp_path / "other.sqlite") as other:
        assert [import_runs(other, tmp_path / "run.armlab")[run] for _ in range(2)] == [True, False]
        assert len(other.preferences.standing(run)) == 1
        view = "select * from v_preferences order by first, prefer"
        assert other.connection.rows(view) == store.connection.rows(view)
    store.runs.delete(run)
    assert store.connection.value("select count(*) from preferences") == 0


@pytest.mark.parametrize(
    ("reply", "read"),
    [
        ('{"reason": "r", "prefer": 2}', "second"),
        ('Both cite it.\n```json\n{"reason": "r", "prefer": "tie"}\n```', "tie"),
        ("Prefer: Answer 1", "first"),
        ('{"prefer": "1"}\n{"prefer": "2"}', None),
        ('It says "prefer: 1", but I cannot decide.', None),
        ('{"reason": "r", "prefer": "3"}', None),
    ],
)
def test_only_one_clear_preference_is_read(reply, read):
    ruled = read_reply(PREFERS, reply)
    assert (ruled and ruled.ruling) == read


async def test_a_report_that_pairs_sessions_otherwise_says_that_preference_is_left_out(store, tmp_path):
    run, later = [await open_questions(store, tmp_path, tasks=2) for _ in range(2)]
    prefer_all(PairQueue(store, run), "3 attempts")
    assert "Preference is left out" not in " ".join(build_report(store, run).labels)
    for report in (build_report(store, run, baseline="candidate"), compare_runs(store, run, later)):
        assert preference(report.data) == {}
        assert "Preference is left out" in " ".join(report.labels)


def test_a_pair_of_a_task_that_is_left_out_keeps_nothing_provisional(store):
    def outcome(task, arm, repetition):
        return (
            {"status": "skipped"} if (task, repetition) == (0, 2) else {"answer": arm if task == 0 else "3"}
        )

    report = report_of(store, outcome, reps=2, primary="preference", cost_only=True)
    assert "provisional" not in report.headline


def test_no_session_keeps_a_preference_under_another_baseline(store):
    run = report_of(store, lambda *_: {}, primary="preference", cost_only=True).results.run.id
    for baseline, is_kept in ((None, True), ("ranked", False)):
        sessions = build_report(store, run, baseline=baseline).data["sessions"]
        assert {"preference" in session["metrics"] for session in sessions} == {is_kept}
