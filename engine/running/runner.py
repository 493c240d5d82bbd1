"""The runner: it holds a run's lease, works through its plan, and obeys what the store asks of it."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractAsyncContextManager, suppress
from functools import partial
from pathlib import Path

from armlab.engine.analysis.planned_looks import STOPPED_EARLY
from armlab.engine.core.errors import ArmlabError, FatalError, StoreError, WrongSetting
from armlab.engine.core.events import RESULTS, Ended
from armlab.engine.core.protocols import Progress, no_progress
from armlab.engine.grading.live_judging import LiveJudging, open_live_judging
from armlab.engine.kinds.base import Evaluation
from armlab.engine.kinds.registry import kind_named
from armlab.engine.planning.hidden_keys import keys_of, with_keys
from armlab.engine.running.control import CANCELLED, RunControl
from armlab.engine.running.early_stop import PlannedLooks
from armlab.engine.running.ending import end_run
from armlab.engine.running.executor import first_cause
from armlab.engine.running.failure_streak import FailureStreak
from armlab.engine.running.jobs import job_for
from armlab.engine.running.load_meter import LoadMeter
from armlab.engine.running.local_keys import judge_keys
from armlab.engine.running.machines import Machine, MachineLost, Machines, first_jobs, open_this_machine
from armlab.engine.running.patch_grading import awaiting_tests, grade_stored
from armlab.engine.running.recorder import Recorder, SessionLog
from armlab.engine.running.resume import Changes, begin_run
from armlab.engine.store.lease import Lease
from armlab.engine.store.records import OBSTACLE_NOTE, Obstacle, Run, SessionRecord
from armlab.engine.store.store import Store
from armlab.engine.system.suspension import SuspensionWatch
from armlab.engine.text.strings import plural
from armlab.engine.workspace.context import Functions, RunContext

TICK = 0.05  # seconds between batches
_WORKERS_LOST = 2  # by one session, before the run stops

OnSession = Callable[[SessionRecord], None]


class Runner:
    def __init__(
        self, store: Store, run: str, progress: Progress, on_session: OnSession | None, functions: Functions
    ) -> None:
        self._store = store
        self._run = store.runs.get(run)
        stored = store.runs.manifest(run)
        self._manifest = with_keys(stored, keys_of(stored, run))
        self._kind = kind_named(self._manifest.spec.kind)
        self._progress = progress
        self._on_session = on_session
        self._recorder = Recorder(store, run, self._manifest)
        self._meter = LoadMeter(TICK)
        self._spent = store.sessions.spent(run)
        self._control = RunControl(store, run, self._recorder)
        self._failed_before = store.sessions.failed_tasks(run)
        self._streak = FailureStreak(self._failed_before)
        self._suspensions = SuspensionWatch(shortest=min(max(stored.spec.deadline / 10, 1), 10))
        self._activity = self._stored_activity = ""
        self._timings: dict[str, float] = {}
        self._context = RunContext(name=run, progress=self._say, functions=functions, timings=self._timings)
        self._untold: set[str] = set()  # `on_session` hears of these once their patches are tested
        self._workers_lost: Counter[int] = Counter()  # by position in the plan
        self._judging: LiveJudging | None = None

    async def run(self) -> None:
        work = asyncio.create_task(self._work())
        try:
            with self._suspensions:
                await self._supervise(work)
        except BaseException as error:
            interrupted = not isinstance(error, Exception)
            self._control.outcome = ("interrupted", "") if interrupted else ("stopped", str(error))
            work.cancel()
            await asyncio.wait([work])
            # If this fails too, the free lease shows that the run was interrupted.
            with suppress(StoreError), self._store.connection.rescuing():
                self._finish()
            if isinstance(error, StoreError):
                raise FatalError(error.cause, error.fix) from error
            raise

    async def _supervise(self, work: asyncio.Task[None]) -> None:
        self._control.obey(work)
        while not work.done():
            await asyncio.wait([work], timeout=TICK)
            self._store.connection.check_in_place()
            self._meter.tick(len(self._control.running))
            self._flush()
            self._control.obey(work)
        if not work.cancelled() and (raised := work.exception()):
            failure = first_cause(raised)
            if isinstance(failure, StoreError) or not isinstance(failure, ArmlabError):
                raise failure
            self._control.stop(str(failure))
        self._finish()
        self._store.connection.check_in_place()

    def _say(self, activity: str) -> None:
        """May be called from any thread."""
        self._activity = activity
        self._progress(activity)

    async def _work(self) -> None:
        manifest, store, run = self._manifest, self._store, self._run.id
        untested = awaiting_tests(store, run, manifest)
        waiting = store.sessions.counts(run).get("pending", 0)
        if not (waiting or untested or manifest.spec.judge):
            return
        parallel = max(min(store.runs.parallel(run), waiting), 1)
        context = self._context
        context.parallel = min(manifest.spec.parallel, len(manifest.tasks) * manifest.spec.repetitions)
        jobs = first_jobs(manifest) if waiting else []
        opening: AbstractAsyncContextManager[Machines]
        if manifest.cluster and (waiting or untested):
            from armlab.engine.running.cluster.cluster import open_cluster

            opening = open_cluster(store, run, context, jobs)
        else:
            opening = open_this_machine(store, manifest, context, parallel, jobs)
        async with opening as machines:
            if manifest.spec.judge and not self._run.trial:
                judged = with_keys(manifest, judge_keys(manifest, run))  # Workers are sent `manifest`.
                self._judging = await open_live_judging(store, run, judged, context)
                await self._judging.catch_up(parallel)
            if untested:
                self._say(f"Testing {plural(len(untested), 'stored patch', 'stored patches')}")
                await self._in_slots(machines, ([record] for record in untested))
                self._say("")
            await self._work_through_plan(machines)

    async def _in_slots(self, machines: Machines, turns: Iterator[list[SessionRecord]]) -> None:
        async with asyncio.TaskGroup() as slots:
            for _ in range(machines.slots):
                slots.create_task(self._slot(machines, turns))

    async def _work_through_plan(self, machines: Machines) -> None:
        """Sessions wait for each look, so that nothing is paid for beyond the one that stops the run."""
        pending = self._store.sessions.pending(self._run.id)
        looks = PlannedLooks(self._store, self._run.id, self._manifest)
        upcoming = next(pending, None)

        def until_the_next_look() -> Iterator[SessionRecord]:
            nonlocal upcoming
            while upcoming and not looks.is_due_before(upcoming):
                record, upcoming = upcoming, next(pending, None)
                yield record

        while True:
            await self._in_slots(machines, machines.together(until_the_next_look()))
            if self._control.outcome or not upcoming:
                return
            self._flush()
            look = await asyncio.to_thread(looks.take, upcoming)
            with self._store.atomic():
                if look and looks.record(look):
                    self._store.runs.mark_stopped_early(self._run.id)
                    for record in self._store.sessions.pending(self._run.id):
                        self._recorder.drop(record, Ended("skipped", reason=STOPPED_EARLY))
                    self._recorder.flush()
                    return

    async def _slot(self, machines: Machines, turns: Iterator[list[SessionRecord]]) -> None:
        records: list[SessionRecord] = []
        while await self._control.may_go_on():
            records = records or next(turns, [])
            if not records:
                return
            async with machines.take() as machine:
                try:
                    while records and await self._control.may_go_on():
                        await self._see_through(machine, records[0])
                        del records[0]
                except MachineLost:
                    records[:1] = self._after_losing(records[0])

    def _after_losing(self, record: SessionRecord) -> list[SessionRecord]:
        """What is left to do of a session whose worker was lost. It may be what kills them."""
        self._flush()
        self._workers_lost[record.position] += 1
        if self._workers_lost[record.position] > _WORKERS_LOST:
            reason = f"Task {record.task} in {record.arm} lost its worker {_WORKERS_LOST + 1} times."
            self._control.stop(reason)
        if self._control.outcome or record.has_result:
            return [record]
        self._store.sessions.retry([(record, record.metrics)])
        return self._store.sessions.of_run(self._run.id, start=record.position, limit=1)

    async def _see_through(self, machine: Machine, record: SessionRecord) -> None:
        """Run a session, unless it has run, and then grade it."""
        if record.id in self._control.cancelled:
            return
        if not record.has_result:
            spent = self._spent + (self._judging.cost_usd if self._judging else 0)
            if self._run.max_cost is not None and spent >= self._run.max_cost:
                reason = f"It reached its cost cap: ${spent:.4f} spent of ${self._run.max_cost:g}."
                self._control.stop(f"{reason} Resume it with a higher --max-cost, or with none.")
                return
            await self._session(machine, record)
            # What was paid for is on disk before more is spent. Slots that end together share one commit.
            await asyncio.sleep(0)
            self._flush()
        if self._will_be_tested(record):
            await grade_stored(self._store, record, machine.evaluate(self._manifest, record))
            if self._on_session and record.id in self._untold:
                self._on_session(self._store.sessions.get(record.id) or record)
        if self._judging and (failure := await self._judging.rule(record)):
            self._control.stop(failure)

    def _will_be_tested(self, record: SessionRecord) -> bool:
        return record.awaits_tests and not self._manifest.cost_only

    async def _execute(self, machine: Machine, log: SessionLog) -> Ended:
        record, task = log.record, self._manifest.task_by_id[log.record.task]
        job = job_for(self._manifest, task, record.arm, record.repetition)

        async def evaluate(ended: Ended, folder: Path | None) -> None:
            if ended.status in RESULTS and not self._kind.edits:
                load = self._store.snapshots.load
                given = partial(load, job.snapshot)
                await self._kind.evaluate(
                    Evaluation(self._manifest, task, ended, folder, log.emit, given, load, self._context)
                )

        return await machine.run(job, log.emit, evaluate)

    async def _session(self, machine: Machine, record: SessionRecord) -> None:
        record.worker = machine.name
        log, suspended_before = self._recorder.start(record), self._suspensions.seconds()
        task = self._control.running[record.id] = asyncio.create_task(self._execute(machine, log))
        ended = Ended("interrupted", reason="The run stopped first.")
        try:
            ended = await task
            # However it ended: its time means nothing, and every timer in it may have run out.
            if suspended := self._suspensions.seconds() - suspended_before:
                reason = f"The machine slept, or armlab was suspended, for {suspended:,.0f} s."
                ended = Ended("interrupted", reason=reason)
        except MachineLost as error:
            ended = Ended("interrupted", reason=str(error))
            raise
        except FatalError as error:
            ended = Ended("provider_error", reason=str(error))
            if isinstance(error, WrongSetting) and record.arm not in self._arms_with_results():
                self._store.runs.note(self._run.id, OBSTACLE_NOTE, Obstacle(wrong_setting=True))
            raise
        except asyncio.CancelledError:
            slot = asyncio.current_task()
            if record.id not in self._control.cancelled or (slot and slot.cancelling()):
                raise
            ended = CANCELLED
        finally:
            del self._control.running[record.id]
            self._recorder.end(log, ended)
            self._spent += record.metrics.get("cost_usd") or record.metrics.get("model_cost_usd") or 0
        if reason := self._streak.add(record):
            self._control.stop(reason)

    def _arms_with_results(self) -> set[str]:
        """A setting that the provider has taken before is refused only for now."""
        return {
            record.arm for record in self._store.sessions.without_answers(self._run.id) if record.has_result
        }

    def _flush(self) -> None:
        for record in self._recorder.flush():
            if self._will_be_tested(record):
                self._untold.add(record.id)
            elif self._on_session:
                self._on_session(record)
        if (activity := self._activity) != self._stored_activity:
            self._store.runs.set_activity(self._run.id, activity)
            self._stored_activity = activity

    def _finish(self) -> None:
        store, run = self._store, self._run.id
        self._flush()
        if self._timings:
            store.runs.note(run, "timings", {**self._timings, **store.runs.notes(run).get("timings", {})})
        if warning := self._meter.warning():
            store.runs.note(run, "load", warning)
        owes_rulings = bool(self._manifest.spec.judge) and not (self._judging and self._judging.is_up_to_date)
        end_run(store, run, self._control.outcome, self._failed_before, owes_rulings=owes_rulings)


async def execute(
    store: Store,
    run: str,
    *,
    max_cost: float | None = None,
    parallel: int | None = None,
    skip: Sequence[str] = (),
    cluster: str | None = None,
    progress: Progress = no_progress,
    on_session: OnSession | None = None,
    functions: Functions | None = None,
    lease: Lease | None = None,
) -> Run:
    """Start or resume a run, and give its state at the end. Cancelling this interrupts the run.

    `on_session` hears of each session once it is stored. `lease` is for a run that `launch` began.
    """
    changes = Changes(max_cost=max_cost, parallel=parallel, skip=skip, cluster=cluster)
    lease = lease or begin_run(store, run, changes, functions or ())
    if lease:
        with lease:
            await Runner(store, run, progress, on_session, functions or {}).run()
    return store.runs.get(run)
