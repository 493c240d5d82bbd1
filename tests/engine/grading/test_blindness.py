import pytest

from armlab.engine.grading.pair_queue import PairQueue
from armlab.engine.grading.queue import GradingQueue
from armlab.engine.reports.build import build_report
from tests.support.lab import armlab, write_set
from tests.support.rulings import by_arm
from tests.support.staged import finished_run


@pytest.mark.parametrize(("ending", "blind"), [("html", False), ("csv", False), ("md", True)])
async def test_a_saved_report_that_shows_answers_beside_arms_ends_blindness(store, tmp_path, ending, blind):
    run = await finished_run(store, write_set(tmp_path), by_arm)
    saved = armlab("report", run, "--out", tmp_path / f"report.{ending}", "--store", store.path)
    assert ("not blind" in saved.stderr) != blind
    GradingQueue(store, run).rule("correct")
    PairQueue(store, run).prefer("tie")
    assert [each.blind for each in (*store.grades.standing(run), *store.preferences.standing(run))] == [
        blind
    ] * 2
    assert GradingQueue(store, run, "someone else").current.blind


@pytest.mark.parametrize(("naming", "checks"), [({"candidate"}, 1), ({"candidate", "baseline"}, 0)])
async def test_a_mask_in_one_arms_answers_alone_is_named_once_they_are_graded(
    store, tmp_path, naming, checks
):
    def answer(record):
        return by_arm(record) + (" I used grep." if record.arm in naming else "")

    run = await finished_run(store, write_set(tmp_path, tasks=4), answer)
    assert build_report(store, run).checks == ()
    queue = GradingQueue(store, run)
    while queue.current:
        queue.rule("correct")
    found = build_report(store, run, lean=True).checks
    assert [(check.id, check.level) for check in found] == [("telling-mask", "warning")] * checks
    assert all("4 of 4 answers of candidate and 0 of 4 of baseline" in check.message for check in found)
