"""Runs written straight into a store, at fixed times, for the lab's tests, pictures and benchmark.

staged = await stage(store, folder)          # holds the lease, so the run is live
staged.begin(0, at=0); staged.say(0, Text("It"), at=1); staged.end(0, "It is 3.", at=2)
staged.finish()
"""

from msgspec.structs import replace

from armlab.engine.core import events as ev
from armlab.engine.core.messages import TokenCounts, ToolSpec
from armlab.engine.core.task import Span
from armlab.engine.running.recorder import measure
from armlab.engine.store.lease import take_lease
from armlab.engine.store.sessions import Batch
from tests.support.lab import create

EPOCH = 1_750_000_000.0
ANSWER = "It makes **3 attempts** (src/retry.py:1), and waits `BACKOFF` seconds (docs/gone.md:4)."
NEVER_CALLED = {"model": "openai/scripted", "base_url": "http://127.0.0.1:9/v1"}


class Staged:
    def __init__(self, store, run, epoch=EPOCH):
        self.store, self.run, self.epoch = store, run, epoch
        self.manifest = store.runs.manifest(run)
        self.records = store.sessions.of_run(run)
        self._events = {}
        self._lease = take_lease(store.path, run)
        store.runs.begin(run, None)
        store.connection.change("update runs set created_at = ? where id = ?", (epoch, run))

    def begin(self, position, at):
        record = self.records[position]
        record.started_at = self.epoch + at
        self.store.sessions.write(self.run, Batch(started=[(record.id, record.started_at)]))
        prompt = self.manifest.task_by_id[record.task].prompt
        self.say(
            position,
            ev.Prompted(prompt, "Cite.", (ToolSpec("read", "Read a file.", {}),)),
            ev.TurnStarted(1),
            at=at,
        )

    def say(self, position, *events, at):
        self._events.setdefault(position, []).extend(events)
        session = self.records[position].id
        self.store.sessions.write(self.run, Batch(events=[(session, self.epoch + at, e) for e in events]))

    def read(self, position, at, text="1: MAX_ATTEMPTS = 3\n2: BACKOFF = 2.0"):
        self.say(
            position,
            ev.Reasoning("The constant should be in the source."),
            ev.ToolCalled("c1", "read", '{"path": "src/retry.py"}'),
            ev.Usage(TokenCounts(input=400 + 37 * position, output=20)),
            ev.ToolReturned("c1", "read", text, opened=(Span("src/retry.py", 1, 2),)),
            ev.TurnStarted(2),
            at=at,
        )

    def end(self, position, answer, at, status="done"):
        record, ended = self.records[position], ev.Ended(status, answer)
        events = [*self._events.pop(position), ended]
        metrics = measure(self.manifest, record, events, self.epoch + at - record.started_at)
        record = replace(record, status=status, answer=answer, ended_at=self.epoch + at, metrics=metrics)
        calls = " ".join(f"{e.name} {e.arguments}" for e in events if isinstance(e, ev.ToolCalled))
        batch = Batch(events=[(record.id, record.ended_at, ended)], ended=[(record, calls)])
        self.store.sessions.write(self.run, batch)

    def play(self, position, answer=ANSWER, at=None):
        """A whole session, ten seconds after the one before it."""
        at = 10 * position if at is None else at
        self.begin(position, at)
        self.read(position, at + 1)
        self.say(position, ev.Text(answer[:12]), at=at + 2)
        self.say(position, ev.Text(answer[12:]), ev.Usage(TokenCounts(input=500, output=30)), at=at + 3)
        self.end(position, answer, at + 4)

    def finish(self, status="done", reason=""):
        self.store.runs.end(self.run, status, reason)
        self._lease.release()


async def stage(store, folder, epoch=EPOCH, **options):
    return Staged(store, await create(store, folder, **{**NEVER_CALLED, "seed": 1, **options}), epoch)


async def finished_run(store, folder, answer=ANSWER, **options):
    """`answer` may be a function of the session's record."""
    staged = await stage(store, folder, **options)
    with store.atomic():
        for position, record in enumerate(staged.records):
            staged.play(position, answer(record) if callable(answer) else answer)
    staged.finish()
    return staged.run
