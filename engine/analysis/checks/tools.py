"""Did the tools work?"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import median

from armlab.engine.analysis.checks.evidence import Evidence
from armlab.engine.analysis.comparisons import Side
from armlab.engine.analysis.figures import some_names, total
from armlab.engine.analysis.tools_under_test import tools_under_test
from armlab.engine.analysis.tracing import CALLS_KEPT, traced_calls
from armlab.engine.arms.pipelines.registry import is_users_own
from armlab.engine.core.arms import PipelineArm
from armlab.engine.core.checks import Check, Level
from armlab.engine.core.metrics import format_figure
from armlab.engine.core.trace import CallTrace
from armlab.engine.store.records import SessionRecord
from armlab.engine.text.strings import one_line, plural

Calls = list[tuple[str, CallTrace]]  # each with its session's id

_NEARLY_ALL = 0.9
_FEWEST_CALLS = 3
_FEWEST_MISSES = 8  # A search that works also finds nothing now and then.
# A tool that acts may rightly say "ok" to everything.
_ACTS = re.compile(
    r"(?:^|[_.-])(?:set|add|write|edit|create|update|delete|remove|save|store|record|remember|think|log"
    r"|note|todo|refresh|rebuild|build|reindex|init|activate|configure|clear|insert|replace|rename|submit)(?![a-z])"
    r"|^index|thinking"
)
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])")
_PREPARE = "Build its index with the arm's `setup`, or give the server a `warmup` call."


def _groups(evidence: Evidence, side: Side) -> list[list[str]]:
    results = evidence.results(side)
    in_its_run = (each for each in evidence.sides if each.run == side.run)
    return tools_under_test(results.manifest, side.arm, {each.arm: each.sessions for each in in_its_run})


def _calls_by_tool(evidence: Evidence, side: Side) -> dict[str, Calls]:
    """Of the tools under test. armlab's own pipelines are baselines, whose misses are results."""
    arm = evidence.arm(side)
    tested = None
    if not isinstance(arm, PipelineArm):
        tested = {tool for group in _groups(evidence, side) for tool in group}
    elif not is_users_own(arm):
        return {}
    found: dict[str, Calls] = {}
    for session in side.sessions:
        for call in session.trace.calls if session.trace else ():
            if tested is None or call.tool in tested:
                found.setdefault(call.tool, []).append((session.id, call))
    return found


def _quote(evidence: Evidence, side: Side, session: str, call: CallTrace) -> str:
    events = [stored.event for stored in evidence.store.events.of_session(session)]
    for traced, result in traced_calls(evidence.arm(side), events):
        if (traced.tool, traced.asked) == (call.tool, call.asked) and traced.seconds == call.seconds:
            return f'"{one_line(result.text, 200)}"'
    return "nothing"


def _level(calls: Calls, by_tool: dict[str, Calls]) -> Level:
    """One broken tool among many blocks only if the arm leaned on it."""
    sessions = {session for each in by_tool.values() for session, _ in each}
    return "blocking" if 2 * len({session for session, _ in calls}) >= len(sessions) else "warning"


def never_called(evidence: Evidence) -> Iterator[Check]:
    """A server is in use if any of its tools is."""
    for side in evidence.sides:
        if not evidence.settled(side) or total(side.sessions, "tool_calls") is None:
            continue
        for group in _groups(evidence, side):
            if not any(session.metrics.get(f"calls.{tool}") for session in side.sessions for tool in group):
                yield Check(
                    "tool-unused",
                    side.arm,
                    "warning",
                    f"{side.name} never called {some_names(group, 5)} in "
                    f"{plural(len(side.sessions), 'session')}, "
                    f"so this run does not test what {'it returns' if len(group) == 1 else 'they return'}. "
                    "Say in the description or the prompt when to call it.",
                )


def broken_replies(evidence: Evidence) -> Iterator[Check]:
    for side in evidence.sides:
        by_tool = _calls_by_tool(evidence, side)
        for calls in by_tool.values():
            check = (
                _failing(evidence, side, calls, by_tool)
                or _unready(evidence, side, calls, by_tool)
                or _same_reply(evidence, side, calls, by_tool)
            )
            if check:
                yield check


def _failing(evidence: Evidence, side: Side, calls: Calls, by_tool: dict[str, Calls]) -> Check | None:
    """A key that expires or a quota that runs out lets the first few calls through."""
    tool, callers = calls[0][1].tool, {session for session, _ in calls}
    failing = callers - {session for session, call in calls if call.kind != "failed"}
    stuck = [each for each in side.sessions if each.id in failing and not _worked_later(each, tool)]
    if len(stuck) < _NEARLY_ALL * len(callers):
        return None
    made = int(total(stuck, f"calls.{tool}") or len(calls))
    if made < _FEWEST_CALLS and not evidence.results(side).run.trial:
        return None
    share = f"({made:,} of {made:,})"
    if len(stuck) < len(callers):
        share = f"in {len(stuck):,} of the {len(callers):,} sessions that called it"
    session, call = next(each for each in calls if each[0] == stuck[0].id)
    cause = f"In {side.name}, every call to {tool} failed {share}."
    fix = "Mend the tool, or its schema if the model cannot call it rightly."
    message = f"{cause} The first reply was {_quote(evidence, side, session, call)}. {fix}"
    return Check("tool-failed", side.arm, _level(calls, by_tool), message)


def _worked_later(session: SessionRecord, tool: str) -> bool:
    """A trace holds only the first few calls."""
    made, errors = (session.metrics.get(f"{counted}.{tool}") or 0 for counted in ("calls", "errors"))
    return made > CALLS_KEPT and 0 < errors < made


def _unready(evidence: Evidence, side: Side, calls: Calls, by_tool: dict[str, Calls]) -> Check | None:
    """A session in which the model set the server up and asked again is sound."""
    served = {session for session, call in calls if call.kind in ("data", "nothing")}
    refused = [(session, call) for session, call in calls if call.kind == "unready" and session not in served]
    stuck = len({session for session, _ in refused})
    if not stuck or 4 * stuck < stuck + len(served) or (served and stuck < 2):
        return None
    session, call = refused[0]
    share = f"{stuck:,} of the {plural(stuck + len(served), 'session')} that called it"
    said = _quote(evidence, side, session, call)
    cause = f"In {side.name}, {call.tool} was not ready in {share}: it said {said}."
    level = _level(refused, by_tool)
    if level == "warning" and stuck < _FEWEST_CALLS:
        return None
    return Check("tool-not-ready", side.arm, level, f"{cause} {_PREPARE}")


def _same_reply(evidence: Evidence, side: Side, calls: Calls, by_tool: dict[str, Calls]) -> Check | None:
    name = _WORD_START.sub("_", calls[0][1].tool).lower()
    if _ACTS.search(name) and not isinstance(evidence.arm(side), PipelineArm):
        return None
    # "No results for X" is one reply, whatever X is.
    replies = {
        call.asked: 0 if call.kind == "nothing" else call.reply for _, call in calls if call.kind != "failed"
    }
    if not replies:
        return None
    [(reply, count)] = Counter(replies.values()).most_common(1)
    if count < (_FEWEST_CALLS if reply else _FEWEST_MISSES) or count < (_NEARLY_ALL if reply else 1) * len(
        replies
    ):
        return None
    session, call = next(each for each in calls if replies.get(each[1].asked) == reply)
    did = "gave the same reply to" if reply else "found nothing for"
    cause = f"In {side.name}, {call.tool} {did} {count:,} of {len(replies):,} different queries"
    message = f"{cause}: {_quote(evidence, side, session, call)}. {_PREPARE}"
    return Check("tool-same-reply", side.arm, _level(calls, by_tool), message)


def cold_server(evidence: Evidence) -> Iterator[Check]:
    for side in evidence.sides:
        fewest = 1 if evidence.results(side).run.trial else _FEWEST_CALLS
        for name, server in evidence.arm(side).facts.mcp.items():
            traces = (session.trace.calls for session in side.sessions if session.trace)
            times = [pair for calls in traces if (pair := _first_and_later(calls, server.tools))]
            slow = [(first, later) for first, later in times if first > max(2 * later, later + 0.25)]
            if len(slow) >= max(fewest, 0.8 * len(times)):
                first, later = (format_figure(median(each), "seconds") for each in zip(*slow, strict=True))
                yield Check(
                    "cold-server",
                    side.arm,
                    "warning",
                    f"In {side.name}, a session's first call to the server '{name}' takes {first}, and later "
                    f"ones {later}, so its time includes starting cold. Give the server a `warmup` call, "
                    "or set `shared = true`.",
                    ("wall_s", "query_s"),
                )


def _first_and_later(calls: Sequence[CallTrace], tools: Sequence[str]) -> tuple[float, float] | None:
    """The same tool's times, since a search may rightly be slower than a fetch."""
    own = [call for call in calls if call.tool in tools and call.kind != "failed"]
    later = [call.seconds for call in own[1:] if call.tool == own[0].tool]
    return (own[0].seconds, median(later)) if later else None


CHECKERS = (broken_replies, never_called, cold_server)
