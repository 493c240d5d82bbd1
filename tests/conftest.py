import os
import signal

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Under nohup or in a background job these are ignored, and the processes that tests interrupt would
# inherit that. A handler that does nothing shields pytest as well, and is not inherited.
for number in (signal.SIGHUP, signal.SIGINT):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)


@pytest.fixture(autouse=True)
def isolated(request, tmp_path, tmp_path_factory, monkeypatch):
    """No test sees the user's settings, store or keys. Those that download keep the user's cache."""
    for name in list(os.environ):
        if name.endswith(("_API_KEY", "_AUTH_TOKEN", "_OAUTH_TOKEN", "_BASE_URL")) or name.startswith(
            "ARMLAB_"
        ):
            monkeypatch.delenv(name)
    home = tmp_path_factory.mktemp("home")
    if any(request.node.get_closest_marker(mark) for mark in ("model", "registry")):
        from armlab.engine.system.paths import cache_dir

        cache_dir().mkdir(parents=True, exist_ok=True)
        (home / "cache").symlink_to(cache_dir())
    monkeypatch.setenv("ARMLAB_HOME", str(home))
    monkeypatch.setenv("ARMLAB_GRADER", "tester")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def store(tmp_path):
    """The default store of the test's working directory."""
    from armlab.engine.store.store import Store

    with Store(tmp_path / "store.sqlite") as opened:
        yield opened


@pytest.fixture
def server():
    """A model that reads one file and answers. Set `server.script` for anything else."""
    from tests.support.lab import READ_THEN_ANSWER
    from tests.support.scripted import ScriptedServer

    with ScriptedServer(READ_THEN_ANSWER) as started:
        yield started
