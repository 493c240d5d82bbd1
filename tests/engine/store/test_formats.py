import gzip
import json

import pytest

from armlab.engine.core.events import Ended
from armlab.engine.exchange import add_recording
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
    path = tmp_path / "old.sqlite"
    path.write_bytes(gzip.decompress((FORMATS / f"v{version}.sqlite.gz").read_bytes()))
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


def test_the_recording_is_a_whole_ungraded_run_and_says_what_it_is(store):
    run = add_recording(store)
    assert (add_recording(store), store.runs.count()) == (run, 1)
    report = armlab_json("report", run)
    assert [(each["status"], each["grade"]) for each in report["sessions"]] == [("done", None)] * 16
    assert "recording" in " ".join(report["labels"])
    assert len(store.snapshots.load(store.runs.manifest(run).snapshots["default"]).files) == 44
