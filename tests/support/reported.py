"""Runs written straight into a store, for tests of what is reported about them."""

from armlab.engine.analysis.overlays import Overlays
from armlab.engine.analysis.tracing import trace_session
from armlab.engine.core.events import FAILURES, Ended, Prompted, Text
from armlab.engine.core.facts import ArmFacts, McpFacts
from armlab.engine.core.manifest import Manifest
from armlab.engine.core.spec import FILE_TOOLS, ArmSpec, SetSpec
from armlab.engine.core.task import Task
from armlab.engine.reports.build import build_report
from armlab.engine.store.records import Grade
from armlab.engine.store.sessions import Batch

USUAL = {"total_tokens": 1000, "cost_usd": None, "wall_s": 2.0, "tool_calls": 2}


def store_run(store, outcome, *, tasks=8, arms=("baseline", "ranked"), reps=1, spec=None, **manifest):
    """`outcome(task_number, arm, repetition)` gives a dict of metrics, and any of `status`, `answer`,
    `grade` (a ruling, or the fields of a `Grade`), `estimated`, `flags` and `events`. Returns the run's id.
    """
    if isinstance(tasks, int):
        tasks = [Task(id=f"t{n}", prompt=f"Q{n}?", answer="A", category="ab"[n % 2]) for n in range(tasks)]
    arms = arms if isinstance(arms, dict) else dict.fromkeys(arms, ArmSpec(tools=FILE_TOOLS))
    fields = {"set_name": "demo", "snapshots": {"default": "0" * 64}} | manifest
    defined = Manifest(spec=SetSpec(arms=arms, repetitions=reps, **spec or {}), tasks=tuple(tasks), **fields)
    plan = [(task.id, arm, rep) for rep in range(1, reps + 1) for task in tasks for arm in arms]
    run = store.runs.add(defined, plan, graded=not defined.cost_only)
    numbers = {task.id: number for number, task in enumerate(tasks)}
    batch, grades, status = Batch(), [], "done"
    for session in store.sessions.of_run(run):
        given = dict(outcome(numbers[session.task], session.arm, session.repetition))
        session.status = given.pop("status", "done")
        if session.status in ("pending", "provider_error"):
            status = "interrupted"
        if session.status == "pending":
            continue
        session.answer = given.pop("answer", "" if session.status in FAILURES else "An answer.")
        session.estimated, session.flags = given.pop("estimated", False), given.pop("flags", ())
        if grade := given.pop("grade", None):
            ruling = {"ruling": grade} if isinstance(grade, str) else grade
            grades.append(Grade(session=session.id, **{"grader": "ann"} | ruling))
        events = given.pop("events", [Prompted("Q?"), Text(session.answer)])
        session.trace = trace_session(defined, Overlays(defined, store.snapshots.load), session, events)
        session.metrics = USUAL | given
        batch.started.append((session.id, 0.0))
        batch.events += [(session.id, 0.0, e) for e in (*events, Ended(session.status, session.answer))]
        batch.ended.append((session, ""))
    store.sessions.write(run, batch)
    store.grades.add(*grades)
    store.runs.end(run, status)
    return run


def report_of(store, outcome, **options):
    return build_report(store, store_run(store, outcome, **options))


def comparison(report, metric, arm="ranked"):
    return next(c for c in report.comparisons if c.metric == metric and c.arm == arm)


def by_arm(baseline, ranked):
    """An outcome that depends on the arm alone."""
    return lambda task, arm, repetition: baseline if arm == "baseline" else ranked


def server_facts(*tools):
    """Of an arm with one MCP server, `mine`."""
    server = McpFacts(
        name="mine",
        version="1",
        protocol="",
        tools=tools,
        all_tools=tools,
        schemas_sha256="",
        schema_tokens=0,
        sha256={},
    )
    return ArmFacts(mcp={"mine": server})
