import json

import pytest

from armlab.engine.core.errors import InputError
from armlab.engine.exchange import export_jsonl, export_run, import_runs
from armlab.engine.reports.build import build_report
from armlab.engine.running.runner import execute
from armlab.engine.store.records import Grade
from armlab.engine.store.store import Store
from tests.support.lab import CORPUS, run_set, write_set
from tests.support.scripted import Fail, Say, in_order


@pytest.fixture
def other(tmp_path):
    with Store(tmp_path / "other.sqlite") as opened:
        yield opened


def dump(store):
    with store.connection.read() as db:
        tables = [name for (name,) in db.execute("select name from sqlite_master where type = 'table'")]
        return {table: db.execute(f"select * from {table}").fetchall() for table in tables}


async def test_a_run_moves_with_what_it_read_or_cited_and_only_once(tmp_path, store, other, server):
    server.script = [Say(calls=[("read", {"path": "src/retry.py"})]), Say("See docs/retry.md:3.")]
    run = await run_set(store, write_set(tmp_path, corpus=CORPUS | {"private.py": "unread = 1\n"}), server)
    first = store.sessions.of_run(run)[0]
    store.grades.add(Grade(session=first.id, grader="ann", ruling="correct", note="good"))
    export_run(store, run, file := tmp_path / "run.armlab")
    assert import_runs(other, file) == {run: True}
    before = dump(other)
    assert import_runs(other, file) == import_runs(store, file) == {run: False}
    assert dump(other) == before
    assert build_report(other, run).data == build_report(store, run).data
    assert [e.event for e in other.events.of_run(run)] == [e.event for e in store.events.of_run(run)]
    assert len(other.sessions.search("docs")) == 4
    snapshot = other.runs.manifest(run).snapshots["default"]
    held = {
        path: other.snapshots.read(snapshot, path) is not None
        for path in other.snapshots.load(snapshot).files
    }
    assert held == {"docs/retry.md": True, "private.py": False, "src/retry.py": True}


async def test_a_colleagues_grades_come_back(tmp_path, store, other, server):
    run = await run_set(store, write_set(tmp_path), server)
    export_run(store, run, file := tmp_path / "run.armlab")
    import_runs(other, file)
    session = other.sessions.of_run(run)[2].id
    other.grades.add(Grade(session=session, grader="bo", ruling="wrong"))
    export_run(other, run, file)
    assert import_runs(store, file) == {run: True}
    assert (store.sessions.get(session).graded_by, store.runs.get(run).origin) == ("bo", "local")


async def test_an_unfinished_import_never_runs_here_and_catches_up_later(tmp_path, store, other, server):
    server.script = in_order(Say("Three."), Fail(401), Say("Three."))
    run = await run_set(store, write_set(tmp_path), server)
    export_run(store, run, file := tmp_path / "run.armlab")
    import_runs(other, file)
    with pytest.raises(InputError, match="was imported"):
        await execute(other, run)
    await execute(store, run)
    export_run(store, run, file)
    import_runs(other, file)
    assert build_report(other, run).data == build_report(store, run).data


async def test_jsonl_holds_the_hashes_summaries_and_raw_events(tmp_path, store, server):
    run = await run_set(store, write_set(tmp_path), server)
    export_jsonl(store, run, file := tmp_path / "run.jsonl")
    head, *lines = map(json.loads, file.read_text().splitlines())
    assert list(head["files"]["default"]) == sorted(CORPUS)
    assert [line["metrics"]["tool_calls"] for line in lines if line["record"] == "session"] == [1] * 4
    assert sum(line["record"] == "event" for line in lines) == len(store.events.of_run(run))


@pytest.mark.parametrize("content", [b"", b"not a database at all" * 99, None])
async def test_a_file_that_is_no_export_is_refused_by_its_own_name(tmp_path, store, other, server, content):
    export_run(store, await run_set(store, write_set(tmp_path), server), file := tmp_path / "given.bin")
    file.write_bytes(file.read_bytes()[:20000] if content is None else content)
    with pytest.raises(InputError, match=r"given\.bin.*armlab export"):
        import_runs(other, file)
    assert other.runs.count() == 0


async def test_an_export_never_replaces_a_store(tmp_path, store, other, server):
    run = await run_set(store, write_set(tmp_path), server)
    for target in (store.path, other.path):
        with pytest.raises(InputError, match="is a store"):
            export_run(store, run, target)
