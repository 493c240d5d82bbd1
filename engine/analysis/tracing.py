"""From a session's events to its trace."""

import json
import re
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import msgspec

from armlab.engine.analysis.overlays import HOME, Overlays
from armlab.engine.core import events as ev
from armlab.engine.core.arms import AgentArm
from armlab.engine.core.manifest import Manifest
from armlab.engine.core.spec import FILE_TOOLS
from armlab.engine.core.trace import CallTrace, ReplyKind, Trace
from armlab.engine.store.records import Results, SessionRecord
from armlab.engine.store.store import Store
from armlab.engine.system.scratch import WORK_PREFIX
from armlab.engine.text.tokens import count_tokens

BASIC_TOOLS = (*FILE_TOOLS, "bash", "edit", "write", "skill")
SKILL_FILE = re.compile(r"skills/(?:[\w.-]+/)*?([\w.-]+)/SKILL\.md")
_CALLS_KEPT = 4  # of each tool
_STATUS_LENGTH = 400  # A longer reply is data, unless it opens with a status and goes on to advise.
_ADVICE_LENGTH = 2000
_WORK_FOLDER = re.compile(rf"{WORK_PREFIX}\w+")
_UNREADY = re.compile(
    r"warming up|still (?:indexing|loading|starting|building)|(?:indexing|index build) (?:is )?in progress"
    r"|\bno (?:active |current )?(?:project|index|repository|workspace|codebase)\b(?! (?:match|nam))"
    r"|\bno \w+ (?:project|index|repo\w*|workspace) (?:is |was |has been )?(?:loaded|open|set|found|built)\b"
    r"|(?:project|index|repo\w*|workspace|codebase|server|graph)\b[^\n]{0,60}"
    r"(?:\bnot|n't) (?:yet |been |yet been )?(?:set|loaded|indexed|initiali[sz]ed|ready|built|configured)\b",
    re.IGNORECASE,
)
_NOTHING = re.compile(
    r"^\W*$|\bno (?:\w+ ){0,2}?(?:match|result|hit|symbol|file|output|reference|definition)"
    r'|not found|\bnothing\b|\b0 (?:match|result|hit)|": ?\[\]',
    re.IGNORECASE,
)
_SOURCE_LINE = re.compile(r"\w\.\w{1,5}:\d")
_CALL_MARKUP = re.compile(
    r"<tool_call>|<function[= ]|<function_calls>|<invoke name=|\[TOOL_CALLS\]"
    r"|<\|python_tag\|>|<.tool.calls?.begin.>"
)
_QUOTED = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
_JSON_CALL = re.compile(
    r'(?:```\w*\s*)?\[?\s*\{.{0,80}?"name"\s*:\s*"([^"]+)"\s*,\s*"(?:arguments|parameters|input)"', re.DOTALL
)
_SMALLEST_WINDOW = 500
_LOST = 1000  # tokens: less than this may be two ways of counting


def trace_session(
    manifest: Manifest, overlays: Overlays, record: SessionRecord, events: Sequence[ev.Event]
) -> Trace:
    usages = [event for event in events if isinstance(event, ev.Usage) and not event.nested]
    calls = [event for event in events if isinstance(event, ev.ToolCalled)]
    # An external agent compacts its own context, which would look like a cut.
    holds_context = isinstance(manifest.arms[record.arm].actor, AgentArm)
    return Trace(
        calls=tuple(_calls(events)),
        first_input=usages[0].tokens.input if usages and not usages[0].estimated else None,
        models=tuple(dict.fromkeys(usage.model for usage in usages if usage.model)),
        cut=_cut(events) if holds_context else None,
        call_as_text=_is_call(record.answer, events),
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


def _hash(text: str) -> int:
    """Each copy of the corpus has its own path, which would make one reply look like many."""
    return zlib.crc32(_WORK_FOLDER.sub("", text).encode(errors="replace"))


def reply_kind(result: ev.ToolReturned) -> ReplyKind:
    text = result.text
    is_prose = len(text) <= _ADVICE_LENGTH and not _SOURCE_LINE.search(text)
    is_status = is_prose and len(text) <= _STATUS_LENGTH
    opening = text.lstrip().partition("\n")[0][:_STATUS_LENGTH]
    if is_status and _UNREADY.search(text):
        return "unready"
    if is_prose and "```" not in text and _UNREADY.search(opening):
        return "unready"
    if result.outcome != "ok":
        return "failed"
    return "nothing" if is_status and _NOTHING.search(text) else "data"


def _calls(events: Sequence[ev.Event]) -> Iterator[CallTrace]:
    arguments: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for event in events:
        if isinstance(event, ev.ToolCalled):
            arguments[event.id] = event.arguments
        elif isinstance(event, ev.ToolReturned) and event.name not in BASIC_TOOLS:
            counts[event.name] += 1
            if counts[event.name] <= _CALLS_KEPT:
                asked, seconds = _hash(arguments.get(event.id, "")), round(event.seconds, 3)
                yield CallTrace(event.name, asked, _hash(event.text), reply_kind(event), seconds)


def _is_call(answer: str, events: Sequence[ev.Event]) -> bool:
    """An answer may quote such markup, as one about a parser would."""
    offered = {tool.name for event in events if isinstance(event, ev.Prompted) for tool in event.tools}
    if as_json := _JSON_CALL.match(answer.lstrip()):
        return as_json[1] in offered
    if not _CALL_MARKUP.search(answer):
        return False
    plain = _QUOTED.sub("", answer)
    markup = _CALL_MARKUP.search(plain)
    return markup is not None and any(name in plain[markup.start() :] for name in offered)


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
    if before is None:
        return False
    added = sum(map(count_tokens, texts[before[0] :]))
    return added > _LOST and reported - before[1] < added / 5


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
