import asyncio
import threading

import pytest

from armlab.engine.core import events as ev
from armlab.engine.core.errors import InputError
from armlab.engine.running.launch import launch
from armlab.engine.running.load_meter import LoadMeter
from armlab.engine.running.recorder import measure
from armlab.engine.running.runner import execute
from tests.support.lab import READ_THEN_ANSWER, create, run_set, until, write_set
from tests.support.scripted import OVERFLOW, Fail, Say, in_order

PRICED = '[prices."openai/scripted"]\ninput = 1000\noutput = 2000\ncache_read = 100'
ONE = {"arms": ("baseline",), "tasks": ("1.1",)}


def statuses(store, run):
    return [session.status for session in store.sessions.of_run(run)]


def events_of(store, session, kind=ev.Event):
    return [each.event for each in store.events.of_session(session.id) if isinstance(each.event, kind)]


async def only_session(store, folder, server, **options):
    return store.sessions.of_run(await run_set(store, folder, server, **ONE, **options))[0]


async def test_the_whole_session_is_the_cost(tmp_path, store, server):
    calls = [("read", {"path": "src/retry.py"}), ("read", '{"path": '), ("nope", {}), ("read", {"path": "x"})]
    server.script = [Say(calls=calls, usage=(1000, 10)), Say("3 attempts", usage=(1100, 20, 900))]
    session = await only_session(store, write_set(tmp_path, top=PRICED), server)
    expected = {
        "tool_calls": 4,
        "validation_failures": 2,
        "tool_errors": 1,
        "tool_result_bytes": sum(len(text.encode()) for text in server.requests[1].tool_results),
        "context_tokens": 2100,
        "cache_read_tokens": 900,
        "total_tokens": 2130,
        "uncached_tokens": 1230,
        "cost_usd": pytest.approx(1.2 + 0.09 + 0.06),
        "read_recall": 0.5,
        "fact_score": 1.0,
        "turns": 2,
        "calls.read": 3,
        "calls.(unknown)": 1,
        "context.system": 2 * 3,
    }
    assert {name: session.metrics[name] for name in expected} == expected
    assert (session.status, session.estimated, session.grade) == ("done", False, None)


async def test_every_metric_can_be_computed_again_from_the_stored_events(tmp_path, store, server):
    run = await run_set(store, write_set(tmp_path, top=PRICED), server, parallel=4)
    for session in store.sessions.of_run(run):
        seconds = store.events.of_session(session.id)[-1].at - session.started_at
        assert (
            measure(store.runs.manifest(run), session, events_of(store, session), seconds) == session.metrics
        )


async def test_missing_usage_is_an_estimate_and_a_missing_price_is_unknown(tmp_path, store, server):
    server.script = Say("Three attempts.", usage=None)
    session = await only_session(store, write_set(tmp_path), server)
    assert session.estimated
    assert session.metrics["total_tokens"] > 100
    assert session.metrics["cost_usd"] is None


async def test_a_reply_that_was_cut_off_is_flagged(tmp_path, store, server):
    server.script = Say("It makes", truncated=True)
    session = await only_session(store, write_set(tmp_path), server)
    assert session.flags == ("A reply was cut off at the limit on output tokens.",)


async def test_deltas_are_merged_within_a_batch(tmp_path, store, server):
    server.script = Say("word " * 200, chunks=200, reasoning="Hmm.")
    session = await only_session(store, write_set(tmp_path), server)
    texts = events_of(store, session, ev.Text)
    assert "".join(each.text for each in texts) == "word " * 200
    assert len(texts) < 50
    assert "".join(each.text for each in events_of(store, session, ev.Reasoning)) == "Hmm."


@pytest.mark.parametrize(
    ("script", "status", "deadline"),
    [
        (Say("half an", then="stall"), "timeout", 0.3),
        (Say(calls=[("ls", {})]), "turn_limit", 60),
        (OVERFLOW, "context_overflow", 60),
        (Say(" "), "done", 60),
    ],
)
async def test_a_failure_counts_as_wrong_and_never_runs_again(
    tmp_path, store, server, script, status, deadline
):
    server.script = script
    run = await run_set(store, write_set(tmp_path, tasks=1, top="max_turns = 3"), server, deadline=deadline)
    requests = server.count
    assert (await execute(store, run)).status == "done"
    assert server.count == requests
    assert [(s.status, s.grade, s.graded_by) for s in store.sessions.of_run(run)] == [
        (status, "wrong", "rule")
    ] * 2


async def test_a_wait_for_a_rate_limit_is_off_the_clock(tmp_path, store, server):
    server.script = in_order(Fail(429, headers={"retry-after": "1"}), Say("Three."))
    session = await only_session(store, write_set(tmp_path), server, deadline=0.95)
    assert session.status == "done"
    assert session.metrics["wait_s"] >= 0.99
    assert session.metrics["wall_s"] == pytest.approx(
        session.ended_at - session.started_at - session.metrics["wait_s"], abs=1e-3
    )


async def test_a_refused_key_stops_the_run_and_resume_keeps_the_first_attempt(tmp_path, store, server):
    server.script = in_order(Say("Three."), Fail(401, "bad key"))
    run = await run_set(store, write_set(tmp_path), server)
    assert store.runs.get(run).status == "stopped"
    assert "bad key" in store.runs.get(run).reason
    assert statuses(store, run) == ["done", "provider_error", "pending", "pending"]
    server.script = "Three."
    assert (await execute(store, run)).status == "done"
    assert [session.attempt for session in store.sessions.of_run(run)] == [1, 2, 1, 1]
    assert len(store.sessions.of_run(run, every_attempt=True)) == 5
    assert server.count == 5


async def test_one_refused_request_lets_the_rest_run(tmp_path, store, server):
    server.script = in_order(Say("Three."), Fail(400, "content filter"), Say("Three."))
    run = await run_set(store, write_set(tmp_path), server)
    assert statuses(store, run) == ["done", "provider_error", "done", "done"]
    assert (store.runs.get(run).status, "content filter" in store.runs.get(run).reason) == ("stopped", True)


async def test_a_provider_that_keeps_failing_stops_the_run(tmp_path, store, server):
    server.script = Fail(400, "unsupported field")
    run = await run_set(store, write_set(tmp_path, tasks=5), server)
    assert statuses(store, run).count("pending") == 7


async def test_the_cost_cap_stops_a_run_that_can_be_resumed(tmp_path, store, server):
    server.script = Say("Three.", usage=(1000, 2))
    run = await run_set(store, write_set(tmp_path, tasks=3, top=PRICED), server, max_cost=1.5)
    assert "cost cap" in store.runs.get(run).reason
    assert store.runs.get(run).finished == 2
    assert (await execute(store, run, max_cost=3)).finished == 3
    assert (await execute(store, run)).status == "done"
    assert server.count == 6


async def test_sessions_run_in_parallel_up_to_the_limit(tmp_path, store, server):
    gate = threading.Event()
    server.script = Say("Three.", gate=gate)
    running = asyncio.create_task(run_set(store, write_set(tmp_path, tasks=4), server, parallel=3))
    await until(lambda: server.active == 3)
    gate.set()
    assert statuses(store, await running) == ["done"] * 8
    assert server.peak == 3


@pytest.fixture
async def held(tmp_path, store, server):
    """A run whose first session waits on a gate."""
    gate = threading.Event()
    server.script = Say("Three.", gate=gate)
    run = await create(store, write_set(tmp_path), server)
    task = asyncio.create_task(execute(store, run))
    await until(lambda: server.count and statuses(store, run)[0] == "running")
    yield run, task, gate
    gate.set()
    task.cancel()
    await asyncio.wait([task])


async def test_pausing_lets_the_running_session_finish_and_starts_no_other(store, held):
    run, task, gate = held
    store.runs.ask(run, "pause")
    await until(lambda: store.runs.get(run).status == "paused")
    gate.set()
    await until(lambda: statuses(store, run)[0] == "done")
    assert statuses(store, run)[1:] == ["pending"] * 3
    store.runs.ask(run, "")
    assert (await task).status == "done"


async def test_a_cancelled_run_can_be_resumed(store, held):
    run, task, gate = held
    store.runs.ask(run, "cancel")
    assert (await task).status == "cancelled"
    assert statuses(store, run)[0] == "interrupted"
    gate.set()
    assert (await execute(store, run)).finished == 4


async def test_cancelling_sessions_leaves_the_others_and_never_a_result(store, held):
    run, task, gate = held
    sessions = store.sessions.of_run(run)
    assert store.sessions.cancel(sessions[0].id)
    assert store.sessions.cancel(sessions[3].id)
    await until(lambda: statuses(store, run).count("cancelled") == 2)
    gate.set()
    assert (await task).status == "done"
    assert statuses(store, run) == ["cancelled", "done", "done", "cancelled"]
    assert not store.sessions.cancel(sessions[1].id)


async def test_an_interrupt_is_recorded(store, held):
    run, task, _ = held
    task.cancel()
    await asyncio.wait([task])
    assert store.runs.get(run).status == "interrupted"
    assert statuses(store, run) == ["interrupted", "pending", "pending", "pending"]


async def test_a_run_has_one_runner_and_cannot_be_deleted_under_it(store, held):
    run, _, _ = held
    with pytest.raises(InputError, match="already running"):
        await execute(store, run)
    with pytest.raises(InputError, match="still running"):
        store.runs.delete(run)
    assert store.runs.get(run).status == "running"


async def test_a_run_needs_neither_its_set_nor_its_corpus_once_stored(tmp_path, store, server):
    folder = write_set(tmp_path)
    run = await create(store, folder, server)
    (folder / "corpus/src/retry.py").write_text("MAX_ATTEMPTS = 9\n")
    (folder / "tasks.md").unlink()
    assert (await execute(store, run)).status == "done"
    assert "MAX_ATTEMPTS = 3" in server.requests[-1].tool_results[0]


async def test_a_launched_run_shows_as_running_at_once_and_finishes_alone(tmp_path, store, server):
    server.script = READ_THEN_ANSWER
    run = await create(store, write_set(tmp_path), server)
    (tmp_path / "httpx.py").write_text("raise SystemExit('a file in the working directory was imported')")
    launch(store, run)
    assert store.runs.get(run).status == "running"
    await until(lambda: not store.runs.get(run).live)
    assert statuses(store, run) == ["done"] * 4


@pytest.mark.parametrize(
    ("wall", "cpu", "warned"), [(0.05, 0.01, False), (0.05, 0.048, True), (0.2, 0.01, True)]
)
def test_a_busy_or_late_event_loop_is_reported(monkeypatch, wall, cpu, warned):
    meter = LoadMeter(0.05)
    for tick in range(30):
        monkeypatch.setattr("armlab.engine.running.load_meter.monotonic", lambda tick=tick: tick * wall)
        monkeypatch.setattr("armlab.engine.running.load_meter.thread_time", lambda tick=tick: tick * cpu)
        meter.tick(running=8)
    assert bool(meter.warning()) == warned
    assert ("--parallel" in (meter.warning() or "")) == (cpu > wall / 2)
