"""Kill and suspend real processes and move their store, at seeded moments, and check that nothing is lost."""

import contextlib
import itertools
import os
import pty
import random
import re
import select
import shutil
import signal
import sqlite3
import time
from collections import Counter
from pathlib import Path

import psutil

from armlab.engine.store.store import Store
from tests.support.lab import create, wait_for, write_set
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
KILLS = ("runner", "runner while starting", "two resumes", "lab", "lab and runner")
KINDS = (*KILLS, "store moved", "store deleted", "suspended")
PARALLEL = 3
DEADLINE = 10


class Harness:
    def __init__(self, folder, server, forker, seed, asleep=1.5):
        """`asleep` is how many seconds a suspension lasts."""
        self.forker, self.asleep = forker, asleep
        self.folder, self.server, self.random = folder, server, random.Random(seed)
        self.mark = f"600.{os.getpid()}{seed:06}"
        self.path = folder / "0" / "store.sqlite"
        self.env = {"TMPDIR": str(folder / "tmp"), "ARMLAB_HOME": str(folder / "home")}
        (folder / "tmp").mkdir()
        self.numbers = itertools.count(1)
        self.finished = {}  # every session that was ever seen finished, with its answer
        self.slept = 0  # attempts that a suspension cut off
        self.keys = 0  # rulings typed
        self.faults = Counter()
        server.script = SCRIPT

    async def prepare(self, tasks):
        with Store(self.path) as store:
            folder = write_set(self.folder, tasks=tasks, arms=ARMS.format(mark=self.mark))
            self.run = await create(
                store, folder, self.server, parallel=PARALLEL, deadline=DEADLINE, trust=True
            )

    def query(self, sql):
        with contextlib.closing(sqlite3.connect(self.path, timeout=60)) as db:
            return db.execute(sql).fetchall()

    def _done(self):
        return dict(self.query("select id, answer from sessions where status = 'done' and counts"))

    def _start(self, command, *flags, terminal=None):
        output = terminal or self.folder / f"said-{next(self.numbers)}"
        env = self.env | {"TERM": "xterm", "COLUMNS": "100", "LINES": "30"}
        return self.forker.start([command, self.run, "--store", self.path, *flags], output, env)

    def _said(self, runner):
        runner.wait()
        said = runner.output.read_text() if runner.output.exists() else ""
        assert "Traceback" not in said, said
        assert "locked" not in said, said
        return said

    def _begun_and_done(self):
        """The sessions that the server saw begin, and how many of their arm's are stored as done."""
        begun = sum(not seen.tool_results for seen in self.server.requests)
        return begun, self.query("select count(*) from sessions where arm = 'own' and status = 'done'")[0][0]

    def _let_it_work(self, runners):
        wanted = len(self._done()) + self.random.randint(1, 3)
        requests = self.server.count
        time.sleep(0.1)  # No session is quicker, and looking costs more than a kill does.
        wait_for(
            lambda: (
                (self.server.count > requests and len(self._done()) >= wanted)
                or all(runner.poll() is not None for runner in runners)
            )
        )
        time.sleep(self.random.uniform(0, 0.15))

    def _kill_runners(self, runners):
        self.finished |= self._done()
        for runner in runners:
            runner.kill()
        for runner in runners:
            said = self._said(runner)
            refused = runner.returncode == 2 and "already running" in said
            slept = runner.returncode == 3 and "was suspended" in said
            moved = runner.returncode == 3 and "moved or deleted" in said
            assert runner.returncode in (0, -signal.SIGKILL) or refused or slept or moved, said
            stored = set(self.query("select task, arm from v_sessions where status = 'done'"))
            assert set(re.findall(r"\] (\S+) (\S+) #1: done", said)) <= stored, "a reported session was lost"

    def _grade_and_kill(self):
        """Type rulings into the real lab. A grade is acknowledged once the screen has counted it."""
        terminal, side = pty.openpty()
        lab = self._start("grade", terminal=os.ttyname(side))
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
            os.close(side)
        ((rows, sessions),) = self.query("select count(*), count(distinct session) from v_grades")
        assert acknowledged <= rows == sessions <= self.keys, "a grade was lost or doubled"

    def _move_store(self, runner, *, delete):
        """The runner stops and names a copy, with which the run goes on."""
        self.finished |= self._done()
        elsewhere = self.folder / str(next(self.numbers)) / "store.sqlite"
        if delete:
            self.path.parent.rename(elsewhere.parent)
            shutil.rmtree(elsewhere.parent)
        else:
            elsewhere.parent.mkdir()
            self.path.rename(elsewhere)
        said = self._said(runner)
        assert runner.returncode == 3, said
        copy = Path(re.search(r"--store ([^ ]+[.]sqlite)", said)[1])
        if delete:
            elsewhere.parent.mkdir()
            copy.rename(elsewhere)
        self.path = elsewhere

    def _suspend(self, runner):
        runner.send_signal(signal.SIGSTOP)
        wait_for(lambda: psutil.Process(runner.pid).status() == psutil.STATUS_STOPPED)
        stopped_at = time.time()
        time.sleep(self.asleep)
        runner.send_signal(signal.SIGCONT)
        self._let_it_work([runner])
        assert not self.query(
            f"""select 1 from sessions where status = 'done' and ended_at > {stopped_at + self.asleep / 2}
            and json_extract(metrics, '$.wall_s') > {self.asleep} and started_at < {stopped_at}"""
        ), "a session was timed with the suspension in it"

    def strike(self, kind):
        begun, done = self._begun_and_done()
        runners = [self._start("resume") for _ in range({"two resumes": 2, "lab": 0}.get(kind, 1))]
        try:
            if kind.startswith("lab"):
                self._grade_and_kill()
            elif kind == "runner while starting":
                time.sleep(self.random.uniform(0, 0.1))
            else:
                self._let_it_work(runners)
            if kind.startswith("store"):
                self._move_store(runners[0], delete=kind == "store deleted")
            elif kind == "suspended":
                self._suspend(runners[0])
            assert all(runner.poll() != 0 for runner in runners), "the run ended before its fault"
        finally:
            self._kill_runners(runners)
        self.faults[kind] += 1
        self.check()
        wait_for(lambda: not self.server.active)
        now_begun, now_done = self._begun_and_done()
        ((slept,),) = self.query("select count(*) from sessions where reason like '%suspended%'")
        wasted = (now_begun - begun) - (now_done - done) - (slept - self.slept)
        assert wasted <= PARALLEL, "a slot began a session before its last one was stored"
        self.slept = slept

    def _children(self):
        commands = (process.info["cmdline"] or () for process in psutil.process_iter(["cmdline"]))
        return [command for command in commands if any(self.mark in word for word in command)]

    def check(self):
        with Store(self.path) as store:
            assert store.runs.get(self.run).status in ("interrupted", "stopped", "done"), (
                "a dead run shows as running"
            )
        assert self.query("pragma integrity_check") == [("ok",)]
        assert self.query("select count(*) from v_sessions where status = 'running'") == [(0,)]
        assert not self.query("select 1 from sessions where status = 'timeout'"), "a fault counted as wrong"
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
        """The tasks that no fault came near are skipped."""
        untouched = {
            task
            for (task,) in self.query(
                "select task from sessions group by task having max(status != 'pending') = 0"
            )
        }
        runner = self._start("resume", "--skip", ",".join(untouched))
        while runner.wait() and "was suspended" in self._said(runner):  # A starved process stands still too.
            runner = self._start("resume")
        assert runner.returncode == 0, self._said(runner)
        self.check()
        assert not list((self.folder / "tmp").iterdir()), "a working copy was left"
        with Store(self.path) as store:
            sessions = [each for each in store.sessions.of_run(self.run) if each.task not in untouched]
        assert {session.status for session in sessions} == {"done"}
        return sessions
