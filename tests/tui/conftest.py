import itertools
import time

import pytest

from armlab.engine.sets import finding as sets
from armlab.engine.store import runs
from armlab.engine.store.store import Store
from tests.support.lab import write_set
from tests.support.staged import finished_run


@pytest.fixture(autouse=True)
def steady(tmp_path, monkeypatch):
    """Ids, dates and the list of sets are the same on every machine."""
    ids = (f"{n * 0x9E3779B97F4A7C15 % 2**64:016x}" for n in itertools.count(1))
    monkeypatch.setattr(runs, "new_id", lambda: next(ids))
    monkeypatch.setattr(sets, "package_dir", lambda: tmp_path / "nothing bundled")
    monkeypatch.delenv("NO_COLOR", raising=False)
    with monkeypatch.context() as zone:
        zone.setenv("TZ", "UTC")
        time.tzset()
        yield
    time.tzset()


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "store.sqlite") as store:
        yield store


@pytest.fixture
def folder(tmp_path):
    return write_set(tmp_path / "sets", top='description = "Does brevity help?"')


@pytest.fixture
async def run(store, folder):
    return await finished_run(store, folder)
