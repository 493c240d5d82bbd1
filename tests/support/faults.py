"""Kill the runner and the lab at seeded random moments, and check after each kill that nothing is lost."""

import contextlib
import os
import pty
import random
import re
import select
import signal
import sqlite3
import subprocess
import time
from collections import Counter

import psutil

from armlab.engine.store.store import Store
from tests.support.lab import ARMLAB, armlab_json, create, wait_for, write_set
from tests.support.scripted import Say

SCRIPT = [
    Say("Looking. ", calls=[("read", {"path": "src/retry.py"})], rate=100),
    Say("It makes 3 attempts (src/retry.py:1).", chunks=8, rate=100),
]
# The second arm leaves a child behind, which only the end of its process group can remove.
ARMS = """
[arms.own]
[arms.external]
agent = "command"
command = ["sh", "-c", "sleep {mark} >/dev/null 2>&1 & sleep 0.1; echo Three attempts."]
"""
KINDS = ("runner", "runner while starting", "two resumes", "lab", "lab and runner")


class Harness:
    def __init__(self, folder, server, seed):
        self.folder, self.server, self.random = folder, server, random.Random(seed)
        self.mark = f"600.{os.getpid()}{seed}"
        self.path = folder / "store.sqlite"
        self.finished = {}  # every session that was ever seen finished, with its answer
        self.keys = 0  # rulings typed
        self.kills = Counter()
        server.script = SCRIPT

    async def prepare(self, tasks):
        with Store(self.path) as store:
            folder = write_set(self.folder, tasks=tasks, arms=ARMS.format(mark=self.mark))
            self.run = await create(store, folder, self.server, parallel=3, trust=True)

    def query(self, sql):
        with contextlib.closing(sqlite3.connect(self.path, timeout=60)) as db:
            return db.execute(sql).fetchall()

    def _done(self):
        return dict(self.query("select session, answer from v_sessions where status = 'done'"))

    def _start(self, command, **streams):
        streams = streams or {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
        return subprocess.Popen([*ARMLAB, command, self.run, "--store", self.path], **streams)

    def _let_it_work(self, runners):
        wanted = len(self._done()) + self.random.randint(1, 3)
        requests = self.server.count
        wait_for(
            lambda: (
                (len(self._done()) >= wanted and self.server.count > requests)
                or all(runner.poll() is not None for runner in runners)
            )
        )
        time.sleep(self.random.uniform(0, 0.15))

    def _kill_runners(self, runners):
        self.finished |= self._done()
        for runner in runners:
            runner.kill()
        for runner in runners:
            said = runner.communicate()[1].decode()
            assert "Traceback" not in said, said
            assert "locked" not in said, said
            refused = runner.returncode == 2 and "already running" in said
            assert runner.returncode in (0, -signal.SIGKILL) or refused, said
            stored = set(self.query("select task, arm from v_sessions where status = 'done'"))
            assert set(re.findall(r"\] (\S+) (\S+) #1: done", said)) <= stored, "a reported session was lost"

    def _grade_and_kill(self):
        """Type rulings into the real lab. A grade is acknowledged once the screen has counted it."""
        terminal, side = pty.openpty()
        env = os.environ | {"TERM": "xterm", "COLUMNS": "100", "LINES": "30"}
        lab = self._start("grade", stdin=side, stdout=side, stderr=side, env=env, start_new_session=True)
        os.close(side)
        screen = bytearray()

        def counted():
            while select.select([terminal], [], [], 0)[0]:
                screen.extend(os.read(terminal, 65536))
            return [tuple(map(int, each)) for each in re.findall(rb"(\d+) of (\d+) graded", screen)]

        try:
            wait_for(lambda: counted() and counted()[-1][1] >= len(self.finished))
            graded, answers = counted()[-1]
            for number in range(graded, min(answers, graded + self.random.randint(1, 3))):
                wait_for(lambda number=number: counted()[-1][0] >= number)
                os.write(terminal, self.random.choice([b"1", b"2", b"3"]))
                self.keys += 1
            time.sleep(self.random.uniform(0, 0.05))
            acknowledged = counted()[-1][0]
        finally:
            lab.kill()
            lab.wait()
            os.close(terminal)
        ((rows, sessions),) = self.query("select count(*), count(distinct session) from v_grades")
        assert acknowledged <= rows == sessions <= self.keys, "a grade was lost or doubled"

    def strike(self, kind):
        runners = [self._start("resume") for _ in range({"two resumes": 2, "lab": 0}.get(kind, 1))]
        try:
            if kind.startswith("lab"):
                self._grade_and_kill()
            elif kind == "runner while starting":
                time.sleep(self.random.uniform(0, 0.8))
            else:
                self._let_it_work(runners)
        finally:
            self._kill_runners(runners)
        self.kills[kind] += 1
        self.check()

    def _children(self):
        commands = (process.info["cmdline"] or () for process in psutil.process_iter(["cmdline"]))
        return [command for command in commands if any(self.mark in word for word in command)]

    def check(self):
        with Store(self.path) as store:
            assert store.runs.get(self.run).status in ("interrupted", "done"), "a dead run shows as running"
        assert self.query("pragma integrity_check") == [("ok",)]
        assert self.query("select count(*) from v_sessions where status = 'running'") == [(0,)]
        assert self.finished.items() <= self._done().items(), "a finished session was lost"
        assert not self.query(
            "select 1 from sessions group by position having sum(counts) != 1 or sum(status = 'done') > 1"
        ), "a session was doubled"
        assert not self.query(
            """select 1 from sessions s where status = 'done' and 1 != (
                select count(*) from events where session = s.key and json_extract(json, '$.type') = 'ended'
            )"""
        ), "a finished session lacks its events"
        wait_for(lambda: not self._children(), 10)

    def finish(self):
        report = armlab_json("resume", self.run, "--store", self.path)
        self.check()
        assert {session["status"] for session in report["sessions"]} == {"done"}
        return report
