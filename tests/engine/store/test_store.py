import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlite_utils import Migrations

from armlab.engine.core.errors import FatalError, InputError, StoreError
from armlab.engine.reports.build import build_report
from armlab.engine.reports.render import FORMATS, render
from armlab.engine.running.runner import execute
from armlab.engine.store import connection, schema
from armlab.engine.store.records import Grade
from armlab.engine.store.store import Store
from tests.support.lab import create, run_set, write_set
from tests.support.scripted import Say, in_order


def sql(path, statement):
    with closing(sqlite3.connect(path)) as db, db:
        return db.execute(statement).fetchall()


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_new_store_is_in_wal_mode_with_its_version(store):
    assert sql(store.path, "pragma journal_mode") == [("wal",)]
    assert sql(store.path, "pragma user_version") == [(connection.STORE_VERSION,)]
    assert sql(store.path, "select count(*) from _sqlite_migrations") == [(connection.STORE_VERSION,)]


def test_many_openers_of_a_new_store_make_one(tmp_path):
    def count(_):
        with Store(tmp_path / "new ?#%" / "store.sqlite") as opened:
            return opened.runs.count()

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(count, range(8))) == [0] * 8


@pytest.mark.parametrize("kind", ["text", "database", "wal database", "newer"])
def test_a_foreign_or_newer_file_is_refused_untouched(tmp_path, kind):
    path = tmp_path / "other.sqlite"
    if kind == "text":
        path.write_text("my notes\n" * 100)
    elif kind == "newer":
        Store(path).close()
        sql(path, "pragma user_version = 99")
    else:
        sql(path, f"pragma journal_mode = {'wal' if 'wal' in kind else 'delete'}")
        sql(path, "create table runs (mine)")
    before = contents(tmp_path)
    with pytest.raises(StoreError, match="newer armlab" if kind == "newer" else "not an armlab store"):
        Store(path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("fails", [False, True])
async def test_a_migration_backs_up_first_and_is_all_or_nothing(tmp_path, store, server, monkeypatch, fails):
    run = await run_set(store, write_set(tmp_path), server)
    store.close()
    version = connection.STORE_VERSION
    later = Migrations("armlab")

    @later()
    def m999_next(db):
        db.execute("alter table runs add column extra")
        db.execute(f"pragma user_version = {version + 1}")
        assert not fails

    monkeypatch.setattr(schema, "migrations", later)
    monkeypatch.setattr(connection, "STORE_VERSION", version + 1)
    try:
        Store(store.path).close()
    except AssertionError:
        assert fails
    assert sql(f"{store.path}.v{version}.backup", "select run from v_runs") == [(run,)]
    assert sql(store.path, "pragma user_version") == [(version if fails else version + 1,)]


async def test_the_views_answer_plain_sql(tmp_path, store, server):
    run = await run_set(store, write_set(tmp_path), server)
    first = store.sessions.of_run(run)[0]
    store.grades.add(Grade(session=first.id, grader="ann", ruling="partial"))
    assert sql(store.path, "select set_name, status, planned from v_runs") == [("demo", "done", 4)]
    assert sql(
        store.path, "select task, arm, score, graded_by, tool_calls from v_sessions where grade not null"
    ) == [("1.1", "baseline", 0.5, "ann", 1)]
    assert sql(
        store.path, "select arm, avg(value) from v_metrics where metric = 'read_recall' group by 1"
    ) == [
        ("baseline", 0.5),
        ("candidate", 0.5),
    ]
    assert sql(store.path, "select count(*) from v_events where type = 'tool_call'") == [(4,)]
    assert sql(store.path, "select grader, grade from v_grades") == [("ann", "partial")]


async def test_a_persons_grade_outranks_a_later_judges_and_grades_never_change(tmp_path, store, server):
    session = store.sessions.of_run(await run_set(store, write_set(tmp_path), server))[0].id
    store.grades.add(Grade(session=session, grader="ann", ruling="partial"))
    store.grades.add(Grade(session=session, grader="model", ruling="wrong", judge=True))
    assert store.sessions.get(session).grade == "partial"
    store.grades.add(Grade(session=session, grader="ann", ruling=None))
    assert (store.sessions.get(session).grade, store.sessions.get(session).judged) == ("wrong", True)
    assert len(store.grades.history(session)) == 3
    with pytest.raises(sqlite3.IntegrityError, match="append-only"):
        sql(store.path, "update grades set ruling = 'correct'")


async def test_awkward_text_is_stored_and_searched_as_text(tmp_path, store, server):
    server.script = [
        Say(calls=[("grep", {"pattern": "needle"})]),
        Say("Use A.b[/INST] \x1b[2J \0 \ud800 'x' tail"),
    ]
    run = await run_set(store, write_set(tmp_path, tasks=1), server)
    assert store.sessions.of_run(run)[0].answer == "Use A.b[/INST] \x1b[2J \0 \ufffd 'x' tail"
    for query in ("A.b", '"use', "grep need", "[/INST] use *"):
        assert len(store.sessions.search(query)) == 2
    for query in ("use OR absent", "answer:use", "(", "\ud800\0"):
        assert store.sessions.search(query) == []


@pytest.mark.parametrize("format", FORMATS)
async def test_a_report_is_the_same_when_answers_are_left_in_the_store(tmp_path, store, server, format):
    server.script = in_order(Say(" "), Say("First answer."), Say("Second answer."))
    run = await run_set(store, write_set(tmp_path), server)
    lean, whole = build_report(store, run, lean=True), build_report(store, run)
    assert {session.answer for session in lean.results.sessions} == {""}
    assert render(lean, format, store) == render(whole, format, store)


async def test_a_run_is_found_by_last_or_by_the_start_of_its_id(tmp_path, store, server):
    with pytest.raises(InputError, match="no runs yet"):
        store.runs.find("last")
    first, second = [await create(store, write_set(tmp_path), server) for _ in range(2)]
    assert (store.runs.find("last"), store.runs.find(first[:8])) == (second, first)
    with pytest.raises(InputError, match="has no run '%'"):
        store.runs.find("%")


async def test_deleting_a_run_keeps_the_files_that_another_uses(tmp_path, store, server):
    first, second = [await run_set(store, write_set(tmp_path), server) for _ in range(2)]
    store.grades.add(Grade(session=store.sessions.of_run(first)[0].id, grader="ann", ruling="correct"))
    store.runs.delete(first)
    assert len(store.snapshots.load(store.runs.manifest(second).snapshots["default"]).files) == 2
    assert {session.run for session in store.sessions.search("attempts")} == {second}
    store.runs.delete(second)
    for table in (
        "sessions",
        "events",
        "grades",
        "blobs",
        "snapshots",
        "folder_entries",
        "manifests",
        "session_search",
    ):
        assert sql(store.path, f"select count(*) from {table}") == [(0,)]


async def test_a_full_disk_stops_the_run_and_loses_no_finished_session(tmp_path, store, server):
    server.script = Say("long answer " * 2000)
    run = await create(store, write_set(tmp_path, tasks=10), server)
    store.connection.rows(f"pragma max_page_count = {store.connection.value('pragma page_count') + 100}")
    acknowledged = []
    with pytest.raises(FatalError, match="Free some disk space"):
        await execute(store, run, on_session=lambda session: acknowledged.append(session.id))
    assert not store.runs.get(run).live
    store.connection.rows("pragma max_page_count = 1000000")
    assert (await execute(store, run)).finished == 20
    assert set(acknowledged) <= {session.id for session in store.sessions.of_run(run)}
    assert sql(store.path, "pragma integrity_check") == [("ok",)]


async def test_a_read_only_store_is_read_and_refuses_writes_clearly(tmp_path, store, server, monkeypatch):
    run = await run_set(store, write_set(tmp_path), server)
    store.close()
    monkeypatch.setattr(connection.os, "access", lambda *_: False)  # permissions do not bind root
    with Store(store.path) as read_only:
        sessions = read_only.results(run).sessions
        assert len(sessions) == 4
        with pytest.raises(StoreError, match="writable"):
            read_only.grades.add(Grade(session=sessions[0].id, grader="ann", ruling="correct"))
