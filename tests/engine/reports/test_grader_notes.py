import pytest

from armlab.engine.core.errors import InputError
from armlab.engine.grading.importing import import_grades
from armlab.engine.grading.queue import GradingQueue
from armlab.engine.reports.build import build_report
from armlab.engine.reports.render import FORMATS, render
from tests.support.lab import draft, write_set
from tests.support.rulings import by_arm
from tests.support.staged import finished_run


async def test_notes_and_marks_reach_every_format_and_search_until_withdrawn(store, tmp_path):
    run = await finished_run(store, write_set(tmp_path, top='marks = ["stale", "rude"]'), by_arm)
    queue = GradingQueue(store, run)
    session = queue.current.session
    queue.rule("wrong", "Überholt", ("stale",))
    for format in set(FORMATS) - {"summary"}:
        text = render(build_report(store, run), format, store)
        assert "Überholt" in text, format
        assert "stale" in text, format
    assert [each.id for each in store.sessions.search("stale über")] == [session]
    (tmp_path / "grades.csv").write_text(render(build_report(store, run), "csv", store))
    assert import_grades(store, run, tmp_path / "grades.csv", "bo").added == 0
    queue.undo()
    assert (store.sessions.search("stale"), build_report(store, run).data["notes"]) == ([], [])


def test_more_marks_than_keys_are_refused(tmp_path):
    with pytest.raises(InputError, match="marks"):
        draft(write_set(tmp_path, top=f"marks = {list('abcdefg')}"), model="openai/scripted")
