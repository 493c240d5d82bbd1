import os
import select
import socket

import pytest

from tests.support.agents import MODELS, PIS
from tests.support.programs import BIN, installed


@pytest.fixture(params=list(MODELS))
def agent(request):
    return request.param


@pytest.fixture
def arm(monkeypatch):
    """Makes an arm's table. A proxy catches any request that is not for loopback."""
    monkeypatch.setenv("PATH", f"{BIN}{os.pathsep}{os.environ['PATH']}")
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        address = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        monkeypatch.setenv("HTTPS_PROXY", address)

        def make(agent, **keys):
            program = installed(agent)
            named = {"agent": "pi", "command": [program]} if agent in PIS else {"agent": agent}
            return {**named, "model": MODELS[agent], "env": ["HTTPS_PROXY"], **keys}

        yield make
        assert not select.select([proxy], [], [], 0)[0], "an agent tried to reach another host"
