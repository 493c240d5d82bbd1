"""A Dask scheduler and its workers, each a process of its own, on loopback.

with DaskCluster(folder) as cluster:
    cluster.add_workers("one", "two")     # then --cluster {cluster.address}
"""

import json
import os
import subprocess
import sys
from contextlib import suppress

from tests.support.lab import wait_for

# Without a host, Dask contacts a public address to learn its own.
_LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
_QUIET = {
    "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False",
    "DASK_DISTRIBUTED__ADMIN__TICK__INTERVAL": "1s",
}


class DaskCluster:
    def __init__(self, folder, *flags):
        self.folder = folder
        self.workers = {}
        self._flags = flags
        self._processes = []

    def _start(self, name, *arguments, env=None):
        own = self.folder / name
        own.mkdir(parents=True, exist_ok=True)
        kept = {name: os.environ[name] for name in ("PATH", "HOME", "LANG") if name in os.environ}
        env = kept | _QUIET | {"ARMLAB_HOME": str(own), "DASK_TEMPORARY_DIRECTORY": str(own)} | (env or {})
        with (own / "log").open("w") as log:
            command = [sys.executable, "-m", "dask", *map(str, arguments), *_LOOPBACK, *self._flags]
            process = subprocess.Popen(command, cwd=own, env=env, stdout=log, stderr=log)
        self._processes.append(process)
        return process

    def __enter__(self):
        file = self.folder / "scheduler.json"

        def address():
            with suppress(OSError, ValueError):
                return json.loads(file.read_text())["address"]

        self.scheduler = self._start("scheduler", "scheduler", "--port", 0, "--scheduler-file", file)
        self.address = wait_for(address)
        return self

    def add_workers(self, *names, threads=1, env=None):
        for name in names:
            flags = ("--name", name, "--nthreads", threads, "--no-nanny", "--memory-limit", "4GB")
            self.workers[name] = self._start(
                name, "worker", self.address, *flags, env={"WORKER": name} | (env or {})
            )
        for name in names:
            wait_for(lambda name=name: "Registered to" in (self.folder / name / "log").read_text())

    def kill(self, name):
        process = self.workers.pop(name)
        process.kill()
        process.wait()
        wait_for(
            lambda: (
                f"name: {name} (stimulus"
                in (self.folder / "scheduler/log").read_text().partition("Remove worker")[2]
            )
        )

    def __exit__(self, *_):
        for process in reversed(self._processes):
            process.kill()
            process.wait()
