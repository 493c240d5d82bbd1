from hypothesis import given
from hypothesis import strategies as st

from armlab.engine.core.events import ToolCalled, ToolReturned
from armlab.engine.core.task import Span, Task
from armlab.engine.core.transcript import Call
from armlab.engine.reports.session_account import account_of, aligned_calls
from armlab.engine.store.records import Grade
from tests.support.reported import store_run


def calls(names):
    return [Call(ToolCalled(str(at), name, "{}")) for at, name in enumerate(names)]


def test_shared_steps_share_a_row_and_detours_stand_side_by_side():
    rows = aligned_calls([calls("axyb"), calls("azb"), calls("bq")])
    drawn = [(shared, "".join(call.call.name if call else "." for call in row)) for shared, row in rows]
    assert drawn == [(True, "aa."), (False, "xz."), (False, "y.."), (True, "bbb"), (False, "..q")]


@given(st.lists(st.text("abc", max_size=6), min_size=1, max_size=4))
def test_aligning_loses_no_call_and_keeps_each_order(texts):
    columns = [calls(text) for text in texts]
    rows = [row for _, row in aligned_calls(columns)]
    assert [[row[at] for row in rows if row[at]] for at in range(len(columns))] == columns


def test_a_relevant_file_is_read_seen_or_missed_and_a_withdrawn_grade_is_gone(store):
    events = [
        ToolReturned("1", "read", "1: x", opened=(Span("a.py", 1, 1),)),
        ToolReturned("2", "search", "b.py:3: y"),
        ToolReturned("3", "read", "c.py is a folder", "error"),
    ]
    task = Task(id="t", prompt="Q?", answer="A", files=("a.py", "b.py", "c.py"))
    results = store.results(store_run(store, lambda *_: {"events": events, "grade": "wrong"}, tasks=[task]))
    session = results.sessions[0]
    store.grades.add(*(Grade(session=session.id, grader="bob", ruling=each) for each in ("correct", None)))
    account = account_of(store, results, session)
    assert account.files == {"a.py": "read", "b.py": "seen, not read", "c.py": "missed"}
    assert [grade.grader for grade in account.grades] == ["ann"]
