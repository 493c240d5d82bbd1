import pytest

from armlab.engine.mining.questions import callers
from tests.support.histories import Repo


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "repo")


@pytest.fixture
def no_checkers(monkeypatch):
    monkeypatch.setattr(callers, "CHECKERS", ())
