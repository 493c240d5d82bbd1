"""From a session's events to its trace."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import msgspec

from armlab.engine.analysis.calls_as_text import is_call
from armlab.engine.analysis.overlays import HOME, Overlays
from armlab.engine.analysis.tool_replies import trace_call
from armlab.engine.core import events as ev
from armlab.engine.core.arms import AgentArm, PipelineArm, ResolvedArm
from armlab.engine.core.manifest import Manifest
from armlab.engine.core.spec import FILE_TOOLS
from armlab.engine.core.trace import CallTrace, Trace
from armlab.engine.store.records import Results, SessionRecord
from armlab.engine.store.store import Store
from armlab.engine.text.tokens import count_tokens

BASIC_TOOLS = (*FILE_TOOLS, "bash", "edit", "write", "skill")
SKILL_FILE = re.compile(r"skills/(?:[\w.-]+/)*?([\w.-]+)/SKILL\.md")
CALLS_KEPT = 4  # of each tool
_SMALLEST_WINDOW = 500
_LOST = 1000  # tokens: less than this may be two ways of counting
_ASCII_FLOOR = 0.6  # of our count: on English and code, tokenizers differ far less than this


def trace_session(
    manifest: Manifest, overlays: Overlays, record: SessionRecord, events: Sequence[ev.Event]
) -> Trace:
    usages = [event for event in events if isinstance(event, ev.Usage) and not event.nested]
    calls = [event for event in events if isinstance(event, ev.ToolCalled)]
    # An external agent compacts its own context, which would look like a cut.
    holds_context = isinstance(manifest.arms[record.arm].actor, AgentArm)
    return Trace(
        calls=tuple(call for call, _ in traced_calls(manifest.arms[record.arm], events)),
        first_input=usages[0].tokens.input if usages and not usages[0].estimated else None,
        models=tuple(dict.fromkeys(usage.model for usage in usages if usage.model)),
        cut=_cut(events) if holds_context else None,
        call_as_text=is_call(record.answer, events),
        refused=any(usage.refused for usage in usages),
        seen=tuple(_seen(overlays.marks(manifest.task_by_id[record.task], record.arm), events)),
        skills=tuple(dict.fromkeys(name for call in calls for name in _skills(call))),
    )


def fill_traces(store: Store, results: Results, overlays: Overlays) -> None:
    """Sessions that an older armlab stored have only their events."""
    for session in results.sessions:
        if session.trace is None and session.has_result:
            events = [stored.event for stored in store.events.of_session(session.id)]
            answered = msgspec.structs.replace(session, answer=results.answer(session))
            session.trace = trace_session(results.manifest, overlays, answered, events)


def traced_calls(arm: ResolvedArm, events: Sequence[ev.Event]) -> Iterator[tuple[CallTrace, ev.ToolReturned]]:
    """A server's tool, or a pipeline's, may have the name of a basic one."""
    served = {tool for server in arm.facts.mcp.values() for tool in server.tools}
    basic = set() if isinstance(arm, PipelineArm) else set(BASIC_TOOLS) - served
    prompt = next((event.prompt for event in events if isinstance(event, ev.Prompted)), "")
    arguments: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for event in events:
        if isinstance(event, ev.ToolCalled):
            arguments[event.id] = event.arguments
        elif isinstance(event, ev.ToolReturned) and event.name not in basic:
            counts[event.name] += 1
            if counts[event.name] <= CALLS_KEPT:
                yield trace_call(arguments.get(event.id, ""), event, prompt), event


def _cut(events: Sequence[ev.Event]) -> tuple[int, int] | None:
    """The model's own words are left out, since a server may drop its reasoning: `sent` is a floor."""
    texts: list[str] = []
    size = counted = sent = 0
    before: tuple[int, int] | None = None  # how many texts the last request held, and its reported tokens
    for event in events:
        if isinstance(event, ev.Prompted):
            schemas = msgspec.json.encode(event.tools).decode() if event.tools else ""
            texts, before = [event.system, schemas, event.prompt], None
            size, counted, sent = sum(map(len, texts)), 0, 0
        elif isinstance(event, ev.ToolReturned):
            texts.append(event.text)
            size += len(event.text)
        elif isinstance(event, ev.Usage) and not event.nested and not event.estimated:
            reported = event.tokens.input
            # Counting is slow, and text of four characters to a token or fewer cannot have lost much.
            if reported >= _SMALLEST_WINDOW and size > 4 * reported:
                sent += sum(map(count_tokens, texts[counted:]))
                counted = len(texts)
                if sent - reported > _LOST and _looks_cut(sent, reported, texts, before):
                    return sent, reported
            before = len(texts), reported
    return None


def _looks_cut(sent: int, reported: int, texts: Sequence[str], before: tuple[int, int] | None) -> bool:
    """Tokenizers differ by a factor of two or more on some scripts, so a gap alone proves nothing."""
    at_a_window = any(abs(reported - 2**power) <= 1 for power in range(9, 21))
    if reported < sent / 4 or (at_a_window and reported < 0.8 * sent):
        return True
    if reported < _ASCII_FLOOR * sent and sum(map(_beyond_ascii, texts)) < sent / 100:
        return True
    if before is None:
        return False
    added = sum(map(count_tokens, texts[before[0] :]))
    return added > _LOST and reported - before[1] < added / 5


def _beyond_ascii(text: str) -> int:
    return len(text) - len(text.encode("ascii", "ignore"))


def _seen(marks: Mapping[str, str], events: Sequence[ev.Event]) -> list[str]:
    """A file reached the model if its lines were sent or a call named it, and not by being listed."""
    if not marks:
        return []
    results = [event for event in events if isinstance(event, ev.ToolReturned)]
    shown = {span.path for result in results for span in (*result.opened, *result.shown)}
    systems = [event.system for event in events if isinstance(event, ev.Prompted)]
    sent = "\n".join([*systems, *(result.text for result in results)])
    worked = {result.id for result in results if result.outcome == "ok"}
    asked = "\n".join(e.arguments for e in events if isinstance(e, ev.ToolCalled) and e.id in worked)
    return [
        path
        for path, mark in marks.items()
        if path in shown or path.removeprefix(HOME) in asked or (mark and mark in sent)
    ]


def _skills(call: ev.ToolCalled) -> list[str]:
    """Claude Code has a tool that loads a skill; other agents read its file."""
    if call.name != "skill":
        return SKILL_FILE.findall(call.arguments)
    try:
        given = json.loads(call.arguments)
        return [str(given.get("skill") or given["command"]).lstrip("/")]
    except (ValueError, LookupError, AttributeError):
        return []
