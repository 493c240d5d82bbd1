"""Samples that are not what they seem."""

import pytest

from armlab.engine.core.task import Task
from armlab.engine.reports.build import build_report
from armlab.engine.store.records import Grade
from tests.support.lab import ARMS, create, run_set, write_set
from tests.support.reported import by_arm, comparison, report_of

RIGHT, WRONG = {"grade": "correct"}, {"grade": "wrong"}


def failed(report):
    return [check.id for check in report.checks]


def won(store, run):
    for session in store.sessions.of_run(run):
        ruling = "correct" if session.arm == "candidate" else "wrong"
        store.grades.add(Grade(session=session.id, grader="ann", ruling=ruling))
    return build_report(store, run)


async def test_a_part_of_the_set_says_so_and_warns_once_it_could_have_been_picked(tmp_path, store, server):
    server.script = "3."
    folder, some = write_set(tmp_path, tasks=5), ("1.1", "1.2")
    fresh = won(store, await run_set(store, folder, server, tasks=some))
    assert (failed(fresh), fresh.headline.endswith("[2 of 5 tasks]")) == ([], True)
    assert failed(won(store, await run_set(store, folder, server, tasks=some))) == []
    await run_set(store, folder, server, tasks=("1.3", "1.4"))
    assert failed(won(store, await run_set(store, folder, server, tasks=some))) == ["chosen-tasks"]
    await run_set(store, folder, server)
    again = won(store, await run_set(store, folder, server, tasks=some))
    assert failed(again) == ["chosen-tasks"]
    assert "2 of 5 tasks, all run before" in again.headline
    cut_down = won(store, await run_set(store, write_set(tmp_path, tasks=3), server))
    assert "3 of 5 tasks, all run before" in cut_down.headline


async def test_the_third_look_says_so(tmp_path, store, server):
    server.script = "3."
    folder = write_set(tmp_path, tasks=6)
    await create(store, folder, server)  # It showed nothing.
    first, second, third = [await run_set(store, folder, server) for _ in range(3)]
    assert (failed(won(store, first)), failed(build_report(store, second))) == ([], [])
    report = won(store, third)
    assert (report.data["run"]["look"], failed(report)) == (3, ["repeated-look"])
    assert report.headline.endswith("[third look]")
    assert f"{first}, {second}" in report.alerts[0]
    write_set(tmp_path, tasks=6, arms=ARMS.replace("Be brief", "Be very brief"))
    assert store.runs.get(await create(store, folder, server)).look == 1


async def test_a_trial_is_no_look(tmp_path, store, server):
    server.script = "3."
    folder = write_set(tmp_path)
    store.runs.mark_trial(await run_set(store, folder, server))
    assert store.runs.get(await create(store, folder, server)).look == 1


def test_copies_of_a_task_count_once(store):
    prompts = ["Why retry?", "why  retry", "Who calls it?"] * 4
    tasks = [Task(id=f"t{n}", prompt=prompt, answer="A") for n, prompt in enumerate(prompts)]
    report = report_of(store, by_arm(WRONG, RIGHT), tasks=tasks)
    assert (comparison(report, "grade").tasks, comparison(report, "grade").verdict) == (2, "too_few_tasks")
    assert failed(report) == ["copied-tasks"]
    assert "The 12 tasks ask only 2 different questions" in report.alerts[0]


@pytest.mark.parametrize(
    ("helped", "checks"), [(range(8), ["one-corpus"]), (range(0, 30, 3), []), (range(24), [])]
)
def test_a_verdict_that_one_corpus_carries_is_flagged(store, helped, checks):
    tasks = [Task(id=f"t{n}", prompt=f"Q{n % 10}?", answer="A", corpus="abc"[n // 10]) for n in range(30)]

    def outcome(task, arm, repetition):
        return RIGHT if arm == "ranked" and task in helped else WRONG

    report = report_of(store, outcome, tasks=tasks, snapshots=dict.fromkeys("abc", "0" * 64))
    assert (comparison(report, "grade").verdict, failed(report)) == ("better", checks)
