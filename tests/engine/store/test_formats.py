import gzip
import json
import os
import sqlite3
from contextlib import closing

import pytest

from armlab.engine.core.events import Ended
from armlab.engine.store.connection import STORE_VERSION
from armlab.engine.store.store import Store
from tests.support.format_fixture import FORMATS, contents
from tests.support.lab import armlab_json


def assert_kept(old, new, where=""):
    """Keys may be added; nothing may go or change."""
    if isinstance(old, dict):
        for key, value in old.items():
            assert_kept(value, new[key], f"{where}.{key}")
    elif isinstance(old, list):
        for index, pair in enumerate(zip(old, new, strict=True)):
            assert_kept(*pair, f"{where}[{index}]")
    else:
        assert new == (pytest.approx(old) if isinstance(old, float) else old), where


@pytest.mark.parametrize("version", range(1, STORE_VERSION + 1))
def test_a_store_of_each_format_opens_whole(tmp_path, version):
    path = unpacked(f"v{version}", tmp_path / "old.sqlite")
    with Store(path) as store:
        runs = store.runs.newest()
        assert {run.kind for run in runs} == {"qa", "retrieval", "finder"}
        assert len(store.grades.judgements(runs[-1].id)) == 4
        for run in runs:
            assert all(
                store.snapshots.load(id).id == id for id in store.runs.manifest(run.id).snapshots.values()
            )
            assert isinstance(store.events.of_run(run.id)[-1].event, Ended)
    assert_kept(json.loads(gzip.decompress((FORMATS / f"v{version}.json.gz").read_bytes())), contents(path))


def unpacked(name, path):
    path.write_bytes(gzip.decompress((FORMATS / f"{name}.sqlite.gz").read_bytes()))
    return path


def test_a_run_that_was_killed_in_format_1_resumes(tmp_path, server):
    """Of its six sessions three were done, and the fourth had read a file."""
    path = unpacked("v1-killed", tmp_path / "store.sqlite")
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("update manifests set json = replace(json, 'http://127.0.0.1:1/v1', ?)", (server.url,))
    report = armlab_json("resume", "last")
    assert [each["status"] for each in report["sessions"]] == ["done"] * 6
    assert server.count == 3 * 2
    assert "MAX_ATTEMPTS = 3" in json.dumps(server.requests[-1].body)


def test_an_older_store_that_cannot_be_written_is_read_and_left_as_it_is(tmp_path, monkeypatch):
    path = unpacked("v1", tmp_path / "old.sqlite")
    before = path.read_bytes()
    monkeypatch.setattr(os, "access", lambda file, mode: not mode & os.W_OK)  # root may write anything
    assert armlab_json("report", "last", "--store", path)["sessions"]
    assert path.read_bytes() == before
