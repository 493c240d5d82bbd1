import pytest


@pytest.fixture(autouse=True)
def short_back_off(monkeypatch):
    monkeypatch.setattr("armlab.engine.models.retry.FIRST_WAIT_S", 0.001)
